import { now } from '../base/clock.js';
import { messageOf, TimeoutError, type KafkaError } from '../base/errors.js';
import { groupBy } from '../base/partitions.js';
import type { Cluster } from '../cluster/cluster.js';
import { BrokerError, ErrorCode } from '../protocol/error-codes.js';
import type { Accumulator } from './accumulator.js';
import type { OutgoingRecord } from './batch.js';
import type { Delivery } from './deliveries.js';
import { noSuchPartitionError, WARN_AFTER_MS } from './errors.js';
import type { ProducerSettings } from './options.js';
import { partitionForKey } from './partitioner.js';
import type { Serialized } from './serializer.js';
import type { Topics, UsedTopic } from './topics.js';

/** A change takes a moment to reach every broker, so "there is none" is believed only after a few answers. */
const ANSWERS_TO_BELIEVE = 3;

type Obstacle = 'serde' | 'topic' | 'partition' | 'memory';

/** One call's records for one topic. */
interface Entry {
  readonly used: UsedTopic;
  readonly records: readonly OutgoingRecord[];
  readonly delivery: Delivery;
  /** `used.answers` when the call was made. */
  readonly answersBefore: number;
  /** How many of the records are in batches, or have failed. */
  taken: number;
  /** When the next of them began to wait. */
  since: number;
  isSerialized: boolean;
}

/** Moves records into batches in the order of the calls. Each topic has its own line, so a missing one holds up no other. */
export class Intake {
  readonly #cluster: Cluster;
  readonly #settings: ProducerSettings;
  readonly #topics: Topics;
  readonly #accumulator: Accumulator;
  readonly #wake: () => void;
  readonly #lines = new Map<string, Set<Entry>>();
  #needsMemory = false;

  constructor(
    cluster: Cluster,
    settings: ProducerSettings,
    topics: Topics,
    accumulator: Accumulator,
    wake: () => void,
  ) {
    this.#cluster = cluster;
    this.#settings = settings;
    this.#topics = topics;
    this.#accumulator = accumulator;
    this.#wake = wake;
  }

  /** Whether a record waits for room. No other may take it first, or a large one would wait for ever. */
  get needsMemory(): boolean {
    return this.#needsMemory;
  }

  get waitingTopics(): Iterable<string> {
    return this.#lines.keys();
  }

