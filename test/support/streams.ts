import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { serde, type Kafka } from 'drover-kafka';
import { count, Streams, type StreamsOptions } from 'drover-kafka/streams';
import { onTestFinished } from 'vitest';
import { needsWhatIsChosen } from './features.js';
import { newKafka, uniqueName } from './kafka.js';
import { assigned, range, readToEnd } from './records.js';

export const guarantees = ['at_least_once', 'exactly_once_v2'] as const;

export function newStateDir(): string {
  const stateDir = mkdtempSync(join(tmpdir(), 'drover-state-'));
  onTestFinished(() => rmSync(stateDir, { recursive: true, force: true }));
  return stateDir;
}

/** With an id and a state folder of its own, unless told otherwise. It is closed when the test finishes. */
export function newStreams(options: Partial<StreamsOptions> = {}, kafka: Kafka = newKafka()): Streams {
  needsWhatIsChosen(options);
  const app = new Streams(kafka, {
    applicationId: uniqueName('app'),
    stateDir: options.stateDir ?? newStateDir(),
    commitIntervalMs: 50,
    fetchMaxWaitMs: 20,
    heartbeatIntervalMs: 100,
    ...options,
  });
  onTestFinished(() => app.close());
  return app;
}

/** Writes keys as strings and values as JSON, each to its key's partition. */
export async function sendJson(
  topic: string,
  records: readonly { key?: string | null; value: unknown; timestamp?: number; partition?: number }[],
): Promise<void> {
  await using producer = newKafka().producer({ value: serde.json() });
  await producer.sendAll(records.map((record) => ({ topic, ...record })));
}

/** All that is committed in the topic, as pairs of key and JSON value. */
export async function readJson<Value = unknown>(topic: string): Promise<[string | null, Value | null][]> {
  const kafka = newKafka();
  const [description] = await kafka.admin().describeTopics([topic]);
  const serdes = { key: serde.string, value: serde.nullable(serde.json<Value>()) };
  const records = await readToEnd(assigned(description?.partitions ?? [], serdes, kafka));
  await kafka.close();
  return records.map(({ key, value }) => [key, value]);
}

/** Counts the input's records by key, into the store 'counts'. */
export function countKeys(app: Streams, input: string, output?: string) {
  const counts = app.stream(input).groupByKey().aggregate('counts', { count: count() });
  if (output) counts.to(output);
  return counts;
}

/** `times` records for each key. */
export function sendKeys(topic: string, keys: readonly string[], times = 1): Promise<void> {
  return sendJson(
    topic,
    range(0, times).flatMap((value) => keys.map((key) => ({ key, value }))),
  );
}

export function keysUpTo(end: number): string[] {
  return range(0, end).map((index) => `key-${index}`);
}

/** Each key's counts, in the order in which `countKeys` has emitted them. */
export async function readCounts(topic: string): Promise<Record<string, (number | undefined)[]>> {
  const counts: Record<string, (number | undefined)[]> = {};
  for (const [key, value] of await readJson<{ count: number }>(topic)) (counts[String(key)] ??= []).push(value?.count);
  return counts;
}

/** The partitions of the tasks that run there. */
export function runningIn(app: Streams): number[] {
  const running = app.metrics().tasks.filter(({ state }) => state === 'running');
  return running.map(({ partitions }) => partitions[0]?.partition ?? -1).sort();
}

export function processedBy(app: Streams): number {
  return app.metrics().tasks.reduce((total, { processTotal }) => total + processTotal, 0);
}
