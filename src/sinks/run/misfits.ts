import { KafkaError, messageOf } from '../../base/errors.js';
import { partitionName, placeOf, type PartitionOffset, type TopicPartition } from '../../base/partitions.js';
import type { DeadLetters } from '../../processing/dead-letters.js';
import type { FetchedRecord } from '../../records/record.js';
import { RecordDoesNotFitError, type ValueError } from '../errors.js';
import type { Counters } from '../metrics.js';
import type { SinkSettings } from '../options.js';

/** By partition name, and then by offset in the form of a `long` cell. */
type ByPlace<T> = Map<string, Map<number | bigint, T>>;

/** Records that do not fit. It outlasts a reopened table, since the records after its offsets are then read again. */
export class Misfits {
  readonly #deadLetters: DeadLetters;
  readonly #topic: string | undefined;
  readonly #counters: Counters;
  readonly #refused: ByPlace<ValueError> = new Map();
  readonly #letters: ByPlace<Promise<void>> = new Map();

  constructor(deadLetters: DeadLetters, { onFailure }: SinkSettings, counters: Counters) {
    this.#deadLetters = deadLetters;
    this.#topic = onFailure === 'stop' ? undefined : onFailure.deadLetter;
    this.#counters = counters;
  }

  async requireTopic(): Promise<void> {
    if (this.#topic !== undefined) await this.#deadLetters.requireTopic(this.#topic);
  }

  /** The records that the table itself has turned down, which are to fail when they come again. */
  refusedIn(partition: TopicPartition): ReadonlyMap<number | bigint, ValueError> | undefined {
    return this.#refused.get(partitionName(partition));
  }

  noteRefused(partition: TopicPartition, offset: number | bigint, error: ValueError): void {
    entriesOf(this.#refused, partition).set(offset, error);
  }

  /** The dead letter's write, which the commit has to await. Or the error to stop with, if there is no topic for it. */
  handle(record: FetchedRecord, offset: number | bigint, error: unknown): Promise<void> | RecordDoesNotFitError {
    if (this.#topic === undefined) {
      // The message of a serde or of `toRow` may quote the record.
      const reason = error instanceof KafkaError ? messageOf(error) : 'Its serde or toRow threw; see the cause.';
      return new RecordDoesNotFitError(placeOf(record), reason, error);
    }
    const letters = entriesOf(this.#letters, record);
    let written = letters.get(offset);
    if (!written) {
      written = this.#deadLetters.write(this.#topic, { record, error, attempts: 1 });
      written.then(
        () => this.#counters.deadLettersTotal++,
        () => undefined,
      );
      letters.set(offset, written);
    }
    return written;
  }

  /** The table has these offsets, so no record before them comes again. */
  forgetBefore(offsets: readonly PartitionOffset[]): void {
    for (const stored of offsets) {
      const name = partitionName(stored);
      for (const byPlace of [this.#refused, this.#letters]) {
        const entries = byPlace.get(name);
        for (const offset of entries?.keys() ?? []) if (offset < stored.offset) entries?.delete(offset);
        if (entries?.size === 0) byPlace.delete(name);
      }
    }
  }
}

function entriesOf<T>(byPlace: ByPlace<T>, partition: TopicPartition): Map<number | bigint, T> {
  const name = partitionName(partition);
  const entries = byPlace.get(name) ?? new Map<number | bigint, T>();
  byPlace.set(name, entries);
  return entries;
}
