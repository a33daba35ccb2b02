import {
  compress,
  decompress,
  DEFAULT_MAX_INFLATED_BATCH_BYTES,
  loadCodec,
  type CompressionType,
} from '../../../../src/records/compression/codecs.js';

export const CompressionTypes = { None: 0, GZIP: 1, Snappy: 2, LZ4: 3, ZSTD: 4 } as const;

/** Programs write their codecs in here. Batches always go through the built-in ones, whose formats are the same. */
export const CompressionCodecs = {
  [CompressionTypes.GZIP]: codecOf('gzip'),
  [CompressionTypes.Snappy]: codecOf('snappy'),
  [CompressionTypes.LZ4]: codecOf('lz4'),
  [CompressionTypes.ZSTD]: codecOf('zstd'),
};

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
