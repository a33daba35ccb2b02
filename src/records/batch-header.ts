import { COMPRESSION_TYPES, isCodecLoaded, type CompressionType } from './compression/codecs.js';
import { corrupt, type BatchFault } from './errors.js';

/** Where each field of a v2 batch lies, from the batch's start. */
export const HeaderField = {
  baseOffset: 0,
  length: 8,
  partitionLeaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  baseSequence: 53,
  recordCount: 57,
} as const;

export const Attribute = { compression: 0x07, logAppendTime: 0x08, transactional: 0x10, control: 0x20 } as const;

export const BATCH_HEADER_BYTES = 61;
/** The base offset and the length, which the length does not count. */
export const LOG_OVERHEAD = 12;
export const MAGIC = 2;
/** The least length of a message in the formats before batches, by its magic byte. */
const MIN_MESSAGE_LENGTHS = [14, 22];

export type TimestampType = 'CreateTime' | 'LogAppendTime';

export interface BatchHeader {
  /** Where the batch lies in the bytes that it was read from. */
  readonly start: number;
  readonly end: number;
  readonly baseOffset: bigint;
  /** Past the last offset that the batch ever held, whatever compaction has removed since. */
  readonly nextOffset: bigint;
  readonly lastOffsetDelta: number;
  readonly partitionLeaderEpoch: number;
  readonly compression: CompressionType;
  readonly timestampType: TimestampType;
  readonly isTransactional: boolean;
  readonly isControl: boolean;
  readonly baseTimestamp: number;
  readonly maxTimestamp: number;
  readonly producerId: bigint;
  readonly producerEpoch: number;
  readonly baseSequence: number;
  readonly recordCount: number;
}

/** The broker cuts the last batch at the byte limit. What is left of it, if anything, is a partial batch. */
export const PARTIAL_BATCH = -1;
export const DAMAGED = -2;
/** A whole message of format v0 or v1, for `convertMessages`. */
export const OLD_FORMAT = -3;

/** Where the batch at `at` ends, or `PARTIAL_BATCH` or `OLD_FORMAT`, or `DAMAGED` when its header gives no safe way past it. */
export function batchEnd(bytes: Buffer, at: number): number {
  if (at + HeaderField.magic >= bytes.length) return PARTIAL_BATCH;
  const end = at + LOG_OVERHEAD + int32At(bytes, at + HeaderField.length);
  if (bytes[at + HeaderField.magic] !== MAGIC || end < at + BATCH_HEADER_BYTES) return classifyOther(bytes, at);
  if (end > bytes.length) return PARTIAL_BATCH;
  return int32At(bytes, at) < 0 || int32At(bytes, at + HeaderField.lastOffsetDelta) < 0 ? DAMAGED : end;
}

/** For bytes that are no batch. The old formats have the offset, the length and the magic byte in the same places. */
function classifyOther(bytes: Buffer, at: number): number {
  const least = MIN_MESSAGE_LENGTHS[bytes.readUInt8(at + HeaderField.magic)] ?? Infinity;
  if (int32At(bytes, at + HeaderField.length) < least) return DAMAGED;
  if (statedEnd(bytes, at) > bytes.length) return PARTIAL_BATCH;
  return int32At(bytes, at) < 0 ? DAMAGED : OLD_FORMAT;
}

/** As `batchEnd`, but it goes past a message of an old format too. */
export function entryEnd(bytes: Buffer, at: number): number {
  const end = batchEnd(bytes, at);
  return end === OLD_FORMAT ? statedEnd(bytes, at) : end;
}

/** Undefined for a partial batch, and for a message of an old format. Throws a `KafkaError` for a header that makes no sense. */
export function readBatchHeader(bytes: Buffer, at: number): BatchHeader | undefined {
  const end = batchEnd(bytes, at);
  if (end === PARTIAL_BATCH || end === OLD_FORMAT) return undefined;
  if (end === DAMAGED) throw headerFault(bytes, at);
  const attributes = attributesAt(bytes, at);
  const compression = COMPRESSION_TYPES[attributes & Attribute.compression];
  if (!compression) throw corrupt(`it names the unknown compression type ${attributes & Attribute.compression}`);
  const baseOffset = bigInt64At(bytes, at);
  const lastOffsetDelta = int32At(bytes, at + HeaderField.lastOffsetDelta);
  return {
    start: at,
    end,
    baseOffset,
    nextOffset: baseOffset + BigInt(lastOffsetDelta + 1),
    lastOffsetDelta,
    partitionLeaderEpoch: int32At(bytes, at + HeaderField.partitionLeaderEpoch),
    compression,
    timestampType: attributes & Attribute.logAppendTime ? 'LogAppendTime' : 'CreateTime',
    isTransactional: (attributes & Attribute.transactional) !== 0,
    isControl: (attributes & Attribute.control) !== 0,
    baseTimestamp: int64At(bytes, at + HeaderField.baseTimestamp),
    maxTimestamp: int64At(bytes, at + HeaderField.maxTimestamp),
    producerId: bigInt64At(bytes, at + HeaderField.producerId),
    producerEpoch: int32At(bytes, at + HeaderField.producerEpoch) >> 16,
    baseSequence: int32At(bytes, at + HeaderField.baseSequence),
    recordCount: int32At(bytes, at + HeaderField.recordCount),
  };
}

