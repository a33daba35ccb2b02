/** Steps that make a table of tables. */
import { InvalidOptionError, KafkaError } from '../../base/errors.js';
import { callback, checkOptions } from '../../base/options.js';
import { atOnce, checkFunction, required } from '../processor/callbacks.js';
import type { TaskContext } from '../processor/operator.js';
import {
  JoinResults,
  Message,
  subscriber,
  Subscriptions,
  type Versioned,
} from '../processor/table-operations/foreign-key-join.js';
import { keyJoin, type TableJoinCall, type TableJoinSettings } from '../processor/table-operations/key-join.js';
import { rowValue } from '../processor/table-operations/rows.js';
import { changed, type AnyRecord, type KeyValue } from '../record.js';
import { decodeValue, type Encoded } from '../store/encoding.js';
import type { KeyFormat } from '../store/key-format.js';
import { innerStore } from '../store/sorted-lists.js';
import { AS_ENCODED } from '../store/store.js';
import { slowest } from '../time/timing.js';
import { withValue } from '../topology/as-read.js';
import { withKeys } from '../topology/definition.js';
import { repartition } from '../topology/sinks.js';
import { nameRule } from '../topology/topology.js';
import { apartFrom, derive } from './derived.js';
import type { Joiner, JoinOptions } from './joins.js';
import type { Materialized } from './queries.js';
import { checkedKey, untyped } from './steps.js';

/** For a join in which each row names its partner. */
export interface ForeignKeyJoinOptions<Row, OtherKey> extends JoinOptions {
  /** Gives the key of the other table's row. With null or undefined, the row has no partner. */
  readonly foreignKey: (record: Row) => OtherKey | (OtherKey extends string ? bigint : never) | null | undefined;
}

type Row = KeyValue<unknown, unknown>;
type OfRow = (record: never) => unknown;

export function filterTable(table: Materialized, predicate: OfRow): Materialized {
  const keeps = ofRow('filter', predicate);
  return view('filter', predicate, table, table.node.traits.readBy, (row) => (keeps(row) ? row.value : null));
}

export function mapTable(table: Materialized, mapper: OfRow): Materialized {
  checkFunction('mapValues', mapper);
  const valueOf = ofRow('mapValues', (row) => rowValue('mapValues', mapper(row)));
  return view('mapValues', mapper, table, undefined, valueOf);
}

export function joinTables(
  call: TableJoinCall,
  left: Materialized,
  right: Materialized | undefined,
  joiner: Joiner,
  options: JoinOptions & { readonly foreignKey?: OfRow },
): Materialized {
  const { topology } = left.node;
  if (right?.node.topology !== topology)
    throw new InvalidOptionError(`${call}() of a table takes a table without windows of the same program.`);
  checkFunction(call, joiner);
  checkOptions(call, options, { name: nameRule, foreignKey: callback });
  if (call === 'outerJoin' && options.foreignKey)
    throw new InvalidOptionError("outerJoin() takes no 'foreignKey': a row that no other names would have no key.");
  const name = required(call, 'name', options.name);
  topology.claimName(name);
  const join = (value: unknown, other: unknown) => rowValue(call, atOnce(call, joiner(value as never, other as never)));
  const settings = { name, call, joiner: join };
  derive(name, [left, right], [call, joiner, options.foreignKey]);
  if (options.foreignKey) return byForeignKey(left, right, settings, options.foreignKey);
  const first = apartFrom(left, right.node.traits.topics, `${name}-left`);
  return byKey(first, apartFrom(right, first.node.traits.topics, `${name}-right`), settings);
}

/** A row has no timestamp or headers, so the function sees the same whether it is called for a change or a query. */
export function ofRow(call: string, given: OfRow): (row: Row) => unknown {
  const checked = untyped(call, given);
  return ({ key, value }) => checked({ key, value } as AnyRecord);
}

/** It has no store of its own: the function is applied to the changes, and again to each row that is read. */
function view(
  call: string,
  given: OfRow,
  table: Materialized,
  readBy: Materialized['node']['traits']['readBy'],
  valueOf: (row: Row) => unknown,
) {
  const node = table.node.through({ readBy }, (forward) => (record) => {
    const value = record.value === null ? null : valueOf(record);
    forward(readBy && value === record.value ? record : withValue(record, value));
  });
  const resultOf = (stored: unknown, id: string): unknown => {
    const value = table.resultOf(stored, id) ?? null;
    return value === null ? undefined : (valueOf({ key: table.spec.keys.keyOf(id), value }) ?? undefined);
  };
  return { ...table, node: node.describedAs(call), resultOf, views: [...(table.views ?? []), call, given] };
}

