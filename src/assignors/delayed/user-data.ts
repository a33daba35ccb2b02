/** What the leader tells each member, and what each member tells the next leader. Both begin with a version. */
import { readUserData, withVersion } from '../../protocol/consumer-protocol.js';
import { Reader } from '../../protocol/reader.js';
import { Writer } from '../../protocol/writer.js';

const VERSION = 0;
const NO_DELAY = -1;

/** In an assignment. */
export interface Notice {
  /** Until the deadline, if any partition waits. */
  readonly leftMs: number | undefined;
  /** Encoded. Empty for a member that need not keep it. */
  readonly ledger: Buffer;
}

/** In a subscription. */
export interface Report {
  readonly maxDelayMs: number;
  /** Names the clock that `sentAt` was read from. On any other, it means nothing. */
  readonly clockId: number;
  readonly sentAt: number;
  /** Of the member's last assignment. After a sync that was cut short, the subscription's own is later. */
  readonly generationId: number;
  /** From that assignment, with the time left as of `sentAt`. Absent if another assignor made it. */
  readonly notice: Notice | undefined;
}

export function encodeNotice(notice: Notice): Buffer {
  return withVersion(VERSION, (writer) => writeNotice(writer, notice));
}

export function decodeNotice(userData: Buffer | null): Notice | undefined {
  return decode(userData, readNotice);
}

export function encodeReport({ maxDelayMs, clockId, sentAt, generationId, notice }: Report): Buffer {
  return withVersion(VERSION, (writer) => {
    writer.int32(maxDelayMs);
    writer.int32(clockId);
    writer.int64(BigInt(Math.ceil(sentAt)));
    writer.int32(generationId);
    writer.int8(notice ? 1 : 0);
    if (notice) writeNotice(writer, notice);
  });
}

export function decodeReport(userData: Buffer | null): Report | undefined {
  return decode(userData, (reader) => ({
    maxDelayMs: reader.int32(),
    clockId: reader.int32(),
    sentAt: Number(reader.int64()),
    generationId: reader.int32(),
    notice: reader.int8() === 0 ? undefined : readNotice(reader),
  }));
}

function writeNotice(writer: Writer, { leftMs, ledger }: Notice): void {
  writer.int32(leftMs === undefined ? NO_DELAY : Math.ceil(leftMs));
  writer.int32(ledger.length);
  writer.bytes(ledger);
}

function readNotice(reader: Reader): Notice {
  const leftMs = reader.int32();
  return { leftMs: leftMs < 0 ? undefined : leftMs, ledger: reader.bytes(reader.int32()) };
}

function decode<T>(userData: Buffer | null, read: (reader: Reader) => T): T | undefined {
  return readUserData(userData, (reader) => (reader.int16() === VERSION ? read(reader) : undefined));
}
