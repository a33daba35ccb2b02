/** What the LMDB file of a store partition holds. It is stored data: docs/internals/formats.md describes it. */
import { crc32c } from '../../../records/crc32c.js';
import { viewOf } from '../../../records/view.js';
import type { Checkpoint, Due } from '../bytes-store.js';

/** The first byte of a key says what the entry is. */
export const CHECKPOINT_KEY = Buffer.from('c');
export const DUE = 'd'.charCodeAt(0);
export const NODE = 'n'.charCodeAt(0);
export const ROW = 'r'.charCodeAt(0);

/** Every value ends in a checksum of its entry. */
const CHECKSUM_BYTES = 4;
const DUE_PREFIX_BYTES = 9;

/** The digest is the sum of all other entries' checksums. It shows an entry that is lost, or left from earlier. */
export function encodeCheckpoint({ topicId, offset, caughtUpAt }: Checkpoint, digest: number): Buffer {
  return Buffer.from(JSON.stringify({ topicId, offset: String(offset), caughtUpAt, digest }));
}

export function decodeCheckpoint(content: Buffer): Checkpoint & { readonly digest: number } {
  const stored = JSON.parse(content.toString()) as Omit<Checkpoint, 'offset'> & { offset: string; digest: number };
  return { ...stored, offset: BigInt(stored.offset) };
}

export function rowKey(key: Buffer): Buffer {
  const bytes = Buffer.allocUnsafe(1 + key.length);
  bytes[0] = ROW;
  bytes.set(key, 1);
  return bytes;
}

/** Doubles that are not negative sort as their bytes do. */
export function dueKey(dueAt: number, key: Buffer): Buffer {
  const bytes = Buffer.allocUnsafe(DUE_PREFIX_BYTES + key.length);
  bytes[0] = DUE;
  bytes.writeDoubleBE(dueAt, 1);
  bytes.set(key, DUE_PREFIX_BYTES);
  return bytes;
}

export function decodeDueKey(bytes: Buffer): Due {
  return { dueAt: bytes.readDoubleBE(1), key: bytes.subarray(DUE_PREFIX_BYTES) };
}

/** A product, so that the digest changes when two keys trade values. */
export function checksumOf(keyCrc: number, contentCrc: number): number {
  return (Math.imul(keyCrc | 1, contentCrc) ^ keyCrc) >>> 0;
}

export function withChecksum(key: Buffer, content: Buffer): Buffer {
  const value = Buffer.allocUnsafe(content.length + CHECKSUM_BYTES);
  value.set(content);
  value.writeUInt32BE(checksumOf(crc32c(key, 0, key.length), crc32c(content, 0, content.length)), content.length);
  return value;
}

export function checksumIn(value: Buffer): number {
  return value.readUInt32BE(value.length - CHECKSUM_BYTES);
}

export function isIntact(key: Buffer, value: Buffer): boolean {
  const end = value.length - CHECKSUM_BYTES;
  return end >= 0 && checksumIn(value) === checksumOf(crc32c(key, 0, key.length), crc32c(value, 0, end));
}

export function contentOf(value: Buffer): Buffer {
  return viewOf(value.buffer, value.byteOffset, value.length - CHECKSUM_BYTES);
}
