import { now } from '../../base/clock.js';
import { codeOf, messageOf } from '../../base/errors.js';
import { groupBy, partitionName, topicPartition, type PartitionOffset } from '../../base/partitions.js';
import { Notifier, scoped, sleep } from '../../base/wait.js';
import { retryForever } from '../../cluster/retry-forever.js';
import type { ConsumerCore } from '../../consumer/core.js';
import type { DeserializationPolicy } from '../../processing/failure-policy.js';
import type { ConsumerRecord } from '../../records/record.js';
import type { Serde } from '../../records/serde.js';
import type { StreamsSettings } from '../options.js';
import { GlobalRows } from '../store/global-rows.js';
import { endsOfTopics, offsetsAt } from '../topics/log-offsets.js';
import type { GlobalSource } from '../topology/topology.js';
import { CheckedInput } from './checked-input.js';
import type { Notices } from './notices.js';
import type { InstanceParts } from './parts.js';

/** Transaction markers move a position without ending a poll. */
const POLL_MS = 50;
const LOOK_FOR_PARTITIONS_EVERY_MS = 5_000;
/** How a consumer says that its topic was replaced, or that its log was cut at either end. */
const LOST_POSITION = new Set<unknown>(['NO_OFFSET', 'OFFSET_OUT_OF_RANGE', 'LOG_TRUNCATION']);

/** Reads all partitions of the global tables' topics, outside the group, into files that each start makes anew. */
export class GlobalTables {
  /** The tables hold all that their topics held at the start. */
  isLoaded: boolean;
  /** Since when processing has waited for the tables. */
  waitingSince = Infinity;
  readonly #parts: InstanceParts;
  readonly #notices: Notices;
  readonly #consumer: ConsumerCore | undefined;
  readonly #rows = new Map<string, GlobalRows>();
  /** By the names of the tables' partitions, the offset up to which the rows hold them. */
  readonly #applied = new Map<string, bigint>();
  readonly #moved = new Notifier();
  readonly #input: CheckedInput;

  constructor(parts: InstanceParts, notices: Notices) {
    this.#parts = parts;
    this.#notices = notices;
    this.#input = new CheckedInput(parts.consumer);
    this.isLoaded = parts.topology.globals.length === 0;
    this.#consumer = this.isLoaded ? undefined : newConsumer(parts);
  }

  rowsOf(name: string): GlobalRows {
    return this.#rows.get(name) as GlobalRows;
  }

