import { partitionName } from '../../base/partitions.js';
import type { ConsumerCore } from '../../consumer/core.js';
import type { ConsumerRecord } from '../../records/record.js';

/**
 * For a check that must be made after a record was written, and before it is processed. One check serves for all that
 * the inputs are known to hold, so a backlog needs few.
 */
export class CheckedInput {
  readonly #consumer: ConsumerCore;
  /** By the names of partitions: all records below this offset were written before the last check. */
  #ends = new Map<string, bigint>();
  #isChecked = true;

  constructor(consumer: ConsumerCore) {
    this.#consumer = consumer;
  }

  /** Takes the records of the program's inputs as they are polled. */
  note(records: readonly ConsumerRecord<unknown, unknown>[]): void {
    this.#isChecked &&= records.every((record, index) => {
      const next = records[index + 1];
      const isLastOfRun = next?.partition !== record.partition || next.topic !== record.topic;
      return !isLastOfRun || record.offset < (this.#ends.get(partitionName(record)) ?? 0n);
    });
  }

  /** Call it before the noted records are processed. */
  async checkIfNeeded(check: () => Promise<void>): Promise<void> {
    if (this.#isChecked) return;
    const { all } = this.#consumer.assignment;
    const ends = new Map(all.map(({ state }) => [partitionName(state), state.endOffset ?? 0n]));
    await check();
    this.#ends = ends;
    this.#isChecked = true;
  }
}
