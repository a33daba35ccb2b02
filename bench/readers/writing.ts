import { finish, usage, type Job, type Measurement } from './harness.js';

const DISTINCT = 100_000;
const VALUE_BYTES = 100;

export interface WriteJob extends Job {
  readonly partitions: number;
  /** Start no further call this long after the first. */
  readonly seconds?: number;
}

export interface Written extends Measurement {
  readonly startUpCpuSeconds: number;
  readonly checksum: number;
}

/** How a client is fed. */
export interface Pace {
  readonly recordsInCall: number;
  readonly callsAtOnce: number;
}

/**
 * Writes records like those of `small`, and prints the measurement, from the first call to the last acknowledgement.
 * Keys and values are made before the clock starts. `send` resolves when all replicas have its records.
 */
export async function write<Record>(
  { records: most, seconds = Infinity }: WriteJob,
  { recordsInCall, callsAtOnce }: Pace,
  recordOf: (key: Buffer, value: Buffer) => Record,
  send: (records: Record[]) => Promise<unknown>,
): Promise<void> {
  const samples = Array.from({ length: DISTINCT }, (_, index) => sample(index));
  const start = usage(performance.now());
  let [records, checksum] = [0, 0];

  async function keepCalling(): Promise<void> {
    while (records < most && performance.now() - start.firstRecordMs < seconds * 1000) {
      const call: Record[] = [];
      for (const end = Math.min(most, records + recordsInCall); records < end; records++) {
        const { key, value, term } = samples[records % DISTINCT] ?? sample(0);
        checksum = (checksum + term) | 0;
        call.push(recordOf(key, value));
      }
      await send(call);
    }
  }

  await Promise.all(Array.from({ length: callsAtOnce }, keepCalling));
  finish({ ...usage(start.firstRecordMs), records, checksum, startUpCpuSeconds: start.cpuSeconds } satisfies Written);
}

export const writeJob = (): WriteJob => JSON.parse(process.argv[2] ?? '') as WriteJob;

function sample(index: number): { key: Buffer; value: Buffer; term: number } {
  const end = `","serial":"${String(index).padStart(10, '0')}"}`;
  const value = Buffer.from(`{"amount":${index},"note":"`.padEnd(VALUE_BYTES - end.length, 'order paid ') + end);
  const key = Buffer.from(`key-${String(index).padStart(6, '0')}`);
  // What a reader's tally adds for it.
  return { key, value, term: value.length + value.readInt32LE(value.length - 6) };
}
