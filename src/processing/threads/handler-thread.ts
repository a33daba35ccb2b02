/**
 * One thread, as the main thread sees it: the tasks that it has, their time-outs, and whose fault it is if it ends.
 *
 * - A task's time counts from its start on the thread. Until then it can be withdrawn, which costs it no attempt.
 * - A task ends only once its handler has, or its thread is gone. So a key never runs on two threads at once.
 * - A task fails by a crash only if it is known to be the cause. Where it is one of several that may be, each of these
 *   suspects runs again on the next thread, alone and as the same attempt.
 *
 * Say offsets 1 and 2 are running, 3 is queued, and the heap runs out. 3 is withdrawn. The next thread runs 1, which
 * succeeds, and then 2, which exhausts the heap again. Only 2 has failed.
 */
import {
  MessageChannel,
  receiveMessageOnPort,
  Worker,
  type MessagePort,
  type ResourceLimits,
} from 'node:worker_threads';
import { workerUrl } from '../../base/bundle/workers.js';
import { after, now, type Timer } from '../../base/clock.js';
import { KafkaError, messageOf } from '../../base/errors.js';
import { LinkedList } from '../../base/linked-list.js';
import { partitionName } from '../../base/partitions.js';
import { deferred } from '../../base/wait.js';
import { crashError, culpritOf, type Crash } from './crash.js';
import type { FromThread, ThreadData, ToThread } from './messages.js';
import { packError, unpackError } from './packed-error.js';
import { packTasks } from './packed-tasks.js';
import { printWrites } from './standard-streams.js';
import { MAX_TASK_ID, TaskTable } from './task-table.js';
import type { Outcome, Task } from './task.js';

/** How long a thread has to answer once a handler's time is up, or to exit when asked, before it is terminated. */
export const GRACE_MS = 500;
/** When the run is over, how long a module has to finish its own work, and a handler that was given up on to return. */
const CLOSE_MS = 2_000;
const ABORT_MS = 250;
/** A task that has been queued for this long goes back, since another thread may be free. */
const MAX_QUEUED_MS = 150;
/** The most tasks that are queued for a thread, and that it runs at once. */
const MAX_QUEUED = 1_024;
const MAX_RUNNING = 16_384;

export interface ThreadSettings extends Omit<ThreadData, 'argv' | 'table' | 'port' | 'printPort'> {
  readonly timeoutMs: number;
  readonly loadTimeoutMs: number;
  readonly resourceLimits: ResourceLimits | undefined;
}

export interface Exit {
  /** How it ended. */
  readonly error: KafkaError;
  readonly suspects: Task[];
  /** It has ended some task, so that starting it again does not just go round. */
  readonly hasProgressed: boolean;
  /** Some task has failed for it. */
  readonly isExplained: boolean;
}

export interface ThreadListener {
  /** It may have room for more tasks. */
  onRoom(): void;
  onTimeOut(task: Task): void;
  onStop(): void;
  /** The thread holds back its queue until this calls `resume`. */
  onHold(resume: () => void): void;
  onExit(exit: Exit): void;
  /** It has ended with an uncaught error after it was told to close. */
  onCloseFailed(error: unknown): void;
}

/** A process that was started with `--input-type` refuses a file as a thread's entry. */
function entryUrl(): URL {
  const url = workerUrl('processing/threads');
  if (url.protocol === 'data:') return url;
  return new URL(`data:text/javascript,${encodeURIComponent(`import ${JSON.stringify(url.href)};`)}`);
}

export class HandlerThread {
  readonly #settings: ThreadSettings;
  readonly #listener: ThreadListener;
  readonly #worker: Worker;
  readonly #port: MessagePort;
  readonly #table: TaskTable;
  readonly #freeRows: number[];
  /** In the order in which they were queued. */
  readonly #tasks = new LinkedList<Task>();
  readonly #byRow: (Task | undefined)[] = [];
  readonly #overdue = new Set<Task>();
  readonly #loaded = deferred();
  readonly #exited = deferred();
  #suspects: Task[];
  #unsent: Task[] = [];
  #state: 'loading' | 'ready' | 'terminated' | 'closed' = 'loading';
  #deadline: Timer;
  #lastId = 0;
  /** Set while a ping is unanswered. */
  #pingedAt: number | undefined;
  /** How many tasks may be queued, and how many have ended since that was last adjusted. */
  #queueLimit = 0;
  #endedCount = 0;
  #hasProgressed = false;
  #uncaught: Crash['uncaught'];
  #originId: Crash['originId'];
  /** When the oldest of its running handlers began, as of the last `check`. */
  busySince = Infinity;

