import { now } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import { partitionName, topicPartition } from '../../base/partitions.js';
import { Notifier } from '../../base/wait.js';
import { BrokerError, ErrorCode, meansStaleMetadata } from '../../protocol/error-codes.js';
import type { Accumulator } from '../batching/accumulator.js';
import type { Batch } from '../batching/batch.js';
import type { PartitionQueue } from '../batching/partition-queue.js';
import { areSameOptions } from '../batching/record-set.js';
import type { PipelineContext } from '../context.js';
import { WARN_AFTER_MS } from '../errors.js';
import type { TransactionGate } from '../producer-id.js';
import type { Topics } from '../topics.js';
import { Prerequisites } from './prerequisites.js';
import { produce } from './produce-request.js';

type QueueByBatch = Map<Batch, PartitionQueue>;

/** Carries batches to their leaders, and the answers back to their queues. */
export class Sender {
  readonly #context: PipelineContext;
  readonly #topics: Topics;
  readonly #active: Set<PartitionQueue>;
  readonly #prerequisites: Prerequisites;
  readonly #transaction: TransactionGate | undefined;
  readonly #answered = new Notifier();
  /** Unanswered requests, by node id. */
  readonly #inFlight = new Map<number, number>();

  constructor(context: PipelineContext, topics: Topics, { active, transaction, producerId }: Accumulator) {
    this.#context = context;
    this.#topics = topics;
    this.#active = active;
    this.#transaction = transaction;
    this.#prerequisites = new Prerequisites(context, producerId);
  }

