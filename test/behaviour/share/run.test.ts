import { setTimeout as delay } from 'node:timers/promises';
import * as openTelemetry from '@opentelemetry/api';
import { registerMetrics, serde, type ShareRecord } from 'drover-kafka';
import { Registry } from 'prom-client';
import { describe, expect, test } from 'vitest';
import { ShareFetch } from '../../../src/protocol/apis/share/share-fetch.js';
import { createTopic, newKafka, warningsOf } from '../../support/kafka.js';
import { assigned, counted, range, readToEnd, throughProxy, write } from '../../support/records.js';
import { Gates, rejectOnAbort } from '../../support/running.js';
import {
  acceptCount,
  acknowledgementsAt,
  deliveries,
  deliveryOf,
  leftIn,
  queueOf,
  worker,
} from '../../support/share.js';
import { recordSpans } from '../../support/tracing.js';

const byOffset = ({ offset }: { offset: bigint }) => String(offset);

test('workers that outnumber the partitions share a backlog, and get each record once', async () => {
  const queue = await queueOf(
    range(0, 3).flatMap((partition) => counted(400, { partition })),
    { partitions: 3 },
  );
  const kafka = newKafka();
  const workers = range(0, 5).map(() => worker(queue, kafka));
  await Promise.all(workers.map((each) => each.ready()));
  const seen: string[] = [];
  const busy = new Set<number>();
  const done = new AbortController();
  const handlerOf = (index: number) => async (record: ShareRecord) => {
    await delay(2);
    busy.add(index);
    if (seen.push(`${record.partition}:${deliveryOf(record)}`) === 1200) done.abort();
  };

  await Promise.all(workers.map((each, index) => each.run(handlerOf(index), { concurrency: 2, signal: done.signal })));

  expect(seen.sort()).toEqual(
    range(0, 3)
      .flatMap((partition) => deliveries(400).map((each) => `${partition}:${each}`))
      .sort(),
  );
  expect(busy.size).toBe(5);
  expect(warningsOf(kafka)).toEqual([]);
});

test.each([1, 64])('quick handlers, %i at once, get a long backlog in few fetches', async (concurrency) => {
  const queue = await queueOf([]);
  await write(queue.topics[0], counted(20_000), { compressionType: 'lz4' });
  const consumer = worker({ ...queue, value: serde.string });
  const values = new Set<string>();

  await consumer.run(({ value }, { stop }) => values.add(value).size === 20_000 && stop(), { concurrency });

  expect(consumer.metrics()).toMatchObject({
    recordsConsumedTotal: 20_000,
    acknowledgementsSendTotal: 20_000,
    lockedRecords: 0,
  });
  expect(consumer.metrics().fetchTotal).toBeLessThan(2_000);
  expect(await leftIn(queue)).toEqual([]);
});

test('a record is accepted only once its handler has resolved, whatever the others do', async () => {
  const queue = await queueOf(counted(3));
  const { proxy, kafka } = await throughProxy();
  const gates = new Gates(byOffset);
  const consumer = worker({ ...queue, fetchMaxWaitMs: 50_000 }, kafka);
  void consumer.run(gates.handler, { concurrency: 8 });
  await expect.poll(() => gates.running).toEqual(['0', '1', '2']);

  gates.release('1');

  // Nor does it wait behind a long fetch.
  await expect.poll(() => acknowledgementsAt(proxy)).toEqual(['accept 1']);
  expect(proxy.requests(ShareFetch).at(-1)?.maxWaitMs).toBeLessThanOrEqual(100);
  const closed = consumer.close();
  gates.open();
  await closed;
  expect(await leftIn(queue)).toEqual([]);
});

describe('what a worker acquires', () => {
  test('is one record for each handler that is slow, across all leaders', async () => {
    const queue = await queueOf(
      range(0, 3).flatMap((partition) => counted(20, { partition })),
      { partitions: 3 },
    );
    const gates = new Gates(({ partition, offset }) => `${partition}:${offset}`);
    const slow = worker(queue);
    void slow.run(gates.handler, { concurrency: 2 });
    await expect.poll(() => gates.running).toHaveLength(2);
    await slow.ready();

    const other = worker(queue);
    const taken = await acceptCount(other, 1);

    expect(taken.map(({ deliveryCount }) => deliveryCount)).not.toContain(2);
    expect(slow.metrics()).toMatchObject({ recordsConsumedTotal: 2, lockedRecords: 2 });
    gates.open();
  });

  test('follows maxRecordsPerSecond', async () => {
    const queue = await queueOf(counted(100));
    const consumer = worker(queue);

    await consumer.run(({ offset }, { stop }) => offset === 4n && stop(), { concurrency: 50, maxRecordsPerSecond: 10 });

    expect(consumer.metrics().recordsConsumedTotal).toBeLessThanOrEqual(6);
  });

  test('is released when the run stops before starting it', async () => {
    const queue = await queueOf(counted(3_000));
    let handled = 0;

    await worker(queue).run((_, { stop }) => ++handled === 1_000 && stop());

    const left = await leftIn(queue);
    expect(left.map((each) => Number.parseInt(each)).sort((a, b) => a - b)).toEqual(range(1_000, 3_000));
  });
});

