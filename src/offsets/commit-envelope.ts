/** Drover's envelope in a commit's metadata: an offset, and tagged sections. It is stored data: docs/internals/formats.md describes it. */

const PREFIX = 'drover:1:';
export const MAX_VARINT_BYTES = 10;

/** Every tag in use. A reader passes over those that it does not know, so a new section needs no new version. */
export const Tag = {
  BASE_FINISHED: 0,
  GAPS: 1,
  BITS: 2,
  STREAM_TIME: 3,
  RETRIES: 4,
  CLOCKS: 5,
  PROCESSED: 6,
  HELD_UNTIL: 7,
  WANTED: 8,
  CHANGELOGS: 9,
  DERIVATIONS: 10,
} as const;

export interface Section {
  readonly tag: number;
  readonly body: readonly number[];
}

/** `base` is the offset that the envelope is committed with. */
export function encodeEnvelope(base: bigint, sections: readonly Section[]): string {
  const bytes = sections.flatMap(({ tag, body }) => [...varint(tag), ...varint(body.length), ...body]);
  return PREFIX + Buffer.from([...varint(base), ...bytes]).toString('base64url');
}

/** The sections by tag, up to the first that is cut off. None if the metadata is another program's or another offset's. */
export function decodeEnvelope(metadata: string, committed: bigint): Map<number, Varints> {
  const sections = new Map<number, Varints>();
  if (!isEnvelope(metadata)) return sections;
  const encoded = metadata.slice(PREFIX.length);
  const bytes = Buffer.from(encoded, 'base64url');
  // Node's decoder passes over what is not base64.
  if (bytes.toString('base64url') !== encoded) return sections;
  const reader = new Varints(bytes);
  if (reader.next() !== committed) return sections;
  while (!reader.isDone) {
    const tag = Number(reader.next());
    const body = reader.take(reader.next());
    if (!body) break;
    if (!sections.has(tag)) sections.set(tag, new Varints(body));
  }
  return sections;
}

/** Whether Drover wrote this metadata, for whichever offset. */
export function isEnvelope(metadata: string): boolean {
  return metadata.startsWith(PREFIX);
}

/** How many bytes, the base included, fit in metadata of this length. */
export function envelopeCapacity(maxLength: number): number {
  return Math.floor(((maxLength - PREFIX.length) * 3) / 4);
}

/** For a whole number from 0. */
export function varint(value: bigint | number): number[] {
  const bytes = [];
  let rest = BigInt(value);
  for (; rest > 0x7fn; rest >>= 7n) bytes.push(Number(rest & 0x7fn) | 0x80);
  return [...bytes, Number(rest)];
}

export class Varints {
  rest: Buffer;

  constructor(bytes: Buffer) {
    this.rest = bytes;
  }

  get isDone(): boolean {
    return this.rest.length === 0;
  }

  /** A number that is cut off or too long ends the reading. */
  next(): bigint | undefined {
    const length = this.rest.subarray(0, MAX_VARINT_BYTES).findIndex((byte) => byte < 0x80) + 1;
    const bytes = this.take(BigInt(length || this.rest.length));
    return length === 0 ? undefined : bytes?.reduceRight((value, byte) => (value << 7n) | BigInt(byte & 0x7f), 0n);
  }

  take(length: bigint | undefined): Buffer | undefined {
    if (length === undefined || length > this.rest.length) return undefined;
    const taken = this.rest.subarray(0, Number(length));
    this.rest = this.rest.subarray(taken.length);
    return taken;
  }
}
