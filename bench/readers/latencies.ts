import { finish } from './harness.js';
import { Tally, type ReadJob, type Sink } from './tally.js';

export interface Latency {
  readonly records: number;
  readonly p50Ms: number;
  readonly p99Ms: number;
}

/** Times the records of java/Pacer.java from `send` to here, on the monotonic clock that all processes share. */
class Latencies implements Sink {
  done = false;
  readonly finished: Promise<void>;
  readonly #milliseconds: Float64Array;
  readonly #warmUpNs: bigint;
  /** The sequence number that each partition must bring next. */
  readonly #next = new Map<number, number>();
  #finish: (() => void) | undefined;
  #fromNs: bigint | undefined;
  #records = 0;

  constructor(records: number, warmUpSeconds: number) {
    this.#milliseconds = new Float64Array(records);
    this.#warmUpNs = BigInt(warmUpSeconds * 1e9);
    this.finished = new Promise((resolve) => (this.#finish = resolve));
  }

  get measurement(): Latency {
    const sorted = this.#milliseconds.toSorted();
    const at = (share: number): number => sorted[Math.ceil(sorted.length * share) - 1] ?? NaN;
    return { records: this.#records, p50Ms: at(0.5), p99Ms: at(0.99) };
  }

  touch(partition: number, value: Buffer | null): void {
    if (this.done) return;
    if (!value) throw new Error('A record has no value.');
    const nowNs = process.hrtime.bigint();
    const [sentNs, sequence] = [value.readBigInt64BE(0), value.readInt32BE(8)];
    const expected = this.#next.get(partition) ?? sequence;
    if (sequence !== expected) throw new Error(`Partition ${partition} brought record ${sequence}, not ${expected}.`);
    this.#next.set(partition, sequence + 1);
    if (sentNs < (this.#fromNs ??= nowNs + this.#warmUpNs)) return;
    this.#milliseconds[this.#records++] = Number(nowNs - sentNs) / 1e6;
    if (this.#records < this.#milliseconds.length) return;
    this.done = true;
    this.#finish?.();
  }
}

/** Like `measure`, for a reader that can also follow the end of a topic. `isLive` says that it must. */
export async function measureEither(read: (job: ReadJob, sink: Sink, isLive: boolean) => Promise<void>): Promise<void> {
  const job = JSON.parse(process.argv[2] ?? '') as ReadJob;
  const sink = job.warmUpSeconds === undefined ? new Tally(job) : new Latencies(job.records, job.warmUpSeconds);
  await read(job, sink, sink instanceof Latencies);
  finish(sink.measurement);
}
