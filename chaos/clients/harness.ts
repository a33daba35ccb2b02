import { inspect } from 'node:util';
import { Kafka } from 'drover-kafka';
import { recorder } from '../history.js';
import type { Timing } from '../timing.js';

/** The only argument of a client, as JSON. */
export interface Launch {
  readonly name: string;
  /** The name of this start's history. */
  readonly life: string;
  readonly directory: string;
  readonly stateDir: string;
  readonly brokers: readonly string[];
  /** Records a second, for each input topic. */
  readonly rate: number;
  readonly timing: Timing;
}

export const launch = JSON.parse(process.argv[2] ?? '') as Launch;
export const record = recorder(launch.directory, launch.life);

export function connect(purpose: string): Kafka {
  return new Kafka({
    brokers: [...launch.brokers],
    clientId: launch.name,
    requestTimeoutMs: launch.timing.requestTimeoutMs,
    socketConnectionSetupTimeoutMs: launch.timing.connectTimeoutMs,
    metadataMaxAgeMs: launch.timing.requestTimeoutMs,
    logger: { warn: (message) => record({ type: 'warning', message: `${purpose}: ${message}` }) },
  });
}

/** Runs these side by side until SIGTERM. The process must then end by itself, which shows that nothing was left open. */
export function serve(jobs: Record<string, (signal: AbortSignal) => Promise<void>>): void {
  const stops = Object.entries(jobs).map(([name, job]) => {
    const stop = new AbortController();
    job(stop.signal)
      .then(() => {
        if (!stop.signal.aborted) throw new Error('It returned without being asked to.');
      })
      .catch((error: unknown) => {
        record({ type: 'failed', message: `${name} in ${launch.life}: ${inspect(error)}` });
        process.exit(1);
      });
    return stop;
  });
  process.once('SIGTERM', () => stops.forEach((stop) => stop.abort()));
  process.once('disconnect', () => process.exit(1));
  process.send?.('started');
  process.channel?.unref();
}