  /** Resolves once the tables are loaded. `follow` gets the work that keeps them up to date, until `halted` aborts. */
  async load(follow: (work: Promise<unknown>) => void, signal: AbortSignal, halted: AbortSignal): Promise<void> {
    const { topology, directory, consumer: main } = this.#parts;
    const consumer = this.#consumer;
    if (!consumer || !directory) return;
    for (const { name, keys } of topology.globals)
      this.#rows.set(name, new GlobalRows(keys, await directory.openEmpty(`${name}@global`, signal)));
    const ends = await this.#listEnds(consumer, signal);
    follow(this.#read(consumer, halted));
    follow(this.#watchPartitions(consumer, halted));
    await scoped({ signals: [signal, halted] }, (signal) => this.#reach(ends, signal));
    for (const rows of this.#rows.values()) rows.isLoaded = true;
    this.isLoaded = true;
    main.lifecycle.changed.notify();
  }

  /** Takes the records of the program's inputs as they are polled. */
  note(records: readonly ConsumerRecord<unknown, unknown>[]): void {
    if (this.#consumer) this.#input.note(records);
  }

  /** Call it before the noted records are processed, so that none misses a row that was written before it. */
  async catchUp(...signals: AbortSignal[]): Promise<void> {
    const consumer = this.#consumer;
    if (!consumer) return;
    await this.#input.checkIfNeeded(async () => {
      this.waitingSince = now();
      await scoped({ signals }, async (signal) => this.#reach(await this.#listEnds(consumer, signal), signal));
      this.waitingSince = Infinity;
    });
  }

  async close(): Promise<void> {
    await this.#consumer?.close();
  }

  /** It also starts to read the partitions that are new. */
  #listEnds(consumer: ConsumerCore, signal: AbortSignal): Promise<PartitionOffset[]> {
    const { admin, topology } = this.#parts;
    const topics = topology.globals.map(({ topic }) => topic);
    const options = { isolationLevel: consumer.settings.isolationLevel, signal };
    const isNew = (partition: PartitionOffset): boolean => !this.#applied.has(partitionName(partition));
    return retryForever(consumer.cluster, signal, async () => {
      const ends = await endsOfTopics(admin, topics, options);
      if (!ends.some(isNew)) return ends;
      // Another call may add them in the meantime.
      const starts = (await offsetsAt(admin, ends.filter(isNew), 'earliest', options)).filter(isNew);
      consumer.assign([...consumer.assignment.partitions, ...starts.map(topicPartition)]);
      for (const start of starts) {
        consumer.seek(start);
        this.#applied.set(partitionName(start), start.offset);
      }
      return ends;
    });
  }

  async #reach(ends: readonly PartitionOffset[], signal: AbortSignal): Promise<void> {
    const isReached = (end: PartitionOffset): boolean => (this.#applied.get(partitionName(end)) ?? 0n) >= end.offset;
    await this.#moved.until(() => ends.every(isReached), { signal });
  }

  async #read(consumer: ConsumerCore, signal: AbortSignal): Promise<void> {
    try {
      for (;;) {
        const records = await consumer.poll({ timeoutMs: POLL_MS, signal });
        const positions = consumer.assignment.all.map(({ state }) => [partitionName(state), state.position] as const);
        const offsets = positions.flatMap(([name, position]) => (position ? { name, offset: position.offset } : []));
        await this.#apply(records);
        for (const { name, offset } of offsets) this.#applied.set(name, offset);
        this.#moved.notify();
      }
    } catch (error) {
      if (!LOST_POSITION.has(codeOf(error))) throw error;
      this.#parts.startAgain("A global table's topic was replaced or cut short, so the table is loaded anew.");
    }
  }

  async #apply(records: readonly ConsumerRecord[]): Promise<void> {
    const byTopic = groupBy(records, ({ topic }) => topic);
    for (const { name, topic } of this.#parts.topology.globals) {
      const own = byTopic.get(topic) ?? [];
      for (const { partition, offset } of own.filter(({ key }) => key === null))
        this.#notices.dropped({ reason: 'null-key', step: name, at: { topic, partition, offset } });
      if (own.length > 0) await this.rowsOf(name).apply(own.filter(({ key }) => key !== null));
    }
  }

  async #watchPartitions(consumer: ConsumerCore, signal: AbortSignal): Promise<void> {
    for (;;) {
      await sleep(LOOK_FOR_PARTITIONS_EVERY_MS, signal);
      await this.#listEnds(consumer, signal);
    }
  }
}

function newConsumer({ kafka, settings, topology, events }: InstanceParts): ConsumerCore {
  const { checkCrcs, clientRack, isolationLevel, maxInflatedBatchBytes, maxPollRecords } = settings;
  const { onDeserializationError = policyOf(settings) } = settings;
  const consumer = kafka.consumer(
    {
      ...{ checkCrcs, clientRack, isolationLevel, maxInflatedBatchBytes, maxPollRecords, onDeserializationError },
      key: serdeByTopic(topology.globals, 'key'),
      value: serdeByTopic(topology.globals, 'value'),
      autoOffsetReset: 'none',
      allowAutoCreateTopics: false,
    },
    { isTraced: false },
  );
  consumer.events.add('deadLetter', (event) => events.emit('deadLetter', event));
  consumer.events.add('skip', (event) => {
    if (!events.emit('skip', event))
      consumer.cluster.warnings.warn(`Skipped a record. ${messageOf(event.error)}`, event, 'skip');
  });
  return consumer;
}

function serdeByTopic(globals: readonly GlobalSource[], part: 'key' | 'value'): Serde<unknown> {
  const serdes = new Map(globals.map((source) => [source.topic, source[part]]));
  const of = (topic: string) => serdes.get(topic) as Serde<unknown>;
  return {
    nullable: true,
    serialize: (given, context) => of(context.topic).serialize(given, context),
    deserialize: (bytes, context) => of(context.topic).deserialize(bytes, context),
  };
}

function policyOf({ onFailure }: StreamsSettings): DeserializationPolicy | undefined {
  return typeof onFailure === 'function' ? (error) => onFailure(error, null) : onFailure;
}
