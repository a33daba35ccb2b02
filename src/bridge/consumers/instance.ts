import { Alarm, now } from '../../base/clock.js';
import { messageOf, TimeoutError } from '../../base/errors.js';
import { partitionNames, withoutPartitions } from '../../base/partitions.js';
import { Semaphore } from '../../base/semaphore.js';
import { scoped } from '../../base/wait.js';
import type { Consumer, OffsetToCommit, PartitionOffset, TopicPartition } from '../../index.js';
import { Refusal } from '../http/refusal.js';
import type { BridgeSettings } from '../options.js';
import type { FormatName } from '../records/formats.js';
import { Handover } from './handover.js';

const MAX_WAITING_CALLS = 64;
const CLOSE_TIMEOUT_MS = 10_000;
/** A partition that does not exist yet has no end to wait for. */
const FIND_END_MS = 5_000;
/** The reason of an abort that is no failure. */
const INTERRUPTED = Symbol('interrupted');

export interface InstanceParts {
  readonly consumer: Consumer;
  readonly format: FormatName;
  readonly commitsAutomatically: boolean;
  readonly settings: BridgeSettings;
  /** Throws if there is no memory for one more reader. */
  readonly requireRoom: () => void;
  readonly onExpired: () => void;
}

/** One consumer that a client has made. Calls that move it take turns, and each ends the wait of a read before it. */
export class Instance {
  readonly consumer: Consumer;
  readonly format: FormatName;
  readonly #parts: InstanceParts;
  readonly #handover: Handover;
  readonly #turns = new Semaphore();
  readonly #expiry: Alarm;
  #mode: 'subscribed' | 'assigned' | undefined;
  #calls = 0;
  #lastRead: AbortController | undefined;
  #isStreaming = false;
  #hasRead = false;
  #isClosing = false;

  constructor(parts: InstanceParts) {
    this.#parts = parts;
    this.consumer = parts.consumer;
    this.format = parts.format;
    this.#handover = new Handover(parts.consumer);
    this.#expiry = new Alarm(parts.onExpired);
    this.touch();
  }

  /** Puts off its expiry. */
  touch(): void {
    const isIdle = this.#calls === 0 && !this.#isClosing;
    this.#expiry.set(isIdle ? now() + this.#parts.settings.consumerTimeoutMs : Infinity);
  }

