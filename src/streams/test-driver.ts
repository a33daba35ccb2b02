import { InvalidOptionError, KafkaError } from '../base/errors.js';
import { checkOptions, checkValue, duration, integer, isObject, suggest, type Rules } from '../base/options.js';
import { partitionName } from '../base/partitions.js';
import {
  policyRule,
  type DeadLetterEvent,
  type DeserializationPolicy,
  type SkipEvent,
} from '../processing/failure-policy.js';
import {
  choosePartition,
  partitionerRule,
  type Partitioner,
  type PartitionerName,
} from '../producer/partitioning/partitioner-option.js';
import { partitionForKey } from '../producer/partitioning/partitioner.js';
import type { ProducerRecord } from '../producer/record.js';
import { applySerde } from '../producer/serializing/serializer.js';
import { DeserializationError } from '../reading/errors.js';
import { RecordHeaders } from '../records/headers.js';
import { BytesRecord, type ConsumerRecord, type FetchedRecord } from '../records/record.js';
import { serde, type Serde } from '../records/serde.js';
import type { Field } from '../records/varint.js';
import { StreamsBuilder } from './dsl/builder.js';
import { stamp } from './processor/event-time.js';
import { Failures, type FailurePolicy } from './processor/failures.js';
import { Processor, type DropEvent, type ProcessorHost } from './processor/processor.js';
import type { Outgoing } from './record.js';
import { Cache } from './store/cache.js';
import { GlobalRows } from './store/global-rows.js';
import { InMemoryStore } from './store/in-memory-store.js';
import { KeyFormat } from './store/key-format.js';
import { rowLimits } from './store/row-limit.js';
import { StoreView } from './store/store-view.js';
import type { StoreSpec } from './store/store.js';
import { heldUntil } from './time/clocks.js';
import type { Stamp } from './time/origin.js';
import { PartitionTime } from './time/partition-time.js';
import { holdsResults, type ClockSpec } from './time/time-plan.js';
import { greatest } from './time/watermarks.js';
import { inputTopics, partitionCounts } from './topics/partition-counts.js';
import { outputPartitioner } from './topics/partitioning/output-partitioner.js';
import { RecordLimits } from './topics/record-limits.js';
import { Output } from './topology/sinks.js';
import { Topology, type GlobalSource, type Serdes, type SourceTopic } from './topology/topology.js';

export interface TestDriverOptions {
  /** Of every topic of yours, or by topic. Default: 1. Use several to catch a key in the wrong partition. */
  readonly partitions?: number | Readonly<Record<string, number>>;
  /** Where the wall clock starts. Default: 0. */
  readonly now?: number;
  /** As for `Streams`, and a full cache commits here too. Default: no limit. */
  readonly statestoreCacheMaxBytes?: number;
  /** As for `Streams`. Dead letters can be read like output. */
  readonly onFailure?: FailurePolicy;
  /** As for `Streams`. */
  readonly onDeserializationError?: DeserializationPolicy;
  /** As for `Streams`: the largest record of output, and the largest row of state. Default: 1 MiB. */
  readonly maxRequestSize?: number;
  /** As for `Streams`. It places what the program writes, and not what `send` does. */
  readonly partitioner?: PartitionerName | Partitioner;
}

type Sent = Outgoing & {
  readonly stamp?: Stamp;
  readonly serdes?: Serdes;
  /** Set on a dead letter, which is read with the serdes of its source as far as they can. */
  readonly lettersFrom?: Serdes;
};

const DEFAULT_SERDES: Serdes = { key: serde.string, value: serde.json() };

interface Log {
  offset: bigint;
  time: number;
  partitionTime: PartitionTime;
}

const countRule = integer(1);
const rules: Rules<TestDriverOptions> = {
  partitions: {
    expected: 'a number of partitions, or an object of them by topic',
    accepts: (value) => (isObject(value) ? Object.values(value) : [value]).every(countRule.accepts),
  },
  now: integer(0, Number.MAX_SAFE_INTEGER),
  statestoreCacheMaxBytes: integer(0, Number.MAX_SAFE_INTEGER),
  onFailure: policyRule,
  onDeserializationError: policyRule,
  maxRequestSize: countRule,
  partitioner: partitionerRule,
};

