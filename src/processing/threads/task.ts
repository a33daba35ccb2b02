import type { KafkaError } from '../../base/errors.js';
import type { FetchedRecord } from '../../records/record.js';
import type { Attempt } from '../attempt.js';
import type { TaskResult } from './messages.js';
import type { TaskInput } from './packed-tasks.js';

export type Outcome =
  TaskResult | { readonly type: 'finished' | 'withdrawn' } | { readonly type: 'crashed'; readonly error: KafkaError };

/** An attempt that has been given to a thread, as the main thread sees it. */
export class Task implements TaskInput {
  readonly record: FetchedRecord;
  readonly call: Attempt;
  readonly trace: TaskInput['trace'];
  readonly end: (outcome: Outcome) => void;
  /** These three are set by each thread that gets it. */
  id = 0;
  row = 0;
  queuedAt = 0;
  /** It was running when a thread ended, and may have been the cause. */
  isSuspect = false;
  previous: Task | undefined;
  next: Task | undefined;

  constructor(record: FetchedRecord, call: Attempt, trace: TaskInput['trace'], end: (outcome: Outcome) => void) {
    this.record = record;
    this.call = call;
    this.trace = trace;
    this.end = end;
  }

  get attempt(): number {
    return this.call.context.attempt;
  }
}
