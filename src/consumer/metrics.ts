import { now } from '../base/clock.js';
import { comparePartitions, topicPartition, type TopicPartition } from '../base/partitions.js';
import { avgAndMax, Sensor } from '../base/sensor.js';
import { GroupSensors } from './group-sensors.js';
import type { ConsumerParts } from './parts.js';

/** Where an assigned partition's position lies in its log, as of the last fetch. Null before the first. */
export interface PartitionMetrics extends TopicPartition {
  /** Offsets to the end. */
  readonly recordsLag: number | null;
  /** Offsets from the start. If it nears 0 while there is lag, retention is about to delete unread records. */
  readonly recordsLead: number | null;
}

/**
 * Java's consumer metrics, in camelCase. Totals count from the start. Rates (per second), averages and maxima cover
 * the last 30 to 60 seconds, and are null without a sample. Times are in milliseconds.
 */
export interface ConsumerMetrics {
  readonly recordsConsumedTotal: number;
  readonly recordsConsumedRate: number;
  /** Record batches as fetched, so compressed. */
  readonly bytesConsumedTotal: number;
  readonly bytesConsumedRate: number;
  /** The largest lag of an assigned partition now. */
  readonly recordsLagMax: number | null;
  readonly recordsLeadMin: number | null;
  readonly partitions: PartitionMetrics[];
  readonly fetchTotal: number;
  readonly fetchRate: number;
  readonly fetchSizeAvg: number | null;
  readonly fetchSizeMax: number | null;
  readonly fetchLatencyAvg: number | null;
  readonly fetchLatencyMax: number | null;
  readonly fetchLatencyTotal: number;
  readonly fetchThrottleTimeAvg: number | null;
  readonly fetchThrottleTimeMax: number | null;
  readonly commitTotal: number;
  readonly commitRate: number;
  readonly commitLatencyAvg: number | null;
  readonly commitLatencyMax: number | null;
  readonly commitLatencyTotal: number;
  readonly rebalanceTotal: number;
  readonly rebalanceLatencyAvg: number | null;
  readonly rebalanceLatencyMax: number | null;
  readonly rebalanceLatencyTotal: number;
  /** Requests that failed while the member was joining or rebalancing. */
  readonly failedRebalanceTotal: number;
  readonly lastRebalanceSecondsAgo: number | null;
  /** Only the classic protocol has joins and syncs. */
  readonly joinTotal: number;
  readonly joinTimeAvg: number | null;
  readonly joinTimeMax: number | null;
  readonly syncTotal: number;
  readonly syncTimeAvg: number | null;
  readonly syncTimeMax: number | null;
  readonly partitionAssignedLatencyAvg: number | null;
  readonly partitionAssignedLatencyMax: number | null;
  /** Besides the listener, it covers the wait for unfinished records and their commit. */
  readonly partitionRevokedLatencyAvg: number | null;
  readonly partitionRevokedLatencyMax: number | null;
  readonly partitionLostLatencyAvg: number | null;
  readonly partitionLostLatencyMax: number | null;
  readonly heartbeatTotal: number;
  readonly heartbeatRate: number;
  readonly heartbeatResponseTimeMax: number | null;
  readonly lastHeartbeatSecondsAgo: number | null;
  /** What counts against `maxPollIntervalMs` now: 0 while the application waits for records. */
  readonly lastPollSecondsAgo: number;
  readonly assignedPartitions: number;
  readonly connectionCount: number;
  /** How much of `prefetchMaxBytes` is in use, fetches in flight included. Not in Java. */
  readonly prefetchBytes: number;
}

export function metricsOf({ cluster, fetcher, assignment, group, pollTimer }: ConsumerParts): ConsumerMetrics {
  const time = now();
  const read = (sensor = new Sensor()) => sensor.read(time);
  const records = read(assignment.consumed.flush(time));
  const bytes = read(fetcher.sensors.bytes);
  const fetches = read(fetcher.sensors.latency);
  const commits = read(group?.commits.latency);
  const partitions = assignment.all
    .map(({ state }) => ({
      ...topicPartition(state),
      recordsLag: asNumber(state.lag),
      recordsLead: asNumber(state.lead),
    }))
    .sort(comparePartitions);
  const lags = partitions.flatMap(({ recordsLag }) => recordsLag ?? []);
  const leads = partitions.flatMap(({ recordsLead }) => recordsLead ?? []);
  return {
    recordsConsumedTotal: records.total,
    recordsConsumedRate: records.totalRate,
    bytesConsumedTotal: bytes.total,
    bytesConsumedRate: bytes.totalRate,
    recordsLagMax: lags.length === 0 ? null : lags.reduce((a, b) => Math.max(a, b)),
    recordsLeadMin: leads.length === 0 ? null : leads.reduce((a, b) => Math.min(a, b)),
    partitions,
    fetchTotal: fetches.count,
    fetchRate: fetches.countRate,
    ...avgAndMax('fetchSize', bytes),
    ...avgAndMax('fetchLatency', fetches),
    fetchLatencyTotal: fetches.total,
    ...avgAndMax('fetchThrottleTime', read(fetcher.sensors.throttleTime)),
    commitTotal: commits.count,
    commitRate: commits.countRate,
    ...avgAndMax('commitLatency', commits),
    commitLatencyTotal: commits.total,
    ...groupMetricsOf(group?.sensors ?? new GroupSensors(), time),
    lastPollSecondsAgo: Math.max(0, time - pollTimer.awaySince) / 1000,
    assignedPartitions: assignment.size,
    connectionCount: cluster.connectionCount,
    prefetchBytes: fetcher.budget.used,
  };
}

function groupMetricsOf(sensors: GroupSensors, time: number) {
  const { requests, callbacks } = sensors;
  const secondsAgo = (at: number | undefined): number | null => (at === undefined ? null : (time - at) / 1000);
  const rebalances = sensors.rebalances.read(time);
  const joins = requests.join.read(time);
  const syncs = requests.sync.read(time);
  const heartbeats = requests.heartbeat.read(time);
  return {
    rebalanceTotal: rebalances.count,
    ...avgAndMax('rebalanceLatency', rebalances),
    rebalanceLatencyTotal: rebalances.total,
    failedRebalanceTotal: sensors.failedRebalances,
    lastRebalanceSecondsAgo: secondsAgo(sensors.lastRebalanceAt),
    joinTotal: joins.count,
    ...avgAndMax('joinTime', joins),
    syncTotal: syncs.count,
    ...avgAndMax('syncTime', syncs),
    ...avgAndMax('partitionAssignedLatency', callbacks.assign.read(time)),
    ...avgAndMax('partitionRevokedLatency', callbacks.revoke.read(time)),
    ...avgAndMax('partitionLostLatency', callbacks.lose.read(time)),
    heartbeatTotal: heartbeats.count,
    heartbeatRate: heartbeats.countRate,
    heartbeatResponseTimeMax: heartbeats.max,
    lastHeartbeatSecondsAgo: secondsAgo(sensors.lastHeartbeatAt),
  };
}

function asNumber(offsets: bigint | null): number | null {
  return offsets === null ? null : Number(offsets);
}
