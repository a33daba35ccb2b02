import type { Consumer, ConsumerConfig, LogEntry } from 'kafkajs';
import { onTestFinished } from 'vitest';
import { brokers, createTopic, eventually, uniqueName } from './kafka.js';
import { real, type KafkaJS } from './kafkajs.js';

export const range = (from: number, to: number) =>
  Array.from({ length: to - from }, (_, index) => String(from + index));

/** A topic and a group of its own. npm's KafkaJS writes the records and reads the commits, whichever package consumes. */
export async function newScene(kafkajs: KafkaJS, { partitions = 1, records = 0, through = brokers } = {}) {
  const topic = await createTopic({ partitions });
  const groupId = uniqueName('group');
  const outside = new real.Kafka({ brokers, logLevel: real.logLevel.NOTHING });
  const [producer, admin] = [outside.producer(), outside.admin()];
  await Promise.all([producer.connect(), admin.connect()]);
  for (const client of [producer, admin]) onTestFinished(() => client.disconnect());
  const warnings: string[] = [];
  const logCreator =
    () =>
    ({ log }: LogEntry) =>
      warnings.push(log.message);
  const scene = {
    topic,
    groupId,
    outside,
    warnings,
    producer,
    admin,
    /** Adds so many records to each partition. */
    async send(count: number, to = topic) {
      const messages = range(0, partitions).flatMap((partition) =>
        range(0, count).map((value) => ({ partition: Number(partition), value })),
      );
      await producer.send({ topic: to, messages });
    },
    async committed() {
      const found = (await admin.fetchOffsets({ groupId, topics: [topic] })).flatMap((entry) => entry.partitions);
      return found.sort((a, b) => a.partition - b.partition).map(({ offset }) => offset);
    },
    /** Resolves to a consumer that has subscribed to the topic from its beginning, unless `subscription` says otherwise. */
    async consumer(
      config: Partial<ConsumerConfig> = {},
      { using = kafkajs, subscription = { topics: [topic], fromBeginning: true } } = {},
    ) {
      const kafka = new using.Kafka({ brokers: through, logLevel: using.logLevel.WARN, logCreator });
      const consumer = kafka.consumer({ groupId, maxWaitTimeInMs: 50, heartbeatInterval: 100, ...config });
      onTestFinished(() => consumer.disconnect());
      await consumer.connect();
      await consumer.subscribe(subscription);
      return consumer;
    },
    /** Without the names that differ from run to run. */
    plain: (value: unknown): unknown =>
      JSON.parse(
        JSON.stringify(value, (name, field: unknown) =>
          ['memberId', 'leaderId', 'duration', 'groupId'].includes(name) ? typeof field : field,
        ).replaceAll(topic, 'TOPIC'),
      ),
  };
  if (records > 0) await scene.send(records);
  return scene;
}

/** Collects `[name, payload]` of these events. */
export function eventsOf(consumer: Consumer, ...names: (keyof Consumer['events'])[]) {
  const events: [string, unknown][] = [];
  for (const name of names) consumer.on(consumer.events[name], ({ payload }) => events.push([name, payload]));
  return events;
}

export function untilLength(list: readonly unknown[], length: number) {
  return eventually(() => {
    if (list.length < length) throw new Error(`${list.length} of ${length} have come.`);
  });
}