  submit({ records, pending }: Serialized, delivery: Delivery): void {
    const since = now();
    for (const [topic, ofTopic] of byTopicName(records)) {
      const used = this.#topics.use(topic, since);
      const entry = {
        used,
        records: ofTopic,
        delivery,
        answersBefore: used.answers,
        taken: 0,
        since,
        isSerialized: !pending,
      };
      const line = this.#lines.get(topic);
      if (!line && !this.#take(entry, since)) continue;
      if (line) line.add(entry);
      else this.#lines.set(topic, new Set([entry]));
      pending
        ?.then(
          () => (entry.isSerialized = true),
          (error: unknown) => this.#fail(entry, error),
        )
        .finally(this.#wake);
      this.#wake();
    }
  }

  /** Takes in what can be taken, and fails what has waited too long. Returns when to look again. */
  advance(time: number): number {
    this.#needsMemory = false;
    let wakeAt = Infinity;
    for (const [topic, line] of [...this.#lines]) wakeAt = Math.min(wakeAt, this.#advanceLine(topic, line, time));
    return wakeAt;
  }

  failAll(error: unknown): void {
    for (const line of this.#lines.values()) for (const entry of line) this.#fail(entry, error);
    this.#lines.clear();
    this.#needsMemory = false;
  }

  #advanceLine(topic: string, line: Set<Entry>, time: number): number {
    let obstacle: Obstacle | undefined;
    let hasMoved = false;
    let wakeAt = Infinity;
    for (const entry of line) {
      const { taken, delivery } = entry;
      if (delivery.signal?.aborted) this.#fail(entry, delivery.signal.reason);
      const isFirst = obstacle === undefined;
      obstacle ??= this.#take(entry, time);
      hasMoved ||= entry.taken > taken;
      const error =
        obstacle && entry.taken < entry.records.length && this.#reasonToGiveUp(entry, obstacle, isFirst, time);
      if (error) this.#fail(entry, error);
      if (entry.taken === entry.records.length) {
        line.delete(entry);
        if (isFirst) obstacle = undefined;
        continue;
      }
      wakeAt = Math.min(wakeAt, entry.since + this.#settings.maxBlockMs);
      // Only the first can have had its clock reset. Behind it, later calls are due later.
      if (!isFirst) break;
    }
    // To the back, so that topics take turns at the memory.
    if (hasMoved || line.size === 0) this.#lines.delete(topic);
    if (line.size > 0) this.#lines.set(topic, line);
    if (obstacle === 'topic' || obstacle === 'partition') this.#topics.refreshSoon();
    return wakeAt;
  }

  /** Returns what stopped it, if anything did. */
  #take(entry: Entry, time: number): Obstacle | undefined {
    const { used, records, delivery } = entry;
    const partitions = (used.answers > 0 && this.#cluster.metadata.topic(used.topic)?.partitions) || [];
    // A read past the end of the array would cost this loop its optimised code.
    for (let record; entry.taken < records.length && (record = records[entry.taken]); entry.taken++) {
      if (!entry.isSerialized) return 'serde';
      if (partitions.length === 0) return 'topic';
      const { key } = record;
      const chosen = record.partition ?? (key === null ? undefined : partitionForKey(key, partitions.length));
      const partition = chosen ?? used.sticky.choose(partitions, record.size);
      if (partition >= partitions.length) return 'partition';
      const bytes = this.#needsMemory ? 0 : this.#accumulator.append(record, partition, delivery);
      if (bytes === 0) {
        this.#needsMemory = true;
        return 'memory';
      }
      if (chosen === undefined) used.sticky.wrote(bytes);
      entry.since = time;
    }
    return undefined;
  }

  #reasonToGiveUp(entry: Entry, obstacle: Obstacle, isFirst: boolean, time: number): KafkaError | undefined {
    const { topic } = entry.used;
    const { maxBlockMs, bufferMemory } = this.#settings;
    const answers = entry.used.answers - entry.answersBefore;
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
        this.#cluster.warnings.warn(`Records for topic '${topic}' are waiting.${reason}`, `waiting for ${topic}`);
      return undefined;
    }
    if (obstacle === 'partition' && isFirst && answers > 0 && (answers >= ANSWERS_TO_BELIEVE || isOverdue)) {
      const count = this.#cluster.metadata.topic(topic)?.partitions.length ?? 0;
      return noSuchPartitionError({ topic, partition: entry.records[entry.taken]?.partition ?? count }, count);
    }
    if (!isOverdue) return undefined;
    if (obstacle === 'partition') return timeout("the topic's metadata.", this.#topics.lastError);
    if (obstacle === 'serde') return timeout('a serde, its own or that of an earlier record.');
    return timeout(
      `room in bufferMemory (${bufferMemory} bytes). Records come faster than the brokers take them; await sends to slow down.`,
    );
  }

  #topicError(topic: string): BrokerError | undefined {
    const errorCode = this.#cluster.metadata.topic(topic)?.errorCode ?? ErrorCode.NONE;
    return errorCode === ErrorCode.NONE ? undefined : new BrokerError(errorCode, `send to topic '${topic}'`);
  }

  #fail(entry: Entry, error: unknown): void {
    const left = entry.records.length - entry.taken;
    entry.taken = entry.records.length;
    if (left > 0) entry.delivery.fail(error, left);
  }
}

function byTopicName(records: readonly OutgoingRecord[]): Iterable<readonly [string, readonly OutgoingRecord[]]> {
  const topic = records[0]?.topic ?? '';
  return records.every((record) => record.topic === topic)
    ? [[topic, records]]
    : groupBy(records, (record) => record.topic);
}
