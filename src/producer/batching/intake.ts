import { now } from '../../base/clock.js';
import { messageOf, TimeoutError, type KafkaError } from '../../base/errors.js';
import { LinkedList, type Linked } from '../../base/linked-list.js';
import { groupBy } from '../../base/partitions.js';
import type { PartitionInfo } from '../../cluster/metadata.js';
import { BrokerError, ErrorCode } from '../../protocol/error-codes.js';
import type { PipelineContext } from '../context.js';
import type { Delivery } from '../deliveries.js';
import { noSuchPartitionError, WARN_AFTER_MS } from '../errors.js';
import { choosePartition, DEFAULT_PARTITIONER } from '../partitioning/partitioner-option.js';
import { partitionForKey } from '../partitioning/partitioner.js';
import type { Serialized } from '../serializing/serializer.js';
import type { Topics, UsedTopic } from '../topics.js';
import type { Accumulator } from './accumulator.js';
import type { OutgoingRecord } from './batch.js';
import { Spool, type Cursor } from './spool.js';

/** A change takes a moment to reach every broker, so "there is none" is believed only after a few answers. */
const ANSWERS_TO_BELIEVE = 3;

type Obstacle = 'serde' | 'topic' | 'partition' | 'memory';

/** What is left of one call's records for one topic. Its cursor is at the next of them. */
interface Entry extends Cursor, Linked<Entry> {
  readonly delivery: Delivery;
  /** `used.answers` when the call was made. */
  readonly answersBefore: number;
  /** How many of the records are not in batches, and have not failed. */
  left: number;
  /** When the next of them began to wait. In whole milliseconds, since V8 stores a fraction in an object of its own. */
  since: number;
  isSerialized: boolean;
}

/** The calls that wait for one topic, oldest first. */
interface TopicQueue {
  readonly used: UsedTopic;
  readonly entries: LinkedList<Entry>;
  readonly spool: Spool;
}

/** Moves records into batches in the order of the calls. Each topic has its own queue, so a missing one holds up no other. */
export class Intake {
  /** Whether a record waits for room. No other may take it first, or a large one would wait for ever. */
  needsMemory = false;
  readonly #context: PipelineContext;
  readonly #hasDefaultPartitioner: boolean;
  readonly #topics: Topics;
  readonly #accumulator: Accumulator;
  readonly #topicQueues = new Map<string, TopicQueue>();

  constructor(context: PipelineContext, topics: Topics, accumulator: Accumulator) {
    this.#context = context;
    this.#hasDefaultPartitioner = context.settings.partitioner === DEFAULT_PARTITIONER;
    this.#topics = topics;
    this.#accumulator = accumulator;
  }

  get waitingTopics(): Iterable<string> {
    return this.#topicQueues.keys();
  }

  /** Every record that is serialized has been copied when this returns: into a batch, or into its topic's spool. */
  submit({ records, pending }: Serialized, delivery: Delivery): void {
    const since = now();
    for (const [topic, ofTopic] of byTopicName(records)) {
      const used = this.#topics.use(topic, since);
      const taken = pending || this.#topicQueues.has(topic) ? 0 : this.#takeAtOnce(used, ofTopic, delivery);
      if (taken === ofTopic.length) continue;
      const { entries, spool } = this.#topicQueueOf(used);
      const { page, at } = spool.end;
      const entry: Entry = {
        page,
        at,
        delivery,
        answersBefore: used.answers,
        left: ofTopic.length - taken,
        since: Math.ceil(since),
        isSerialized: !pending,
        previous: undefined,
        next: undefined,
      };
      entries.add(entry);
      if (pending) void this.#spoolLater(entry, spool, ofTopic, pending);
      else for (const record of ofTopic.slice(taken)) spool.write(record);
      this.#context.wake();
    }
  }

