import { systemCodeOf } from '../../base/errors.js';
import { tooLarge } from '../errors.js';
import type { Codec } from './codec.js';

/** The most that one byte of deflate can stand for. */
const MAX_RATIO = 1032;
const MIN_CHUNK_BYTES = 64;

export async function loadGzip(): Promise<Codec> {
  const { gzipSync, gunzipSync } = await import('node:zlib');
  return {
    compress: (bytes) => gzipSync(bytes),
    decompress(bytes, limit) {
      const chunkSize = chunkSizeFor(bytes, limit);
      try {
        const decompressed = gunzipSync(bytes, { chunkSize, maxOutputLength: limit });
        // A trailer that overstated the size would leave a small batch holding a large chunk.
        return chunkSize > 2 * decompressed.length + MIN_CHUNK_BYTES ? Buffer.from(decompressed) : decompressed;
      } catch (error) {
        throw systemCodeOf(error) === 'ERR_BUFFER_TOO_LARGE' ? tooLarge(limit) : error;
      }
    },
  };
}

/** One chunk for all the output spares a copy. The trailer's size is only a hint: it covers the last member. */
function chunkSizeFor(bytes: Buffer, limit: number): number {
  const stated = bytes.readUInt32LE(bytes.length - 4);
  // With no byte to spare, zlib allocates a second chunk to learn that it has finished.
  return Math.max(Math.min(stated, bytes.length * MAX_RATIO, limit) + 1, bytes.length, MIN_CHUNK_BYTES);
}
