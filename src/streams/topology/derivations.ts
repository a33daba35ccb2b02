/**
 * A table's join or regrouping is right only if the same functions have seen every change of that table. So the commits
 * of the table's tasks say which steps those were. It is stored data: docs/internals/formats.md describes it.
 */
import { decodeEnvelope, encodeEnvelope, Tag, varint } from '../../offsets/commit-envelope.js';
import { fingerprintOf } from '../changelogs/marks.js';

/** That a step keeps results which it derives from a table's rows. */
export interface Derivation {
  readonly step: string;
  /** The table's store. */
  readonly table: string;
  /** The fingerprints of the two names, and of the user's functions on the way. */
  readonly id: number;
  readonly code: number;
}

interface Commit {
  readonly offset: bigint | null;
  readonly metadata?: string | undefined;
}

/** `definition` has the step's functions and whatever else decides its results. Layout makes no difference. */
export function derivationOf(step: string, table: string, definition: readonly unknown[]): Derivation {
  const code = JSON.stringify(definition.map((one) => String(one).replace(/\s+/g, '')));
  return { step, table, id: fingerprintOf(`${step} ${table}`), code: fingerprintOf(code) };
}

/** The commit's metadata, which has no such section yet, with one for these. */
export function withDerivations({ offset, metadata = '' }: Commit, derivations: readonly Derivation[]): string {
  const others = Array.from(decodeEnvelope(metadata, offset ?? 0n), ([tag, { rest }]) => ({ tag, body: [...rest] }));
  const body = derivations.flatMap(({ id, code }) => [...varint(id), ...varint(code)]);
  return encodeEnvelope(offset ?? 0n, [...others, { tag: Tag.DERIVATIONS, body }]);
}

/** Each `code` by its `id`. */
export function derivationsIn({ offset, metadata = '' }: Commit): Map<number, number> {
  const body = decodeEnvelope(metadata, offset ?? 0n).get(Tag.DERIVATIONS);
  const codes = new Map<number, number>();
  while (body && !body.isDone) codes.set(Number(body.next()), Number(body.next()));
  return codes;
}
