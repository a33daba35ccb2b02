import { isError, KafkaError } from '../base/errors.js';
import { partitionName, type PartitionOffset } from '../base/partitions.js';

/** Ends the message of a `DeserializationError`, for the reader that it stops. */
export const SEEK_ADVICE = ' To go on, seek past it or set onDeserializationError.';

/** A record's key or value cannot be deserialized. Seek to `offset + 1n` to get past it. */
export class DeserializationError extends KafkaError {
  override readonly name = 'DeserializationError';
  readonly topic: string;
  readonly partition: number;
  readonly offset: bigint;
  readonly part: 'key' | 'value';
  /** The bytes of that part; null for a tombstone. Not enumerable, so that a logged error shows no content. */
  declare readonly raw: Buffer | null;

  /** @internal */
  constructor(record: PartitionOffset, part: 'key' | 'value', raw: Buffer | null, cause: unknown) {
    const subject = `The ${part} at offset ${record.offset} of ${partitionName(record)}`;
    // The serde's own message may quote the record, so it stays in the cause.
    const why = cause instanceof KafkaError ? cause.message : 'The serde threw; see the cause.';
    super(
      'DESERIALIZATION_FAILED',
      raw === null
        ? `${subject} is null, a tombstone. To read tombstones, wrap the serde in serde.nullable(...).`
        : `${subject} cannot be deserialized. ${why}${SEEK_ADVICE}`,
      { cause },
    );
    this.topic = record.topic;
    this.partition = record.partition;
    this.offset = record.offset;
    this.part = part;
    // A copy, since a view would keep many records alive.
    Object.defineProperty(this, 'raw', { value: raw && Buffer.from(raw) });
  }
}

/** Whether a serde has found fault with its set-up, not with the record. */
export function isFatal(error: unknown): boolean {
  return isError(error) && 'fatal' in error && error.fatal === true;
}
