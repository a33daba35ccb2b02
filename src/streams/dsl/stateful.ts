/** Tables and aggregations, as steps of the topology. */
import { InvalidOptionError } from '../../base/errors.js';
import { checkOptions, oneOf } from '../../base/options.js';
import { DistinctMembers } from '../processor/aggregation/distinct-members.js';
import { aggregateCodec, type Aggregate, type Emit, type Fold } from '../processor/aggregation/fold.js';
import { keyedAggregate } from '../processor/aggregation/keyed-aggregate.js';
import type { TaskContext } from '../processor/operator.js';
import { tableUpdates } from '../processor/tables.js';
import { WindowedAggregate } from '../processor/windows/windowed-aggregate.js';
import type { Windowing } from '../processor/windows/windowing.js';
import { decodeValue } from '../store/encoding.js';
import { innerStore } from '../store/sorted-lists.js';
import { AS_ENCODED } from '../store/store.js';
import { heldBy, NO_DELAY, type Holder } from '../time/timing.js';
import { withKeys } from '../topology/definition.js';
import { ProcessorNode } from '../topology/processor-node.js';
import { partitioned } from '../topology/sinks.js';
import type { Materialized } from './queries.js';
import { spanRule } from './windows.js';

export interface AggregateOptions {
  /** A result for each record, which is the default, or each key's latest at each commit. */
  readonly emit?: 'update' | 'commit';
}

export interface WindowedAggregateOptions {
  /** A result for each record, which is the default, the latest at each commit, or one when the window closes. */
  readonly emit?: 'update' | 'commit' | 'final';
  /** With `'final'`: after this long without a record, stream time follows the wall clock. Default: never. */
  readonly closeAfterIdleMs?: number;
}

export function materialize(given: ProcessorNode, name: string): Materialized {
  const input = keyedFor(given, name);
  const { keys } = input.traits;
  const spec = { name, keys, codec: AS_ENCODED, definition: withKeys({ kind: 'table' }, keys) };
  const node = input.through({ windowedBy: undefined }, (forward, task) =>
    tableUpdates(task, task.store(spec), forward),
  );
  input.topology.addStep({ spec, node, topics: input.traits.topics });
  return { spec, timing: input.traits.timing, node, resultOf: decodeValue };
}

export function aggregate(given: ProcessorNode, name: string, fold: Fold, options: AggregateOptions): Materialized {
  checkOptions('aggregate', options, { emit: oneOf('update', 'commit') });
  const { emit = 'update' } = options;
  const input = keyedFor(given, name);
  const { keys, timing } = input.traits;
  const spec = { name, keys, codec: aggregateCodec(fold), definition: withKeys({ kind: 'aggregation' }, keys) };
  const holder = { feedsEventTime: false };
  const node = input.derive({ readBy: undefined, windowedBy: undefined, timing: heldBy(timing, holder, NO_DELAY) });
  const membersIn = distinctMembers(input, node, name, fold);
  const operatorIn = (task: TaskContext) =>
    task.once(spec, () =>
      keyedAggregate(task, task.store(spec), fold, emitOf(emit, holder), node.forwardIn(task), membersIn(task)),
    );
  input.addChild((task) => operatorIn(task).process);
  input.topology.addStep({ spec, node, topics: input.traits.topics, operatorIn });
  return { spec, timing, node, resultOf: (aggregate: Aggregate) => fold.result(aggregate.state) };
}

export function aggregateWindows(
  given: ProcessorNode,
  name: string,
  windowing: Windowing,
  fold: Fold,
  options: WindowedAggregateOptions,
): Materialized & { readonly late: ProcessorNode } {
  checkOptions('aggregate', options, { emit: oneOf('update', 'commit', 'final'), closeAfterIdleMs: spanRule });
  const { emit = 'update', closeAfterIdleMs = Infinity } = options;
  const hasTimers = closeAfterIdleMs !== Infinity;
  if (hasTimers && emit !== 'final')
    throw new InvalidOptionError(
      "closeAfterIdleMs needs emit: 'final'. Other results do not wait for a window to close.",
    );
  const input = keyedFor(given, name);
  const { retentionMs, graceMs } = windowing;
  const { keys, timing } = input.traits;
  const definition = withKeys(windowing.definition, keys);
  const spec = { name, keys, codec: aggregateCodec(fold), retentionMs, graceMs, definition };
  const timed = { input: timing, holdsResults: emit === 'final', feedsEventTime: false };
  const delay = emit === 'final' || definition.kind === 'session' ? windowing.delay : NO_DELAY;
  const node = input.derive({ readBy: undefined, windowedBy: name, timing: heldBy(timing, timed, delay) });
  const late = new ProcessorNode(input.topology, input.traits, [node]);
  const membersIn = distinctMembers(input, node, name, fold, windowing);
  const operatorIn = (task: TaskContext): WindowedAggregate =>
    task.once(spec, () => {
      const [forward, toLate] = [node.forwardIn(task), late.hasChildren ? late.forwardIn(task) : undefined];
      const settings = {
        windowing,
        fold,
        emit: emitOf(emit, timed),
        closeAfterIdleMs,
        timed,
        late: toLate,
        members: membersIn(task),
      };
      return new WindowedAggregate(task, task.store(spec), settings, forward);
    });
  input.addChild((task) => operatorIn(task).process);
  input.topology.addStep({ spec, node, topics: input.traits.topics, hasTimers, timed, operatorIn });
  return {
    spec,
    timing,
    node,
    late,
    resultOf: (aggregate: Aggregate, _, window) => fold.result(aggregate.state, window),
  };
}

/** Adds the store that a fold with a `countDistinct` needs. */
function distinctMembers(
  input: ProcessorNode,
  node: ProcessorNode,
  name: string,
  { distincts }: Fold,
  windowing?: Windowing,
) {
  if (!distincts) return () => undefined;
  const { topology, traits } = input;
  const spec = innerStore(`${name}-members`, { kind: 'countDistinct' });
  topology.claimName(spec.name);
  topology.addStep({ spec, node, topics: traits.topics });
  return (task: TaskContext) =>
    new DistinctMembers(task, task.store(spec), { name, keys: traits.keys }, distincts, windowing);
}

/** Results that waited for a commit would be late in a later window or join, and by how much would be chance. */
export function emitOf(emit: Emit, { feedsEventTime }: Holder): Emit {
  return emit === 'commit' && feedsEventTime ? 'update' : emit;
}

function keyedFor(node: ProcessorNode, name: string): ProcessorNode {
  node.topology.claimName(name);
  return partitioned(node, name);
}
