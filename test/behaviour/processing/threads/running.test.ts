import { DeserializationError, serde } from 'drover-kafka';
import { describe, expect, test } from 'vitest';
import { needs } from '../../../support/features.js';
import { quickGroup } from '../../../support/group.js';
import { createTopic, eventually, newKafka, uniqueName } from '../../../support/kafka.js';
import { assigned, partitionsOf, range, readToEnd, topicWith } from '../../../support/records.js';
import { commitOf, eventsOf } from '../../../support/running.js';
import { doing, handler, plain, reading, watch } from './support.js';

const recordsIn = (topic: string) => readToEnd(assigned({ topic, partition: 0 }));

test('on its defaults, every record of a backlog runs once, in the order of its key, and is committed', async () => {
  const entries = range(0, 3_000).map((index) => doing([], { key: `k${index % 50}`, partition: index % 3 }));
  const { topic } = await topicWith(entries, 3);
  const [groupId, seen] = [uniqueName('group'), watch(topic)];
  const consumer = newKafka().consumer({ ...quickGroup, groupId, topics: [topic] });

  await consumer.runInThreads(handler, { untilEnd: true });

  await eventually(() => expect(seen.all('end')).toHaveLength(3_000));
  const last = new Map<string, string>();
  const events = [...seen.all('start'), ...seen.all('end')].sort((a, b) => Number(a.at - b.at));
  for (const { event, partition, key, offset } of events) {
    const [lastEvent = 'end', lastOffset = -1] = last.get(`${partition} ${key}`)?.split(' ') ?? [];
    expect([lastEvent, Math.sign(offset - Number(lastOffset))]).toEqual(event === 'start' ? ['end', 1] : ['start', 0]);
    last.set(`${partition} ${key}`, `${event} ${offset}`);
  }
  expect(await consumer.committed(partitionsOf(topic, 3))).toMatchObject(range(0, 3).map(() => ({ offset: 1_000n })));
});

test("a record arrives whole, through the module's serdes", async () => {
  const headers = [
    ['a', Buffer.from([0xfe])],
    ['a', null],
    ['', Buffer.alloc(0)],
  ] as const;
  const { orders, consumer, seen } = await reading([
    { key: 'schlüssel', value: '{"text":"日本"}', headers, timestamp: Date.now() - 1_000 },
    { key: '', value: '{}' },
    { value: '{}' },
  ]);

  await consumer.runInThreads(handler, { threads: 1, untilEnd: true });

  const expected = await readToEnd(assigned(orders, { key: serde.string, value: serde.json() }));
  await eventually(() =>
    expect(seen.all('start').map(({ record }) => record)).toEqual(expected.map((r) => r.toJSON())),
  );
});

test('concurrency is shared between the threads, and is never exceeded', async () => {
  const { consumer, seen } = await reading([...range(0, 5).map(() => doing(['gate'])), ...plain(5)]);
  const running = consumer.runInThreads(handler, { threads: 2, concurrency: 5, untilEnd: true });

  await eventually(() => expect(seen.offsets('start')).toEqual(range(0, 5)));
  expect(new Set(seen.all('start').map(({ threadId }) => threadId)).size).toBe(2);
  for (const offset of range(0, 5)) seen.release(offset);
  await running;

  await eventually(() => expect(seen.offsets('end')).toEqual(range(0, 10)));
  const firstEnd = Math.min(...seen.all('end').map(({ at }) => Number(at)));
  expect(seen.all('start').filter(({ at }) => at < firstEnd)).toHaveLength(5);
});

test('records that were queued behind a slow one go to a free thread', async () => {
  const { consumer, seen } = await reading([...plain(2_000), doing(['gate']), ...plain(500)]);
  const running = consumer.runInThreads(handler, { threads: 2, untilEnd: true });

  await eventually(() => expect(seen.all('end')).toHaveLength(2_500));
  seen.release(2_000);
  await running;
});

