import type { TopicPartition } from '../../base/partitions.js';
import {
  Attribute,
  BATCH_HEADER_BYTES,
  HeaderField,
  readBatchHeader,
  type BatchHeader,
} from '../../records/batch-header.js';
import { BatchReader } from '../../records/batch-reader.js';
import { BatchWriter, setLogPosition, updateCrc } from '../../records/batch-writer.js';
import { DEFAULT_MAX_INFLATED_BATCH_BYTES } from '../../records/compression/codecs.js';
import { corrupt } from '../../records/errors.js';
import type { ConsumerRecord } from '../../records/record.js';

/** In a marker, five one-byte fields and the key's version come before its type. */
const MARKER_TYPE_AT = BATCH_HEADER_BYTES + 7;
const MarkerType = { abort: 0, commit: 1 };

/** One batch of a log, kept as it is sent. Its codec must be loaded. */
export class StoredBatch {
  readonly bytes: Buffer;
  readonly header: BatchHeader;

  /** Throws a `KafkaError` unless `bytes` starts with a whole batch. */
  constructor(bytes: Buffer) {
    const header = readBatchHeader(bytes, 0);
    if (!header) throw corrupt('it is cut short');
    this.bytes = bytes;
    this.header = header;
  }

  /** The control batch that ends a transaction in one partition. */
  static marker(producer: Pick<BatchHeader, 'producerId' | 'producerEpoch'>, committed: boolean): StoredBatch {
    const writer = new BatchWriter();
    const key = Buffer.from([0, 0, 0, committed ? MarkerType.commit : MarkerType.abort]);
    // The value is a version and the coordinator's epoch, both 0.
    writer.append({ key, value: Buffer.alloc(6), headers: [], timestamp: Date.now() });
    return new StoredBatch(writer.finish({ ...producer, compression: 'none', isTransactional: true, isControl: true }));
  }

  get isAbortMarker(): boolean {
    return this.header.isControl && this.bytes.readInt16BE(MARKER_TYPE_AT) === MarkerType.abort;
  }

  /** Throws a `KafkaError` if they are damaged. Keys and values are copies, so a caller cannot change the log. */
  records({ topic, partition }: TopicPartition, offset = this.header.baseOffset): ConsumerRecord[] {
    const reader = new BatchReader(this.bytes, {
      topic,
      partition,
      offset,
      abortedTransactions: null,
      checkCrcs: false,
      maxInflatedBatchBytes: DEFAULT_MAX_INFLATED_BATCH_BYTES,
    });
    // Nothing deserializes these, so their keys and values stay bytes.
    return reader.read(Infinity) as ConsumerRecord[];
  }

  /** Takes over this batch's bytes. */
  placedAt(baseOffset: bigint, leaderEpoch: number): StoredBatch {
    setLogPosition(this.bytes, baseOffset, leaderEpoch);
    return new StoredBatch(this.bytes);
  }

  /** Takes over this batch's bytes. */
  stamped(timestampType: BatchHeader['timestampType'], maxTimestamp: number): StoredBatch {
    const attributes = this.bytes.readInt16BE(HeaderField.attributes) & ~Attribute.logAppendTime;
    const flag = timestampType === 'LogAppendTime' ? Attribute.logAppendTime : 0;
    this.bytes.writeInt16BE(attributes | flag, HeaderField.attributes);
    this.bytes.writeBigInt64BE(BigInt(maxTimestamp), HeaderField.maxTimestamp);
    updateCrc(this.bytes);
    return new StoredBatch(this.bytes);
  }

  /** The batch as it would be had its producer sent only the records before `endOffset`. */
  cutAt(partition: TopicPartition, endOffset: bigint): StoredBatch {
    const { header } = this;
    const writer = new BatchWriter();
    for (const { offset, key, value, headers, timestamp } of this.records(partition)) {
      if (offset < endOffset) writer.append({ key, value, headers: [...headers], timestamp });
    }
    const cut = new StoredBatch(writer.finish(header));
    return cut
      .stamped(header.timestampType, cut.header.maxTimestamp)
      .placedAt(header.baseOffset, header.partitionLeaderEpoch);
  }
}
