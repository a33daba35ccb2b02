/** Joins, as steps of the topology. */
import { InvalidOptionError } from '../../base/errors.js';
import { checkOptions } from '../../base/options.js';
import { atOnce, checkFunction, required } from '../processor/callbacks.js';
import type { TaskContext } from '../processor/operator.js';
import { StreamJoin } from '../processor/stream-join.js';
import { tableJoin, type JoinSettings } from '../processor/tables.js';
import { schemaKeysOf } from '../store/schema-keys.js';
import { AS_ENCODED } from '../store/store.js';
import { delayOf, heldBy, NO_DELAY, slowest } from '../time/timing.js';
import { withKeys } from '../topology/definition.js';
import type { ProcessorNode } from '../topology/processor-node.js';
import { partitioned, repartition } from '../topology/sinks.js';
import { nameRule } from '../topology/topology.js';
import { apartFrom } from './derived.js';
import type { Materialized } from './queries.js';
import { spanRule } from './windows.js';

export interface JoinOptions {
  /** Names the join's store and internal topics. */
  readonly name: string;
}

export interface WindowedJoinOptions extends JoinOptions {
  /** How far apart in event time two records may be. Give this, or `beforeMs` and `afterMs`. */
  readonly withinMs?: number;
  /** How long before this stream's record the other's may be. Default: `withinMs`, or else 0. */
  readonly beforeMs?: number;
  /** How long after it. Default: `withinMs`, or else 0. */
  readonly afterMs?: number;
  /** How long to wait for records that are out of order. Default: 0. */
  readonly graceMs?: number;
}

export type JoinCall = 'join' | 'leftJoin' | 'outerJoin';
export type Joiner = (value: never, other: never) => unknown;

export function joinTable(
  call: JoinCall,
  given: ProcessorNode,
  givenTable: Materialized,
  joiner: Joiner,
  options: JoinOptions,
): ProcessorNode {
  checkOptions(call, options, { name: nameRule });
  const settings = settingsOf(call, given, joiner, options);
  const { topology, traits } = given;
  // A task cannot wait for a table that its own output updates, so such a stream moves to other tasks.
  const moved = topology.feeds(traits.topics, givenTable.node.traits.topics)
    ? given.through({ isRekeyed: true }, (f) => f)
    : given;
  const keySerde = givenTable.spec.keys.serde;
  const stream = partitioned(moved, settings.name, { keySerde, keepsNullKeys: settings.isLeft });
  // A copy starts empty, so programs without table steps keep the state that they have.
  const table =
    topology.derivations.length > 0
      ? apartFrom(givenTable, stream.traits.topics, `${settings.name}-right`)
      : givenTable;
  const { spec } = table;
  const topics = topicsOf(stream, table.node);
  topology.copartition(settings.name, topics);
  for (const topic of table.timing.topics) topology.joinedTables.add(topic);
  topology.needsEventTime(slowest([stream.traits.timing, table.timing]));
  const results = stream.through({ topics, readBy: undefined }, (forward, task) => {
    const store = task.store(spec);
    const lookUp = (key: unknown): unknown => {
      const id = spec.keys.idOf(key);
      const stored = store.get(id);
      return stored === undefined ? undefined : table.resultOf(stored, id);
    };
    return tableJoin(task, settings, lookUp, forward);
  });
  return results.describedAs(`${call} '${settings.name}'`, table.node);
}

export function joinStream(
  call: JoinCall,
  given: ProcessorNode,
  other: ProcessorNode,
  joiner: Joiner,
  options: WindowedJoinOptions,
): ProcessorNode {
  const spans = { withinMs: spanRule, beforeMs: spanRule, afterMs: spanRule, graceMs: spanRule };
  checkOptions(call, options, { name: nameRule, ...spans });
  if ((options.withinMs ?? options.beforeMs ?? options.afterMs) === undefined)
    throw new InvalidOptionError(`${call}() of two streams needs a window: give the option 'withinMs'.`);
  const { withinMs = 0, beforeMs = withinMs, afterMs = withinMs, graceMs = 0 } = options;
  const { name, isLeft, ...rest } = settingsOf(call, given, joiner, options);
  // The side that is already in place decides how keys are written, or else one that has its topic's schema.
  const decides = !given.traits.isRekeyed || schemaKeysOf(given.traits.keys.serde)?.topic !== undefined;
  const keySerde = (decides ? given : other).traits.keys.serde;
  const leftOptions = { keySerde, keepsNullKeys: isLeft };
  const isOuter = call === 'outerJoin';
  const rightOptions = { keySerde, keepsNullKeys: isOuter };
  let left = partitioned(given, `${name}-left`, leftOptions);
  let right = partitioned(other, `${name}-right`, rightOptions);
  // A task cannot wait for its own output, so a side that feeds the other moves to other tasks.
  const feeds = (from: ProcessorNode, to: ProcessorNode): boolean =>
    given.topology.feeds(from.traits.topics, to.traits.topics);
  if (feeds(left, right)) left = repartition([left], `${name}-left`, leftOptions);
  else if (feeds(right, left)) right = repartition([right], `${name}-right`, rightOptions);
  const topics = topicsOf(left, right);
  const definition = withKeys({ kind: call, beforeMs, afterMs }, left.traits.keys);
  const retentionMs = beforeMs + afterMs + graceMs;
  const spec = { name, keys: left.traits.keys, codec: AS_ENCODED, retentionMs, definition };
  const timed = {
    input: slowest([left.traits.timing, right.traits.timing]),
    holdsResults: isLeft,
    feedsEventTime: false,
  };
  const settings = { ...rest, name, isLeft, isOuter, beforeMs, afterMs, graceMs, timed };
  const waitMs = Math.max(afterMs, isOuter ? beforeMs : 0) + graceMs;
  const timing = heldBy(timed.input, timed, isLeft ? delayOf(waitMs) : NO_DELAY);
  const node = left.derive({ topics, timing, readBy: undefined }, right);
  const operatorIn = (task: TaskContext): StreamJoin =>
    task.once(spec, () => new StreamJoin(task, task.store(spec), settings, node.forwardIn(task)));
  left.addChild((task) => operatorIn(task).left);
  right.addChild((task) => operatorIn(task).right);
  given.topology.addStep({ spec, node, topics, timed, operatorIn });
  return node;
}

export function settingsOf(call: JoinCall, node: ProcessorNode, joiner: Joiner, options: JoinOptions): JoinSettings {
  checkFunction(call, joiner);
  const name = required(call, 'name', options.name);
  node.topology.claimName(name);
  return {
    name,
    isLeft: call !== 'join',
    joiner: (value, other) => atOnce(call, joiner(value as never, other as never)),
  };
}

function topicsOf(a: ProcessorNode, b: ProcessorNode): string[] {
  return [...new Set([...a.traits.topics, ...b.traits.topics])];
}
