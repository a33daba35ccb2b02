/**
 * Aggregates a table by another key. `groupSender` sends each row to its group, and takes it away from its former one.
 * `TableAggregate` keeps what it has added for each row, and takes just that out again. So a row that changes within
 * its group gives one result, and a change that is repeated, or whose forerunner failed, spoils nothing.
 */
import { RecordHeaders } from '../../../records/headers.js';
import type { AnyRecord } from '../../record.js';
import { decodeValue, type Encoded } from '../../store/encoding.js';
import type { KeyFormat } from '../../store/key-format.js';
import { byteId, keyOfByteId, listOf } from '../../store/sorted-lists.js';
import type { Store } from '../../store/store.js';
import type { Retraction } from '../aggregation/retraction.js';
import type { Forward, Operator, TaskContext } from '../operator.js';
import { inStep } from '../processing-error.js';
import { encodedIn, readRow, writeRow } from './rows.js';

const RESULTS_AT_ONCE = 2_000;

export interface RegroupSettings {
  readonly name: string;
  readonly rowKeys: KeyFormat;
  readonly groupKeys: KeyFormat;
  /** Null for a row that is in no group. */
  readonly groupOf: (record: AnyRecord) => unknown;
  /** In the order of their parts and states. */
  readonly retractions: readonly Retraction[];
  readonly resultOf: (states: readonly unknown[]) => unknown;
}

/** A row without parts leaves the group. */
type Sent = [rowId: string, parts?: unknown[]];

export type Group = [rows: number, states: unknown[]];

export function groupSender(store: Store<Encoded>, settings: RegroupSettings, forward: Forward): Forward {
  const { name, rowKeys, groupKeys, groupOf, retractions } = settings;
  const partsOf = (key: unknown, value: unknown): unknown[] => {
    try {
      return retractions.map((retraction) => retraction.partOf({ key, value } as never));
    } catch (error) {
      throw inStep(name, error);
    }
  };
  return (record) => {
    const { value, timestamp, headers } = record;
    const send = (key: unknown, sent: Sent): void => forward({ key, value: sent, timestamp, headers });
    const rowId = byteId(rowKeys, rowKeys.idOf(record.key));
    const group = value === null ? null : groupOf(record);
    const groupId = group === null ? undefined : byteId(groupKeys, groupKeys.idOf(group));
    const former = readRow(store, rowId) as string | undefined;
    writeRow(store, rowId, groupId === undefined ? undefined : JSON.stringify(groupId));
    if (former !== undefined && former !== groupId) send(keyOfByteId(groupKeys, former), [rowId]);
    if (group !== null) send(group, [rowId, partsOf(group, value)]);
  };
}

export class TableAggregate implements Operator {
  readonly #task: TaskContext;
  readonly #groups: Store<Encoded>;
  readonly #rows: Store<Encoded>;
  readonly #settings: RegroupSettings;
  readonly #forward: Forward;
  /** Under `emit: 'commit'`, the latest timestamps of the groups whose results wait. */
  readonly #held: Map<string, number> | undefined;

  constructor(
    task: TaskContext,
    { groups, rows }: { readonly groups: Store<Encoded>; readonly rows: Store<Encoded> },
    settings: RegroupSettings & { readonly isHeld: boolean },
    forward: Forward,
  ) {
    this.#task = task;
    this.#groups = groups;
    this.#rows = rows;
    this.#settings = settings;
    this.#forward = forward;
    this.#held = settings.isHeld ? new Map() : undefined;
  }

  readonly process = ({ key, value, timestamp, headers }: AnyRecord): void => {
    const id = this.#groups.spec.keys.idOf(key);
    if (!writeRow(this.#groups, id, this.#changed(key, id, value as Sent))) return;
    const held = this.#held;
    if (!held) return this.#forward({ key, value: this.#resultOf(id), timestamp, headers });
    const before = held.get(id);
    held.set(id, Math.max(timestamp, before ?? timestamp));
    this.#task.journal?.note(() => (before === undefined ? held.delete(id) : held.set(id, before)));
  };

  beforeCommit(): boolean {
    const { spec } = this.#groups;
    let count = 0;
    for (const [id, timestamp] of this.#held ?? []) {
      if (this.#task.isUnsettled || count++ === RESULTS_AT_ONCE) return false;
      this.#held?.delete(id);
      const key = spec.keys.keyOf(id);
      const make = (): AnyRecord => ({ key, value: this.#resultOf(id), timestamp, headers: RecordHeaders.EMPTY });
      this.#task.emitAlone(spec, key, make, this.#forward);
    }
    return true;
  }

  /** The group's next row, or undefined once it is empty. */
  #changed(groupKey: unknown, id: string, [rowId, parts]: Sent): Encoded | undefined {
    const { name, retractions } = this.#settings;
    const store = this.#rows;
    const groupId = byteId(this.#groups.spec.keys, id);
    const partsId = `p${listOf(groupId)}${rowId}`;
    const former = readRow(store, partsId) as unknown[] | undefined;
    const stored = this.#groups.get(id);
    if (!writeRow(store, partsId, parts && encodedIn(name, parts))) return stored;
    try {
      const [rows, states] =
        stored === undefined ? [0, retractions.map((one) => one.init())] : (decodeValue(stored) as Group);
      retractions.forEach((retraction, index) => {
        const [leaving = null, entering = null] = [former?.[index], parts?.[index]];
        if (leaving === entering) return;
        const place = { store, owner: `${index}/${groupId}`, rowId, groupKey };
        if (leaving !== null) states[index] = retraction.subtract(states[index], leaving, place);
        if (entering !== null) states[index] = retraction.add(states[index], entering, place);
      });
      const left = rows + (parts ? 1 : 0) - (former ? 1 : 0);
      return left === 0 ? undefined : encodedIn(name, [left, states]);
    } catch (error) {
      throw inStep(name, error);
    }
  }

  #resultOf(id: string): unknown {
    const group = readRow(this.#groups, id) as Group | undefined;
    try {
      return group ? this.#settings.resultOf(group[1]) : null;
    } catch (error) {
      throw inStep(this.#settings.name, error);
    }
  }
}
