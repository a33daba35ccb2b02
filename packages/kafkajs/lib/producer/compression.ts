import {
  compress,
  decompress,
  DEFAULT_MAX_INFLATED_BATCH_BYTES,
  COMPRESSION_TYPES,
  isCodecLoaded,
  loadCodec,
  type CompressionType,
} from '../../../../src/records/compression/codecs.js';
import { messageOf } from '../../../../src/base/errors.js';
import { KafkaJSNonRetriableError } from '../errors/classes.js';

export const CompressionTypes = { None: 0, GZIP: 1, Snappy: 2, LZ4: 3, ZSTD: 4 } as const;

/** Programs write their codecs in here. Batches go through the built-in ones, once `prepareCodec` has found the formats alike. */
export const CompressionCodecs = {
  [CompressionTypes.GZIP]: codecOf('gzip'),
  [CompressionTypes.Snappy]: codecOf('snappy'),
  [CompressionTypes.LZ4]: codecOf('lz4'),
  [CompressionTypes.ZSTD]: codecOf('zstd'),
};

type CodecFactory = ReturnType<typeof codecOf>;

const SAMPLE = 'A sample to compress. '.repeat(10);
const registered: Partial<Record<number, CodecFactory>> = CompressionCodecs;
/** By id, the last codec that is known to write the standard format. */
const standard = { ...registered };

export function isCodecReady(type: CompressionType): boolean {
  const id = COMPRESSION_TYPES.indexOf(type);
  return isCodecLoaded(type) && registered[id] === standard[id];
}

/** Refuses a program's codec that does more than compress, such as encrypt: the built-in one would leave that out. */
export async function prepareCodec(type: CompressionType): Promise<void> {
  await loadCodec(type);
  const id = COMPRESSION_TYPES.indexOf(type);
  const factory = registered[id];
  if (factory && factory !== standard[id] && type !== 'none') {
    try {
      const written = Buffer.from(await factory().compress({ buffer: Buffer.from(SAMPLE) }));
      if (decompress(type, written, DEFAULT_MAX_INFLATED_BATCH_BYTES).toString() !== SAMPLE)
        throw new Error('it comes back changed');
    } catch (cause) {
      throw new KafkaJSNonRetriableError(
        `Nothing was sent: the codec in CompressionCodecs[${id}] does not turn a sample into standard ${type} (${messageOf(cause)}). ` +
          'Batches always go through the built-in codec, so encrypt or encode the messages before you send them.',
        { cause },
      );
    }
  }
  standard[id] = factory;
}

function codecOf(type: CompressionType) {
  return () => ({
    async compress({ buffer }: { buffer: Buffer }): Promise<Buffer> {
      await loadCodec(type);
      return compress(type, buffer);
    },
    async decompress(buffer: Buffer): Promise<Buffer> {
      await loadCodec(type);
      return decompress(type, buffer, DEFAULT_MAX_INFLATED_BATCH_BYTES);
    },
  });
}
