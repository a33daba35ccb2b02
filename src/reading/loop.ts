import { callersOf, functionOf, type CallStack } from '../base/call-stack.js';
import type { ColumnsOptions } from './options.js';
import { PullReader, type PullParts, type Take } from './pull.js';
import { refuseReadAhead } from './read-ahead.js';
import type { Caller, Failure } from './record-source.js';

/** A stream, or code that calls `next()` by hand, may never ask again, or be the one that awaits `close`. It gets only a moment. */
const UNKNOWN_READER_GRACE_MS = 3_000;

type Records<T> = AsyncGenerator<T, undefined, undefined>;

export interface LoopSettings<T> extends ColumnsOptions {
  readonly name: string;
  readonly take: Take<T>;
  readonly readsColumns?: boolean;
  /** Automatic commits are on, and would cover records that a stream has only buffered. */
  readonly refusesStreams: boolean;
}

/** One loop over `records()`, `batches()` or `columns()`. As a `Caller` it stands for the loop's body. */
export class Loop<T> extends PullReader implements Caller {
  readonly name: string;
  readonly readsColumns: boolean;
  readonly skipBatch: ColumnsOptions['skipBatch'];
  /** True under `for await`, which always tells its iterator when the body has ended. */
  reportsItsEnd = false;
  hasAwaitedClose = false;
  readonly #settings: LoopSettings<T>;
  /** The functions that drive the loop. None if Node does, as for a stream: a call from its body then looks like any other. */
  readonly #functions = new Set<string>();
  #isGivenUp = false;

  constructor(parts: PullParts, settings: LoopSettings<T>) {
    super(parts);
    this.name = settings.name;
    this.readsColumns = settings.readsColumns ?? false;
    this.skipBatch = settings.skipBatch;
    this.#settings = settings;
  }

  get callers(): Caller[] {
    return this.parts.polled.isEmpty ? [] : [this];
  }

  /** The iterator, which notes who reads it. A loop whose body has awaited `close()` ends only once the consumer is closed. */
  iterator(): Records<T> {
    const iterator = this.#generate();
    const [takeNext, leave] = [iterator.next.bind(iterator), iterator.return.bind(iterator)];
    const afterClose = <Result>(result: Promise<Result>): Promise<Result> =>
      this.hasAwaitedClose ? result.finally(() => this.parts.lifecycle.untilClosed()) : result;
    let hasBegun = false;
    const next = (): Promise<IteratorResult<T, undefined>> => {
      if (!hasBegun) this.#noteDrivers(callersOf(next));
      hasBegun = true;
      return afterClose(takeNext());
    };
    const methods = {
      next,
      return: (value: undefined) => afterClose(leave(value)),
      [Symbol.asyncIterator]: () => {
        this.reportsItsEnd = true;
        return iterator;
      },
    };
    // An assignment would throw under --frozen-intrinsics.
    return Object.defineProperties(iterator, Object.getOwnPropertyDescriptors(methods));
  }

  isIn(stack: CallStack): boolean {
    return stack.some((site) => this.#functions.has(functionOf(site)));
  }

  giveUp(): void {
    this.#isGivenUp = true;
  }

  protected comesBackUntil(leavingSince: number): number {
    if (this.#isGivenUp) return -Infinity;
    return this.reportsItsEnd && this.#functions.size > 0 ? Infinity : leavingSince + UNKNOWN_READER_GRACE_MS;
  }

  async *#generate(): Records<T> {
    const { source, polled, pollTimer } = this.parts;
    const { name, take, refusesStreams, signal, untilEnd } = this.#settings;
    const refuseStream = refusesStreams ? () => refuseReadAhead(name) : undefined;
    let failure: Failure | undefined;
    source.begin(this, refuseStream);
    try {
      if (untilEnd) await source.stopAtEnd(signal);
      for (let isFirst = true; ; isFirst = false) {
        const taken = this.takeNow(take, signal) ?? (await this.wait(take, { signal }));
        if (taken === undefined) return;
        // A loop that breaks or throws never returns from here, so its last records stay unfinished.
        yield taken;
        // A generator that awaits something before its loop hides the stream behind it from the first request.
        if (isFirst) refuseStream?.();
        this.#isGivenUp = false;
        pollTimer.back(this.slice.readClock());
        polled.finish();
        // V8 keeps the user's last batch alive until the user awaits. A collection during decoding would copy it.
        if (Array.isArray(taken)) await Promise.resolve();
      }
    } catch (error) {
      failure = { error };
      throw error;
    } finally {
      source.endWithoutCommit(failure);
    }
  }

  /** Notes the function that asks for records and, if that is a generator, those that drive it. */
  #noteDrivers(stack: CallStack): void {
    for (let index = 0; index < stack.length; index += 2) {
      const [site, caller] = [stack[index], stack[index + 1]];
      if (!site || (site.getFileName() ?? 'node:').startsWith('node:')) return this.#functions.clear();
      this.#functions.add(functionOf(site));
      if (caller?.getFunctionName() !== 'next' || caller.getFileName()) return;
    }
  }
}
