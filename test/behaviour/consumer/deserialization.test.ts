import { setImmediate as nextTurn } from 'node:timers/promises';
import { inspect } from 'node:util';
import { DeserializationError, serde, type Serde, type SkipEvent } from 'drover-kafka';
import { describe, expect, test } from 'vitest';
import { deferred } from '../../../src/base/wait.js';
import { newKafka, warningsOf } from '../../support/kafka.js';
import {
  assigned,
  counted,
  inNewGroup,
  offsetsOf,
  partitionsOf,
  pollFor,
  range,
  readCount,
  readModes,
  readToEnd,
  topicWith,
} from '../../support/records.js';

/** `columns()` deserializes on demand, which columns.test.ts covers. */
const deserializingAhead = readModes.filter(({ mode }) => mode !== 'columns');

const json = serde.json();

function reading<T>(deserialize: Serde<T>['deserialize']): Serde<T> {
  return { serialize: () => null, deserialize };
}

const slowJson = reading(async (bytes, context) => {
  await nextTurn();
  return json.deserialize(bytes, context);
});

describe('serdes', () => {
  test("of a topic come before the consumer's own", async () => {
    const [orders, refunds] = [
      await topicWith([{ key: '1', value: '2' }]),
      await topicWith([{ key: '3', value: '4' }]),
    ];
    const consumer = newKafka().consumer({
      ...inNewGroup(),
      key: serde.string,
      topics: { [orders.topic]: { value: json }, [refunds.topic]: { key: json } },
    });

    const records = await readToEnd(consumer);

    expect(Object.fromEntries(records.map(({ topic, key, value }) => [topic, [key, value]]))).toEqual({
      [orders.topic]: ['1', 2],
      [refunds.topic]: [3, Buffer.from('4')],
    });
  });

  test('are told the topic, the headers and which part they read', async () => {
    const orders = await topicWith([{ key: 'k', value: 'v', headers: { type: 'order' } }]);
    const context = reading((_, { topic, headers, isKey }) => [topic, String(headers.get('type')), isKey]);

    expect(await readToEnd(assigned(orders, { key: context, value: context }))).toMatchObject([
      { key: [orders.topic, 'order', true], value: [orders.topic, 'order', false] },
    ]);
  });

  test.each(deserializingAhead)('that return promises keep the order under $mode', async ({ read }) => {
    const orders = await topicWith(range(0, 30).map((index) => ({ key: String(index), value: String(index) })));
    const sometimes = (every: number) =>
      reading((bytes, context) => (Number(bytes) % every === 0 ? slowJson : json).deserialize(bytes, context));

    const consumer = assigned(orders, { key: sometimes(2), value: sometimes(3), maxPollRecords: 7 });

    const records = await readCount(read, consumer, 30);
    expect(records.map(({ key, value }) => [key, value])).toEqual(range(0, 30).map((index) => [index, index]));
  });

  test('that wait hold up no other partition, and a poll that gives up loses nothing', async () => {
    const { topic } = await topicWith(['slow', 'after', { partition: 1, value: 'other' }], 2);
    const gate = deferred<string>();
    const asked: string[] = [];
    const value = reading((bytes) => {
      asked.push(String(bytes));
      return String(bytes) === 'slow' ? gate.promise : String(bytes);
    });
    const consumer = assigned(partitionsOf(topic, 2), { value });

    expect(await pollFor(consumer, 1)).toMatchObject([{ value: 'other' }]);
    // The last of these polls gives up while the serde waits.
    do expect(await consumer.poll({ timeoutMs: 20 })).toEqual([]);
    while (!asked.includes('slow'));
    gate.resolve('late');

    expect(await pollFor(consumer, 2)).toMatchObject([{ value: 'late' }, { value: 'after' }]);
  });

  test('that answer after a seek are ignored', async () => {
    const orders = await topicWith(counted(4));
    const [asked, gate] = [deferred(), deferred<string>()];
    const value = reading((bytes) => (String(bytes) === '0' ? (asked.resolve(), gate.promise) : String(bytes)));
    const consumer = assigned(orders, { value });
    const records = readToEnd(consumer);
    await asked.promise;

    consumer.seek({ ...orders, offset: 2n });
    gate.reject(new Error('stale'));

    expect(offsetsOf(await records)).toEqual([2, 3]);
  });

  test.each(['throws', 'rejects'])('are tried again when one %s a retriable error, never skipped', async (how) => {
    const kafka = newKafka({ retryBackoffMs: 1, retryBackoffMaxMs: 1 });
    const outage = Object.assign(new Error('The registry is down.'), { retriable: true });
    let failures = 6;
    const value = reading((bytes) => {
      if (String(bytes) !== '1' || failures-- <= 0) return String(bytes);
      if (how === 'throws') throw outage;
      return Promise.reject(outage);
    });

    const consumer = assigned(await topicWith(counted(3)), { value, onDeserializationError: 'skip' }, kafka);

    expect((await readToEnd(consumer)).map((record) => record.value)).toEqual(['0', '1', '2']);
    expect(warningsOf(kafka)).toEqual([expect.stringMatching(/offset 1 .*The registry is down/)]);
  });

  test('that never answer are warned of and asked again', async () => {
    const kafka = newKafka();
    let calls = 0;
    const value = reading((bytes) => (calls++ === 0 ? deferred<string>().promise : String(bytes)));
    const consumer = assigned(await topicWith(['v']), { value, defaultApiTimeoutMs: 300 }, kafka);

    expect(await pollFor(consumer, 1)).toMatchObject([{ value: 'v' }]);
    expect(warningsOf(kafka)).toContainEqual(expect.stringContaining('did not answer within defaultApiTimeoutMs'));
  });
});

