import { Attribute, batchShapeAt, HeaderField } from '../../records/batch-header.js';
import { BatchWriter, setLogPosition, type BatchRecord } from '../../records/batch-writer.js';
import type { RecordMetadata } from '../record.js';
import { Batch, type ProduceOptions } from './batch.js';

/** Records that got offsets in a row, from `offset` on. */
export interface WrittenPart extends RecordMetadata {
  readonly count: number;
  /** The broker named a time of its own for them. */
  readonly hasAppendTime: boolean;
}

export interface EncodedDelivery {
  succeed(part: WrittenPart): void;
  fail(error: unknown): void;
}

/** A batch that was encoded elsewhere, and is sent in a transaction with only its header rewritten. */
export class EncodedBatch extends Batch {
  #delivery: EncodedDelivery | undefined;

  override get count(): number {
    return this.memory.readInt32BE(HeaderField.recordCount);
  }

  /** The producer's id and sequence, and so the CRC, follow when it is sealed. */
  adopt(bytes: Buffer, options: ProduceOptions | undefined, delivery: EncodedDelivery | undefined): void {
    const batch = this.memory.subarray(0, bytes.copy(this.memory));
    setLogPosition(batch, 0n, -1);
    batch.writeInt16BE(batch.readInt16BE(HeaderField.attributes) | Attribute.transactional, HeaderField.attributes);
    this.fill(batch);
    this.options = options;
    this.#delivery = delivery;
  }

  override split(): Batch[] {
    const records = this.readBack();
    const middle = Math.ceil(records.length / 2);
    const share = Math.ceil(this.reserved / 2);
    return [this.#half(records.slice(0, middle), share), this.#half(records.slice(middle), this.reserved - share)];
  }

  override succeed(offset: bigint): void {
    const { topic, partition, count, log } = this;
    this.#delivery?.succeed({ topic, partition, offset, count, hasAppendTime: (log?.logAppendTimeMs ?? -1n) >= 0n });
  }

  override fail(error: unknown): void {
    this.#delivery?.fail(error);
  }

  #half(records: readonly BatchRecord[], reserved: number): Batch {
    const writer = new BatchWriter();
    for (const record of records) writer.append(record);
    const bytes = writer.finish({ compression: batchShapeAt(this.memory, 0).compression ?? 'none' });
    const half = new EncodedBatch(this, reserved, this.createdAt, bytes);
    half.adopt(bytes, this.options, this.#delivery);
    return half;
  }
}
