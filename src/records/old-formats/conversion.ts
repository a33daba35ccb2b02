/** Turns messages of formats v0 and v1 into the records of a v2 batch, so that nothing else needs to know them. */
import type { BatchBody } from '../batch-body.js';
import { batchEnd, OLD_FORMAT, type BatchHeader } from '../batch-header.js';
import { COMPRESSION_TYPES, decompress } from '../compression/codecs.js';
import { BatchFault, corrupt } from '../errors.js';
import { Memory } from '../memory.js';
import { fieldLength, fieldSize, varintSize, writeField, writeVarint } from '../varint.js';
import { checkCrc, readMessage, type Message } from './message.js';

/** A run of uncompressed messages takes no further one once it is this long. */
const RUN_BYTES = 1024 * 1024;
const MAX_OFFSET_DELTA = BigInt(Number.MAX_SAFE_INTEGER);

export interface ConversionOptions {
  readonly checkCrcs: boolean;
  readonly maxInflatedBatchBytes: number;
}

/** The header's `start` and `end` say where the messages lie. The body is in memory of its own, and is known to be sound. */
export interface ConvertedBatch {
  readonly header: BatchHeader;
  readonly body: BatchBody;
}

/**
 * Converts the wrapper at `at`, or the uncompressed messages from there on, up to `maxMessages` of them.
 * Undefined unless a whole message of an old format lies there. Throws a `BatchFault` if that one is damaged.
 */
export function convertMessages(
  bytes: Buffer,
  at: number,
  maxMessages: number,
  options: ConversionOptions,
): ConvertedBatch | undefined {
  if (batchEnd(bytes, at) !== OLD_FORMAT) return undefined;
  const first = readMessage(bytes, at);
  if (options.checkCrcs) checkCrc(bytes, first);
  if (first.compressionId !== 0) return convertWrapper(first, options);

  let last = first;
  for (let count = 1; count < maxMessages && last.end - at < RUN_BYTES; count++) {
    const next = soundMessageAt(bytes, last.end, options);
    if (!next || !fitsInRun(first, last, next)) break;
    last = next;
  }
  return batchOf(bytes.subarray(at, last.end), first, last, first.offset);
}

/** A damaged message ends the run before it, and is reported when it is the first of the next. */
function soundMessageAt(bytes: Buffer, at: number, { checkCrcs }: ConversionOptions): Message | undefined {
  if (batchEnd(bytes, at) !== OLD_FORMAT) return undefined;
  try {
    const message = readMessage(bytes, at);
    if (checkCrcs) checkCrc(bytes, message);
    return message;
  } catch (error) {
    if (error instanceof BatchFault) return undefined;
    throw error;
  }
}

/** A batch has one type of timestamp, and under LogAppendTime one timestamp. */
function fitsInRun(first: Message, last: Message, next: Message): boolean {
  return (
    next.compressionId === 0 &&
    follows(first, last, next) &&
    next.isLogAppendTime === first.isLogAppendTime &&
    (!first.isLogAppendTime || next.timestamp === first.timestamp)
  );
}

function follows(first: Message, last: Message, next: Message): boolean {
  return next.offset > last.offset && next.offset - first.offset <= MAX_OFFSET_DELTA;
}

function convertWrapper(wrapper: Message, options: ConversionOptions): ConvertedBatch {
  const decompressed = unwrap(wrapper, options.maxInflatedBatchBytes);
  const first = readMessage(decompressed, 0);
  let last = first;
  for (const message of messagesIn(decompressed)) {
    if (options.checkCrcs) checkCrc(decompressed, message);
    if (message.magic !== wrapper.magic) throw corrupt('it wraps a message of another format');
    if (message.compressionId !== 0) throw corrupt('it wraps a compressed message');
    if (message.start > 0 && !follows(first, last, message)) throw corrupt("a message's offset is out of order");
    last = message;
  }
  // In v0 the inner offsets are those of the log. In v1 they are relative, and the wrapper says where the last one lies.
  const shift = wrapper.magic === 0 ? 0n : wrapper.offset - last.offset;
  if (first.offset < 0n || last.offset > wrapper.offset) throw corrupt("its messages' offsets do not fit its own");
  return batchOf(decompressed, wrapper, wrapper, first.offset + shift);
}

function unwrap({ magic, compressionId, value }: Message, limit: number): Buffer {
  const compression = COMPRESSION_TYPES[compressionId];
  if (!compression || compression === 'zstd')
    throw corrupt(`it names the compression type ${compressionId}, which format v${magic} does not have`);
  if (!value) throw corrupt('it is compressed, and holds nothing');
  return decompress(compression, value, limit, magic === 0);
}

/** One at a time: a wrapper may hold millions. */
function* messagesIn(bytes: Buffer): Generator<Message> {
  for (let at = 0; at < bytes.length;) {
    const message = readMessage(bytes, at);
    at = message.end;
    yield message;
  }
}

/** Offsets count from that of the first message, and timestamps from 0. */
function recordsOf(messages: Buffer): { body: BatchBody; recordCount: number } {
  const first = readMessage(messages, 0);
  // A message has 26 or 34 bytes beside its key and value. The varints of its record can only fill as many.
  const records = Buffer.allocUnsafeSlow(messages.length);
  let at = 0;
  let recordCount = 0;
  for (const { offset, timestamp, key, value } of messagesIn(messages)) {
    const offsetDelta = Number(offset - first.offset);
    const fields = fieldSize(fieldLength(key)) + fieldSize(fieldLength(value));
    const length = 1 + varintSize(timestamp) + varintSize(offsetDelta) + fields + 1;
    at = writeVarint(records, at, length);
    records[at++] = 0; // The attributes.
    at = writeVarint(records, at, timestamp);
    at = writeVarint(records, at, offsetDelta);
    at = writeField(records, at, key);
    at = writeField(records, at, value);
    records[at++] = 0; // The number of headers.
    recordCount++;
  }
  return { body: { memory: new Memory(records), start: 0, end: at }, recordCount };
}

/** `first` and `last` are the messages as they lie in the log. */
function batchOf(messages: Buffer, first: Message, last: Message, baseOffset: bigint): ConvertedBatch {
  const { body, recordCount } = recordsOf(messages);
  const header: BatchHeader = {
    start: first.start,
    end: last.end,
    baseOffset,
    nextOffset: last.offset + 1n,
    lastOffsetDelta: Number(last.offset - baseOffset),
    partitionLeaderEpoch: -1,
    compression: 'none',
    timestampType: first.isLogAppendTime ? 'LogAppendTime' : 'CreateTime',
    isTransactional: false,
    isControl: false,
    baseTimestamp: 0,
    // Records take it under LogAppendTime only.
    maxTimestamp: first.timestamp,
    producerId: -1n,
    producerEpoch: -1,
    baseSequence: -1,
    recordCount,
  };
  return { header, body };
}
