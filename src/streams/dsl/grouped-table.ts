/** `groupBy` and `aggregate` of a table, as steps of the topology. */
import { checkOptions, oneOf } from '../../base/options.js';
import { functionsOf } from '../processor/aggregation/aggregators.js';
import { retractionOf } from '../processor/aggregation/retraction.js';
import { checkedAggregators } from '../processor/aggregation/user-folds.js';
import type { TaskContext } from '../processor/operator.js';
import { groupSender, TableAggregate, type Group } from '../processor/table-operations/regrouping.js';
import type { AnyRecord } from '../record.js';
import { decodeValue, type Encoded } from '../store/encoding.js';
import { innerStore } from '../store/sorted-lists.js';
import { AS_ENCODED } from '../store/store.js';
import { heldBy, NO_DELAY } from '../time/timing.js';
import { withKeys } from '../topology/definition.js';
import type { ProcessorNode } from '../topology/processor-node.js';
import { repartition } from '../topology/sinks.js';
import { derive } from './derived.js';
import type { Materialized } from './queries.js';
import { emitOf, type AggregateOptions } from './stateful.js';
import { checkedKey, rekeyed, untyped } from './steps.js';
import { ofRow } from './tables.js';

export interface Grouping {
  readonly table: Materialized;
  readonly traits: ReturnType<typeof rekeyed>;
  readonly selector: (record: never) => unknown;
  readonly groupOf: (record: AnyRecord) => unknown;
}

export function groupTable(table: Materialized, selector: (record: never) => unknown, options: object): Grouping {
  const keyOf = ofRow('groupBy', selector);
  const traits = rekeyed('groupBy', table.node, options);
  const groupOf = untyped('groupBy', (row: AnyRecord) => checkedKey('groupBy', traits.keys, keyOf(row)));
  return { table, traits, selector, groupOf };
}

export function aggregateTable(
  { table, traits, selector, groupOf }: Grouping,
  name: string,
  aggregators: object,
  options: AggregateOptions,
): Materialized {
  checkOptions('aggregate', options, { emit: oneOf('update', 'commit') });
  const { fields, functions, retractions, resultOf } = retractionsOf(aggregators);
  const { topology } = table.node;
  for (const store of [name, `${name}-groups`, `${name}-rows`]) topology.claimName(store);
  derive(name, [table], [selector, fields, ...functions]);
  const settings = { name, rowKeys: table.spec.keys, groupKeys: traits.keys, groupOf, retractions, resultOf };
  const definition = { kind: 'tableAggregation', aggregators: fields } as const;

  const sent = innerStore(`${name}-groups`, withKeys({ ...definition, part: 'groups' }, table.spec.keys));
  const sending: ProcessorNode = table.node.through({ ...traits, readBy: undefined }, (forward, task) =>
    groupSender(task.store(sent), settings, forward),
  );
  topology.addStep({ spec: sent, node: sending, topics: sending.traits.topics });

  const input = repartition([sending], name);
  const { keys, topics, timing } = input.traits;
  const rows = innerStore(`${name}-rows`, withKeys({ ...definition, part: 'rows' }, keys));
  const spec = { name, keys, codec: AS_ENCODED, definition: withKeys(definition, keys) };
  const holder = { feedsEventTime: false };
  const node = input.derive({ timing: heldBy(timing, holder, NO_DELAY) });
  const operatorIn = (task: TaskContext): TableAggregate =>
    task.once(spec, () => {
      const stores = { groups: task.store(spec), rows: task.store(rows) };
      const isHeld = emitOf(options.emit ?? 'update', holder) === 'commit';
      return new TableAggregate(task, stores, { ...settings, isHeld }, node.forwardIn(task));
    });
  input.addChild((task) => operatorIn(task).process);
  topology.addStep({ spec: rows, node, topics });
  topology.addStep({ spec, node, topics, operatorIn });
  return { spec, timing, node, resultOf: (stored: Encoded) => resultOf((decodeValue(stored) as Group)[1]) };
}

/** States are stored in the order of their names, so the program may list them in any. */
function retractionsOf(aggregators: object) {
  const given = checkedAggregators(aggregators).map(([name, aggregator]) => ({
    name,
    field: `${name}:${aggregator.kind ?? 'custom'}`,
    functions: functionsOf(aggregator),
    retraction: retractionOf(name, aggregator),
  }));
  const sorted = given.toSorted((a, b) => (a.field < b.field ? -1 : 1));
  return {
    fields: sorted.map(({ field }) => field).join(' '),
    functions: sorted.flatMap(({ functions }) => functions),
    retractions: sorted.map(({ retraction }) => retraction),
    resultOf: (states: readonly unknown[]): unknown =>
      Object.fromEntries(given.map((one) => [one.name, one.retraction.result(states[sorted.indexOf(one)])])),
  };
}
