/** Runs tasks on a handler's thread: the serdes, and then the handler. */
import type { AsyncLocalStorage } from 'node:async_hooks';
import { now } from '../../base/clock.js';
import { illegalStateError, TimeoutError } from '../../base/errors.js';
import { isPromiseLike, scoped } from '../../base/wait.js';
import { Fifo } from '../fifo.js';
import { Context } from '../handler-call.js';
import type { HandlerModule } from './handler-module.js';
import type { FromThread, TaskResult, ThreadData, ToThread } from './messages.js';
import { packError, unpackError } from './packed-error.js';
import { packOutput } from './packed-output.js';
import { unpackTasks, type TaskInput } from './packed-tasks.js';
import { TaskTable } from './task-table.js';

/** How long it works before it reads messages. */
const SLICE_MS = 10;

class TransactionalContext extends Context {
  readonly #send: (record: unknown) => void;

  constructor(attempt: number, stop: () => void, send: (record: unknown) => void) {
    super(attempt, stop);
    this.#send = send;
  }

  override get send(): (record: never) => void {
    return this.#send;
  }
}

interface Call {
  readonly task: TaskInput;
  readonly context: Context;
  readonly output: Uint8Array[];
  isAborted: boolean;
}

export class TaskRunner {
  readonly #module: HandlerModule;
  readonly #data: ThreadData;
  readonly #origin: AsyncLocalStorage<number>;
  readonly #post: (message: FromThread) => void;
  readonly #table: TaskTable;
  readonly #queue = new Fifo<TaskInput>();
  readonly #calls = new Map<number, Call>();
  readonly #overdue = new Set<number>();
  /** How many messages await their `resume`. */
  #holds = 0;
  #isWorking = false;
  /** In this slice. */
  #finishedCount = 0;
  /** Undefined between two slices. */
  #sliceEnd: number | undefined;

  constructor(
    module: HandlerModule,
    data: ThreadData,
    origin: AsyncLocalStorage<number>,
    post: (message: FromThread) => void,
  ) {
    this.#module = module;
    this.#data = data;
    this.#origin = origin;
    this.#post = post;
    this.#table = new TaskTable(data.table);
  }

  get #mayStart(): boolean {
    return this.#holds === 0 && this.#calls.size - this.#overdue.size < this.#data.concurrency;
  }

  receive(message: Exclude<ToThread, { type: 'ping' | 'close' }>): void {
    switch (message.type) {
      case 'tasks':
        for (const task of unpackTasks(message.tasks)) this.#queue.push(task);
        break;
      case 'abort': {
        const call = this.#calls.get(message.id);
        if (!call) break;
        call.isAborted = true;
        this.#origin.run(message.id, () => Context.abort(call.context, unpackError(message.reason) as Error));
        break;
      }
      case 'overdue':
        if (this.#calls.has(message.id)) this.#overdue.add(message.id);
        break;
      case 'resume':
        this.#holds--;
    }
    void this.#work();
  }

  async #work(): Promise<void> {
    if (this.#isWorking) return;
    this.#isWorking = true;
    const sliceEnd = this.#sliceEnd ?? this.#beginSlice();
    while (this.#mayStart && now() < sliceEnd) {
      const task = this.#queue.shift();
      if (!task) break;
      if (!this.#table.start(task)) continue;
      void this.#origin.run(task.id, () => this.#run(task));
      // An async handler that did not wait is marked as finished before the next one can crash the thread.
      if (this.#calls.has(task.id)) await Promise.resolve();
    }
    this.#isWorking = false;
  }

  #beginSlice(): number {
    setImmediate(() => {
      this.#sliceEnd = undefined;
      // The main thread looks at the table by itself, and is woken only if the queue may run out before that.
      if (this.#finishedCount > this.#queue.size) this.#post({ type: 'progress' });
      this.#finishedCount = 0;
      if (this.#mayStart && !this.#queue.isEmpty) void this.#work();
    });
    return (this.#sliceEnd = now() + SLICE_MS);
  }

  /** It waits only for what is a promise, so that a plain handler has ended when it returns. */
  async #run(task: TaskInput): Promise<void> {
    const call = this.#begin(task);
    const { record } = task;
    for (const part of ['key', 'value'] as const) {
      const serde = this.#module[part];
      const bytes = part === 'key' ? record.rawKey : record.rawValue;
      if (!serde || (bytes === null && (part === 'key' || serde.nullable))) continue;
      if (bytes === null) {
        this.#end(call, { type: 'unreadable', part });
        return;
      }
      try {
        const read = serde.deserialize(bytes, { topic: record.topic, headers: record.headers, isKey: part === 'key' });
        record[part] = isPromiseLike(read) ? await this.#awaitSerde(task, read) : read;
      } catch (error) {
        this.#end(call, { type: 'unreadable', part, error: packError(error) });
        return;
      }
    }
    try {
      const result = call.isAborted ? undefined : this.#callHandler(call);
      if (isPromiseLike(result)) await result;
    } catch (error) {
      this.#end(call, { type: 'threw', error: packError(error) });
      return;
    }
    this.#end(call, call.output.length > 0 ? { type: 'sent', output: call.output } : undefined);
  }

  #begin(task: TaskInput): Call {
    const output: Uint8Array[] = [];
    const context = this.#data.hasTransaction
      ? new TransactionalContext(task.attempt, this.#stop, (record) => {
          if (this.#calls.has(task.id)) return void output.push(packOutput(record));
          throw illegalStateError(
            'send() was called after its handler had returned. Await all work inside the handler.',
          );
        })
      : new Context(task.attempt, this.#stop);
    const call = { task, context, output, isAborted: false };
    this.#calls.set(task.id, call);
    return call;
  }

  /** A wait for a registry is not the handler's time. */
  async #awaitSerde(task: TaskInput, pending: PromiseLike<unknown>): Promise<unknown> {
    const timeoutMs = this.#data.serdeTimeoutMs;
    const onTimeout = (): Error =>
      new TimeoutError(`The serde did not answer within defaultApiTimeoutMs (${timeoutMs} ms).`);
    this.#table.stopClock(task);
    const read = await scoped({ signals: [], timeoutMs, onTimeout }, () => pending);
    this.#table.startClock(task);
    return read;
  }

  #callHandler({ task: { record, trace }, context }: Call): unknown {
    const { handler, openTelemetry: api } = this.#module;
    if (!api || !trace) return handler(record, context);
    return api.context.with(api.propagation.extract(api.ROOT_CONTEXT, trace), () => handler(record, context));
  }

  #end({ task }: Call, result: TaskResult | undefined): void {
    this.#calls.delete(task.id);
    this.#overdue.delete(task.id);
    if (result) {
      if (result.type !== 'sent') this.#holds++;
      this.#post({ type: 'result', row: task.row, result });
    } else {
      this.#table.finish(task);
      this.#finishedCount++;
    }
    void this.#work();
  }

  readonly #stop = (): void => {
    this.#holds++;
    this.#post({ type: 'stop' });
  };
}
