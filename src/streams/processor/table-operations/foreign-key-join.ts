/**
 * A join by foreign key has three steps, with a repartition topic between each and the next.
 *
 * 1. `subscriber` sends each row of the left table to its foreign key, and takes it away from its former one.
 * 2. `Subscriptions` keeps those rows beside a copy of the right table, and joins them when either changes.
 * 3. `JoinResults` keeps the results by the left table's key.
 *
 * The results for a row's old and new foreign key take different ways, and either may arrive first. So each change of
 * the left table gets a version, and the last step drops a result of an earlier version than it has seen. No step's
 * output comes back to its own task, so the join can be read in the order of event time.
 */
import { RecordHeaders } from '../../../records/headers.js';
import type { AnyRecord } from '../../record.js';
import { decodeValue, encodeValue, type Encoded } from '../../store/encoding.js';
import type { KeyFormat } from '../../store/key-format.js';
import { byteId, keyOfByteId, listOf, membersOf, type Member } from '../../store/sorted-lists.js';
import type { Store, StoreSpec } from '../../store/store.js';
import type { Forward, Operator, TaskContext } from '../operator.js';
import { joinedRow, type TableJoinSettings } from './key-join.js';
import { encodedIn, isSameRow, readRow, writeRow } from './rows.js';

/** What reaches a foreign key's task. The numbers are stored data. */
export const Message = {
  /** The right table's row, or null. */
  RIGHT: 0,
  /** A left row that had no result so far. */
  ADD: 1,
  /** A left row that may have had one. */
  UPDATE: 2,
  /** A left row has lost this foreign key. Another message gives its result. */
  LEAVE: 3,
  /** A left row has no result any more. */
  DELETE: 4,
} as const;

type Sent =
  | [kind: typeof Message.RIGHT, value: unknown]
  | [kind: typeof Message.LEAVE, id: string]
  | [
      kind: typeof Message.ADD | typeof Message.UPDATE | typeof Message.DELETE,
      id: string,
      version: number,
      value: unknown,
    ];

/** A left row in its foreign key's list, a result on its way, and a result's row. */
export type Versioned = [version: number, value: unknown];

export interface ForeignKeySettings extends TableJoinSettings {
  readonly leftKeys: KeyFormat;
  readonly rightKeys: KeyFormat;
  /** Null if the row has none. */
  readonly foreignKeyOf: (record: AnyRecord) => unknown;
}

const VERSION_ID = 'version';
const VERSIONS_PER_MS = 1_000;
/** Start the ids of a left row's foreign key, and of a right row. */
const [LEFT, RIGHT] = ['l', 'r'];
/** The row that says how far a change of the right table has got through its left rows. It is due at once. */
const REST_ID = 'next';
type Rest = [foreignId: string, timestamp: number, after?: string];
const ROWS_AT_ONCE = 64;
/** Timers wait for all earlier input anyway. This covers the difference between instances' clocks. */
const KEEP_DELETED_MS = 5 * 60_000;

export function subscriber(
  task: TaskContext,
  store: Store<Encoded>,
  settings: ForeignKeySettings,
  forward: Forward,
): Forward {
  const { call, leftKeys, rightKeys, foreignKeyOf } = settings;
  // At least once, versions may have been sent that were never committed. The clock is ahead of those.
  let version = Math.max(Number(store.stored(VERSION_ID) ?? 0), Math.floor(task.now()) * VERSIONS_PER_MS);
  return (record) => {
    const { value, timestamp, headers } = record;
    const send = (key: unknown, sent: Sent): void => forward({ key, value: sent, timestamp, headers });
    const id = byteId(leftKeys, leftKeys.idOf(record.key));
    const foreignKey = value === null ? null : foreignKeyOf(record);
    const foreignId = foreignKey === null ? null : byteId(rightKeys, rightKeys.idOf(foreignKey));
    // Null for a row that has a result but no foreign key.
    const rowId = LEFT + id;
    const former = readRow(store, rowId) as string | null | undefined;
    const mayHaveResult = foreignId !== null || (value !== null && call === 'leftJoin');
    if (former === undefined && !mayHaveResult) return;
    if (!mayHaveResult) store.delete(rowId);
    else if (former !== foreignId) store.put(rowId, JSON.stringify(foreignId));
    store.put(VERSION_ID, String(++version));
    const formerKey = typeof former === 'string' ? keyOfByteId(rightKeys, former) : null;
    if (!mayHaveResult) return send(formerKey, [Message.DELETE, id, version, null]);
    // Apart from the joiner's call, whose failure would undo it.
    if (formerKey !== null && former !== foreignId) send(formerKey, [Message.LEAVE, id]);
    send(foreignKey, [former === undefined ? Message.ADD : Message.UPDATE, id, version, value]);
  };
}