function byKey(left: Materialized, right: Materialized, settings: TableJoinSettings): Materialized {
  const { name, call } = settings;
  const { keys } = left.spec;
  const traits = [left, right].map(({ node }) => node.traits);
  const topics = [...new Set(traits.flatMap((one) => one.topics))];
  const timing = slowest(traits.map((one) => one.timing));
  const spec = { name, keys, codec: AS_ENCODED, definition: withKeys({ kind: 'tableJoin', call }, keys) };
  const node = left.node.derive({ topics, timing, readBy: undefined }, right.node);
  const lookUpIn = (task: TaskContext, table: Materialized) => {
    const store = task.store(table.spec);
    return (key: unknown): unknown => {
      const id = table.spec.keys.idOf(key);
      if (table.spec.keys.serde !== keys.serde) checkSameBytes(name, keys, key, table.spec.keys.bytesOf(id));
      const stored = store.get(id);
      return stored === undefined ? undefined : table.resultOf(stored, id);
    };
  };
  const joinIn = (task: TaskContext) =>
    task.once(spec, () =>
      keyJoin(task.store(spec), settings, [lookUpIn(task, left), lookUpIn(task, right)], node.forwardIn(task)),
    );
  for (const side of new Set([left.node, right.node])) side.addChild(joinIn);
  node.topology.addStep({ spec, node, topics });
  return { spec, timing, node, resultOf: decodeValue };
}

function checkSameBytes(name: string, keys: KeyFormat, key: unknown, bytes: Buffer): void {
  if (keys.bytesOf(keys.idOf(key)).equals(bytes)) return;
  throw new KafkaError(
    'NOT_COPARTITIONED',
    `The tables of step '${name}' write the same key differently, so their rows would not meet. Give them one serde ` +
      'for keys, or join them with { foreignKey: (record) => record.key }.',
  );
}

function byForeignKey(left: Materialized, right: Materialized, join: TableJoinSettings, given: OfRow): Materialized {
  const { name, call } = join;
  const { topology } = left.node;
  const [leftKeys, rightKeys] = [left.spec.keys, right.spec.keys];
  const foreignKey = ofRow('foreignKey', given);
  const foreignKeyOf = untyped(call, (row: Row) => checkedKey('foreignKey', rightKeys, foreignKey(row)));
  const settings = { ...join, leftKeys, rightKeys, foreignKeyOf };
  const inner = (part: string, keys: KeyFormat) => {
    topology.claimName(`${name}-${part}`);
    return innerStore(`${name}-${part}`, withKeys({ kind: 'foreignKeyJoin', call, part }, keys));
  };

  const sent = inner('keys', leftKeys);
  const sending = { keys: rightKeys, isRekeyed: true, readBy: undefined };
  const lefts = left.node.through(sending, (forward, task) => subscriber(task, task.store(sent), settings, forward));
  topology.addStep({ spec: sent, node: lefts, topics: lefts.traits.topics });
  const rights = right.node.through(sending, (forward) => (record) => {
    forward(changed(record, record.key, [Message.RIGHT, record.value]));
  });

  const subscriptions = inner('subscriptions', rightKeys);
  // The right side is the first sender, so that it wins a tie in event time.
  const met = repartition([rights, lefts], subscriptions.name, { keepsNullKeys: true });
  const results = met.derive({ keys: leftKeys, isRekeyed: true });
  const subscriptionsIn = (task: TaskContext): Subscriptions =>
    task.once(
      subscriptions,
      () => new Subscriptions(task, task.store(subscriptions), settings, results.forwardIn(task)),
    );
  met.addChild((task) => subscriptionsIn(task).process);
  topology.addStep({ spec: subscriptions, node: results, topics: met.traits.topics, operatorIn: subscriptionsIn });

  const input = repartition([results], name);
  const { keys, topics, timing } = input.traits;
  const spec = { name, keys, codec: AS_ENCODED, definition: withKeys({ kind: 'foreignKeyJoin', call }, keys) };
  const node = input.derive({});
  const operatorIn = (task: TaskContext): JoinResults =>
    task.once(spec, () => new JoinResults(task, task.store(spec), node.forwardIn(task)));
  input.addChild((task) => operatorIn(task).process);
  topology.addStep({ spec, node, topics, hasTimers: true, operatorIn });
  return { spec, timing, node, resultOf: (stored: Encoded) => (decodeValue(stored) as Versioned)[1] ?? undefined };
}