/** Runs a program with no broker and a clock that you move. Each call resolves once all that follows from it is done. */
export class TestDriver extends StreamsBuilder {
  /** What the program's steps did not use. */
  readonly dropped: DropEvent[] = [];
  /** The failures that were skipped, or written to a dead-letter topic. */
  readonly failed: (SkipEvent | DeadLetterEvent)[] = [];
  /** What a running program would log about the size of its state. */
  readonly warnings: string[] = [];
  readonly #topology: Topology;
  readonly #options: TestDriverOptions;
  readonly #cache: Cache;
  readonly #queue: Sent[] = [];
  /** For the repartition topics that are read in the order of event time. */
  #ordered: Sent[] = [];
  readonly #unread = new Map<string, FetchedRecord[]>();
  readonly #logs = new Map<string, Log>();
  /** By the names of their partitions. */
  readonly #processors = new Map<string, Processor>();
  readonly #globals = new Map<string, GlobalRows>();
  /** The topics that a function given to `to` has chosen. */
  readonly #chosen = new Set<string>();
  readonly #patternOf = new Map<string, string>();
  #counts: Map<string, number> | undefined;
  #now: number;
  #keyless = 0;
  #last: Promise<unknown> = Promise.resolve();

  constructor(options: TestDriverOptions = {}) {
    const topology: Topology = new Topology('test', {
      read: (spec, _, read) => Promise.resolve(this.#viewsOf(spec).flatMap(read)),
      readGlobal: (name, read) => Promise.resolve(read(this.#globalRows(name))),
      ownerOf: (store, key) => {
        const partition = partitionForKey(key, this.#countOf(this.#topology.changelogOf(store)));
        return Promise.resolve({ partition, memberId: 'test', applicationServer: null, isLocal: true, standbys: [] });
      },
    });
    super(topology);
    this.#topology = topology;
    checkOptions('TestDriver', options, rules);
    this.#options = options;
    this.#now = options.now ?? 0;
    this.#cache = new Cache(options.statestoreCacheMaxBytes ?? Infinity, this.#warn);
  }

  /** Writes with the serdes that the program reads the topic with. The default timestamp is the driver's clock. */
  send(record: ProducerRecord<unknown, unknown>): Promise<void> {
    return this.#send(record);
  }

  /** As `send`, with the key and the value as the topic is to hold them. A string is written as UTF-8. */
  sendBytes(record: ProducerRecord): Promise<void> {
    return this.#send(record, (given) => (typeof given === 'string' ? serde.string : serde.bytes));
  }

  /** Without `serdeFor`, a key or a value is written with the serde that the program reads it with. */
  #send(record: ProducerRecord<unknown, unknown>, serdeFor?: (given: unknown) => Serde<unknown>): Promise<void> {
    return this.#run(async () => {
      const { topic, partition, timestamp = this.#now } = record;
      const source = this.#sourceOf(topic) ?? this.#topology.globals.find((table) => table.topic === topic);
      if (!source) throw unknownTopic('read', topic, this.#topology.sources);
      if (partition !== undefined) checkValue("A record's partition", partition, integer(0, this.#countOf(topic) - 1));
      const headers = RecordHeaders.from(record.headers);
      const write = async (part: 'key' | 'value', given: unknown): Promise<Field> =>
        given === null
          ? null
          : applySerde(serdeFor?.(given) ?? source[part], given, { topic, headers, isKey: part === 'key' });
      const [key, value] = [await write('key', record.key ?? null), await write('value', record.value)];
      this.#queue.push({ topic, partition, key, value, timestamp, headers });
    });
  }

  /** What the program has written to the topic since the last call, read with the serdes that wrote it. */
  read<Key = string | null, Value = unknown>(topic: string): ConsumerRecord<Key, Value>[] {
    return this.#take(topic) as ConsumerRecord<Key, Value>[];
  }

  /** As `read`, with keys and values as the topic holds them. */
  readBytes(topic: string): ConsumerRecord[] {
    return this.#take(topic).map((record) => Object.assign(record, { key: record.rawKey, value: record.rawValue }));
  }

  /** Moves the wall clock, which `gather`'s time-outs and `closeAfterIdleMs` go by. */
  advance(ms: number): Promise<void> {
    return this.#run(async () => {
      checkValue('The time given to advance()', ms, duration);
      this.#now += Math.floor(ms);
      for (const processor of this.#all) {
        processor.tick(this.#now);
        await this.#finish(processor);
      }
    });
  }

  /** Releases the results of `emit: 'commit'`. */
  commit(): Promise<void> {
    return this.#run(() => this.#commit());
  }

  /** A test may date its records as it likes, without moving the driver's clock along. */
  readonly #wallClock = (): number => Math.max(this.#now, Date.now());

  readonly #warn = (message: string): void => void this.warnings.push(message);

  get #all(): Set<Processor> {
    return new Set(this.#processors.values());
  }

  #take(topic: string): FetchedRecord[] {
    const { onFailure, onDeserializationError } = this.#options;
    const mayHaveLetters = [onFailure, onDeserializationError].some(
      (policy) => typeof policy === 'function' || (typeof policy === 'object' && policy.deadLetter === topic),
    );
    const { sinks, chosenSinks } = this.#topology;
    if (!mayHaveLetters && chosenSinks.length === 0 && !sinks.has(topic)) throw unknownTopic('write', topic, sinks);
    return this.#unread.get(topic)?.splice(0) ?? [];
  }

  #run(work: () => Promise<void>): Promise<void> {
    const done = this.#last.then(async () => {
      this.#start();
      await work();
      do await this.#deliverQueue();
      while (await this.#deliverOrdered());
    });
    this.#last = done.catch(() => undefined);
    return done;
  }

  #start(): void {
    if (this.#counts) return;
    const topology = this.#topology;
    const { plan, timePlan, sources } = topology;
    this.#counts = partitionCounts(plan, new Map(inputTopics(plan).map((topic) => [topic, this.#widestOf(topic)])));
    const sizes = new RecordLimits(this.#options);
    const now = (): number => this.#now;
    const host: ProcessorHost = {
      sizes,
      // The driver cannot do work again to find the record that spoilt a row.
      rowLimitOf: rowLimits({ sizes, topology, warn: this.#warn, isStrict: true }),
      failures: new Failures({ ...this.#options, topology, sizes, now, prepareTopic: () => Promise.resolve() }),
      isFull: () => false,
      globalRows: (name) => this.#globalRows(name),
      prepareOutput: (topic) => Promise.resolve(void this.#chosen.add(topic)),
      onPassed: ({ event, letter }) => {
        this.failed.push(event);
        if (letter)
          this.#queue.push(this.#placed({ ...letter, lettersFrom: sources.get(event.topic) ?? DEFAULT_SERDES }));
      },
      cache: this.#cache,
      now,
      send: (record, stamp) => {
        const queue = timePlan.ordered.has(record.topic) ? this.#ordered : this.#queue;
        queue.push(this.#placed({ ...record, stamp, serdes: Output.serdesOf(record) }));
      },
      onDrop: (event) => void this.dropped.push(event),
    };
    for (const { topics } of plan.subtopologies) {
      const tasks = Math.max(...topics.map((topic) => this.#countOf(topic)));
      for (let partition = 0; partition < tasks; partition++) {
        const processor = new Processor({ topology, topics, partition }, () => new InMemoryStore(), host);
        for (const topic of topics) this.#processors.set(partitionName({ topic, partition }), processor);
      }
    }
  }

  /** It gets no partition where the default partitioner decides. */
  #placed(record: Sent): Sent {
    const partitioner = outputPartitioner(this.#options, this.#topology);
    const count = this.#countOf(record.topic);
    return {
      ...record,
      partition: partitioner && (choosePartition(partitioner, record, count) ?? this.#keyless++ % count),
    };
  }

  #countOf(topic: string): number {
    const { partitions: given = 1 } = this.#options;
    return this.#counts?.get(topic) ?? (typeof given === 'number' ? given : (given[topic] ?? 1));
  }

  /** A pattern has a task for each partition of the widest topic that it may get. */
  #widestOf(name: string): number {
    const { partitions = 1 } = this.#options;
    const matches = Object.keys(partitions).filter((topic) => this.#topology.isMatch(name, topic));
    return Math.max(...[name, ...matches].map((topic) => this.#countOf(topic)));
  }

  /** A pattern's topics share its tasks, which know it by its text. Each joins the sources with its first record. */
  #sourceOf(topic: string): SourceTopic | undefined {
    const { sources } = this.#topology;
    const source = this.#topology.sourceOf(topic);
    if (source && !sources.has(topic)) {
      sources.set(topic, { ...source, topic });
      this.#patternOf.set(topic, source.topic);
    }
    return sources.get(topic);
  }

  #globalRows(name: string): GlobalRows {
    const { keys = new KeyFormat() } = this.#topology.globals.find((table) => table.name === name) ?? {};
    const rows = this.#globals.get(name) ?? new GlobalRows(keys, new InMemoryStore());
    this.#globals.set(name, rows);
    return rows;
  }

  async #updateGlobal(table: GlobalSource, record: FetchedRecord): Promise<void> {
    const { topic, partition, offset, timestamp, headers, rawKey: key, rawValue: value } = record;
    const [at, error] = [{ topic, partition, offset }, await deserialize(record, table)];
    const [processor] = this.#all;
    if (error) await processor?.pass({ error, at, record: null, content: () => ({ key, value, timestamp, headers }) });
    else if (key === null) this.dropped.push({ reason: 'null-key', step: table.name, at });
    else await this.#globalRows(table.name).apply([record]);
  }

  async #deliverQueue(): Promise<void> {
    while (this.#queue.length > 0) for (const record of this.#queue.splice(0)) await this.#deliver(record);
  }

  /** As in a program that has caught up: each task gets its records by stamp, and then its fastest sender's time. */
  async #deliverOrdered(): Promise<boolean> {
    const { plan, timePlan } = this.#topology;
    const depthOf = (topics: readonly string[]): number =>
      new Set(topics.flatMap((topic) => [topic, ...timePlan.upstreamOf(topic)])).size;
    for (const { topics } of plan.subtopologies.toSorted((a, b) => depthOf(a.topics) - depthOf(b.topics))) {
      const fed = topics.filter((topic) => timePlan.ordered.has(topic));
      for (const topic of fed) {
        // Senders that may hold results go first.
        const holders = timePlan.ordered.get(topic)?.filter(holdsResults) ?? [];
        await this.#catchUpWith(topic, (spec) => holders.some((feeder) => timePlan.clockOf(feeder) === spec));
      }
      const due = this.#ordered.filter(({ topic }) => topics.includes(topic));
      this.#ordered = this.#ordered.filter(({ topic }) => !topics.includes(topic));
      const rankOf = ({ topic }: Sent): number => this.#topology.rankOf(topic);
      due.sort((a, b) => (a.stamp?.progress ?? 0) - (b.stamp?.progress ?? 0) || rankOf(a) - rankOf(b));
      for (const record of due) await this.#deliver(record);
      for (const topic of fed) await this.#catchUpWith(topic, follows(topic));
    }
    return this.#queue.length + this.#ordered.length > 0;
  }

  /** Moves the clocks that `isMoved` picks on to the time of the topic's fastest sender. */
  async #catchUpWith(topic: string, isMoved: (clock: ClockSpec) => boolean): Promise<void> {
    const { timePlan } = this.#topology;
    const clocks = timePlan.ordered.get(topic)?.map((feeder) => timePlan.clockOf(feeder)) ?? [];
    const time = greatest([...this.#all].flatMap((task) => clocks.map((spec) => task.clocks.of(spec)?.time ?? -1)));
    for (const processor of this.#all) await this.#advance(processor, isMoved, time);
  }

  /** The other inputs are idle, so the results that they hold go first if this one's time would make them late. */
  async #releaseHeld(reader: Processor, topic: string, time: number): Promise<void> {
    const { timePlan } = this.#topology;
    for (const task of this.#all) {
      const held = task.clocks.all
        .filter((clock) => heldUntil(clock) <= time && timePlan.meets(clock.spec, topic))
        .filter(({ spec }) => task === reader || !reader.clocks.of(spec));
      if (held.length === 0) continue;
      for (const clock of held) clock.wanted = time;
      task.advance();
      await this.#finish(task);
      for (const clock of held) clock.wanted = -1;
      if (this.#ordered.length > 0) await this.#deliverOrdered();
    }
  }

  async #advance(processor: Processor, isMoved: (clock: ClockSpec) => boolean, time: number): Promise<void> {
    const behind = processor.clocks.all.filter(({ spec, target }) => target < time && isMoved(spec));
    if (behind.length === 0) return;
    for (const clock of behind) clock.target = time;
    processor.advance();
    await this.#finish(processor);
  }

  async #deliver(record: Sent): Promise<void> {
    const { topic, key } = record;
    const count = this.#countOf(topic);
    const partition = record.partition ?? (key === null ? this.#keyless++ % count : partitionForKey(key, count));
    const name = partitionName({ topic, partition });
    const log = this.#logs.get(name) ?? { offset: 0n, time: -1, partitionTime: new PartitionTime(this.#wallClock) };
    this.#logs.set(name, log);
    const offset = log.offset++;
    const serdes = record.lettersFrom ?? record.serdes ?? this.#topology.sinks.get(topic);
    if (serdes && (record.lettersFrom ?? (this.#topology.sinks.has(topic) || this.#chosen.has(topic)))) {
      const unread = this.#unread.get(topic) ?? [];
      this.#unread.set(topic, unread);
      const read = fetched(record, partition, offset);
      const fault = await deserialize(read, serdes);
      if (fault && !record.lettersFrom) throw fault;
      unread.push(read);
    }
    const table = this.#topology.globals.find((one) => one.topic === topic);
    if (table) await this.#updateGlobal(table, fetched(record, partition, offset));
    const source = this.#topology.sources.get(topic);
    if (source) await this.#process(fetched(record, partition, offset), source, log, record);
  }

  async #process(record: FetchedRecord, source: SourceTopic, log: Log, sent: Sent): Promise<void> {
    const topic = this.#patternOf.get(source.topic) ?? source.topic;
    const processor = this.#processors.get(partitionName({ topic, partition: record.partition }));
    if (!processor) throw new KafkaError('ILLEGAL_STATE', `No task reads ${partitionName(record)}.`);
    const isTombstone = record.rawValue === null && !source.value.nullable;
    const fault =
      (await deserialize(record, source)) ??
      (isTombstone ? new DeserializationError(record, 'value', null, undefined) : stamp(record, source, log.time));
    if (fault) {
      processor.refuse(record, processor.entryOf(source), fault);
      return processor.settle();
    }
    const stamped = this.#topology.timePlan.ordered.has(source.topic) ? sent.stamp?.progress : undefined;
    const [timeBefore, resetClocks] = [log.time, processor.markClocks()];
    log.time = Math.max(log.time, stamped ?? log.partitionTime.add(record.timestamp));
    if (source.kind !== 'repartition') await this.#releaseHeld(processor, topic, log.time);
    await this.#advance(processor, follows(topic), log.time);
    processor.process(record, processor.entryOf(source), log.time);
    await processor.settle();
    if (processor.hasFailed && stamped === undefined && log.time > timeBefore) {
      log.time = timeBefore;
      log.partitionTime = new PartitionTime(this.#wallClock);
      resetClocks();
    }
    await this.#finish(processor);
    if (this.#cache.isFull) await this.#commit();
  }

  async #finish(processor: Processor): Promise<void> {
    await processor.settle();
    while (processor.hasBacklog) {
      processor.closeDue();
      await processor.settle();
    }
  }

  async #commit(): Promise<void> {
    for (const processor of this.#all) {
      for (let isDone = false; !isDone;) {
        isDone = processor.beforeCommit();
        await processor.settle();
      }
    }
    const stores = [...this.#all].flatMap((processor) => processor.stores);
    for (const store of stores) {
      await store.bytesStore.write(await store.changes(), 0n);
      store.committed();
    }
    this.#cache.trim(stores);
    // Only now, as in a running program: no step may get a record between `beforeCommit` and the commit.
    for (const processor of this.#all) await this.#finish(processor);
  }

  #viewsOf<V>(spec: StoreSpec<V>): StoreView<V>[] {
    const owners = [...this.#all].filter(({ stores }) => stores.some((store) => store.spec === spec));
    return owners.map((processor) => new StoreView(processor.store(spec), false));
  }
}

function fetched(given: Outgoing, partition: number, offset: bigint): FetchedRecord {
  const { topic, timestamp, headers = RecordHeaders.EMPTY } = given;
  const [key = null, value = null] = [given.key, given.value].map((field) =>
    field === null ? null : Buffer.from(field),
  );
  return new BytesRecord(topic, partition, offset, timestamp, 'CreateTime', null, key, value, headers);
}

/** What cannot be read stays bytes, and gives an error. */
async function deserialize(record: FetchedRecord, serdes: Serdes): Promise<DeserializationError | undefined> {
  const { topic, headers } = record;
  for (const part of ['key', 'value'] as const) {
    const bytes = part === 'key' ? record.rawKey : record.rawValue;
    try {
      if (bytes) record[part] = await serdes[part].deserialize(bytes, { topic, headers, isKey: part === 'key' });
    } catch (error) {
      return new DeserializationError(record, part, bytes, error);
    }
  }
  return undefined;
}

function follows(topic: string): (clock: ClockSpec) => boolean {
  return ({ topics }) => topics.includes(topic);
}

function unknownTopic(verb: string, topic: string, known: ReadonlyMap<string, unknown>): InvalidOptionError {
  return new InvalidOptionError(`The program does not ${verb} topic '${topic}'.${suggest(topic, [...known.keys()])}`);
}