  /** Sends what is due, and expires what is overdue. With `isUrgent` nothing lingers. Returns when to look again. */
  drain(time: number, isUrgent: boolean): number {
    const { metadata, warnings } = this.#context.cluster;
    const { deliveryTimeoutMs, lingerMs } = this.#context.settings;
    const limit = `within deliveryTimeoutMs (${deliveryTimeoutMs} ms)`;
    // Batches that wait for the next transaction do not age until then.
    const openedAt = this.#transaction ? (this.#transaction.open?.openedAt ?? Infinity) : -Infinity;
    const byLeader = new Map<number, PartitionQueue[]>();
    let wakeAt = Infinity;
    for (const queue of this.#active) {
      const topic = metadata.topic(queue.topic);
      if (topic) queue.noteTopic(topic);
      if (time - deliveryTimeoutMs >= openedAt) queue.expire(time - deliveryTimeoutMs, limit);
      const { oldest } = queue;
      if (!oldest) {
        this.#active.delete(queue);
        continue;
      }
      wakeAt = Math.min(wakeAt, Math.max(oldest.createdAt, openedAt) + deliveryTimeoutMs);
      const leader = this.#leaderOf(queue);
      const isBlocked = leader === null || this.#prerequisites.lastError !== undefined;
      queue.blockedSince = isBlocked ? Math.min(queue.blockedSince, time) : Infinity;
      if (isBlocked) wakeAt = Math.min(wakeAt, this.#expireBlocked(queue, time));
      if (leader !== null) byLeader.set(leader, withItem(byLeader.get(leader), queue));
      if (queue.lastError !== undefined && time - oldest.createdAt >= lingerMs + WARN_AFTER_MS) {
        const message = `Records for ${partitionName(queue)} are waiting. ${messageOf(queue.lastError)}`;
        warnings.warn(message, { ...topicPartition(queue), error: queue.lastError }, `waiting for ${queue.topic}`);
      }
    }
    if (this.#active.size > 0 && !this.#prerequisites.areMet) {
      for (const queue of this.#active) queue.lastError = this.#prerequisites.lastError ?? queue.lastError;
      return Math.min(wakeAt, this.#prerequisites.pursue(time));
    }
    if (this.#transaction && !this.#transaction.open?.admits([...byLeader.values()].flat())) return wakeAt;
    for (const [leader, queues] of byLeader)
      wakeAt = Math.min(wakeAt, this.#drainTo(leader, queues, time, isUrgent ? 0 : lingerMs));
    return wakeAt;
  }

  /** Waits until no request is under way. Each has its own deadline. */
  async untilAnswered(): Promise<void> {
    await this.#answered.until(() => [...this.#inFlight.values()].every((count) => count === 0));
  }

  #leaderOf(queue: PartitionQueue): number | null {
    const { metadata } = this.#context.cluster;
    const info = metadata.partition(queue);
    if (info && info.leader !== null) return info.leader;
    const topicError = metadata.topic(queue.topic)?.errorCode || ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
    const errorCode = info ? ErrorCode.LEADER_NOT_AVAILABLE : topicError;
    if (!(queue.lastError instanceof BrokerError && queue.lastError.errorCode === errorCode))
      queue.lastError = new BrokerError(errorCode, `find the leader of ${partitionName(queue)}`);
    this.#topics.refreshSoon();
    return null;
  }

  /** Returns when to look again. */
  #expireBlocked(queue: PartitionQueue, time: number): number {
    const { blockedTimeoutMs = Infinity } = this.#context.settings;
    const since = time - blockedTimeoutMs;
    if (queue.blockedSince <= since) queue.expire(since, `within ${blockedTimeoutMs} ms`);
    return Math.max(queue.blockedSince, queue.oldest?.createdAt ?? Infinity) + blockedTimeoutMs;
  }

  #drainTo(leader: number, queues: readonly PartitionQueue[], time: number, lingerMs: number): number {
    while ((this.#inFlight.get(leader) ?? 0) < this.#context.settings.maxInFlightRequestsPerConnection) {
      // Once one batch is due, those that still linger ride along.
      const candidates: QueueByBatch = new Map();
      let dueAt = Infinity;
      for (const queue of queues) {
        const batch = queue.next(leader, time);
        if (!batch) continue;
        if (batch.retryAt <= time) candidates.set(batch, queue);
        dueAt = Math.min(dueAt, batch.isFull ? batch.retryAt : batch.createdAt + lingerMs);
      }
      if (dueAt > time) return dueAt;
      const batches = this.#load(leader, candidates);
      // The epochs of this producer id have run out, and the next round asks for another.
      if (batches.size === 0) return time;
      void this.#send(leader, batches);
    }
    return Infinity;
  }

  #load(leader: number, candidates: QueueByBatch): QueueByBatch {
    const batches: QueueByBatch = new Map();
    let room = this.#context.settings.maxRequestSize;
    let first: Batch | undefined;
    for (const [batch, queue] of candidates) {
      if (first && !areSameOptions(first.options, batch.options)) continue;
      if (batch.size > room && batches.size > 0) break;
      if (!queue.start(batch, leader)) continue;
      first ??= batch;
      batches.set(batch, queue);
      room -= batch.size;
      // To the back, so that partitions take turns when a request cannot hold them all.
      this.#active.delete(queue);
      this.#active.add(queue);
    }
    return batches;
  }

  async #send(leader: number, batches: QueueByBatch): Promise<void> {
    this.#countInFlight(leader, 1);
    const sent = [...batches.keys()];
    const answered = produce(this.#context, leader, sent, this.#transaction?.maxProduceVersion);
    const outcomeOf = await answered.catch((error: unknown) => (): unknown => error);
    this.#countInFlight(leader, -1);
    this.#answered.notify();
    // Without answers, nothing else would tell us that a leader has moved.
    if ((sent[0]?.options ?? this.#context.settings).acks === 0) this.#topics.refreshSoon();
    const time = now();
    for (const [batch, queue] of batches) {
      const outcome = outcomeOf(batch);
      if (typeof outcome === 'bigint') queue.acknowledge(batch, outcome, time);
      else this.#refuse(leader, queue, batch, outcome, time);
    }
    this.#context.wake();
  }

  #refuse(leader: number, queue: PartitionQueue, batch: Batch, error: unknown, time: number): void {
    const { warnings, backoff, metadata } = this.#context.cluster;
    if (!(error instanceof BrokerError) || meansStaleMetadata(error.errorCode)) this.#topics.refreshSoon();
    // A back-off spares the broker that refused, and a new leader needs none.
    const hasMoved = (metadata.partition(queue)?.leader ?? leader) !== leader;
    const retryAt = hasMoved ? time : time + backoff(batch.failures + 1);
    const verdict = queue.refuse(batch, error, retryAt, this.#context.settings.retries);
    // Calls that were put together only come apart again, and no setting is at fault.
    if (verdict === 'split' && !batch.options) {
      warnings.warn(
        `Topic '${queue.topic}' refuses batches as too large, so they are sent again in parts. ` +
          "Keep batchSize below the topic's max.message.bytes.",
        { topic: queue.topic, error },
      );
    } else if (verdict === 'lost') {
      warnings.warn(
        `The leader of ${partitionName(queue)} does not have the last records that were acknowledged there. ` +
          'The topic was made anew, or an unclean election lost them. Sending goes on.',
        { ...topicPartition(queue), error },
      );
    }
  }

  #countInFlight(leader: number, change: number): void {
    this.#inFlight.set(leader, (this.#inFlight.get(leader) ?? 0) + change);
  }
}

function withItem<T>(list: T[] = [], item: T): T[] {
  list.push(item);
  return list;
}