describe('failures', () => {
  test('an error arrives with its class, code, stack and cause, and nothing starts after it', async () => {
    const { orders, groupId, consumer, seen } = await reading([...plain(2_000), doing(['throw']), ...plain(500)]);

    const error = await consumer.runInThreads(handler, { threads: 1 }).catch((thrown: unknown) => thrown);

    expect(error).toBeInstanceOf(Error);
    expect((error as Error).cause).toBeInstanceOf(TypeError);
    expect(error).toMatchObject({
      message: 'No payment.',
      code: 'E_PAYMENT',
      stack: expect.stringContaining('handler.mjs'),
      cause: { name: 'BankError', message: 'Refused.', code: 51 },
    });
    await eventually(() => expect(seen.offsets('start')).toContain(2_000));
    // A slow machine may have put some back in the queue.
    const failedAt = seen.all('start').find(({ offset }) => offset === 2_000)?.at ?? 0n;
    expect(seen.all('start').filter(({ at }) => at > failedAt)).toEqual([]);
    expect((await commitOf(groupId, orders))?.offset).toBeLessThanOrEqual(2_000n);
  });

  test('a record is retried, unless its error says not to, and its dead letter has the bytes that were read', async () => {
    const entries = [doing(['scribble', 'throw']), doing(['refuse']), doing(['throw'], { again: [] })];
    const [{ consumer }, deadLetter] = await Promise.all([reading(entries), createTopic()]);
    const retries = eventsOf(consumer, 'retry');

    await consumer.runInThreads(handler, {
      threads: 1,
      orderBy: 'partition',
      retry: { attempts: 3, backoffMs: 1 },
      onFailure: { deadLetter },
      untilEnd: true,
    });

    expect(retries.map(({ offset, attempt }) => `${offset}: ${attempt}`)).toEqual(['0: 1', '0: 2', '2: 1']);
    const letters = (await recordsIn(deadLetter)).map(({ value, headers }) =>
      [value, headers.get('drover.dlq.attempts'), headers.get('drover.dlq.error.class')].map(String),
    );
    expect(letters).toEqual([
      [entries[0]?.value, '3', 'PaymentError'],
      [entries[1]?.value, '1', 'NonRetriableError'],
    ]);
  });

  test('what a thread cannot deserialize goes to onDeserializationError, without a retry', async () => {
    const { consumer, seen } = await reading(['{', null, doing()], { onDeserializationError: 'skip' });
    const [skips, retries] = [eventsOf(consumer, 'skip'), eventsOf(consumer, 'retry')];

    await consumer.runInThreads(handler, { threads: 1, retry: { attempts: 3 }, untilEnd: true });

    expect(skips.map(({ error }) => error)).toEqual([
      expect.any(DeserializationError),
      expect.any(DeserializationError),
    ]);
    expect(skips).toMatchObject([{ error: { part: 'value', raw: Buffer.from('{') } }, { error: { raw: null } }]);
    expect(retries).toEqual([]);
    await eventually(() => expect(seen.offsets('end')).toEqual([2]));
  });

  test('a bad record stops the run at the first one, once the records before it are finished', async () => {
    const ofA = [doing(['wait'], { key: 'a' }), doing([], { key: 'a' }), { key: 'a', value: '{' }];
    const { orders, groupId, consumer } = await reading([...ofA, { key: 'b', value: '{' }, doing([], { key: 'b' })]);

    await expect(consumer.runInThreads(handler, { threads: 2 })).rejects.toMatchObject({
      code: 'DESERIALIZATION_FAILED',
      offset: 2n,
    });

    expect(await commitOf(groupId, orders)).toMatchObject({ offset: 2n });
  });

  test("a time-out aborts the handler's signal, and its thread lives on", async () => {
    const { consumer, seen } = await reading([doing(['heed'], { again: [] }), doing(['heed'], { again: [] })]);
    const options = { threads: 1, concurrency: 2, timeoutMs: 300, retry: { attempts: 2 }, untilEnd: true };

    await consumer.runInThreads(handler, options);

    await eventually(() => expect(seen.all('end')).toHaveLength(4));
    expect(seen.all('aborted')).toMatchObject([{ reason: 'TIMEOUT' }, { reason: 'TIMEOUT' }]);
    expect(new Set(seen.all('end').map(({ threadId }) => threadId)).size).toBe(1);
  });
});

