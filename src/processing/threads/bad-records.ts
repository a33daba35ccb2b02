import { now } from '../../base/clock.js';
import { isError, isRetriable, messageOf } from '../../base/errors.js';
import { FAILURES_BEFORE_WARNING } from '../../base/logger.js';
import { partitionName, placeOf } from '../../base/partitions.js';
import type { Cluster } from '../../cluster/cluster.js';
import { DeserializationError, isFatal } from '../../reading/errors.js';
import type { FetchedRecord } from '../../records/record.js';
import type { RunControl } from '../driver.js';
import type { PendingRecord } from '../pending-record.js';

/** Sees to records that a thread's serdes have failed on, by the rules that `DeserializingSlice` has on the main thread. */
export class BadRecords {
  readonly #run: RunControl;
  readonly #cluster: Cluster;
  /** Told apart in this way from the same kind of error that a handler throws. */
  readonly #faults = new WeakSet<object>();
  #failures = 0;
  #stopping: { item: PendingRecord; readonly failure: { error: unknown } } | undefined;
  /** While a serde's registry is down, nothing starts before this time. */
  notBefore = 0;
  stallReason: string | undefined;

  constructor(run: RunControl, cluster: Cluster) {
    this.#run = run;
    this.#cluster = cluster;
  }

  /** Returns the error for the record's policy, or undefined if the record is not at fault, and is to come again. */
  judge(record: FetchedRecord, part: 'key' | 'value', cause: unknown): DeserializationError | undefined {
    if (isRetriable(cause)) this.#backOff(record, cause);
    else if (isFatal(cause)) this.#run.stop({ error: cause });
    else {
      const error = new DeserializationError(record, part, part === 'key' ? record.rawKey : record.rawValue, cause);
      this.#faults.add(error);
      return error;
    }
    return undefined;
  }

  isFault(error: unknown): boolean {
    return isError(error) && this.#faults.has(error);
  }

  noteRead(): void {
    this.#failures = 0;
    this.stallReason = undefined;
  }

  /** Its error says to seek past it, so the records before it are finished first. One of those may take its place. */
  stopAt(item: PendingRecord, error: unknown): void {
    const stopping = (this.#stopping ??= { item, failure: { error } });
    if (item.partition === stopping.item.partition && item.offset < stopping.item.offset) {
      stopping.item = item;
      stopping.failure.error = error;
    }
    this.#run.stop(stopping.failure, 'finishing');
  }

  /** Call when records may have been finished. */
  review(): void {
    const item = this.#stopping?.item;
    if (!item) return;
    const [oldest] = item.partition.unfinished;
    if (oldest === item || !item.isUnfinished) this.#run.stop();
  }

  #backOff(record: FetchedRecord, error: unknown): void {
    // The records that were already on their threads fail together, and count as one try.
    if (now() < this.notBefore) return;
    this.notBefore = now() + this.#cluster.backoff(++this.#failures);
    this.stallReason = `${partitionName(record)} waits at offset ${record.offset} for its serde: ${messageOf(error)}`;
    if (this.#failures < FAILURES_BEFORE_WARNING) return;
    const fields = { ...placeOf(record), error };
    this.#cluster.warnings.warn(`${this.stallReason} Still trying.`, fields, `serde ${record.topic}`);
  }
}
