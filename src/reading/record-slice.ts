import { now } from '../base/clock.js';
import { isRetriable, messageOf, TimeoutError } from '../base/errors.js';
import { FAILURES_BEFORE_WARNING } from '../base/logger.js';
import { partitionName, placeOf } from '../base/partitions.js';
import { isPromiseLike, sleep } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Slice } from '../fetch/partition-buffer.js';
import type { Columns } from '../records/columns.js';
import type { LazyRecord } from '../records/lazy-record.js';
import type { FetchedRecord } from '../records/record.js';
import { fieldReaderOf, type FieldReader } from '../records/serde.js';
import { DeserializationError, isFatal } from './errors.js';
import { withinDeadline } from './lifecycle.js';
import type { TopicSerdes } from './options.js';

const SLOW_SERDE_MS = 1_000;

/** A slice with an object for each record, with columns, or with both. */
export class RecordSlice implements Slice {
  readonly records: readonly FetchedRecord[];
  readonly columns: Columns | undefined;
  readonly length: number;
  next = 0;

  constructor(records: readonly FetchedRecord[], columns?: Columns) {
    this.records = records;
    this.columns = columns;
    this.length = (columns ?? records).length;
  }

  offsetAt(index: number): bigint {
    return this.columns?.offsetAt(index) ?? this.records[index]?.offset ?? -1n;
  }

  leaderEpochAt(index: number): number {
    return this.columns?.leaderEpochAt(index) ?? this.records[index]?.leaderEpoch ?? -1;
  }
}

export interface DeserializerHost {
  readonly cluster: Cluster;
  readonly serdes: TopicSerdes;
  /** False once a seek or a revocation has dropped the slice. */
  isCurrent(slice: RecordSlice): boolean;
  /** Something that was awaited has come to an end. */
  onProgress(): void;
}

/**
 * A slice whose records go through serdes, in place and in order. It waits for promises in the background,
 * so that taking records never does, and a reader that gives up loses none.
 */
export class DeserializingSlice extends RecordSlice {
  readonly #host: DeserializerHost;
  readonly #records: readonly LazyRecord[];
  readonly #keyReader: FieldReader | undefined;
  readonly #valueReader: FieldReader | undefined;
  /** The records before this index can be delivered. */
  ready = 0;
  /** Set when the record at `ready` cannot be deserialized. */
  fault: DeserializationError | undefined;
  #hasBegun = false;
  #part: 'key' | 'value' = 'key';
  #failures = 0;
  /** Why the last try failed, while `#failures` is above 0. */
  #lastFailure = '';
  #awaitedSince = Infinity;

  constructor(records: readonly FetchedRecord[], columns: Columns | undefined, host: DeserializerHost) {
    super(records, columns);
    this.#host = host;
    // eslint-disable-next-line @typescript-eslint/no-unsafe-class-instance-assignment -- A topic with serdes has no others.
    this.#records = records as readonly LazyRecord[];
    this.#keyReader = fieldReaderOf(host.serdes.key);
    this.#valueReader = fieldReaderOf(host.serdes.value);
  }

  /** The serde has found fault with its set-up, not with the record, so no policy may pass that record. */
  get isFatal(): boolean {
    return isFatal(this.fault?.cause);
  }

  get stallReason(): string | undefined {
    const record = this.records[this.ready];
    if (!record || this.fault) return undefined;
    const waits = `${partitionName(record)} waits at offset ${record.offset} for its serde`;
    if (this.#failures > 0) return `${waits}: ${this.#lastFailure}`;
    return now() - this.#awaitedSince >= SLOW_SERDE_MS ? `${waits}.` : undefined;
  }

  /** Starts the serdes, if they have not been started. */
  deserialize(): void {
    if (this.#hasBegun) return;
    this.#hasBegun = true;
    this.#run();
  }

  /** Goes on after the bad record. */
  skipFault(): void {
    this.fault = undefined;
    this.ready++;
    this.#run();
  }

  #run(): void {
    for (; this.ready < this.length; this.ready++) {
      const record = this.#records[this.ready] as LazyRecord;
      try {
        const pending = this.#key(record);
        if (pending) return void this.#await(record, pending);
        this.#failures = 0;
      } catch (error) {
        return this.#failed(record, error);
      }
    }
  }

  /** Deserializes the key, and then the value. Returns a promise only if a serde does. */
  #key(record: LazyRecord): PromiseLike<unknown> | undefined {
    this.#part = 'key';
    const reader = this.#keyReader;
    const key = reader && record.keyLength >= 0 ? record.readKey(reader) : this.#keyFromBytes(record);
    if (isPromiseLike(key)) return this.#keyLater(record, key);
    record.key = key;
    return this.#value(record);
  }