describe('a handler that fails', () => {
  test('is tried again under the same lock, with a fresh record, while others go on', async () => {
    const queue = await queueOf(['{"n":0}', '{"n":1}', '{"n":2}']);
    const consumer = worker({ ...queue, value: serde.json<{ n: number }>() });
    const calls: string[] = [];
    const retried: number[] = [];
    consumer.on('retry', ({ attempt }) => retried.push(attempt));

    await consumer.run(
      (record, { attempt, stop }) => {
        calls.push(`${deliveryOf(record)} ${record.value.n++}`);
        if (record.offset > 0n) return;
        if (attempt < 7 || calls.length < attempt + 2) throw new Error('Not yet.');
        stop();
      },
      { retry: { attempts: Infinity, delayMs: 10 } },
    );

    expect([...new Set(calls)]).toEqual(['0#1 0', '1#1 1', '2#1 2']);
    expect(retried.slice(0, 6)).toEqual(range(1, 7));
    expect(await leftIn(queue)).toEqual([]);
  });

  test('stops the run by default, and its record comes again', async () => {
    const queue = await queueOf(counted(2));
    const consumer = worker(queue);
    const error = new Error('No.');

    await expect(consumer.run(({ offset }) => offset === 1n && Promise.reject(error))).rejects.toBe(error);

    expect(consumer.health()).toMatchObject({ live: false, state: 'failed' });
    expect(await leftIn(queue)).toEqual(['1#2']);
  });

  test('by its time-out has its record rejected, once the dead letter is written', async () => {
    const [queue, deadLetter] = await Promise.all([queueOf(counted(1)), createTopic()]);
    const { proxy, kafka } = await throughProxy();
    const consumer = worker(queue, kafka);
    const done = new AbortController();
    consumer.on('deadLetter', () => done.abort());

    await consumer.run((_, { signal }) => rejectOnAbort(signal), {
      timeoutMs: 20,
      onFailure: { deadLetter },
      signal: done.signal,
    });

    const [letter] = await readToEnd(assigned({ topic: deadLetter, partition: 0 }));
    expect(String(letter?.headers.get('drover.dlq.error.class'))).toBe('TimeoutError');
    expect(acknowledgementsAt(proxy)).toEqual(['reject 0']);
  });

  test('holds no more than maxPendingBytes while it is retried', async () => {
    const queue = await queueOf(counted(500, { bytes: 1_000 }));
    const consumer = worker(queue);
    let isDown = true;
    const handled = new Set<string>();
    const running = consumer.run(
      (record, { stop }) => {
        if (isDown) throw new Error('The database is down.');
        if (handled.add(deliveryOf(record)).size === 500) stop();
      },
      { concurrency: 4, maxPendingBytes: 16_000, retry: { attempts: Infinity, delayMs: 20 } },
    );
    await expect.poll(() => consumer.health().reason).toContain('maxPendingBytes');

    expect(consumer.metrics().lockedRecords).toBeLessThan(20);
    isDown = false;
    await running;
    expect([...handled].sort()).toEqual(deliveries(500).sort());
  });
});

describe('a record that cannot be deserialized', () => {
  test('stops the run, and is released for a member that can read it', async () => {
    const queue = await queueOf(['1', '{']);

    const failure = worker({ ...queue, value: serde.json() }).run(() => undefined);

    await expect(failure).rejects.toMatchObject({
      code: 'DESERIALIZATION_FAILED',
      message: expect.not.stringContaining('seek'),
    });
    expect(await leftIn(queue)).toEqual(['1#2']);
  });

  test("follows the run's onFailure, with a serde that takes its time", async () => {
    const [queue, deadLetter] = await Promise.all([queueOf(['1', '{', '3']), createTopic()]);
    const value = {
      serialize: () => Buffer.alloc(0),
      deserialize: async (bytes: Buffer) => JSON.parse(await delay(1, String(bytes))) as number,
    };
    const seen: number[] = [];

    await worker({ ...queue, value }).run((record, { stop }) => seen.push(record.value) === 2 && stop(), {
      onFailure: { deadLetter },
    });

    expect(seen).toEqual([1, 3]);
    expect(
      (await readToEnd(assigned({ topic: deadLetter, partition: 0 }))).map((letter) => String(letter.value)),
    ).toEqual(['{']);
    expect(await leftIn(queue)).toEqual([]);
  });
});

describe('closing', () => {
  test('gives up on a handler that outlasts it, and releases its record', async () => {
    const queue = await queueOf(counted(1));
    const kafka = newKafka();
    const gates = new Gates(byOffset);
    const consumer = worker(queue, kafka);
    const running = consumer.run(gates.handler, { drainTimeoutMs: 10 });
    await expect.poll(() => gates.running).toEqual(['0']);

    await kafka.close();

    await running;
    expect(gates.aborted).toEqual(['0']);
    expect(consumer.health().state).toBe('closed');
    expect(await leftIn(queue)).toEqual(['0#2']);
  });

  test('from inside a handler accepts that record too', async () => {
    const queue = await queueOf(counted(1));
    const consumer = worker(queue);

    await consumer.run(async () => {
      await consumer.close();
    });

    expect(consumer.isClosed).toBe(true);
    expect(await leftIn(queue)).toEqual([]);
  });
});

test('a run has health, Prometheus metrics and spans', async () => {
  const queue = await queueOf(counted(2));
  const spans = recordSpans();
  const consumer = worker(queue, newKafka({ openTelemetry }));
  const registry = new Registry();
  registerMetrics(registry, consumer);
  expect(consumer.health()).toMatchObject({ state: 'idle', ready: false });

  await consumer.run(({ offset }, { stop }) => offset === 1n && stop());

  expect(consumer.health()).toMatchObject({ state: 'stable', ready: true, live: true, reason: null });
  expect(await registry.metrics()).toContain(
    `drover_share_consumer_acknowledgements_total{consumergroup="${queue.groupId}"} 2`,
  );
  expect(spans(`process ${queue.topics[0]}`)).toHaveLength(2);
});
