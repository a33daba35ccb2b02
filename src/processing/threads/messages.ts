/** What the main thread and a handler's thread tell each other. A task is one attempt at one record. */
import type { MessagePort } from 'node:worker_threads';
import type { PackedError } from './packed-error.js';
import type { PackedTasks } from './packed-tasks.js';

/** In place of a task's id, for what the module began while it loaded. */
export const MODULE_ID = -1;

/** The key of the environment data that marks a handler's thread. */
export const HANDLER_THREAD = 'drover-kafka/handler-thread';

export interface ThreadData {
  readonly moduleUrl: string;
  /** The program's. A thread's own has no script in it, so the module would miscount its arguments. */
  readonly argv: string[];
  /** How many handlers it runs at once. */
  readonly concurrency: number;
  readonly hasTransaction: boolean;
  readonly serdeTimeoutMs: number;
  /** The memory of its `TaskTable`. */
  readonly table: SharedArrayBuffer;
  /** Not `parentPort`, which is the module's to use, and cannot be read without waiting. */
  readonly port: MessagePort;
  /** For its stdout and stderr. */
  readonly printPort: MessagePort;
}

export type ToThread =
  | { readonly type: 'tasks'; readonly tasks: PackedTasks }
  | { readonly type: 'abort'; readonly id: number; readonly reason: PackedError }
  /** The task has outlasted its time-out, and no longer takes one of the thread's places. */
  | { readonly type: 'overdue'; readonly id: number }
  /** Answers `stop`, and a failed task. Until then the thread starts nothing, since the run may be ending. */
  | { readonly type: 'resume' }
  | { readonly type: 'ping' }
  /** The thread ends once its module has nothing left to do, or after this time. */
  | { readonly type: 'close'; readonly withinMs: number };

/** How a task has ended, where its state in the table does not say it all. */
export type TaskResult =
  | { readonly type: 'sent'; readonly output: readonly Uint8Array[] }
  | { readonly type: 'threw'; readonly error: PackedError }
  /** Without an error, it is a tombstone. */
  | { readonly type: 'unreadable'; readonly part: 'key' | 'value'; readonly error?: PackedError };

export type FromThread =
  | { readonly type: 'loaded' }
  | { readonly type: 'unusable'; readonly why: string; readonly error?: PackedError }
  /** There are finished tasks in the table. */
  | { readonly type: 'progress' }
  | { readonly type: 'result'; readonly row: number; readonly result: TaskResult }
  | { readonly type: 'stop' }
  | { readonly type: 'pong' }
  /** Whose code is ending the thread, if that is known. */
  | { readonly type: 'exiting'; readonly id: number | undefined };