describe('a tombstone', () => {
  test('is an error that names the remedy', async () => {
    await expect(readToEnd(assigned(await topicWith([null]), { value: serde.string }))).rejects.toMatchObject({
      part: 'value',
      raw: null,
      message: expect.stringContaining('serde.nullable('),
    });
  });

  test('is null under serde.nullable, as a null key always is', async () => {
    const orders = await topicWith([null, { key: '', value: '' }]);

    expect(await readToEnd(assigned(orders, { key: serde.string, value: serde.nullable(serde.string) }))).toMatchObject(
      [
        { key: null, value: null },
        { key: '', value: '' },
      ],
    );
  });
});

describe.each(deserializingAhead)('a bad record under $mode', ({ read }) => {
  test.each([
    { kind: 'synchronous', value: json },
    { kind: 'asynchronous', value: slowJson },
  ])('stops after the good ones before it, until a seek ($kind serde)', async ({ value }) => {
    const orders = await topicWith(['0', '1', 'bad', '3']);
    const consumer = assigned(orders, { ...inNewGroup(), value });
    const seen: unknown[] = [];
    const attempt = () => read(consumer, (record) => seen.push(record.value));

    await expect(attempt()).rejects.toThrow(DeserializationError);
    await expect(attempt()).rejects.toMatchObject({ ...orders, offset: 2n, part: 'value', raw: Buffer.from('bad') });
    await consumer.commit();

    expect(seen).toEqual([0, 1]);
    expect(await consumer.committed([orders])).toMatchObject([{ offset: 2n }]);
    consumer.seek({ ...orders, offset: 3n });
    expect(offsetsOf(await readCount(read, consumer, 1))).toEqual([3]);
  });

  test("is passed over by 'skip', with an event for each", async () => {
    const orders = await topicWith(['bad', '1', 'bad', null, '4', 'bad', '6']);
    const consumer = assigned(orders, { value: json, onDeserializationError: 'skip', maxPollRecords: 3 });
    const skipped: SkipEvent[] = [];
    consumer.on('skip', (event) => skipped.push(event));

    expect(offsetsOf(await readCount(read, consumer, 3))).toEqual([1, 4, 6]);
    expect(skipped).toEqual([0n, 2n, 3n, 5n].map((offset) => ({ ...orders, offset, error: expect.any(Error) })));
  });
});

