/**
 * What a task's commits say of its changelogs, so that one which was deleted is not taken for one that is new. It is
 * stored data: docs/internals/formats.md describes it.
 */
import { decodeEnvelope, encodeEnvelope, Tag, varint } from '../../offsets/commit-envelope.js';
import { crc32c } from '../../records/crc32c.js';

/** Of the changelog's partition that has the commit's number. */
export interface ChangelogMark {
  /** The fingerprint of the topic's name. */
  readonly name: number;
  /** The fingerprint of its id. */
  readonly id: number;
  /** The state that goes with the commit reaches at least this offset. */
  readonly end: bigint;
}

interface Commit {
  readonly offset: bigint | null;
  readonly metadata?: string | undefined;
}

/** It is 0 for the id that a topic lacks before Kafka 2.8. */
export function fingerprintOf(text: string | null): number {
  const bytes = Buffer.from(text ?? '');
  return crc32c(bytes, 0, bytes.length) >>> 0;
}

/** Undefined if the commit has no such section. */
export function marksIn({ offset, metadata = '' }: Commit): ChangelogMark[] | undefined {
  const body = decodeEnvelope(metadata, offset ?? 0n).get(Tag.CHANGELOGS);
  if (!body) return undefined;
  const marks: ChangelogMark[] = [];
  while (!body.isDone) {
    const [name, id, end] = [body.next(), body.next(), body.next()];
    if (end !== undefined) marks.push({ name: Number(name), id: Number(id), end });
  }
  return marks;
}

export function markOf(changelog: string, commit: Commit): ChangelogMark | undefined {
  const wanted = fingerprintOf(changelog);
  return marksIn(commit)?.find(({ name }) => name === wanted);
}

/** The commit's metadata, with these marks in place of any that it has. */
export function withMarks({ offset, metadata = '' }: Commit, marks: readonly ChangelogMark[]): string {
  const others = [...decodeEnvelope(metadata, offset ?? 0n)].filter(([tag]) => tag !== Tag.CHANGELOGS);
  return encodeEnvelope(offset ?? 0n, [
    ...others.map(([tag, { rest }]) => ({ tag, body: [...rest] })),
    { tag: Tag.CHANGELOGS, body: marks.flatMap(({ name, id, end }) => [name, id, end].flatMap((one) => varint(one))) },
  ]);
}

/** The commit's metadata as it was before it got its marks. */
export function withoutMarks({ offset, metadata = '' }: Commit): string {
  const sections = decodeEnvelope(metadata, offset ?? 0n);
  if (!sections.delete(Tag.CHANGELOGS)) return metadata;
  const others = Array.from(sections, ([tag, { rest }]) => ({ tag, body: [...rest] }));
  return others.length === 0 ? '' : encodeEnvelope(offset ?? 0n, others);
}
