import { finish, usage, type Job, type Measurement, type Usage } from './harness.js';

/** The clock is read only this often, since that costs as much as the fastest readers take for a record. */
const RECORDS_BETWEEN_LOOKS = 1_024;

/** For every client. At the usual 5 s, most runs would end before their first commit. */
export const COMMIT_INTERVAL_MS = 1_000;

export interface ReadJob extends Job {
  readonly partitions: number;
  /** Stop this long after the first record, if the topic has not ended. */
  readonly seconds?: number;
  /** Whether every value goes through JSON.parse. */
  readonly isParsed?: boolean;
  /** Whether it looks at a header of each record, as in `orders`. */
  readonly readsHeader?: true;
  /** The URL of the Schema Registry, if the values are in Avro. */
  readonly registry?: string;
  /** How much a handler computes, and on how many threads if not on the main one. */
  readonly rounds?: number;
  readonly threads?: number;
  readonly codec?: string;
  /** What to fetch of a partition at once, for a client that is run with more than one size. */
  readonly fetchBytes?: number;
  /** Read over TLS, and trust this certificate. */
  readonly ca?: string;
  /** Read from the end of a topic that is being written, and measure latency, after so many seconds of warm-up. */
  readonly warmUpSeconds?: number;
}

export interface Tallied extends Measurement {
  /** The part of `cpuSeconds` before the first record. */
  readonly startUpCpuSeconds: number;
  /** Of each partition. */
  readonly counts: readonly number[];
  readonly checksum: number;
}

/** A header's value, as the clients give it. */
type Header = Buffer | string | (Buffer | string)[] | null | undefined;

/** What a reader hands each value to. */
export interface Sink {
  readonly done: boolean;
  readonly finished: Promise<void>;
  readonly measurement: object;
  touch(partition: number, value: Buffer | null, header?: Header): void;
}

export interface Parsed {
  readonly amount: number;
}

export const SERIAL_FROM_END = 6;

/** A value's length and the last digits of its serial number, as java/Workload.java adds them. */
export function termOf(value: Buffer): number {
  return value.length + value.readInt32LE(value.length - SERIAL_FROM_END);
}

/** Counts, sums and times what a reader delivers, until it has had every record or its time is up. */
export class Tally implements Sink {
  done = false;
  readonly finished: Promise<void>;
  readonly #expected: number;
  readonly #limitMs: number;
  readonly #isParsed: boolean;
  readonly #counts: Int32Array;
  #finish: (() => void) | undefined;
  #records = 0;
  #nextLook = 1;
  #checksum = 0;
  #start: Usage | undefined;
  #end: Usage | undefined;

  constructor(job: Pick<ReadJob, 'records' | 'partitions' | 'seconds' | 'isParsed'>) {
    this.#expected = job.records;
    this.#limitMs = (job.seconds ?? Infinity) * 1000;
    this.#isParsed = job.isParsed ?? false;
    this.#counts = new Int32Array(job.partitions);
    this.finished = new Promise((resolve) => (this.#finish = resolve));
  }

  get measurement(): Tallied {
    if (!this.#start || !this.#end) throw new Error(`The reader ended after ${this.#records} records.`);
    return {
      ...this.#end,
      records: this.#records,
      startUpCpuSeconds: this.#start.cpuSeconds,
      counts: [...this.#counts],
      checksum: this.#checksum,
    };
  }

  /** Starts the clock, if no record has yet. */
  begin(): Usage {
    return (this.#start ??= usage(performance.now()));
  }

  /** Adds the value's amount, or else its term. */
  touch(partition: number, value: Buffer | null, header?: Header): void {
    if (!value) throw new Error('A record has no value.');
    if (this.#isParsed) this.addOrder(partition, JSON.parse(value.toString()) as Parsed, header);
    else this.add(partition, termOf(value));
  }

  addOrder(partition: number, { amount }: Parsed, header: Header): void {
    this.add(partition, amount + (header?.toString().length ?? 0));
  }

  add(partition: number, term: number, records = 1): void {
    if (this.done) return;
    this.#checksum = (this.#checksum + term) | 0;
    this.#counts[partition] = (this.#counts[partition] ?? 0) + records;
    if ((this.#records += records) >= this.#nextLook) this.#look();
  }

  #look(): void {
    const { firstRecordMs } = this.begin();
    this.#nextLook = Math.min(this.#records + RECORDS_BETWEEN_LOOKS, this.#expected);
    if (this.#records < this.#expected && performance.now() - firstRecordMs < this.#limitMs) return;
    this.#end = usage(firstRecordMs);
    this.done = true;
    this.#finish?.();
  }
}

export const HANDLER_MS = 20;

/** A handler that only waits. The clock runs from the start of the first to the end of the last. */
export async function slowly(tally: Tally, partition: number, value: Buffer | null): Promise<void> {
  tally.begin();
  await new Promise((resolve) => setTimeout(resolve, HANDLER_MS));
  tally.touch(partition, value);
}

/** Runs the job that this process was given, and prints its measurement. */
export async function measure(read: (job: ReadJob, tally: Tally) => Promise<void>): Promise<void> {
  const job = JSON.parse(process.argv[2] ?? '') as ReadJob;
  const tally = new Tally(job);
  await read(job, tally);
  finish(tally.measurement);
}
