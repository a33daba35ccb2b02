import type { AnyRecord } from '../../record.js';
import type { Store } from '../../store/store.js';
import type { Forward, TaskContext } from '../operator.js';
import { AggregateUpdater } from './aggregate-updater.js';
import type { DistinctMembers } from './distinct-members.js';
import { newAggregate, type Aggregate, type Emit, type Fold } from './fold.js';
import { Results } from './results.js';

/** One running aggregate a key. */
export function keyedAggregate(
  task: TaskContext,
  store: Store<Aggregate>,
  fold: Fold,
  emit: Emit,
  forward: Forward,
  members: DistinctMembers | undefined,
) {
  const updater = new AggregateUpdater(task, store, fold, (id) => id);
  const results = new Results(task, store, fold, emit, forward);
  const process = (record: AnyRecord): void => {
    if (record.key === null) return task.drop('null-key', store.spec.name);
    if (record.value === null) return task.drop('null-value', store.spec.name);
    const id = store.spec.keys.idOf(record.key);
    const aggregate = store.get(id) ?? newAggregate(fold.init(), record.timestamp);
    updater.add(id, aggregate, members ? members.tally(id, aggregate.state, record) : record);
    // A result that waits for the commit has a row that does too, and only one that can grow needs measuring again.
    if (aggregate.isPending && fold.fixedLength !== undefined) return;
    store.put(id, aggregate);
    results.changed(record.key, undefined, aggregate, record.headers);
  };
  return { process, beforeCommit: () => results.flush() };
}