export class Subscriptions implements Operator {
  readonly #task: TaskContext;
  readonly #store: Store<Encoded>;
  readonly #settings: ForeignKeySettings;
  readonly #forward: Forward;
  /** What a result that fails by itself is named after. */
  readonly #results: StoreSpec<unknown>;
  /** The next left rows that a change of the right table has to meet, in reverse. */
  #waiting: Member[] = [];

  constructor(task: TaskContext, store: Store<Encoded>, settings: ForeignKeySettings, forward: Forward) {
    this.#task = task;
    this.#store = store;
    this.#settings = settings;
    this.#forward = forward;
    this.#results = { ...store.spec, name: settings.name, keys: settings.leftKeys };
  }

  readonly process = ({ key, value, timestamp, headers }: AnyRecord): void => {
    const store = this.#store;
    const settings = this.#settings;
    const { name, leftKeys, rightKeys } = settings;
    const sent = value as Sent;
    const foreignId = key === null ? undefined : byteId(rightKeys, rightKeys.idOf(key));
    if (sent[0] === Message.RIGHT) return this.#changeRight(foreignId ?? '', sent[1], timestamp);
    const [kind, id, version = 0, row = null] = sent;
    let other: unknown = null;
    if (foreignId !== undefined && (kind === Message.ADD || kind === Message.UPDATE)) {
      store.put(listOf(foreignId) + id, encodedIn(name, [version, row]));
      other = readRow(store, RIGHT + foreignId) ?? null;
    } else if (foreignId !== undefined) store.delete(listOf(foreignId) + id);
    if (kind === Message.LEAVE) return;
    const result = joinedRow(settings, row, other);
    if (result !== null || kind !== Message.ADD)
      this.#forward({ key: keyOfByteId(leftKeys, id), value: [version, result], timestamp, headers });
  };

  closeDue(): void {
    this.#task.forEachDue(this.#store, 0, this.#meetNext);
  }

  /** Its left rows are met one by one, so the task can commit in between, and one that fails stops no other. */
  #changeRight(foreignId: string, value: unknown, timestamp: number): void {
    const store = this.#store;
    if (!writeRow(store, RIGHT + foreignId, value === null ? undefined : encodedIn(this.#settings.name, value))) return;
    this.#waiting = membersOf(store, listOf(foreignId), undefined, ROWS_AT_ONCE).reverse();
    if (this.#waiting.length === 0) return;
    store.put(REST_ID, encodeValue([foreignId, timestamp]), 0);
    this.#task.continueLater();
  }

  readonly #meetNext = (): void => {
    const store = this.#store;
    const [foreignId, timestamp, after] = readRow(store, REST_ID) as Rest;
    if (this.#waiting.length === 0) this.#waiting = membersOf(store, listOf(foreignId), after, ROWS_AT_ONCE).reverse();
    const next = this.#waiting.pop();
    if (!next) return store.delete(REST_ID);
    const [id, encoded] = next;
    store.put(REST_ID, encodeValue([foreignId, timestamp, id]), 0);
    const key = keyOfByteId(this.#settings.leftKeys, id);
    const make = (): AnyRecord => {
      const [version, row] = decodeValue(encoded) as Versioned;
      const result = joinedRow(this.#settings, row, readRow(store, RIGHT + foreignId) ?? null);
      return { key, value: [version, result], timestamp, headers: RecordHeaders.EMPTY };
    };
    this.#task.emitAlone(this.#results, key, make, this.#forward);
  };
}

/** A deleted result leaves its version behind, until every earlier result that was on its way has arrived. */
export class JoinResults implements Operator {
  readonly #task: TaskContext;
  readonly #store: Store<Encoded>;
  readonly #forward: Forward;
  #time = -1;

  constructor(task: TaskContext, store: Store<Encoded>, forward: Forward) {
    this.#task = task;
    this.#store = store;
    this.#forward = forward;
  }

  get wakeAt(): number {
    return this.#store.dueAt;
  }

  readonly process = ({ key, value: sent, timestamp, headers }: AnyRecord): void => {
    const store = this.#store;
    const [version, value] = sent as Versioned;
    const id = store.spec.keys.idOf(key);
    const [knownVersion, known] = (readRow(store, id) ?? [0, null]) as Versioned;
    if (version < knownVersion) return;
    const isChange = known === null ? value !== null : !isSameRow(encodeValue(known), encodeValue(value));
    store.put(id, encodeValue(sent), value === null ? Math.floor(this.#task.now()) + KEEP_DELETED_MS : Infinity);
    if (isChange) this.#forward({ key, value, timestamp, headers });
  };

  tick(time: number): void {
    this.#time = time;
    this.closeDue();
  }

  closeDue(): void {
    this.#task.forEachDue(this.#store, this.#time, (id) => this.#store.delete(id));
  }
}