describe('a bad record', () => {
  test('is named by its key when that is the bad part', async () => {
    const consumer = assigned(await topicWith([{ key: 'abc', value: '1' }]), { key: serde.int, value: json });

    await expect(readToEnd(consumer)).rejects.toMatchObject({ part: 'key', raw: Buffer.from('abc') });
  });

  test('reaches the policy as bytes when its key is not JSON', async () => {
    const seen = [];
    const consumer = assigned(await topicWith([{ key: 'abc', value: '1' }]), {
      key: json,
      value: json,
      onDeserializationError: (_, { key, value }) => (seen.push([key, value]), 'skip'),
    });

    await readToEnd(consumer);
    expect(seen).toEqual([[Buffer.from('abc'), Buffer.from('1')]]);
  });

  test('does not keep a caller who goes on polling from the other partitions', async () => {
    const { topic } = await topicWith(['bad', ...counted(3, { partition: 1 })], 2);
    const consumer = assigned(partitionsOf(topic, 2), { value: json, maxPollRecords: 1 });
    const records = [];

    while (records.length < 3) records.push(...(await consumer.poll().catch(() => [])));

    expect(offsetsOf(records, 1)).toEqual([0, 1, 2]);
  });

  test('shows its content in no error and no warning', async () => {
    const orders = await topicWith(['secret', 'secret']);
    const kafka = newKafka();
    const failure = (value: Serde<unknown>) => readToEnd(assigned(orders, { value })).catch((error) => error);

    const builtIn = await failure(json);
    const own = await failure(reading((bytes) => JSON.parse(String(bytes))));
    await readToEnd(assigned(orders, { value: json, onDeserializationError: 'skip' }, kafka));

    expect(warningsOf(kafka)).toEqual([expect.stringContaining(`Skipped offset 0 of ${orders.topic}-0`)]);
    expect(own.cause).toBeInstanceOf(SyntaxError);
    expect([inspect(builtIn), JSON.stringify(builtIn), own.message, ...warningsOf(kafka)].join()).not.toMatch(
      /secret|c2VjcmV0|73 65 63/,
    );
  });
});

describe('onDeserializationError as a function', () => {
  test.each(['at once', 'by a promise'])('decides %s for each record, after those before it', async (how) => {
    const steps: string[] = [];
    const consumer = assigned(await topicWith(['0', 'minor', '2', 'grave', '4']), {
      value: json,
      onDeserializationError({ raw, offset }) {
        steps.push(`asked ${offset}`);
        const answer = String(raw) === 'minor' ? 'skip' : 'stop';
        return how === 'at once' ? answer : nextTurn(answer);
      },
    });

    await expect(consumer.run(({ offset }) => steps.push(`got ${offset}`))).rejects.toMatchObject({ offset: 3n });

    expect(steps).toEqual(['got 0', 'asked 1', 'got 2', 'asked 3']);
  });

  test.each([
    { does: 'throws', policy: () => JSON.parse('{'), error: SyntaxError },
    { does: 'rejects', policy: () => Promise.reject(new RangeError('no')), error: RangeError },
    { does: 'forgets to answer', policy: () => undefined as never, error: DeserializationError },
  ])('loses no record when it $does', async ({ policy, error }) => {
    const orders = await topicWith(['bad', '1']);
    const consumer = assigned(orders, { value: json, onDeserializationError: policy });

    await expect(readToEnd(consumer)).rejects.toThrow(error);
    expect(await consumer.position(orders)).toBe(0n);
  });

  test('may seek', async () => {
    const orders = await topicWith(['bad', '1', '2']);
    const consumer = assigned(orders, {
      value: json,
      onDeserializationError(): 'skip' {
        consumer.seek({ ...orders, offset: 2n });
        return 'skip';
      },
    });

    expect(offsetsOf(await readToEnd(consumer))).toEqual([2]);
  });

  test('may pause the partition', async () => {
    const consumer = assigned(await topicWith(['bad', '1']), {
      value: json,
      onDeserializationError(): 'skip' {
        consumer.pause();
        return 'skip';
      },
    });

    while (consumer.paused().length === 0) expect(await consumer.poll({ timeoutMs: 20 })).toEqual([]);
    consumer.resume();

    expect(offsetsOf(await readToEnd(consumer))).toEqual([1]);
  });
});
