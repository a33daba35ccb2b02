/** What Drover keeps in a commit's metadata. It is stored data: docs/internals/formats.md describes it. */
import {
  decodeEnvelope,
  encodeEnvelope,
  envelopeCapacity,
  MAX_VARINT_BYTES,
  Tag,
  varint,
  type Section,
  type Varints,
} from './commit-envelope.js';
import { FinishedMap, type Retry } from './finished-map.js';
import { decodeRetries, encodeRetries, withRoundedDueTime } from './retry-section.js';

const MAX_OFFSET = 2n ** 63n - 1n;
/** The default of a broker's `offset.metadata.max.bytes`. */
export const USUAL_MAX_LENGTH = 4_096;
/** The base, a section's tag and length, the map's end, and room for a section that holds one number. */
const FIXED_BYTES = MAX_VARINT_BYTES + 4 + MAX_VARINT_BYTES + 2 + MAX_VARINT_BYTES;
/** While records are being retried, the map leaves this much of the metadata to their counts and due times. */
const SHARE_FOR_RETRIES = 1 / 4;

/**
 * `base` is the offset to commit. What is too long first has its due times rounded up, then loses its last retries,
 * and then the map's tail. Each of those only delays or repeats work.
 */
export function encodeCommitMetadata(map: FinishedMap, maxLength: number, base = map.unfinished[0]): string {
  if (base === undefined) return '';
  // The list always starts with the base, so a reader that knows no BASE_FINISHED repeats only that one record.
  const isBaseFinished = map.unfinished[0] !== base;
  const flags = isBaseFinished ? [{ tag: Tag.BASE_FINISHED, body: [] }] : [];
  let listed = isBaseFinished ? [base, ...map.unfinished] : map.unfinished;
  let { end } = map;
  while (listed.length > 0) {
    const list = listSection(listed, base, end);
    for (const retries of shorterAndShorter(map.retries.filter(({ offset }) => offset < end))) {
      const section = retries.length > 0 ? [{ tag: Tag.RETRIES, body: encodeRetries(retries, listed) }] : [];
      // The list comes last, so that metadata which is cut short anywhere has none.
      const text = encodeEnvelope(base, [...flags, ...section, list]);
      if (text.length <= maxLength) return text;
    }
    const kept = listed.length >> 1;
    end = listed[kept] ?? end;
    listed = listed.slice(0, kept);
  }
  return '';
}

/** The shortest metadata that loses none of the map's finished offsets. */
export function lengthToKeepFinished({ unfinished, end }: FinishedMap): number {
  const hasFinished = end - (unfinished[0] ?? end) > unfinished.length;
  return hasFinished ? encodeCommitMetadata(new FinishedMap(unfinished, end), Infinity).length : 0;
}

/** Undefined for metadata that is another program's, damaged, or written for another offset. */
export function decodeCommitMetadata(metadata: string, committed: bigint): FinishedMap | undefined {
  const sections = decodeEnvelope(metadata, committed);
  const bits = sections.get(Tag.BITS);
  const body = bits ?? sections.get(Tag.GAPS);
  if (!body) return undefined;
  const end = committed + (body.next() ?? 0n);
  const listed = bits ? readBits(body, committed) : readGaps(body, committed, end);
  if (listed[0] !== committed || (listed.at(-1) ?? end) >= end || end > MAX_OFFSET) return undefined;
  const section = sections.get(Tag.RETRIES);
  const retries = section ? decodeRetries(section, listed) : [];
  return tailOf(new FinishedMap(listed, end, retries), sections.has(Tag.BASE_FINISHED) ? committed + 1n : committed);
}

/**
 * The metadata to commit when a group's offset is reset from `from` forward to `to`, which may be a finished offset.
 * It keeps what is finished, and the retries, from `to` on. It is empty if there are none, or if the reset goes back.
 */
export function advanceCommitMetadata(metadata: string, from: bigint, to: bigint): string {
  const map = decodeCommitMetadata(metadata, from);
  if (!map || to < from) return '';
  const tail = tailOf(map, to);
  const hasFinished = tail.end - to > tail.unfinished.length;
  if (!hasFinished && tail.retries.length === 0) return '';
  return encodeCommitMetadata(tail, Math.max(metadata.length, USUAL_MAX_LENGTH), to);
}

/**
 * Whether `count` unfinished records within `span` offsets fit, however they lie. Finishing one never makes either
 * form longer, so what fits when it is admitted still fits at any later commit.
 */
export function mapFits(count: number, span: () => bigint, maxLength: number, hasRetries: boolean): boolean {
  const capacity = envelopeCapacity(maxLength);
  const room = Math.min(capacity - FIXED_BYTES, hasRetries ? capacity * (1 - SHARE_FOR_RETRIES) : capacity);
  if (count * MAX_VARINT_BYTES <= room) return true;
  const offsets = Number(span());
  // The length of a varint is concave, so equal gaps are the worst case.
  return Math.min(Math.ceil(offsets / 8), count * (1 + Math.log2(offsets / count + 1) / 7)) <= room;
}

function tailOf({ unfinished, end, retries }: FinishedMap, from: bigint): FinishedMap {
  return new FinishedMap(
    unfinished.filter((offset) => offset >= from),
    end,
    retries.filter(({ offset }) => offset >= from),
  );
}

/** The oldest retries are kept longest: they hold back the commit, and make room for the others once they end. */
function* shorterAndShorter(retries: readonly Retry[]): Generator<readonly Retry[]> {
  yield retries;
  const rounded = retries.map(withRoundedDueTime);
  for (let count = rounded.length; count > 0; count = Math.floor(count * 0.75)) yield rounded.slice(0, count);
  if (retries.length > 0) yield [];
}

/** The shorter of the two forms. */
function listSection(listed: readonly bigint[], base: bigint, end: bigint): Section {
  const gaps = listed.slice(1).flatMap((offset, index) => varint(offset - (listed[index] ?? base) - 1n));
  const bitBytes = Math.ceil(Number((listed.at(-1) ?? base) - base + 1n) / 8);
  if (gaps.length <= bitBytes) return { tag: Tag.GAPS, body: [...varint(end - base), ...gaps] };
  const bits = Buffer.alloc(bitBytes);
  for (const offset of listed) {
    const bit = Number(offset - base);
    bits.writeUInt8(bits.readUInt8(bit >> 3) | (1 << (bit & 7)), bit >> 3);
  }
  return { tag: Tag.BITS, body: [...varint(end - base), ...bits] };
}

function readBits(body: Varints, base: bigint): bigint[] {
  const listed: bigint[] = [];
  for (const [index, byte] of body.rest.entries()) {
    for (let bit = 0; bit < 8; bit++) if (byte & (1 << bit)) listed.push(base + BigInt(index * 8 + bit));
  }
  return listed;
}

/** A gap that is cut off gives an offset beyond `end`, for which the caller refuses the map. */
function readGaps(body: Varints, base: bigint, end: bigint): bigint[] {
  const listed = [base];
  let offset = base;
  while (!body.isDone) listed.push((offset += (body.next() ?? end) + 1n));
  return listed;
}