  /** Takes in what can be taken, and fails what has waited too long. Returns when to look again. */
  advance(time: number): number {
    this.needsMemory = false;
    let wakeAt = Infinity;
    for (const [topic, queue] of [...this.#topicQueues])
      wakeAt = Math.min(wakeAt, this.#advanceTopic(topic, queue, time));
    return wakeAt;
  }

  failAll(error: unknown): void {
    for (const queue of this.#topicQueues.values()) for (const entry of queue.entries) this.#fail(entry, error);
    this.#topicQueues.clear();
    this.needsMemory = false;
  }

  #topicQueueOf(used: UsedTopic): TopicQueue {
    const { topic } = used;
    const queue = this.#topicQueues.get(topic) ?? { used, entries: new LinkedList(), spool: new Spool(topic) };
    this.#topicQueues.set(topic, queue);
    return queue;
  }

  async #spoolLater(
    entry: Entry,
    spool: Spool,
    records: readonly OutgoingRecord[],
    pending: Promise<unknown>,
  ): Promise<void> {
    try {
      await pending;
      if (entry.left === 0) return;
      Object.assign(entry, spool.end);
      for (const record of records) spool.write(record);
      entry.isSerialized = true;
    } catch (error) {
      this.#fail(entry, error);
    }
    this.#context.wake();
  }

  #advanceTopic(topic: string, queue: TopicQueue, time: number): number {
    const { entries } = queue;
    let obstacle: Obstacle | undefined;
    let hasMoved = false;
    let wakeAt = Infinity;
    for (let entry = entries.oldest, next; entry; entry = next) {
      next = entry.next;
      const { left, delivery } = entry;
      if (delivery.signal?.aborted) this.#fail(entry, delivery.signal.reason);
      const isFirst = obstacle === undefined;
      obstacle ??= this.#takeWaiting(queue, entry, time);
      hasMoved ||= entry.left < left;
      const error = obstacle && entry.left > 0 && this.#reasonToGiveUp(queue, entry, obstacle, isFirst, time);
      if (error) this.#fail(entry, error);
      if (entry.left === 0) {
        entries.remove(entry);
        if (isFirst) obstacle = undefined;
        continue;
      }
      wakeAt = Math.min(wakeAt, entry.since + this.#context.settings.maxBlockMs);
      // Only the first can have had its clock reset. Behind it, later calls are due later.
      if (!isFirst) break;
    }
    // To the back, so that topics take turns at the memory.
    if (hasMoved || entries.size === 0) this.#topicQueues.delete(topic);
    if (entries.size > 0) this.#topicQueues.set(topic, queue);
    if (obstacle === 'topic' || obstacle === 'partition') this.#topics.refreshSoon();
    return wakeAt;
  }

  /** Returns how many of the records need not wait. */
  #takeAtOnce(used: UsedTopic, records: readonly OutgoingRecord[], delivery: Delivery): number {
    const partitions = this.#partitionsOf(used);
    let taken = 0;
    // A read past the end of the array would cost this loop its optimised code.
    for (let record; taken < records.length && (record = records[taken]); taken++)
      if (this.#append(used, partitions, record, delivery)) break;
    return taken;
  }

  /** Returns what stopped it, if anything did. */
  #takeWaiting({ used, spool }: TopicQueue, entry: Entry, time: number): Obstacle | undefined {
    const partitions = this.#partitionsOf(used);
    for (; entry.left > 0; entry.left--) {
      const obstacle = entry.isSerialized ? this.#append(used, partitions, spool.read(entry), entry.delivery) : 'serde';
      if (obstacle) return obstacle;
      spool.pass(entry);
      entry.since = Math.ceil(time);
    }
    return undefined;
  }

  #partitionsOf(used: UsedTopic): readonly PartitionInfo[] {
    return (used.answers > 0 && this.#context.cluster.metadata.topic(used.topic)?.partitions) || [];
  }

  /** Copies a record into a batch, or returns what stands in the way. One that the partitioner cannot place fails alone. */
  #append(
    used: UsedTopic,
    partitions: readonly PartitionInfo[],
    record: OutgoingRecord,
    delivery: Delivery,
  ): Obstacle | undefined {
    if (partitions.length === 0) return 'topic';
    let chosen = record.partition;
    if (chosen === undefined && this.#hasDefaultPartitioner) {
      if (record.key !== null) chosen = partitionForKey(record.key, partitions.length);
    } else if (chosen === undefined) {
      try {
        chosen = choosePartition(this.#context.settings.partitioner, record, partitions.length) ?? undefined;
      } catch (error) {
        delivery.fail(error);
        return undefined;
      }
    }
    const partition = chosen ?? used.sticky.choose(partitions, record.size);
    if (partition >= partitions.length) return 'partition';
    const bytes = this.needsMemory ? 0 : this.#accumulator.append(record, partition, delivery);
    if (bytes === 0) {
      this.needsMemory = true;
      return 'memory';
    }
    if (chosen === undefined) used.sticky.wrote(bytes);
    return undefined;
  }

  #reasonToGiveUp(
    { used, spool }: TopicQueue,
    entry: Entry,
    obstacle: Obstacle,
    isFirst: boolean,
    time: number,
  ): KafkaError | undefined {
    const { topic } = used;
    const { warnings } = this.#context.cluster;
    const { maxBlockMs, bufferMemory } = this.#context.settings;
    const answers = used.answers - entry.answersBefore;
    const isOverdue = time >= entry.since + maxBlockMs;
    const timeout = (awaited: string, cause?: unknown): TimeoutError =>
      new TimeoutError(
        `A record for topic '${topic}' was not sent: it waited maxBlockMs (${maxBlockMs} ms) for ${awaited}`,
        { cause },
      );

    if (obstacle === 'topic') {
      const error = answers > 0 ? this.#topicError(topic) : undefined;
      if (error && (!error.retriable || isOverdue)) return error;
      const cause = error ?? this.#topics.lastError;
      const reason = cause === undefined ? '' : ` ${messageOf(cause)}`;
      if (isOverdue) return timeout(`the topic's metadata.${reason}`, cause);
      if (reason && time - entry.since >= WARN_AFTER_MS)
        warnings.warn(
          `Records for topic '${topic}' are waiting.${reason}`,
          { topic, error: cause },
          `waiting for ${topic}`,
        );
      return undefined;
    }
    if (obstacle === 'partition' && isFirst && answers > 0 && (answers >= ANSWERS_TO_BELIEVE || isOverdue)) {
      const count = this.#context.cluster.metadata.topic(topic)?.partitions.length ?? 0;
      return noSuchPartitionError({ topic, partition: spool.read(entry).partition ?? count }, count);
    }
    if (!isOverdue) return undefined;
    if (obstacle === 'partition') return timeout("the topic's metadata.", this.#topics.lastError);
    if (obstacle === 'serde') return timeout('a serde, its own or that of an earlier record.');
    return timeout(
      `room in bufferMemory (${bufferMemory} bytes). Records come faster than the brokers take them; await sends to slow down.`,
    );
  }

  #topicError(topic: string): BrokerError | undefined {
    const errorCode = this.#context.cluster.metadata.topic(topic)?.errorCode ?? ErrorCode.NONE;
    return errorCode === ErrorCode.NONE ? undefined : new BrokerError(errorCode, `send to topic '${topic}'`);
  }

  #fail(entry: Entry, error: unknown): void {
    const { left } = entry;
    entry.left = 0;
    if (left > 0) entry.delivery.fail(error, left);
  }
}

function byTopicName(records: readonly OutgoingRecord[]): Iterable<readonly [string, readonly OutgoingRecord[]]> {
  const topic = records[0]?.topic ?? '';
  return records.every((record) => record.topic === topic)
    ? [[topic, records]]
    : groupBy(records, (record) => record.topic);
}
