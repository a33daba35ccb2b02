import { Marker, type CallStack } from '../base/call-stack.js';
import { InvalidOptionError, KafkaError, TimeoutError } from '../base/errors.js';
import { partitionName, type PartitionOffset } from '../base/partitions.js';
import type { Caller, SourcePartition } from '../reading/record-source.js';

export interface HandlerTimeout {
  readonly timeoutMs: number;
  /** The option that `timeoutMs` comes from, for the message. */
  readonly timeoutOption: string;
}

/** What a handler gets beside its record. Its functions may be destructured. */
export class Context {
  readonly attempt: number;
  readonly #stop: () => void;
  /** Made on first use: most handlers never ask. */
  #controller: AbortController | undefined;

  constructor(attempt: number, stop: () => void) {
    this.attempt = attempt;
    this.#stop = stop;
  }

  /** Static, so that handlers do not see it. */
  static abort(context: Context, reason: Error): void {
    (context.#controller ??= new AbortController()).abort(reason);
  }

  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  get stop(): () => void {
    return this.#stop;
  }

  get send(): (record: never) => void {
    return () => {
      throw new InvalidOptionError("send() needs run()'s transaction option.");
    };
  }
}

/** One call of a handler. */
export abstract class HandlerCall implements Caller {
  /** Once it is cut off or has timed out, what the handler does no longer counts. */
  state: 'running' | 'cutOff' | 'timedOut' | 'settled' = 'running';
  /** Settles after the handler's promise. */
  pending: Promise<void> | undefined;
  hasAwaitedClose = false;
  /** For a handler on another thread, whose signal is not that of `context`. */
  onAbort: ((reason: Error) => void) | undefined;
  abstract readonly context: Context;
  #marked: { readonly pending: Promise<void>; readonly marker: Marker } | undefined;

  get reportsItsEnd(): boolean {
    return true;
  }

  /** Whether it has a record of one of these partitions. */
  abstract touches(partitions: ReadonlySet<SourcePartition>): boolean;

  mark(): void {
    const { pending } = this;
    if (!pending || this.#marked?.pending === pending) return;
    this.#marked = { pending, marker: new Marker() };
    void this.#marked.marker.follow(pending);
  }

  isIn(stack: CallStack): boolean {
    return this.#marked !== undefined && this.#marked.pending === this.pending && this.#marked.marker.isIn(stack);
  }

  giveUp(why: string): void {
    this.state = 'cutOff';
    this.#abort(new KafkaError('HANDLER_ABORTED', `The handler was given up on: ${why}.`));
  }

  /** Returns the error that its records fail with. */
  timeOut({ timeoutMs, timeoutOption }: HandlerTimeout, first: PartitionOffset | undefined): TimeoutError {
    const where = first ? ` at offset ${first.offset} of ${partitionName(first)}` : '';
    const error = new TimeoutError(`The handler${where} did not finish within ${timeoutOption} (${timeoutMs} ms).`);
    this.state = 'timedOut';
    this.#abort(error);
    return error;
  }

  #abort(reason: Error): void {
    Context.abort(this.context, reason);
    this.onAbort?.(reason);
  }
}

/** Another kind of promise might call back twice, and so finish a record that is still running. */
export function asPromise(result: PromiseLike<unknown>): Promise<unknown> {
  return result instanceof Promise ? result : Promise.resolve(result);
}
