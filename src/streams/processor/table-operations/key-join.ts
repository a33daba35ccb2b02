import type { Encoded } from '../../store/encoding.js';
import type { Store } from '../../store/store.js';
import type { Forward } from '../operator.js';
import { inStep } from '../processing-error.js';
import { encodedIn, writeRow } from './rows.js';

export type TableJoinCall = 'join' | 'leftJoin' | 'outerJoin';

export interface TableJoinSettings {
  readonly name: string;
  readonly call: TableJoinCall;
  readonly joiner: (value: unknown, other: unknown) => unknown;
}

/** Null where the join has no row. */
export function joinedRow({ name, call, joiner }: TableJoinSettings, value: unknown, other: unknown): unknown {
  const hasRow = value === null ? other !== null && call === 'outerJoin' : other !== null || call !== 'join';
  try {
    return hasRow ? joiner(value, other) : null;
  } catch (error) {
    throw inStep(name, error);
  }
}

/** Takes the changes of either table. Both rows are looked up, so two tables of one source are never out of step. */
export function keyJoin(
  store: Store<Encoded>,
  settings: TableJoinSettings,
  [left, right]: readonly [(key: unknown) => unknown, (key: unknown) => unknown],
  forward: Forward,
): Forward {
  return ({ key, timestamp, headers }) => {
    const value = joinedRow(settings, left(key) ?? null, right(key) ?? null);
    const row = value === null ? undefined : encodedIn(settings.name, value);
    if (writeRow(store, store.spec.keys.idOf(key), row)) forward({ key, value, timestamp, headers });
  };
}
