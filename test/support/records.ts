import { Kafka, type Consumer, type ConsumerOptions, type ConsumerRecord, type ProducerOptions } from 'drover-kafka';
import type { OffsetResetEvent, ProducerRecord, ReadOptions, TopicPartition } from 'drover-kafka';
import { brokers, createTopic, newKafka, uniqueName } from './kafka.js';
import { startProxy, type KafkaProxy } from './proxy/proxy.js';

type AnyRecord = ConsumerRecord<unknown, unknown>;
/** A value for partition 0, or a whole record. */
export type Entry = string | null | Omit<ProducerRecord, 'topic'>;

/** `from`, `from + 1` and so on, up to but without `to`. */
export function range(from: number, to: number): number[] {
  return Array.from({ length: to - from }, (_, index) => from + index);
}

export function offsetsOf(records: readonly AnyRecord[], partition?: number): number[] {
  return records
    .filter((record) => (partition ?? record.partition) === record.partition)
    .map(({ offset }) => Number(offset));
}

export function partitionsOf(topic: string, count: number): TopicPartition[] {
  return range(0, count).map((partition) => ({ topic, partition }));
}

/** Records for one partition, whose values count from 0 and are padded to `bytes`. */
export function counted(count: number, { partition = 0, bytes = 0 } = {}): Entry[] {
  return range(0, count).map((index) => ({ partition, value: String(index).padEnd(bytes) }));
}

export async function write(topic: string, entries: readonly Entry[], options: ProducerOptions = {}): Promise<void> {
  await using kafka = new Kafka({ brokers });
  const records = entries.map((entry) => (typeof entry === 'object' && entry !== null ? entry : { value: entry }));
  await kafka.producer(options).sendAll(records.map((record) => ({ topic, partition: 0, ...record })));
}

/** A new topic that holds these records. It stands for its partition 0 too. */
export async function topicWith(entries: readonly Entry[], partitions = 1): Promise<TopicPartition> {
  const topic = await createTopic({ partitions });
  await write(topic, entries);
  return { topic, partition: 0 };
}

/** A short long poll, since a seek or a resume waits for the one in flight. */
const FROM_THE_START = { autoOffsetReset: 'earliest', fetchMaxWaitMs: 20 } as const;

/** A consumer of these partitions, from their beginning unless told otherwise. */
export function assigned<Key = Buffer, Value = Buffer | null>(
  partitions: TopicPartition | readonly TopicPartition[],
  options: ConsumerOptions<Key, Value> = {},
  kafka = newKafka(),
): Consumer<ConsumerRecord<Key | null, Value>> {
  const consumer = kafka.consumer<Key, Value>({ ...FROM_THE_START, ...options });
  consumer.assign([partitions].flat());
  return consumer;
}

/** Options for a member of a new group. */
export function inNewGroup(): typeof FROM_THE_START & { groupId: string } {
  return { ...FROM_THE_START, groupId: uniqueName('group') };
}

export async function throughProxy(): Promise<{ proxy: KafkaProxy; kafka: Kafka }> {
  const proxy = await startProxy(brokers);
  return { proxy, kafka: newKafka({ brokers: proxy.brokers }) };
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export function readToEnd<R extends AnyRecord>(consumer: Consumer<R>): Promise<R[]> {
  return collect(consumer.records({ untilEnd: true }));
}

/** Polls until at least `count` records have come. */
export async function pollFor<R extends AnyRecord>(consumer: Consumer<R>, count: number): Promise<R[]> {
  const records: R[] = [];
  while (records.length < count) records.push(...(await consumer.poll()));
  return records;
}

export function resetsOf(consumer: Consumer<AnyRecord>): OffsetResetEvent[] {
  const events: OffsetResetEvent[] = [];
  consumer.on('offsetReset', (event) => events.push(event));
  return events;
}

export interface ReadMode {
  readonly mode: string;
  readonly read: <R extends AnyRecord>(
    consumer: Consumer<R>,
    visit: (record: R) => unknown,
    options?: ReadOptions,
  ) => Promise<void>;
}

/** The ways of reading that go on by themselves. */
export const loops: ReadMode[] = [
  { mode: 'run', read: (consumer, visit, options) => consumer.run(visit, options) },
  {
    mode: 'records',
    async read(consumer, visit, options) {
      for await (const record of consumer.records(options)) await visit(record);
    },
  },
  {
    mode: 'batches',
    async read(consumer, visit, options) {
      for await (const records of consumer.batches(options)) for (const record of records) await visit(record);
    },
  },
  {
    mode: 'columns',
    async read(consumer, visit, options) {
      for await (const batch of consumer.columns(options))
        for (const index of range(0, batch.length)) await visit(batch.record(index));
    },
  },
];

/** All of them. The loop around `poll` knows no `untilEnd`. */
export const readModes: ReadMode[] = [
  ...loops,
  {
    mode: 'poll',
    async read(consumer, visit, { signal } = {}) {
      while (!signal?.aborted) for (const record of await consumer.poll()) await visit(record);
    },
  },
];

/** Reads in that way until at least `count` records have come. */
export async function readCount<R extends AnyRecord>(
  read: ReadMode['read'],
  consumer: Consumer<R>,
  count: number,
): Promise<R[]> {
  const records: R[] = [];
  const enough = new AbortController();
  await read(consumer, (record) => records.push(record) >= count && enough.abort(), { signal: enough.signal });
  return records;
}