  constructor(settings: ThreadSettings, listener: ThreadListener, suspects: Task[] = []) {
    const { moduleUrl, hasTransaction, serdeTimeoutMs, loadTimeoutMs, resourceLimits } = settings;
    const concurrency = Math.min(settings.concurrency, MAX_RUNNING);
    const { port1, port2: port } = new MessageChannel();
    const { port1: printed, port2: printPort } = new MessageChannel();
    this.#settings = { ...settings, concurrency };
    this.#listener = listener;
    this.#suspects = suspects;
    for (const task of suspects) task.call.onAbort = () => this.#withdraw(task);
    this.#freeRows = Array.from({ length: concurrency + MAX_QUEUED }, (_, row) => row);
    this.#table = TaskTable.withRows(this.#freeRows.length);
    const table = this.#table.memory;
    // It inherits the process's flags, since the module may need the application's loaders.
    this.#worker = new Worker(entryUrl(), {
      name: 'drover-handler',
      workerData: {
        moduleUrl,
        concurrency,
        hasTransaction,
        serdeTimeoutMs,
        table,
        port,
        printPort,
        argv: process.argv,
      } satisfies ThreadData,
      transferList: [port, printPort],
      resourceLimits,
    });
    this.#port = port1.on('message', (message: FromThread) => this.#receive(message));
    this.#worker.on('exit', printWrites(printed));
    this.#worker.on('error', (error) => (this.#uncaught = { error })).on('exit', (code) => this.#onExit(code));
    this.#deadline = after(loadTimeoutMs, () =>
      this.#refuse(`It did not load within defaultApiTimeoutMs (${loadTimeoutMs} ms).`),
    );
  }

  /** Rejects if the module cannot be used. Resolves too if the thread is closed first. */
  get loaded(): Promise<void> {
    return this.#loaded.promise;
  }

  /** How many tasks it has for each of its places, or infinity if it takes no more. */
  get load(): number {
    if (this.#state !== 'ready' || this.#pingedAt !== undefined || this.#suspects.length > 0) return Infinity;
    const { concurrency } = this.#settings;
    const count = this.#tasks.size - this.#overdue.size;
    return count < concurrency + this.#queueLimit && this.#freeRows.length > 0 ? count / concurrency : Infinity;
  }

  get needsChecks(): boolean {
    return this.#tasks.size > 0 || this.#suspects.length > 0 || this.#pingedAt !== undefined;
  }

  add(task: Task): void {
    task.id = this.#lastId = (this.#lastId + 1) % MAX_TASK_ID;
    task.row = this.#freeRows.pop() ?? 0;
    task.queuedAt = now();
    task.call.onAbort = (reason) => {
      if (!this.#withdraw(task)) this.#post({ type: 'abort', id: task.id, reason: packError(reason) });
    };
    this.#tasks.add(task);
    this.#byRow[task.row] = task;
    this.#table.enqueue(task);
    // All that are added in this turn leave as one message.
    if (this.#unsent.push(task) === 1) process.nextTick(() => this.#send());
  }

  /** Takes back the tasks that have not started, and that the test picks. */
  withdraw(test: (task: Task) => boolean): void {
    for (const task of [...this.#tasks]) if (test(task)) this.#withdraw(task);
    for (const task of this.#suspects) if (test(task)) this.#withdraw(task);
  }

  /** Call at even intervals. It lets twice as many tasks be queued as have ended in the last one. */
  adjustQueue(): void {
    this.#queueLimit = Math.min(2 * this.#endedCount, MAX_QUEUED);
    this.#endedCount = 0;
  }

  /** Ends what has finished, times out what is late, and terminates a thread that is stuck. */
  check(): void {
    const { timeoutMs } = this.#settings;
    // Taken first: a result that is posted later belongs to a handler that was still running at this time.
    const ages = [...this.#tasks].map((task) => [task, this.#table.elapsedMs(task)] as const);
    this.#collect();
    const time = now();
    const running = ages.filter(([task]) => this.#isRunning(task));
    const longestMs = running.reduce((longest, [, ms]) => Math.max(longest, ms), -Infinity);
    this.busySince = time - longestMs;
    if (this.#state !== 'ready') return;

    const late = running.filter(([task, ms]) => ms >= timeoutMs && !this.#overdue.has(task));
    // One of several may be late only because another blocks the thread, so it is timed out when the thread answers.
    if (running.length === 1) for (const [task] of late) this.#timeOut(task);
    const stale = ages.filter(([task]) => time - task.queuedAt > MAX_QUEUED_MS && this.#withdraw(task));
    if (late.length > 0 || stale.length > 0 || this.#overdue.size > 0) this.#ping();

    const silentMs = time - (this.#pingedAt ?? time);
    // Any of them may be the one that computes, so the youngest too gets all its time.
    const youngestMs = running.findLast(([, ms]) => ms > 0)?.[1] ?? 0;
    if (silentMs < GRACE_MS || Math.max(youngestMs, silentMs) < timeoutMs + GRACE_MS) return;
    this.#state = 'terminated';
    void this.#worker.terminate();
  }

  /** Resolves once the thread has exited. One that is in a system call cannot be made to, and is not waited for. */
  close(): Promise<void> {
    const withinMs = this.#state === 'ready' && this.#tasks.size === 0 ? CLOSE_MS : ABORT_MS;
    this.#state = 'closed';
    this.#loaded.resolve();
    this.#post({ type: 'close', withinMs });
    this.#deadline.cancel();
    if (this.#worker.threadId < 0) return Promise.resolve();
    this.#deadline = after(withinMs + GRACE_MS, () => {
      void this.#worker.terminate();
      this.#deadline = after(GRACE_MS, this.#exited.resolve);
    });
    return this.#exited.promise;
  }

  #receive(message: FromThread): void {
    if (this.#state === 'closed') return;
    switch (message.type) {
      case 'loaded':
        this.#state = 'ready';
        this.#deadline.cancel();
        this.#loaded.resolve();
        this.#addSuspect();
        return this.#listener.onRoom();
      case 'unusable':
        return this.#refuse(message.why, message.error && unpackError(message.error));
      case 'progress':
        return this.#collect();
      case 'result': {
        const task = this.#byRow[message.row];
        if (task) this.#end(task, message.result);
        if (message.result.type !== 'sent') this.#listener.onHold(this.#resume);
        return;
      }
      case 'stop':
        this.#listener.onStop();
        return this.#listener.onHold(this.#resume);
      case 'pong':
        this.#pingedAt = undefined;
        for (const task of [...this.#tasks]) {
          const isLate = this.#table.elapsedMs(task) >= this.#settings.timeoutMs && !this.#overdue.has(task);
          if (isLate && this.#isRunning(task)) this.#timeOut(task);
        }
        return this.#listener.onRoom();
      case 'exiting':
        this.#originId = message.id;
    }
  }

  #collect(): void {
    for (let next; (next = receiveMessageOnPort(this.#port));) {
      const message = next.message as FromThread;
      if (message.type !== 'progress') this.#receive(message);
    }
    for (const task of [...this.#tasks]) if (this.#table.isFinished(task)) this.#end(task, { type: 'finished' });
  }

  #isRunning(task: Task): boolean {
    return this.#byRow[task.row] === task && !this.#table.isQueued(task) && !this.#table.isFinished(task);
  }

  #timeOut(task: Task): void {
    this.#overdue.add(task);
    this.#hasProgressed = true;
    this.#listener.onTimeOut(task);
    this.#ping();
    this.#post({ type: 'overdue', id: task.id });
    this.#dropSuspect(task);
  }

  #withdraw(task: Task): boolean {
    const isQueued = this.#byRow[task.row] === task ? this.#table.withdraw(task) : this.#suspects.includes(task);
    if (isQueued) this.#end(task, { type: 'withdrawn' });
    return isQueued;
  }

  #end(task: Task, outcome: Outcome): void {
    if (this.#byRow[task.row] === task) {
      this.#tasks.remove(task);
      this.#byRow[task.row] = undefined;
      this.#freeRows.push(task.row);
    }
    if (this.#tasks.size === 0) this.busySince = Infinity;
    if (outcome.type !== 'withdrawn') {
      this.#endedCount++;
      this.#hasProgressed = true;
    }
    this.#overdue.delete(task);
    task.call.onAbort = undefined;
    task.end(outcome);
    if (task.isSuspect) this.#dropSuspect(task);
  }

  #dropSuspect(task: Task): void {
    const wasFirst = this.#suspects[0] === task;
    this.#suspects = this.#suspects.filter((other) => other !== task);
    if (wasFirst) this.#addSuspect();
  }

  #addSuspect(): void {
    const [next] = this.#suspects;
    if (next && this.#state === 'ready') this.add(next);
  }

  #send(): void {
    const tasks = packTasks(this.#unsent);
    this.#unsent = [];
    this.#port.postMessage({ type: 'tasks', tasks } satisfies ToThread, [tasks.bytes]);
  }

  #post(message: ToThread): void {
    this.#port.postMessage(message);
  }

  readonly #resume = (): void => this.#post({ type: 'resume' });

  #ping(): void {
    if (this.#pingedAt !== undefined) return;
    this.#pingedAt = now();
    this.#post({ type: 'ping' });
  }

  #refuse(why: string, cause?: unknown): void {
    const message = `runInThreads() cannot use the module ${this.#settings.moduleUrl}. ${why}`;
    this.#loaded.reject(new KafkaError('HANDLER_MODULE_FAILED', message, { cause }));
  }

  #onExit(exitCode: number): void {
    this.#deadline.cancel();
    this.#exited.resolve();
    const wasTerminated = this.#state === 'terminated';
    // Its last messages may include the one that it has loaded.
    this.#collect();
    this.#port.close();
    const uncaught = this.#uncaught;
    if (this.#state === 'loading') {
      const why = uncaught ? messageOf(uncaught.error) : `It ended its thread with exit code ${exitCode}.`;
      this.#refuse(why, uncaught?.error);
    } else if (this.#state !== 'closed')
      this.#handOver({ exitCode, wasTerminated, uncaught, originId: this.#originId });
    else if (uncaught) this.#listener.onCloseFailed(uncaught.error);
  }

  /** Fails the culprit, or else passes the suspects on to the next thread. All other tasks go back to the scheduler. */
  #handOver(crash: Crash): void {
    this.#state = 'closed';
    this.busySince = Infinity;
    this.#pingedAt = undefined;
    const running = [...this.#tasks].filter((task) => this.#isRunning(task));
    const culprit = culpritOf(crash, running);
    const suspects = running.filter((task) => !culprit && task.call.state === 'running');
    const waiting = this.#suspects.filter((task) => !running.includes(task));
    const isExplained = culprit !== undefined || this.#overdue.size > 0;
    this.#suspects = [];
    for (const task of [...this.#tasks]) {
      if (task === culprit) {
        const subject = `The thread of the handler at offset ${task.record.offset} of ${partitionName(task.record)}`;
        this.#end(task, { type: 'crashed', error: crashError(subject, crash) });
      } else if (!suspects.includes(task) && !waiting.includes(task)) this.#end(task, { type: 'withdrawn' });
    }
    // They move to the next thread's list.
    for (const task of [...this.#tasks]) this.#tasks.remove(task);
    for (const task of suspects) task.isSuspect = true;
    this.#listener.onExit({
      error: crashError("A handler's thread", crash),
      suspects: [...suspects, ...waiting],
      hasProgressed: this.#hasProgressed,
      isExplained,
    });
  }
}