  #value(record: LazyRecord): PromiseLike<unknown> | undefined {
    this.#part = 'value';
    const reader = this.#valueReader;
    const value = reader && record.valueLength >= 0 ? record.readValue(reader) : this.#valueFromBytes(record);
    if (isPromiseLike(value)) return this.#valueLater(record, value);
    record.value = value;
    return undefined;
  }

  // Methods of their own: a closure makes V8 allocate a scope at each call of the function around it, used or not.
  #keyLater(record: LazyRecord, key: PromiseLike<unknown>): PromiseLike<unknown> {
    return key.then((awaited) => {
      record.key = awaited;
      return this.#value(record);
    });
  }

  #valueLater(record: LazyRecord, value: PromiseLike<unknown>): PromiseLike<unknown> {
    return value.then((awaited) => (record.value = awaited));
  }

  #keyFromBytes(record: LazyRecord): unknown {
    const serde = this.#host.serdes.key;
    const { rawKey, topic, headers } = record;
    return serde && rawKey !== null ? serde.deserialize(rawKey, { topic, headers, isKey: true }) : rawKey;
  }

  #valueFromBytes(record: LazyRecord): unknown {
    const serde = this.#host.serdes.value;
    const { rawValue, topic, headers } = record;
    if (!serde || (rawValue === null && serde.nullable)) return rawValue;
    if (rawValue === null) throw new DeserializationError(record, 'value', null, undefined);
    return serde.deserialize(rawValue, { topic, headers, isKey: false });
  }

  async #await(record: FetchedRecord, pending: PromiseLike<unknown>): Promise<void> {
    this.#awaitedSince = now();
    try {
      await withinDeadline(this.#host.cluster, 'The serde', pending);
    } catch (error) {
      this.#resume(() => this.#failed(record, error));
      return;
    }
    this.#failures = 0;
    this.ready++;
    this.#resume(() => this.#run());
  }

  #failed(record: FetchedRecord, error: unknown): void {
    const { cluster } = this.#host;
    if (!isRetriable(error)) {
      this.#failures = 0;
      // The policy sees as bytes what could not be read.
      record.value = record.rawValue;
      if (this.#part === 'key') record.key = record.rawKey;
      const raw = this.#part === 'key' ? record.rawKey : record.rawValue;
      const isTombstone = error instanceof DeserializationError && error.raw === null;
      this.fault = isTombstone ? error : new DeserializationError(record, this.#part, raw, error);
      return;
    }
    // A registry that is down says nothing about the record.
    this.#lastFailure = messageOf(error);
    if (++this.#failures >= FAILURES_BEFORE_WARNING || error instanceof TimeoutError)
      cluster.warnings.warn(
        `${String(this.stallReason)} Still trying.`,
        { ...placeOf(record), error },
        `serde ${record.topic}`,
      );
    sleep(cluster.backoff(this.#failures), cluster.closed).then(
      () => this.#resume(() => this.#run()),
      () => undefined,
    );
  }

  #resume(next: () => void): void {
    if (!this.#host.isCurrent(this)) return;
    next();
    this.#host.onProgress();
  }
}

/**
 * Gives a record that is to be retried a new key and value, since its handler may have changed the first ones.
 * These bytes have been read once, so a serde that fails now says nothing about them: the earlier result stays.
 */
export function deserializeAgain(
  cluster: Cluster,
  serdes: TopicSerdes | undefined,
  record: FetchedRecord,
): Promise<void> | undefined {
  const { topic, headers } = record;
  const pending = (['key', 'value'] as const).flatMap((part) => {
    const serde = serdes?.[part];
    const bytes = part === 'key' ? record.rawKey : record.rawValue;
    if (!serde || bytes === null) return [];
    const store = (result: unknown): void => void (record[part] = result);
    try {
      const result = serde.deserialize(bytes, { topic, headers, isKey: part === 'key' });
      if (isPromiseLike(result)) return withinDeadline(cluster, 'The serde', result).then(store);
      store(result);
    } catch {
      // The earlier result stays.
    }
    return [];
  });
  return pending.length > 0 ? Promise.allSettled(pending).then(() => undefined) : undefined;
}
