import type { AnyRecord } from '../record.js';
import { encodeValue, type Encoded } from '../store/encoding.js';
import type { Store } from '../store/store.js';
import type { Forward, TaskContext } from './operator.js';
import { inStep } from './processing-error.js';

export interface JoinSettings {
  readonly name: string;
  /** A record without a partner is joined with null. */
  readonly isLeft: boolean;
  readonly joiner: (value: unknown, other: unknown) => unknown;
}

export function joined({ name, joiner }: JoinSettings, value: unknown, other: unknown): unknown {
  try {
    return joiner(value, other);
  } catch (error) {
    throw inStep(name, error);
  }
}

/** Only the stream triggers: each record meets the value that the table has at that moment. */
export function tableJoin(
  task: TaskContext,
  settings: JoinSettings,
  lookUp: (key: unknown) => unknown,
  forward: Forward,
): Forward {
  const { name, isLeft } = settings;
  return ({ key, value, timestamp, headers }) => {
    if (value === null) return task.drop('null-value', name);
    if (key === null && !isLeft) return task.drop('null-key', name);
    const other = (key === null ? null : lookUp(key)) ?? null;
    if (other !== null || isLeft) forward({ key, value: joined(settings, value, other), timestamp, headers });
  };
}

/** Keeps each key's latest value, in the order of offsets. A tombstone deletes. */
export function tableUpdates(task: TaskContext, store: Store<Encoded>, forward: Forward): Forward {
  return (record: AnyRecord) => {
    if (record.key === null) return task.drop('null-key', store.spec.name);
    const id = store.spec.keys.idOf(record.key);
    try {
      if (record.value === null) store.delete(id);
      else store.put(id, encodeValue(record.value));
    } catch (error) {
      throw inStep(store.spec.name, error);
    }
    forward(record);
  };
}
