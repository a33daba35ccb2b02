import type { TopicPartition } from '../../base/partitions.js';
import { BATCH_HEADER_BYTES } from '../../records/batch-header.js';
import type { BatchRecord } from '../../records/batch-writer.js';
import type { RecordMetadata } from '../record.js';
import { Batch, sizeBound, UNKNOWN_OFFSET, type LogFacts, type ProduceOptions } from './batch.js';

/** A broker refuses a whole batch with these, though only some of its records may be at fault. */
const ABOUT_CONTENT = new Set(['MESSAGE_TOO_LARGE', 'RECORD_LIST_TOO_LARGE', 'INVALID_RECORD', 'INVALID_TIMESTAMP']);
const NO_FACTS: LogFacts = { logAppendTimeMs: -1n, logStartOffset: -1n };

/** One call's checked records for one partition. They get offsets in a row, or none of them is written. */
export interface RecordSet extends TopicPartition {
  readonly records: readonly BatchRecord[];
  /** The sum of their `sizeBound`. */
  readonly size: number;
}

/** `offset` is that of the first record. */
export type WrittenSet = RecordMetadata & LogFacts;

export interface SetDelivery {
  succeed(result: WrittenSet): void;
  fail(error: unknown): void;
}

interface Part {
  readonly count: number;
  readonly delivery: SetDelivery;
}

export function areSameOptions(one: ProduceOptions | undefined, other: ProduceOptions | undefined): boolean {
  return (
    one?.acks === other?.acks && one?.compressionType === other?.compressionType && one?.timeoutMs === other?.timeoutMs
  );
}

/** A batch of whole sets that have the same options. It is never split within one. */
export class RecordSetBatch extends Batch {
  #parts: Part[] = [];
  #count = 0;

  override get count(): number {
    return this.#count;
  }

  /** False if the set needs another batch. */
  appendSet({ records, size }: RecordSet, options: ProduceOptions, delivery: SetDelivery): boolean {
    const { writer } = this;
    if (!writer || writer.size + size > this.reserved || !areSameOptions((this.options ??= options), options)) {
      this.close();
      return false;
    }
    for (const record of records) writer.append(record);
    this.#parts.push({ count: records.length, delivery });
    this.#count += records.length;
    return true;
  }

  override isWorthSplitting(code = ''): boolean {
    return this.#parts.length > 1 && ABOUT_CONTENT.has(code);
  }

  override split(): Batch[] {
    const records = this.readBack();
    const middle = Math.ceil(this.#parts.length / 2);
    const share = Math.ceil(this.reserved / 2);
    return [
      this.#half(this.#parts.slice(0, middle), records, share),
      this.#half(this.#parts.slice(middle), records, this.reserved - share),
    ];
  }

  override succeed(baseOffset: bigint): void {
    const { topic, partition } = this;
    const { logAppendTimeMs, logStartOffset } = this.log ?? NO_FACTS;
    let before = 0;
    for (const { count, delivery } of this.#parts) {
      const offset = baseOffset < 0n ? UNKNOWN_OFFSET : baseOffset + BigInt(before);
      delivery.succeed({ topic, partition, offset, logAppendTimeMs, logStartOffset });
      before += count;
    }
  }

  override fail(error: unknown): void {
    for (const { delivery } of this.#parts) delivery.fail(error);
  }

  /** Takes the records of `parts` from the front of `rest`. */
  #half(parts: Part[], rest: BatchRecord[], reserved: number): Batch {
    const records = rest.splice(
      0,
      parts.reduce((sum, { count }) => sum + count, 0),
    );
    const capacity = records.reduce((sum, record) => sum + sizeBound(record), BATCH_HEADER_BYTES);
    const half = new RecordSetBatch(this, reserved, this.createdAt, Buffer.allocUnsafe(capacity));
    for (const record of records) half.writer?.append(record);
    half.close();
    half.options = this.options;
    half.#parts = parts;
    half.#count = records.length;
    return half;
  }
}