describe('stopping', () => {
  test('stop() starts no queued record, and the next run repeats nothing', async () => {
    const { consumer, seen } = await reading([...plain(2_000), doing(['stop']), ...plain(500)]);

    await consumer.runInThreads(handler, { threads: 1 });
    await eventually(() => expect(seen.all('end').at(-1)?.offset).toBe(2_000));
    await consumer.runInThreads(handler, { threads: 1, untilEnd: true });

    await eventually(() => expect(seen.offsets('end')).toHaveLength(2_501));
    expect(seen.all('start')).toHaveLength(2_501);
  });

  test('close() waits for a running handler, and aborts one that outlasts drainTimeoutMs', async () => {
    const { orders, groupId, consumer, seen } = await reading([doing(['gate']), doing(['heed']), doing()]);
    const running = consumer.runInThreads(handler, { threads: 2, drainTimeoutMs: 1_000 });
    await eventually(() => expect(seen.offsets('start')).toEqual([0, 1]));

    const closing = consumer.close();
    seen.release(0);
    await Promise.all([closing, running]);

    await eventually(() => expect(seen.all('aborted')).toMatchObject([{ offset: 1, reason: 'HANDLER_ABORTED' }]));
    expect(seen.offsets('start')).toEqual([0, 1]);
    expect(await commitOf(groupId, orders)).toMatchObject({ offset: 1n });
  });

  test('a close while the threads start ends the run', async () => {
    const { consumer } = await reading([]);
    await expect(Promise.all([consumer.runInThreads(handler), consumer.close()])).resolves.toBeDefined();
  });

  test('a rebalance in the middle of a backlog repeats nothing', async () => {
    const entries = range(0, 800).map((index) => doing(index < 4 ? ['gate'] : ['wait'], { partition: index % 4 }));
    const { topic } = await topicWith(entries, 4);
    const [groupId, seen] = [uniqueName('group'), watch(topic)];
    const [first, second] = [0, 1].map(() => newKafka().consumer({ ...quickGroup, groupId, topics: [topic] }));
    const options = { threads: 2, concurrency: 16 };

    const runs = [first?.runInThreads(handler, options)];
    await eventually(() => expect(seen.all('start')).not.toEqual([]));
    runs.push(second?.runInThreads(handler, options));
    await eventually(() => {
      seen.release(0);
      expect([second?.assignment().length, seen.all('end').length >= 800]).toEqual([2, true]);
    });
    await Promise.all([first?.close(), second?.close(), ...runs]);

    expect(new Set(seen.all('end').map(({ partition, offset }) => `${partition}:${offset}`)).size).toBe(800);
    expect(seen.all('start')).toHaveLength(800);
  });
});

describe('a transaction', () => {
  test("holds what the successful attempts sent, through the producer's serdes", async () => {
    needs('offsets in transactions');
    const to = await createTopic();
    const { orders, groupId, consumer } = await reading([
      { ...doing(['send'], { key: 'a', to }), headers: { from: 'here' } },
      doing(['send', 'exit'], { key: 'b', to, again: ['send'] }),
      doing(['sendUrl'], { to }),
    ]);
    const skips = eventsOf(consumer, 'skip');
    const transaction = newKafka().producer({ transactionalId: uniqueName('writer'), value: serde.json() });

    await consumer.runInThreads(handler, {
      threads: 1,
      orderBy: 'partition',
      transaction,
      retry: { attempts: 2, backoffMs: 1 },
      onFailure: 'skip',
      untilEnd: true,
    });

    const written = (await recordsIn(to)).map(({ key, value, headers }) =>
      [key, value, headers.get('from')].map(String),
    );
    expect(written).toEqual([
      ['a', JSON.stringify({ attempt: 1, bytes: Buffer.from('a') }), 'here'],
      ['b', JSON.stringify({ attempt: 2, bytes: Buffer.from('a') }), 'undefined'],
    ]);
    // A copy of the URL would have been written as {}.
    expect(skips).toMatchObject([{ offset: 2n, error: { code: 'SERIALIZATION_FAILED' } }]);
    expect(await commitOf(groupId, orders)).toMatchObject({ offset: 3n });
  });
});
