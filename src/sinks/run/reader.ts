import { setImmediate as nextTurn } from 'node:timers/promises';
import { TimeSlice } from '../../base/time-slice.js';
import type { ConsumerCore } from '../../consumer/core.js';
import type { BadRecordPolicy, Reader, ReaderHealth } from '../../reading/record-source.js';
import { Records } from './records.js';

/** A consumer's reader that holds no record across an `await`, so that a rebalance never has to wait for it. */
export class SinkReader implements Reader {
  readonly name = 'a sink';
  readonly readsColumns = true;
  /** The sink's serdes hand over bad records as values. */
  readonly badRecords: BadRecordPolicy = { skipsAll: false, resolve: () => 'stop' };
  readonly #consumer: ConsumerCore;
  readonly #slice = new TimeSlice();
  #hasRunDry = false;
  #notBefore = 0;

  /** Starts the consumer. */
  constructor(consumer: ConsumerCore) {
    this.#consumer = consumer;
    consumer.source.begin(this);
  }

  /** Whether the last `next` found no record, as against no time. */
  get hasRunDry(): boolean {
    return this.#hasRunDry;
  }

  /** Undefined when it is time to `wait`. */
  next(): Records | undefined {
    const { source, settings, lifecycle } = this.#consumer;
    lifecycle.throwIfEnded();
    lifecycle.throwIfFailed();
    this.#slice.readClock();
    const hasTime = !this.#slice.isOver;
    const ready = hasTime ? source.nextSlice() : undefined;
    this.#hasRunDry = hasTime && !ready;
    return ready && new Records(ready, settings);
  }

  /** Lets the event loop turn. With nothing to read, it waits until the consumer has news or the time is up. */
  async wait(timeoutMs: number): Promise<void> {
    const { source, lifecycle } = this.#consumer;
    const heldMs = this.#notBefore - this.#slice.time;
    if (this.#hasRunDry || heldMs > 0)
      await lifecycle.changed.wait({ timeoutMs: heldMs > 0 ? Math.min(heldMs, timeoutMs) : timeoutMs });
    else await nextTurn();
    this.#notBefore = source.beginSlice(this.#slice.begin());
    if (this.#slice.time < this.#notBefore) this.#slice.end();
  }

  end(): void {
    this.#consumer.source.endWithoutCommit();
  }

  health(): ReaderHealth {
    return { unfinishedSince: Infinity };
  }

  busyUntil(): number {
    return -Infinity;
  }
}