export interface BatchScan {
  /** Past the last whole batch; undefined when there is none. */
  readonly nextOffset: bigint | undefined;
  /** Of the last whole batch, or -1. */
  readonly leaderEpoch: number;
  /** Whether any batch is. */
  readonly isCompressed: boolean;
  /** Load these before reading. */
  readonly unloadedCodecs: CompressionType[];
  /** The walk stopped at a header that makes no sense. A `BatchReader` is sure to throw there, or sooner. */
  readonly damaged: boolean;
}

/** Learns from the headers alone where the next fetch starts. Never throws. */
export function scanBatches(bytes: Buffer): BatchScan {
  let last = -1;
  let codecIds = 0;
  let at = 0;
  let end = entryEnd(bytes, at);
  for (; end >= 0; end = entryEnd(bytes, at)) {
    codecIds |= 1 << compressionIdAt(bytes, at);
    last = at;
    at = end;
  }
  return {
    nextOffset: last < 0 ? undefined : nextOffsetAt(bytes, last),
    leaderEpoch: last < 0 || !isBatchAt(bytes, last) ? -1 : int32At(bytes, last + HeaderField.partitionLeaderEpoch),
    isCompressed: codecIds > 1,
    unloadedCodecs: COMPRESSION_TYPES.filter((type, id) => codecIds & (1 << id) && !isCodecLoaded(type)),
    damaged: end === DAMAGED,
  };
}

/** Where the uncompressed batches from `first` on end, as far as they stay within both limits. It always includes `first`. */
export function uncompressedRunEnd(bytes: Buffer, first: BatchHeader, maxRecords: number, maxBytes: number): number {
  let room = maxRecords - first.recordCount;
  for (let at = first.end; ;) {
    const end = batchEnd(bytes, at);
    if (end < 0 || end - first.start > maxBytes || attributesAt(bytes, at) & Attribute.compression) return at;
    if ((room -= int32At(bytes, at + HeaderField.recordCount)) < 0) return at;
    at = end;
  }
}

/** How many records the whole batches from `at` on say that they have. */
export function recordCountFrom(bytes: Buffer, at: number): number {
  let count = 0;
  for (let start = at, end; (end = batchEnd(bytes, start)) >= 0; start = end)
    count += int32At(bytes, start + HeaderField.recordCount);
  return count;
}

/** Of the whole batch at `at`, for much less than its header costs. An unknown compression type is undefined. */
export function batchShapeAt(
  bytes: Buffer,
  at: number,
): { compression: CompressionType | undefined; isControl: boolean; recordCount: number } {
  const attributes = attributesAt(bytes, at);
  return {
    compression: COMPRESSION_TYPES[attributes & Attribute.compression],
    isControl: (attributes & Attribute.control) !== 0,
    recordCount: int32At(bytes, at + HeaderField.recordCount),
  };
}

/** Past the whole batch or message at `at`. A message that wraps others bears the offset of the last. */
export function nextOffsetAt(bytes: Buffer, at: number): bigint {
  const lastOffsetDelta = isBatchAt(bytes, at) ? int32At(bytes, at + HeaderField.lastOffsetDelta) : 0;
  return bigInt64At(bytes, at) + BigInt(lastOffsetDelta + 1);
}

/** Where the whole batch or message at `at` starts. A message that wraps others does not say. */
export function baseOffsetAt(bytes: Buffer, at: number): bigint | undefined {
  return isBatchAt(bytes, at) || compressionIdAt(bytes, at) === 0 ? bigInt64At(bytes, at) : undefined;
}

function isBatchAt(bytes: Buffer, at: number): boolean {
  return bytes[at + HeaderField.magic] === MAGIC;
}

/** A message's attributes follow its magic byte. */
function compressionIdAt(bytes: Buffer, at: number): number {
  const attributes = isBatchAt(bytes, at) ? attributesAt(bytes, at) : bytes.readUInt8(at + HeaderField.magic + 1);
  return attributes & Attribute.compression;
}

function statedEnd(bytes: Buffer, at: number): number {
  return at + LOG_OVERHEAD + int32At(bytes, at + HeaderField.length);
}

function headerFault(bytes: Buffer, at: number): BatchFault {
  const isKnownFormat = bytes.readUInt8(at + HeaderField.magic) <= MAGIC;
  return corrupt(`its header has an impossible ${isKnownFormat ? 'length or offset' : 'magic byte'}`);
}

function attributesAt(bytes: Buffer, at: number): number {
  return int32At(bytes, at + HeaderField.attributes) >> 16;
}

/** Buffer's own methods check their arguments, which shows when every batch holds one record. */
function int32At(bytes: Buffer, at: number): number {
  return ((bytes[at] ?? 0) << 24) | ((bytes[at + 1] ?? 0) << 16) | ((bytes[at + 2] ?? 0) << 8) | (bytes[at + 3] ?? 0);
}

function int64At(bytes: Buffer, at: number): number {
  return int32At(bytes, at) * 2 ** 32 + (int32At(bytes, at + 4) >>> 0);
}

function bigInt64At(bytes: Buffer, at: number): bigint {
  const high = int32At(bytes, at);
  const low = int32At(bytes, at + 4);
  return high === low >> 31 ? BigInt(low) : (BigInt(high) << 32n) + BigInt(low >>> 0);
}
