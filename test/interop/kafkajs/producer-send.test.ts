import { describe, expect, onTestFinished, test } from 'vitest';
import { InitProducerId } from '../../../src/protocol/apis/init-producer-id.js';
import { Metadata } from '../../../src/protocol/apis/metadata.js';
import { Produce } from '../../../src/protocol/apis/produce.js';
import { ErrorCode } from '../../../src/protocol/error-codes.js';
import { brokers, createTopic, eventually, newKafka, uniqueName } from '../../support/kafka.js';
import {
  connectedProducer,
  failureOf,
  FEW_RETRIES,
  producerOf,
  valuesIn,
  written,
} from '../../support/kafkajs-producer.js';
import { onBoth, ours } from '../../support/kafkajs.js';
import { startProxy } from '../../support/proxy/proxy.js';

const numbers = (count: number) => Array.from({ length: count }, (_, index) => String(index));
const messagesOf = (...values: string[]) => values.map((value) => ({ value }));
const REFUSED = { name: 'KafkaJSNonRetriableError', retriable: false };

describe('send', () => {
  for (const idempotent of [false, true]) {
    onBoth(`gives a result for each partition, with idempotent: ${idempotent}`, async (kafkajs) => {
      const [topic, other] = [await createTopic({ partitions: 3 }), await createTopic()];
      const producer = await connectedProducer(kafkajs, { idempotent });
      const result = (topicName: string, partition: number, baseOffset: string) => ({
        ...{ topicName, partition, baseOffset },
        ...{ errorCode: 0, logAppendTime: '-1', logStartOffset: '0' },
      });
      const messages = [2, 0, 2].map((partition) => ({ partition, value: 'x' }));
      const first = await producer.send({ topic, messages });
      expect(first.sort((a, b) => a.partition - b.partition)).toEqual([result(topic, 0, '0'), result(topic, 2, '0')]);
      const topicMessages = [
        { topic, messages },
        { topic: other, messages: messagesOf('a') },
        { topic: other, messages: messagesOf('b') },
      ];
      const results = await producer.sendBatch({ topicMessages });
      expect(results).toHaveLength(3);
      expect(results).toEqual(
        expect.arrayContaining([result(topic, 0, '1'), result(topic, 2, '2'), result(other, 0, '0')]),
      );
      expect(await valuesIn(other)).toEqual(['a', 'b']);
      expect([
        await producer.send({ topic, messages: [] }),
        await producer.sendBatch({}),
        producer.isIdempotent(),
      ]).toEqual([[], [], idempotent]);
    });
  }

  onBoth('works apart from its producer', async (kafkajs) => {
    const apart = { ...(await connectedProducer(kafkajs)), sendBatch: () => Promise.reject(new Error('not this')) };
    expect(await apart.send({ topic: await createTopic(), messages: messagesOf('a') })).toHaveLength(1);
  });

  onBoth('writes keys, tombstones, headers and timestamps', async (kafkajs) => {
    const [topic, producer] = [await createTopic(), await connectedProducer(kafkajs)];
    const headers = { one: 'é', many: ['a', Buffer.from('b')] };
    const messages = [
      { key: 'ключ', value: null, headers, timestamp: '1700000000005' },
      { key: Buffer.from([255]), value: 'half \ud83d', timestamp: '1700000000000', extra: true },
      { value: '', timestamp: '1700000000009' },
    ];
    await producer.send({ topic, messages });
    const records = await written(topic);
    expect(records.map(({ timestamp }) => timestamp)).toEqual([1700000000005, 1700000000000, 1700000000009]);
    expect([...(records[0]?.headers ?? [])].map(String)).toEqual(['one,é', 'many,a', 'many,b']);
    return records.map(({ key, value }) => ({ key, value }));
  });

  onBoth("gives the broker's time where the topic keeps that", async (kafkajs) => {
    const topic = await createTopic({ configs: { 'message.timestamp.type': 'LogAppendTime' } });
    const [result] = await (await connectedProducer(kafkajs)).send({ topic, messages: messagesOf('a') });
    expect(result?.logAppendTime).toBe(String((await written(topic))[0]?.timestamp));
  });

  onBoth('takes acks, compression and a timeout for each call', async (kafkajs) => {
    const [topic, proxy] = [await createTopic(), await startProxy(brokers)];
    const seen: unknown[] = [];
    proxy.onRequest(Produce, ({ request: { acks, timeoutMs, topicData } }) => {
      seen.push([acks, timeoutMs, topicData[0]?.partitionData[0]?.records?.[22]]);
    });
    const producer = await connectedProducer(kafkajs, {}, { brokers: proxy.brokers });
    await producer.send({ topic, messages: messagesOf('a') });
    expect(await producer.send({ topic, messages: messagesOf('b'), acks: 0 })).toEqual([]);
    await producer.send({
      topic,
      messages: messagesOf('c'),
      acks: 1,
      timeout: 1234,
      compression: kafkajs.CompressionTypes.GZIP,
    });
    expect(seen).toEqual([
      [-1, 30_000, 0],
      [0, 30_000, 0],
      [1, 1234, 1],
    ]);
    expect(await valuesIn(topic)).toEqual(['a', 'b', 'c']);
  });

  onBoth('refuses wrong arguments, and calls while it is not connected', async (kafkajs) => {
    const [topic, producer] = [await createTopic(), producerOf(kafkajs, { idempotent: true })];
    const good = { topic, messages: messagesOf('a') };
    for (const wrong of [{ topic: null }, { messages: null }, { messages: [{ key: 'k' }] }, { acks: 1 }])
      expect(await failureOf(producer.send({ ...good, ...(wrong as object) }))).toEqual(REFUSED);
    expect(await failureOf(producer.send(good))).toEqual({ name: 'KafkaJSError', retriable: true });
    await producer.connect();
    const leaving = producer.disconnect();
    expect(await failureOf(producer.send(good))).toEqual(REFUSED);
    await leaving;
    await producer.connect();
    expect(await producer.send(good)).toMatchObject([{ baseOffset: '0' }]);
    expect(() => producerOf(kafkajs, { idempotent: true, retry: { retries: 0 } })).toThrow(
      kafkajs.KafkaJSNonRetriableError,
    );
  });

  onBoth('asks for a topic to be made, unless allowAutoTopicCreation is false', async (kafkajs) => {
    const [topic, proxy] = [await createTopic(), await startProxy(brokers)];
    const asked = new Set<string>();
    proxy.onRequest(Metadata, ({ request, header }) => {
      if (request.topics?.length) asked.add(`${header.clientId} ${request.allowAutoTopicCreation}`);
    });
    for (const allowAutoTopicCreation of [undefined, false]) {
      const config = { brokers: proxy.brokers, clientId: String(allowAutoTopicCreation) };
      const producer = await connectedProducer(kafkajs, { allowAutoTopicCreation }, config);
      await producer.send({ topic, messages: messagesOf('a') });
    }
    expect([...asked]).toEqual(['undefined true', 'false false']);
  });

  onBoth('fails for a topic that has been deleted, when its retries are over', async (kafkajs) => {
    const topic = await createTopic();
    const producer = await connectedProducer(kafkajs, { allowAutoTopicCreation: false, retry: FEW_RETRIES });
    await producer.send({ topic, messages: messagesOf('a') });
    await newKafka().admin().deleteTopics([topic]);
    const failure = await eventually(() => failureOf(producer.send({ topic, messages: messagesOf('b') })), {
      timeoutMs: 10_000,
    });
    expect(failure.cause?.type).toBe('UNKNOWN_TOPIC_OR_PARTITION');
    return failure;
  });

  onBoth('fails for a missing or invalid topic, and goes on', async (kafkajs) => {
    const topic = await createTopic();
    const producer = await connectedProducer(kafkajs, { allowAutoTopicCreation: false, retry: FEW_RETRIES });
    const messages = messagesOf('a');
    const missing = await failureOf(producer.send({ topic: uniqueName('missing'), messages }));
    const invalid = await failureOf(producer.send({ topic: 'not valid!', messages }));
    expect(missing.cause?.type).toBe('UNKNOWN_TOPIC_OR_PARTITION');
    expect(await producer.send({ topic, messages })).toHaveLength(1);
    return { missing, invalid };
  });

  onBoth("writes a call's share of a partition whole or not at all, whatever it is sent with", async (kafkajs) => {
    const topic = await createTopic({ configs: { 'max.message.bytes': '2000' } });
    const producer = await connectedProducer(kafkajs);
    await producer.send({ topic, messages: messagesOf('first') });
    const fitting = (value: string) => producer.send({ topic, messages: messagesOf(value.padEnd(1200)) });
    const [, failure] = await Promise.all([
      fitting('a'),
      failureOf(producer.send({ topic, messages: messagesOf(...numbers(3).map((value) => value.padEnd(1000))) })),
      fitting('b'),
    ]);
    expect(failure).toEqual({ name: 'KafkaJSProtocolError', type: 'MESSAGE_TOO_LARGE', code: 10, retriable: false });
    expect((await valuesIn(topic)).map((value) => value.trim()).sort()).toEqual(['a', 'b', 'first']);
  });

  onBoth('fails only the call whose record the broker refuses', async (kafkajs) => {
    const topic = await createTopic({ configs: { 'cleanup.policy': 'compact' } });
    const producer = await connectedProducer(kafkajs, { idempotent: true });
    const keyed = (key: string | null) => producer.send({ topic, messages: [{ key, value: key }] });
    await keyed('a');
    const [, failure] = await Promise.all([keyed('b'), failureOf(keyed(null)), keyed('c')]);
    expect(await valuesIn(topic)).toEqual(['a', 'b', 'c']);
    return failure;
  });

  onBoth('takes 40 MB in one call, and 5 MB in one record', async (kafkajs) => {
    const topic = await createTopic({ partitions: 4, configs: { 'max.message.bytes': '20000000' } });
    const value = Buffer.alloc(5_000_000, 'x');
    const producer = await connectedProducer(kafkajs);
    expect(await producer.send({ topic, messages: numbers(8).map(() => ({ value })) })).toHaveLength(4);
    expect((await written(topic)).map((record) => record.value?.equals(value))).toEqual(Array(8).fill(true));
  });

  onBoth('gives up after its number of retries', async (kafkajs) => {
    const topic = await createTopic();
    const proxy = await startProxy(brokers);
    let tries = 0;
    proxy.onResponse(Produce, ({ response }) => {
      tries++;
      for (const each of response.responses)
        for (const answer of each.partitionResponses) Object.assign(answer, { errorCode: 6 });
    });
    const producer = await connectedProducer(kafkajs, { retry: FEW_RETRIES }, { brokers: proxy.brokers });
    const failure = await failureOf(producer.send({ topic, messages: messagesOf('a') }));
    expect([tries, failure.name, failure.cause?.type]).toEqual([
      3,
      'KafkaJSNumberOfRetriesExceeded',
      'NOT_LEADER_FOR_PARTITION',
    ]);
    return failure;
  });
});

