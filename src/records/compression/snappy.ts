import { Writer } from '../../protocol/writer.js';
import { corrupt, tooLarge } from '../errors.js';
import type { Codec } from './codec.js';

/** Java's chunked stream starts with 8 magic bytes and two versions, whose byte order varies between clients. */
const STREAM_HEADER = Buffer.from([0x82, 0x53, 0x4e, 0x41, 0x50, 0x50, 0x59, 0, 0, 0, 0, 1, 0, 0, 0, 1]);
const MAGIC = STREAM_HEADER.subarray(0, 8);
const CHUNK_BYTES = 32 * 1024;
/** At best, 3 bytes stand for 64. */
const MAX_RATIO = 22;

export async function loadSnappy(): Promise<Codec> {
  const { compressSync, uncompressSync } = await import('snappy');
  return {
    compress(bytes) {
      const parts: Buffer[] = [STREAM_HEADER];
      for (let at = 0; at < bytes.length; at += CHUNK_BYTES) {
        const block = compressSync(bytes.subarray(at, at + CHUNK_BYTES));
        const length = Buffer.allocUnsafe(4);
        length.writeUInt32BE(block.length);
        parts.push(length, block);
      }
      return Buffer.concat(parts);
    },
    decompress(bytes, limit) {
      const blocks = startsStream(bytes, 0) ? chunksOf(bytes) : [bytes];
      const parsed = blocks.map(parseBlock);
      const size = parsed.reduce((sum, block) => sum + block.size, 0);
      if (size > limit) throw tooLarge(limit);
      // Copies reach back by distance, so blocks laid end to end under one size are a block: one call, one output.
      const whole = blocks.length === 1 ? blocks[0] : undefined;
      const joined = whole ?? Buffer.concat([sizePrefix(size), ...parsed.map(({ elements }) => elements)]);
      return uncompressSync(joined, { asBuffer: true }) as Buffer;
    },
  };
}

function startsStream(bytes: Buffer, at: number): boolean {
  return bytes[at] === MAGIC[0] && MAGIC.equals(bytes.subarray(at, at + MAGIC.length));
}

function chunksOf(stream: Buffer): Buffer[] {
  const chunks = [];
  let at = 0;
  while (at < stream.length) {
    if (startsStream(stream, at)) {
      at += STREAM_HEADER.length;
    } else {
      const start = at + 4;
      at = start + stream.readUInt32BE(at);
      chunks.push(stream.subarray(start, at));
    }
  }
  if (at > stream.length) throw corrupt('its snappy stream is cut short');
  return chunks;
}

function parseBlock(block: Buffer): { size: number; elements: Buffer } {
  let size = 0;
  for (let at = 0; at < 5; at++) {
    const byte = block.readUInt8(at);
    size += (byte & 0x7f) * 2 ** (7 * at);
    if (byte < 0x80 && size <= block.length * MAX_RATIO) return { size, elements: block.subarray(at + 1) };
    if (byte < 0x80) break;
  }
  throw corrupt('a snappy block states an impossible size');
}

function sizePrefix(size: number): Buffer {
  const writer = new Writer();
  writer.unsignedVarint(size);
  return writer.finish();
}
