/** `poll`, and the records that it has handed out. Their locks are renewed until they are acknowledged, for up to `maxPollIntervalMs`. */
import { Alarm, now } from '../base/clock.js';
import { illegalStateError } from '../base/errors.js';
import { partitionName } from '../base/partitions.js';
import { abortable } from '../base/wait.js';
import type { FailureResolver } from '../processing/failure-policy.js';
import type { BadRecordPolicy, Reader, ReaderHealth } from '../reading/record-source.js';
import type { FetchedRecord } from '../records/record.js';
import { CODE_OF, type Lock } from './locks.js';
import type { AcknowledgeType, SharePollOptions } from './options.js';
import type { ShareParts, Taker } from './parts.js';
import type { Ask } from './queue.js';

const DEFAULT_TIMEOUT_MS = 1_000;

export class SharePoller implements Reader, Taker {
  readonly name = 'poll()';
  readonly keepsRecords = true;
  readonly badRecords: BadRecordPolicy;
  readonly #parts: ShareParts;
  readonly #onBadRecord: Ask;
  readonly #checkPolicy: () => Promise<void>;
  readonly #unanswered = new Map<unknown, Lock>();
  readonly #alarm: Alarm;
  #handedOutAt = Infinity;
  /** Set while a call waits. */
  #deadline: number | undefined;
  #maxRecords = 0;

  /** `onOverdue` gets the locks of records that the caller has kept for too long. */
  constructor(parts: ShareParts, resolver: FailureResolver, onOverdue: (locks: Lock[]) => void) {
    const { onDeserializationError: policy = 'stop' } = parts.settings;
    this.#parts = parts;
    this.badRecords = resolver.forBadRecords(policy);
    this.#onBadRecord = (error, { record }) => resolver.resolve(policy, { record, error, attempts: 1 });
    this.#checkPolicy = () => resolver.check(policy);
    this.#alarm = new Alarm(() => onOverdue(this.#releaseAll()));
  }

  get demand(): Taker['demand'] {
    // A call that has records to return needs no more.
    if (this.#deadline === undefined || this.#parts.queue.size > 0) return { records: 0 };
    return { records: this.#maxRecords, waitMs: Math.max(0, this.#deadline - now()) };
  }

  health(): ReaderHealth {
    const { maxPollIntervalMs } = this.#parts.settings;
    const unfinishedSince = this.#unanswered.size > 0 ? this.#handedOutAt : Infinity;
    const stuckReason = `The caller has not acknowledged its records within maxPollIntervalMs (${maxPollIntervalMs} ms).`;
    return { unfinishedSince, stuckReason: now() - unfinishedSince >= maxPollIntervalMs ? stuckReason : undefined };
  }

  busyUntil(): number {
    return -Infinity;
  }

  async poll({
    timeoutMs = DEFAULT_TIMEOUT_MS,
    maxRecords = Infinity,
    signal,
  }: SharePollOptions): Promise<FetchedRecord[]> {
    const { lifecycle, active, fetcher, settings } = this.#parts;
    lifecycle.throwIfEnded();
    signal?.throwIfAborted();
    active.requireNone(this);
    this.#parts.serve(this);
    active.register(this);
    const deadline = (this.#deadline = now() + timeoutMs);
    this.#maxRecords = Math.min(maxRecords, settings.maxPollRecords);
    try {
      if (typeof settings.onDeserializationError === 'object') await abortable(this.#checkPolicy(), signal);
      for (;;) {
        lifecycle.throwIfFailed();
        const records = lifecycle.isClosing ? [] : this.#take();
        if (records.length > 0 || lifecycle.isClosing) return records;
        if (now() >= deadline) {
          // A caller that never waits must still get records, at its next call.
          fetcher.step();
          return records;
        }
        fetcher.stepSoon();
        await lifecycle.changed.wait({ signal, timeoutMs: deadline - now() });
      }
    } finally {
      this.#deadline = undefined;
      this.#handedOutAt = now();
      if (!lifecycle.isClosing) this.#alarm.set(this.#handedOutAt + settings.maxPollIntervalMs);
      active.unregister(undefined);
      lifecycle.changed.notify();
    }
  }

  acknowledge(record: unknown, type: AcknowledgeType): void {
    const lock = this.#unanswered.get(record);
    if (!lock)
      throw illegalStateError(
        'acknowledge() takes a record that poll() has returned, itself and not a copy, and takes it once.',
      );
    this.#unanswered.delete(record);
    if (type === 'release') return this.#parts.release(lock);
    lock.acknowledge(CODE_OF[type]);
    this.#parts.fetcher.stepSoon();
  }

  acceptIfImplicit(): void {
    if (this.#parts.settings.shareAcknowledgementMode === 'explicit') return;
    for (const record of this.#unanswered.keys()) this.acknowledge(record, 'accept');
  }

  /** Call before any reader begins. */
  finish(): void {
    this.acceptIfImplicit();
    const [lock] = this.#unanswered.values();
    if (!lock) return this.#alarm.cancel();
    throw illegalStateError(
      `Offset ${lock.offset} of ${partitionName(lock.partition)} has not been acknowledged. Call acknowledge() for each record ` +
        "before asking for more, or set shareAcknowledgementMode: 'implicit'.",
    );
  }

  close(): void {
    this.#alarm.cancel();
    this.#releaseAll();
  }

  #take(): FetchedRecord[] {
    const { queue, fetcher, lastDeliveries } = this.#parts;
    const records: FetchedRecord[] = [];
    if (lastDeliveries.isSaving) return records;
    fetcher.expire(now());
    for (let next; records.length < this.#maxRecords && (next = queue.peek(this.#onBadRecord));) {
      queue.shift();
      next.lock.isTaken = true;
      this.#unanswered.set(next.record, next.lock);
      records.push(next.record);
    }
    const failure = records.length === 0 ? queue.takeFailure() : undefined;
    if (failure) throw failure.error;
    return records;
  }

  /** Returns the locks of the records that the caller has. */
  #releaseAll(): Lock[] {
    const held = [...this.#unanswered.values()];
    for (const lock of [...held, ...this.#parts.queue.takeAll()]) this.#parts.release(lock);
    return held;
  }
}