describe('partitioners', () => {
  onBoth('place keys, when a program calls them itself', ({ Partitioners }) => {
    const partitionMetadata = numbers(7).map((_, partitionId) => ({
      partitionId,
      partitionErrorCode: 0,
      leader: partitionId === 3 ? -1 : 0,
      replicas: [],
      isr: [],
    }));
    return Object.entries(Partitioners).map(([name, create]) => {
      const partitioner = create();
      const place = (message: object) =>
        partitioner({ topic: 't', partitionMetadata, message: { value: '', ...message } });
      expect(
        numbers(6)
          .map(() => place({}))
          .sort(),
      ).toEqual([0, 1, 2, 4, 5, 6]);
      expect(place({ key: 'a', partition: 0 })).toBe(0);
      return [
        name,
        numbers(200).flatMap((text, size) => ['é'.repeat(size), Buffer.from(text), size].map((key) => place({ key }))),
      ];
    });
  });

  onBoth("ask a program's own, with the topic's partitions and its message", async (kafkajs) => {
    const topic = await createTopic({ partitions: 2 });
    const seen: unknown[] = [];
    const producer = await connectedProducer(kafkajs, {
      createPartitioner: () => (given) => {
        seen.push(
          given.topic === topic,
          given.message,
          given.partitionMetadata.toSorted((a, b) => a.partitionId - b.partitionId),
        );
        return 1;
      },
    });
    expect(await producer.send({ topic, messages: [{ value: 'a', partition: 0 }] })).toMatchObject([{ partition: 1 }]);
    return seen;
  });
});

