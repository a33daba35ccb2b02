import { Readable, Transform, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { serde, type ConsumerOptions } from 'drover-kafka';
import { describe, expect, test } from 'vitest';
import { deferred } from '../../src/base/wait.js';
import { Produce } from '../../src/protocol/apis/produce.js';
import { createTopic, newKafka, warningsOf } from '../support/kafka.js';
import {
  assigned,
  collect,
  counted,
  inNewGroup,
  range,
  readToEnd,
  throughProxy,
  topicWith,
} from '../support/records.js';
import { commitOf } from '../support/running.js';

const valuesOf = async (topic: string) =>
  (await readToEnd(assigned({ topic, partition: 0 }))).map(({ value }) => Number(String(value)));

/** Copies values to the topic. That of the record at offset `spoil` becomes too large for it. */
function copyTo(topic: string, spoil?: bigint): Transform {
  return new Transform({
    objectMode: true,
    transform: ({ value, offset }, _, done) =>
      done(null, { topic, value: offset === spoil ? 'x'.repeat(5000) : value }),
  });
}

describe('a writable', () => {
  test('stops taking records while the broker does not answer, and finishes once it has them all, in order', async () => {
    const [topic, { proxy, kafka }] = await Promise.all([createTopic(), throughProxy()]);
    const answer = deferred();
    let requests = 0;
    proxy.onRequest(Produce, () => (requests++, answer.promise));
    let taken = 0;
    function* source() {
      for (; taken < 10_000; taken++) yield { topic, value: String(taken) };
    }
    const writable = kafka.producer().writable();

    const done = pipeline(source, writable);
    await expect.poll(() => requests).toBeGreaterThan(0);
    expect(writable.writableNeedDrain).toBe(true);
    expect(taken).toBeLessThan(10_000);
    answer.resolve();
    await done;

    expect(await valuesOf(topic)).toEqual(range(0, 10_000));
    expect(requests).toBeLessThan(100);
  });

  test('takes arrays, waits for serdes, and does not linger at the end', async () => {
    const topic = await createTopic();
    const value = { ...serde.string, serialize: (text: string) => nextTurn(Buffer.from(text)) };
    const producer = newKafka().producer({ value, lingerMs: 80_000 });
    const [first, ...rest] = range(0, 3).map((index) => ({ topic, value: String(index) }));

    await pipeline([first, [], rest], producer.writable());

    expect(await valuesOf(topic)).toEqual([0, 1, 2]);
  });

  test('fails with what is wrong', async () => {
    const kafka = newKafka();
    const rejecting = { ...serde.string, serialize: () => Promise.reject(new Error('No schema.')) };
    const write = (record, options = {}) => pipeline([record], kafka.producer(options).writable());
    const topic = await createTopic();

    await expect(write('text')).rejects.toThrow('A record must be an object');
    await expect(write({ topic, value: 'a' }, { value: rejecting })).rejects.toThrow('Could not serialize');
    expect(() => kafka.producer({ transactionalId: 'a' }).writable()).toThrow('writes only in transactions');
  });
});

describe('from a consumer to a producer, nothing is committed that was only buffered', () => {
  async function setUp(options = {}) {
    const [input, output] = await Promise.all([
      topicWith(counted(30)),
      createTopic({ configs: { 'max.message.bytes': '2000' } }),
    ]);
    const kafka = newKafka();
    const group = inNewGroup();
    return {
      output,
      producer: kafka.producer(),
      newConsumer: () => assigned(input, { ...group, ...options }, kafka),
      committed: async () => (await commitOf(group.groupId, input))?.offset,
    };
  }

  test('with a commit after the pipeline', async () => {
    const { output, producer, newConsumer, committed } = await setUp({ enableAutoCommit: false });
    const copy = async (untilEnd: boolean, spoil?: bigint) => {
      await using consumer = newConsumer();
      await pipeline(consumer.records({ untilEnd }), copyTo(output, spoil), producer.writable());
      await consumer.commit();
    };

    // The source is waiting for more when the write fails.
    await expect(copy(false, 29n)).rejects.toMatchObject({ code: 'MESSAGE_TOO_LARGE' });
    expect(await committed()).toBeNull();
    await copy(true);

    expect(await committed()).toBe(30n);
    expect((await valuesOf(output)).slice(-30)).toEqual(range(0, 30));
  });

  test('with a pipeline for each batch', async () => {
    const { output, producer, newConsumer, committed } = await setUp();

    const running = newConsumer().runBatches((records) => pipeline(records, copyTo(output, 25n), producer.writable()), {
      maxRecords: 10,
    });

    await expect(running).rejects.toMatchObject({ code: 'MESSAGE_TOO_LARGE' });
    expect(await committed()).toBe(20n);
    expect((await valuesOf(output)).slice(0, 20)).toEqual(range(0, 20));
  });
});

describe('a stream that reads ahead of automatic commits', () => {
  async function* doubled(items: AsyncIterable<unknown>) {
    for await (const item of items) yield [item, item];
  }
  const sink = () => new Writable({ objectMode: true, write: (_, __, done) => done() });
  const piped = (source: AsyncIterable<unknown>) => pipeline(source, sink());

  async function warningsUnder(read: (source: AsyncIterable<unknown>) => Promise<unknown>, options: ConsumerOptions) {
    const kafka = newKafka();
    await read(assigned(await topicWith(counted(3)), options, kafka).records({ untilEnd: true }));
    return warningsOf(kafka);
  }

  test.each<{ form: string; read: Parameters<typeof warningsUnder>[0] }>([
    { form: 'a pipeline', read: piped },
    {
      form: 'a pipeline of generators',
      read: (source) => pipeline(source, doubled, doubled, doubled, doubled, sink()),
    },
    { form: 'Readable.from', read: (source) => Readable.from(source).toArray() },
    { form: 'ReadableStream.from', read: (source) => ReadableStream.from(source).pipeTo(new WritableStream()) },
  ])('is warned of: $form', async ({ read }) => {
    expect(await warningsUnder(read, inNewGroup())).toEqual([expect.stringContaining('enableAutoCommit: false')]);
  });

  test('is not suspected without such commits, nor in a loop that a stream has started', async () => {
    const loopAtEnd = (source: AsyncIterable<unknown>) =>
      new Promise((resolve) => sink().end(() => resolve(collect(source))));

    expect(await warningsUnder(piped, { ...inNewGroup(), enableAutoCommit: false })).toEqual([]);
    expect(await warningsUnder(piped, {})).toEqual([]);
    expect(await warningsUnder(loopAtEnd, inNewGroup())).toEqual([]);
  });
});
