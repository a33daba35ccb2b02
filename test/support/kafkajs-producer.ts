import type { KafkaConfig, ProducerConfig } from 'kafkajs';
import { onTestFinished } from 'vitest';
import { brokers, newKafka } from './kafka.js';
import type { KafkaJS } from './kafkajs.js';

export const FEW_RETRIES = { retries: 2, initialRetryTime: 10 };

/** It is not connected yet, and is disconnected when the test finishes. */
export function producerOf(
  { Kafka, logLevel }: KafkaJS,
  options: ProducerConfig = {},
  config: Partial<KafkaConfig> = {},
) {
  const producer = new Kafka({ brokers, logLevel: logLevel.NOTHING, connectionTimeout: 10_000, ...config }).producer(
    options,
  );
  onTestFinished(() => producer.disconnect());
  return producer;
}

export async function connectedProducer(...given: Parameters<typeof producerOf>) {
  const producer = producerOf(...given);
  await producer.connect();
  return producer;
}

/** The committed records of a topic, by partition and offset, as Drover reads them. */
export async function written(topic: string) {
  const kafka = newKafka();
  const consumer = kafka.consumer({ autoOffsetReset: 'earliest' });
  consumer.assign(await consumer.partitionsFor(topic));
  const records = [];
  for await (const record of consumer.records({ untilEnd: true })) records.push(record);
  return records.sort((a, b) => a.partition - b.partition || Number(a.offset - b.offset));
}

export const valuesIn = async (topic: string) => (await written(topic)).map(({ value }) => String(value));

export interface ErrorShape {
  name: string;
  retriable?: boolean;
  type?: string;
  code?: number | string;
  retryCount?: number;
  cause?: ErrorShape;
}

/** What a program can tell an error by. */
export function shapeOf({ name, retriable, type, code, retryCount, cause }: ErrorShape): ErrorShape {
  return { name, retriable, type, code, retryCount, cause: cause && shapeOf(cause) };
}

export async function failureOf(call: Promise<unknown>): Promise<ErrorShape> {
  const error = await call.then(
    () => undefined,
    (thrown: unknown) => thrown as ErrorShape,
  );
  if (!error) throw new Error('The call did not fail.');
  return shapeOf(error);
}
