import { KafkaError } from '../../base/errors.js';
import { isObject } from '../../base/options.js';
import type { Failure } from '../../reading/record-source.js';
import type { Task } from './task.js';

/** What is known of how a thread ended while the run still needed it. */
export interface Crash {
  readonly exitCode: number;
  /** By the main thread, for being blocked. */
  readonly wasTerminated: boolean;
  readonly uncaught: Failure | undefined;
  /** The id of the task whose code ended it. That task may have finished long before. */
  readonly originId: number | undefined;
}

/** The one of the running tasks that is known to be the cause, if any is. */
export function culpritOf(crash: Crash, running: readonly Task[]): Task | undefined {
  // A task that was alone in blocking it has failed already, by its time-out.
  if (crash.wasTerminated) return undefined;
  if (crash.originId !== undefined) return running.find(({ id }) => id === crash.originId);
  const [only] = running;
  return running.length === 1 && (isOutOfMemory(crash) || only?.isSuspect) ? only : undefined;
}

/** `subject` names the thread. */
export function crashError(subject: string, crash: Crash): KafkaError {
  return new KafkaError('THREAD_CRASHED', `${subject} ${howItEnded(crash)}.`, { cause: crash.uncaught?.error });
}

function howItEnded(crash: Crash): string {
  if (isOutOfMemory(crash)) return 'ran out of memory';
  if (crash.uncaught) return 'ended with an uncaught error';
  return crash.wasTerminated ? 'was blocked past the time-out' : `exited with code ${crash.exitCode}`;
}

function isOutOfMemory({ uncaught }: Crash): boolean {
  return isObject(uncaught?.error) && uncaught.error.code === 'ERR_WORKER_OUT_OF_MEMORY';
}