  /** No topics end the subscription. */
  subscribe(topics: readonly string[] | RegExp): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#mode === 'assigned') throw exclusive();
      if (!(topics instanceof RegExp) && topics.length === 0) return this.#leave();
      this.#handover.align();
      this.consumer.subscribe(topics, { onRevoked: (partitions) => this.#handover.forget(partitions) });
      this.#mode = 'subscribed';
    });
  }

  assign(partitions: readonly TopicPartition[]): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#mode === 'subscribed') throw exclusive();
      await this.#finish();
      this.consumer.assign(partitions);
      this.#mode = partitions.length > 0 ? 'assigned' : undefined;
    });
  }

  unsubscribe(): Promise<void> {
    return this.#inTurn(() => this.#leave());
  }

  seek(offsets: readonly PartitionOffset[]): Promise<void> {
    return this.#inTurn(() => {
      this.#prepareSeek(offsets);
      for (const offset of offsets) this.consumer.seek(offset);
    });
  }

  /** As in Java, no partitions stand for all. */
  seekTo(edge: 'beginning' | 'end', given: readonly TopicPartition[]): Promise<void> {
    return this.#inTurn(async () => {
      const partitions = given.length > 0 ? given : this.consumer.assignment();
      this.#prepareSeek(partitions);
      if (edge === 'beginning') return this.consumer.seekToBeginning(partitions);
      this.consumer.seekToEnd(partitions);
      // Left to the next poll, the end would lie past what is sent in between.
      const onTimeout = (): Error => new TimeoutError('The end of a partition could not be found. Does it exist?');
      await scoped({ timeoutMs: FIND_END_MS, onTimeout }, (signal) =>
        Promise.all(partitions.map((partition) => this.consumer.position(partition, { signal }))),
      );
    });
  }

  /** Given offsets need no turn, so a client can commit while it streams. */
  async commit(offsets: readonly OffsetToCommit[] | undefined): Promise<void> {
    if (offsets) {
      await this.consumer.commit(offsets);
      this.#handover.committed(offsets);
      return;
    }
    if (this.#isStreaming)
      throw new Refusal(409, 'The bridge cannot tell how much of a stream has arrived. Name the offsets.');
    await this.#inTurn(() => {
      this.#handover.align();
      return this.consumer.commit();
    });
  }

  /** `read` is given a signal that aborts when it must stop waiting for records. */
  async read(
    kind: 'poll' | 'stream',
    hangUp: AbortSignal,
    read: (handover: Handover, signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    if (kind === 'stream' && this.#parts.commitsAutomatically) {
      const why = 'The bridge cannot tell how much of a stream has arrived, so it cannot commit for you.';
      throw new Refusal(409, `${why} Make the consumer with "enable.auto.commit": false.`);
    }
    const stop = new AbortController();
    hangUp.addEventListener('abort', () => stop.abort(INTERRUPTED));
    await this.#inTurn(async () => {
      hangUp.throwIfAborted();
      if (!this.#mode) throw new Refusal(500, 'This consumer has neither a subscription nor assigned partitions.');
      if (!this.#hasRead) this.#parts.requireRoom();
      this.#hasRead = true;
      this.#handover.acknowledge();
      this.#isStreaming = kind === 'stream';
      await read(this.#handover, stop.signal).finally(() => (this.#isStreaming = false));
    }, stop);
  }

  /** Ends a stream, and the wait of a poll. */
  interrupt(): void {
    this.#lastRead?.abort(INTERRUPTED);
  }

  /** Only a client that asks for the close is known to be through with its last answer. */
  async close({ isAskedFor }: { readonly isAskedFor: boolean }): Promise<void> {
    this.#isClosing = true;
    this.#expiry.cancel();
    this.interrupt();
    await this.#turns.take(async () => {
      try {
        if (isAskedFor) await this.#finish();
      } finally {
        await this.consumer.close({ timeoutMs: CLOSE_TIMEOUT_MS });
      }
    });
  }

  async #inTurn(work: () => Promise<void> | void, read?: AbortController): Promise<void> {
    if (this.#calls >= MAX_WAITING_CALLS) throw new Refusal(429, `${this.#calls} calls wait for this consumer.`);
    this.interrupt();
    this.#lastRead = read;
    this.#calls++;
    this.#expiry.cancel();
    try {
      await this.#turns.take(async () => work());
    } finally {
      this.#calls--;
      this.touch();
    }
  }

  async #leave(): Promise<void> {
    await this.#finish();
    await this.consumer.unsubscribe();
    this.#mode = undefined;
  }

  /** The client is through with its partitions. An automatic commit that fails only has records read again. */
  async #finish(): Promise<void> {
    try {
      this.#handover.align();
      if (this.#parts.commitsAutomatically && this.#hasRead) await this.consumer.commit();
    } catch (error) {
      const { settings } = this.#parts;
      settings.logger.warn(`An automatic commit failed, so some records may be read again. ${messageOf(error)}`);
    }
  }

  #prepareSeek(partitions: readonly TopicPartition[]): void {
    const foreign = withoutPartitions(partitions, this.consumer.assignment());
    if (foreign.length > 0)
      throw new Refusal(404, `Not assigned to this consumer: ${partitionNames(foreign)}. In a group, poll first.`);
    this.#handover.forget(partitions);
  }
}

export function exclusive(): Refusal {
  return new Refusal(409, 'A consumer has topics, a pattern or assigned partitions, and never two of them.');
}
