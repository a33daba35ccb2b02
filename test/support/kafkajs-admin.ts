import type { Admin } from 'kafkajs';
import { onTestFinished } from 'vitest';
import { brokers } from './kafka.js';
import type { KafkaJS } from './kafkajs.js';

export async function connectedAdmin(kafkajs: KafkaJS, addresses = brokers): Promise<Admin> {
  const admin = new kafkajs.Kafka({
    brokers: addresses,
    logLevel: kafkajs.logLevel.NOTHING,
    retry: { retries: 3 },
  }).admin();
  onTestFinished(() => admin.disconnect());
  await admin.connect();
  return admin;
}

/** What a program can tell a failure by. */
export async function failureOf(call: Promise<unknown>): Promise<Record<string, unknown>> {
  const factsOf = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(factsOf);
    if (typeof value !== 'object' || value === null) return value;
    const fields = [
      'name',
      'type',
      'code',
      'errorCode',
      'retriable',
      'partition',
      'offset',
      'error',
      'errors',
      'groups',
      'partitions',
    ];
    const facts = Object.fromEntries(fields.map((field) => [field, factsOf(Reflect.get(value, field))]));
    const cause: unknown = Reflect.get(value, 'cause');
    return { ...facts, cause: cause instanceof Error && cause.name.startsWith('KafkaJS') ? factsOf(cause) : undefined };
  };
  return call.then(
    () => ({ name: 'no failure' }),
    (error: unknown) => factsOf(error) as Record<string, unknown>,
  );
}

/** With each of `names` replaced by its position, so that two runs compare. */
export function unnamed(value: unknown, ...names: string[]): unknown {
  return JSON.parse(names.reduce((json, name, index) => json.replaceAll(name, `#${index}`), JSON.stringify(value)));
}
