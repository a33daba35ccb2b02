import { avgAndMax, Sensor } from '../base/sensor.js';

/**
 * Java's share consumer metrics, in camelCase. Totals count from the start. Rates (per second), averages and maxima
 * cover the last 30 to 60 seconds, and are null without a sample. Times are in milliseconds.
 */
export interface ShareConsumerMetrics {
  /** Records acquired. */
  readonly recordsConsumedTotal: number;
  readonly recordsConsumedRate: number;
  /** Those of them whose `deliveryCount` was above 1. Not in Java. */
  readonly recordsRedeliveredTotal: number;
  /** Record batches as fetched, so compressed. */
  readonly bytesConsumedTotal: number;
  readonly bytesConsumedRate: number;
  readonly fetchTotal: number;
  readonly fetchRate: number;
  readonly fetchLatencyAvg: number | null;
  readonly fetchLatencyMax: number | null;
  readonly fetchLatencyTotal: number;
  /** Records accepted, released or rejected. */
  readonly acknowledgementsSendTotal: number;
  readonly acknowledgementsSendRate: number;
  /** Records that an `acknowledgementFailed` event has named. */
  readonly acknowledgementsErrorTotal: number;
  readonly acknowledgementsErrorRate: number;
  readonly heartbeatTotal: number;
  readonly heartbeatRate: number;
  readonly lastHeartbeatSecondsAgo: number | null;
  /** Records whose locks it holds now. Not in Java. */
  readonly lockedRecords: number;
  readonly assignedPartitions: number;
  readonly connectionCount: number;
}

export class ShareSensors {
  readonly records = new Sensor();
  readonly bytes = new Sensor();
  readonly fetchLatency = new Sensor();
  readonly acknowledgements = new Sensor();
  readonly acknowledgementErrors = new Sensor();
  readonly heartbeats = new Sensor();
  redelivered = 0;
  lastHeartbeatAt: number | undefined;

  read(time: number): Omit<ShareConsumerMetrics, 'lockedRecords' | 'assignedPartitions' | 'connectionCount'> {
    const fetches = this.fetchLatency.read(time);
    const totalAndRate = <Name extends string>(name: Name, sensor: Sensor) => {
      const { total, totalRate } = sensor.read(time);
      return { [`${name}Total`]: total, [`${name}Rate`]: totalRate } as Record<`${Name}${'Total' | 'Rate'}`, number>;
    };
    return {
      ...totalAndRate('recordsConsumed', this.records),
      recordsRedeliveredTotal: this.redelivered,
      ...totalAndRate('bytesConsumed', this.bytes),
      fetchTotal: fetches.count,
      fetchRate: fetches.countRate,
      ...avgAndMax('fetchLatency', fetches),
      fetchLatencyTotal: fetches.total,
      ...totalAndRate('acknowledgementsSend', this.acknowledgements),
      ...totalAndRate('acknowledgementsError', this.acknowledgementErrors),
      ...totalAndRate('heartbeat', this.heartbeats),
      lastHeartbeatSecondsAgo: this.lastHeartbeatAt === undefined ? null : (time - this.lastHeartbeatAt) / 1000,
    };
  }
}
