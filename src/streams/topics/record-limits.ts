import type { TopicConfigs } from '../../admin/configs/descriptions.js';
import { KafkaError } from '../../base/errors.js';
import { sizeBound } from '../../producer/batching/batch.js';
import type { ProducerOptions } from '../../producer/options.js';
import { BATCH_HEADER_BYTES } from '../../records/batch-header.js';
import { compress, type CompressionType } from '../../records/compression/codecs.js';
import type { Field } from '../../records/varint.js';
import { sizeOf, type Outgoing } from '../record.js';
import { valueOf } from './readable-configs.js';

const DEFAULT_MAX_REQUEST_SIZE = 1024 * 1024;
/** Kafka's, for a broker that describes a topic without naming it. */
const DEFAULT_MAX_MESSAGE_BYTES = 1_048_588;
/** `sizeOf` counts a string's characters. */
const MAX_UTF8_BYTES_PER_UNIT = 3;
/** A value compresses a little differently within its record than alone. */
const COMPRESSION_MARGIN = 1.01;

/**
 * Which records the producer and a topic take. Both would refuse another only at a commit, when nobody knows where it
 * came from.
 */
export class RecordLimits {
  readonly #ofProducer: number;
  readonly #compression: CompressionType;
  /** Of the topics whose settings are known. `maxBytes` holds after compression. */
  readonly #ofTopics = new Map<string, { readonly maxBytes: number; readonly compression: CompressionType }>();
  readonly #compacted = new Set<string>();

  /** The codec must be loaded before a topic is noted. */
  constructor(options: Pick<ProducerOptions, 'maxRequestSize' | 'bufferMemory' | 'compressionType'>) {
    this.#ofProducer = Math.min(options.maxRequestSize ?? DEFAULT_MAX_REQUEST_SIZE, options.bufferMemory ?? Infinity);
    this.#compression = options.compressionType ?? 'none';
  }

  note(configs: TopicConfigs): void {
    const maxBytes = Number(valueOf(configs, 'max.message.bytes') ?? DEFAULT_MAX_MESSAGE_BYTES);
    const compression = valueOf(configs, 'compression.type') === 'uncompressed' ? 'none' : this.#compression;
    this.#ofTopics.set(configs.topic, { maxBytes, compression });
    if (valueOf(configs, 'cleanup.policy')?.includes('compact')) this.#compacted.add(configs.topic);
  }

  /** Before compression. With a value, which may have to be compressed to tell, it is that for a record of that value. */
  maxBytesOf(topic: string, value: Field = null): number {
    const { maxBytes = Infinity, compression = 'none' } = this.#ofTopics.get(topic) ?? {};
    if (compression === 'none' || value === null) return Math.min(this.#ofProducer, maxBytes);
    const bytes = Buffer.from(value);
    const savedBytes = bytes.length - Math.ceil(compress(compression, bytes).length * COMPRESSION_MARGIN);
    return Math.min(this.#ofProducer, maxBytes + savedBytes);
  }

  /** Names the settings that make `maxBytes` the topic's limit. */
  remedyFor(topic: string, maxBytes: number): string {
    if (maxBytes < this.#ofProducer) return `raise max.message.bytes on '${topic}' and start again`;
    return `raise maxRequestSize, and max.message.bytes on '${topic}'`;
  }

  /** Undefined for a record that will be taken. */
  refusalOf(record: Outgoing): KafkaError | undefined {
    const { topic } = record;
    if (record.key === null && this.#compacted.has(topic)) {
      const message = `Topic '${topic}' is compacted, and takes no record without a key. Give it one with selectKey().`;
      return new KafkaError('INVALID_RECORD', message);
    }
    const plainMaxBytes = this.maxBytesOf(topic);
    if (sizeOf(record) * MAX_UTF8_BYTES_PER_UNIT <= plainMaxBytes / 2) return undefined;
    const bytes = BATCH_HEADER_BYTES + sizeBound({ ...record, headers: [...(record.headers ?? [])] });
    // No codec doubles a value.
    const maxBytes = bytes <= plainMaxBytes / 2 ? plainMaxBytes : this.maxBytesOf(topic, record.value);
    if (bytes <= maxBytes) return undefined;
    return new KafkaError(
      'MESSAGE_TOO_LARGE',
      `A record for topic '${topic}' takes ${bytes} bytes, and the limit is ${maxBytes}. ` +
        `Send less, or ${this.remedyFor(topic, maxBytes)}.`,
    );
  }
}
