import type { Field, FieldReader } from '../state/fields.js';

/** Records whose offsets follow one another on both sides. */
export interface Run {
  readonly source: bigint;
  readonly target: bigint;
  readonly length: bigint;
}

export function sourceEnd({ source, length }: Run): bigint {
  return source + length;
}

export function targetEnd({ target, length }: Run): bigint {
  return target + length;
}

/** Lengthens the last run, if this one continues it. */
export function addRun(runs: Run[], run: Run): void {
  const last = runs.at(-1);
  if (last && sourceEnd(last) === run.source && targetEnd(last) === run.target)
    runs[runs.length - 1] = { ...last, length: last.length + run.length };
  else runs.push(run);
}

/** Each run is its distances from the one before, which are mostly 0 or 1, and its length. */
export function runFields(runs: readonly Run[]): Field[] {
  const fields = runs.flatMap(({ source, target, length }, index) => {
    const before = runs[index - 1];
    return before ? [source - sourceEnd(before), target - targetEnd(before), length] : [source, target, length];
  });
  return [runs.length, ...fields];
}

export function readRuns(fields: FieldReader): Run[] {
  let run: Run = { source: 0n, target: 0n, length: 0n };
  return fields.list(
    () =>
      (run = {
        source: sourceEnd(run) + fields.bigint(),
        target: targetEnd(run) + fields.bigint(),
        length: fields.bigint(),
      }),
  );
}