describe('unlike KafkaJS', () => {
  test('calls keep their order and their own offsets, through all codecs and acks, and disconnect waits for them', async () => {
    const [topic, producer] = [await createTopic(), await connectedProducer(ours)];
    const calls = numbers(60).map((value, index) => {
      const options = {
        compression: Object.values(ours.CompressionTypes).filter((type) => typeof type === 'number')[
          Math.floor(index / 3) % 5
        ],
        acks: [-1, 1, 0][Math.floor(index / 7) % 3],
      };
      return producer.send({ topic, messages: messagesOf(value, value), ...options });
    });
    await producer.disconnect();
    const offsets = (await Promise.all(calls)).map(([result], index) => Number(result?.baseOffset ?? 2 * index));
    expect(offsets).toEqual(numbers(60).map((value) => 2 * Number(value)));
    await eventually(async () => expect(await valuesIn(topic)).toEqual(numbers(60).flatMap((value) => [value, value])));
  });

  test('a message for a partition that does not exist is refused, not dropped', async () => {
    const [topic, producer] = [await createTopic(), await connectedProducer(ours)];
    const failure = await failureOf(producer.send({ topic, messages: [{ value: 'a' }, { value: 'b', partition: 1 }] }));
    expect(failure).toMatchObject({ name: 'KafkaJSProtocolError', type: 'UNKNOWN_TOPIC_OR_PARTITION' });
    expect(await valuesIn(topic)).toEqual([]);
  });

  test('a registered codec that writes another format is refused, so that nothing goes out without it', async () => {
    const { CompressionCodecs, CompressionTypes } = ours;
    const [topic, producer] = [await createTopic(), await connectedProducer(ours)];
    const send = (value) => producer.send({ topic, messages: messagesOf(value), compression: CompressionTypes.GZIP });
    await send('a');
    const builtIn = CompressionCodecs[CompressionTypes.GZIP];
    onTestFinished(() => void (CompressionCodecs[CompressionTypes.GZIP] = builtIn));
    const scramble = (buffer) => buffer.map((byte) => byte ^ 0x55);
    const codecs = [
      async (encoder) => scramble(await builtIn().compress(encoder)),
      ({ buffer }) => builtIn().compress({ buffer: scramble(buffer) }),
    ];
    for (const compress of codecs) {
      CompressionCodecs[CompressionTypes.GZIP] = () => ({ compress });
      await expect(send('b')).rejects.toMatchObject({ ...REFUSED, message: expect.stringContaining('standard gzip') });
    }
    expect(await valuesIn(topic)).toEqual(['a']);
  });

  test('an idempotent producer that gets no producer id gives up when its retries would', async () => {
    const [topic, proxy] = [await createTopic(), await startProxy(brokers)];
    const producer = await connectedProducer(
      ours,
      { idempotent: true, retry: FEW_RETRIES },
      { brokers: proxy.brokers },
    );
    proxy.onRequest(InitProducerId, () => ({
      reply: { errorCode: ErrorCode.COORDINATOR_LOAD_IN_PROGRESS, producerId: -1n, producerEpoch: -1 },
    }));
    expect(await failureOf(producer.send({ topic, messages: messagesOf('a') }))).toMatchObject({
      name: 'KafkaJSNumberOfRetriesExceeded',
      cause: { type: 'GROUP_LOAD_IN_PROGRESS' },
    });
    expect(await valuesIn(topic)).toEqual([]);
  });

  test('each codec can be called, and replaced', async () => {
    const { CompressionCodecs, CompressionTypes } = ours;
    const buffer = Buffer.from('text '.repeat(100));
    for (const codec of Object.values(CompressionCodecs).map((make) => make()))
      expect(await codec.decompress(await codec.compress({ buffer }))).toEqual(buffer);
    const builtIn = CompressionCodecs[CompressionTypes.Snappy];
    onTestFinished(() => void (CompressionCodecs[CompressionTypes.Snappy] = builtIn));
    CompressionCodecs[CompressionTypes.Snappy] = () => builtIn();
    const [topic, producer] = [await createTopic(), await connectedProducer(ours)];
    await producer.send({ topic, messages: messagesOf('a'), compression: CompressionTypes.Snappy });
    expect(await valuesIn(topic)).toEqual(['a']);
  });
});
