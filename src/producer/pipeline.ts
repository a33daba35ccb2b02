import { Alarm, now } from '../base/clock.js';
import { TimeoutError } from '../base/errors.js';
import type { TopicPartition } from '../base/partitions.js';
import { deferred, type Limits } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import { HeaderField } from '../records/batch-header.js';
import { Backlog } from './backlog.js';
import { Accumulator } from './batching/accumulator.js';
import type { ProduceOptions } from './batching/batch.js';
import type { WrittenPart } from './batching/encoded-batch.js';
import type { RecordSet, SetDelivery, WrittenSet } from './batching/record-set.js';
import { Intake } from './batching/intake.js';
import { Deliveries, type Delivery } from './deliveries.js';
import type { ProducerSettings } from './options.js';
import type { TransactionGate } from './producer-id.js';
import type { RecordMetadata } from './record.js';
import { Sender } from './sending/sender.js';
import type { Serialized } from './serializing/serializer.js';
import { Topics } from './topics.js';

export interface Submission {
  readonly signal?: AbortSignal;
  /** Whether it counts towards the `Backlog`. A caller that bounds its own records leaves this out. */
  readonly isCounted?: boolean;
}

/**
 * A record's way: it waits in the `Intake`, is copied into a batch of the `Accumulator`, and leaves with the `Sender`.
 * All three are driven from here, once a turn of the event loop at most, and only when something has happened.
 */
export class Pipeline {
  readonly accumulator: Accumulator;
  readonly intake: Intake;
  readonly sender: Sender;
  readonly backlog: Backlog;
  readonly #topics: Topics;
  readonly #deliveries = new Deliveries(() => this.wake());
  readonly #alarm = new Alarm(() => this.#step());
  #immediate: NodeJS.Immediate | undefined;
  #flushes = 0;
  #isStopped = false;

  constructor(cluster: Cluster, settings: ProducerSettings, transaction?: TransactionGate) {
    const context = { cluster, settings, wake: () => this.wake(), onFatal: (error: unknown) => this.failAll(error) };
    this.#topics = new Topics(context, () => this.#busyTopics());
    this.backlog = new Backlog(this.#deliveries, settings.bufferMemory);
    this.accumulator = new Accumulator(settings, context.wake, transaction);
    this.intake = new Intake(context, this.#topics, this.accumulator);
    this.sender = new Sender(context, this.#topics, this.accumulator);
  }

  submit(serialized: Serialized, { signal, isCounted }: Submission = {}): Promise<RecordMetadata[]> {
    const { records, watcher } = serialized;
    if (records.length === 0) return Promise.resolve([]);
    const { promise, resolve, reject } = deferred<RecordMetadata[]>();
    this.#takeIn(serialized, this.#deliveries.open({ resolve, reject, signal }, records.length, watcher), isCounted);
    return promise;
  }

  /** `submit` without a result for each record. */
  forward(records: Serialized['records']): Promise<void> {
    if (records.length === 0) return Promise.resolve();
    const { promise, resolve, reject } = deferred();
    this.intake.submit({ records }, this.#deliveries.openCounting({ resolve, reject }, records.length));
    return promise;
  }

  /** `submit` for a call with one record. */
  submitOne(serialized: Serialized, { signal, isCounted }: Submission): Promise<RecordMetadata> {
    const { promise, resolve, reject } = deferred<RecordMetadata>();
    this.#takeIn(serialized, this.#deliveries.openSingle({ resolve, reject, signal }, serialized.watcher), isCounted);
    return promise;
  }

  /**
   * For a caller that has the topics' metadata, has loaded the codec, and bounds its own memory. The records are copied
   * when this returns. It settles once each set has been written or has failed.
   */
  submitSets(sets: readonly RecordSet[], options: ProduceOptions): Promise<WrittenSet[]> {
    if (sets.length === 0) return Promise.resolve([]);
    const { promise, resolve, reject } = deferred<WrittenSet[]>();
    const results: WrittenSet[] = [];
    const call = this.#deliveries.openCounting({ resolve: () => resolve(results), reject }, sets.length);
    const time = now();
    sets.forEach((set, index) => {
      const delivery: SetDelivery = {
        succeed(result) {
          results[index] = result;
          call.succeed(index, result);
        },
        fail: (error) => call.fail(error),
      };
      this.#topics.use(set.topic, time);
      this.accumulator.appendSet(set, options, delivery);
    });
    return promise;
  }

  /**
   * A batch that is already encoded, for a transactional caller that has loaded its codec and bounds its own memory. It is
   * copied when this returns. Resolves to where its records were written: in several parts, if it had to be split.
   */
  submitEncoded(to: TopicPartition, bytes: Buffer, options: ProduceOptions): Promise<WrittenPart[]> {
    const { promise, resolve, reject } = deferred<WrittenPart[]>();
    const parts: WrittenPart[] = [];
    const call = this.#deliveries.openCounting({ resolve: () => resolve(parts), reject }, 1);
    let left = bytes.readInt32BE(HeaderField.recordCount);
    this.#topics.use(to.topic, now());
    this.accumulator.appendEncoded(to, bytes, options, {
      succeed(part) {
        parts.push(part);
        if ((left -= part.count) === 0) call.succeed(0, part);
      },
      fail: (error) => call.fail(error),
    });
    return promise;
  }

  /** Waits, with nothing lingering, until all that was submitted has been written or has failed, or the time is up. */
  async flush(limits: Limits): Promise<void> {
    this.#flushes++;
    this.wake();
    try {
      await this.#deliveries.untilSettled(limits);
    } finally {
      this.#flushes--;
    }
  }

  /** Final. Fails what is left. */
  stop(): void {
    this.#isStopped = true;
    clearImmediate(this.#immediate);
    this.#alarm.cancel();
    this.#topics.stop();
    this.intake.failAll(new TimeoutError('A record was not sent: it was still waiting when the producer closed.'));
    for (const queue of this.accumulator.active) queue.expire(Infinity, 'before the producer closed');
  }

  failAll(error: unknown): void {
    this.intake.failAll(error);
    for (const queue of this.accumulator.active) queue.failAll(error);
    this.wake();
  }

  wake(): void {
    if (!this.#isStopped) this.#immediate ??= setImmediate(() => this.#step());
  }

  #takeIn(serialized: Serialized, delivery: Delivery, isCounted = false): void {
    this.intake.submit(isCounted ? this.backlog.add(serialized, delivery) : serialized, delivery);
  }

  #step(): void {
    clearImmediate(this.#immediate);
    this.#immediate = undefined;
    const intakeAt = this.intake.advance(now());
    const senderAt = this.sender.drain(now(), this.#flushes > 0 || this.intake.needsMemory);
    this.#alarm.set(Math.min(intakeAt, senderAt));
  }

  #busyTopics(): Set<string> {
    const topics = new Set(this.intake.waitingTopics);
    for (const { topic, oldest } of this.accumulator.active) if (oldest) topics.add(topic);
    return topics;
  }
}
