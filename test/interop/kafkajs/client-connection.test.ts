import { connect, Socket } from 'node:net';
import { expect, test, vi } from 'vitest';
import { freePort } from '../../../scripts/kafka/ports.js';
import { Produce } from '../../../src/protocol/apis/produce.js';
import { SaslAuthenticate } from '../../../src/protocol/apis/sasl-authenticate.js';
import { SaslHandshake } from '../../../src/protocol/apis/sasl-handshake.js';
import { brokers, createTopic, eventually } from '../../support/kafka.js';
import { connectedProducer, failureOf, FEW_RETRIES, producerOf, valuesIn } from '../../support/kafkajs-producer.js';
import { onBoth, ours } from '../../support/kafkajs.js';
import { startProxy } from '../../support/proxy/proxy.js';

const messages = [{ value: 'a' }];
const nowhere = async () => `127.0.0.1:${await freePort()}`;
const typesOf = (payload: object) =>
  Object.fromEntries(Object.entries(payload).map(([name, value]) => [name, typeof value]));

onBoth('connect gives up on a broker that is not there, after its retries', async (kafkajs) => {
  const failure = await failureOf(
    producerOf(kafkajs, {}, { brokers: [await nowhere()], retry: FEW_RETRIES }).connect(),
  );
  expect(failure).toMatchObject({ retryCount: 2, cause: { name: 'KafkaJSConnectionError', code: 'ECONNREFUSED' } });
  return failure;
});

onBoth('connect refuses brokers that name none', async (kafkajs) => {
  const wrong = [[], [''], null, () => [], () => Promise.reject(new Error('no'))];
  const failures = wrong.map((given) => failureOf(producerOf(kafkajs, {}, { brokers: given as never }).connect()));
  const names = (await Promise.all(failures)).map(({ name }) => name);
  expect(names).toEqual([...Array(4).fill('KafkaJSNonRetriableError'), 'KafkaJSConnectionError']);
});

onBoth('a brokers function is asked again, and unknown or null options do no harm', async (kafkajs) => {
  const find = vi
    .fn()
    .mockResolvedValueOnce([await nowhere()])
    .mockResolvedValue(brokers);
  const config = { brokers: find, retry: FEW_RETRIES, ssl: null, sasl: null, unheardOf: 1 };
  const producer = await connectedProducer(kafkajs, { maxInFlightRequests: null as never }, config as never);
  expect(await producer.send({ topic: await createTopic(), messages })).toHaveLength(1);
});

test('a brokers function is asked again when all the known brokers are gone', async () => {
  const [topic, first] = [await createTopic(), await startProxy(brokers)];
  let current = first.brokers;
  const producer = await connectedProducer(ours, {}, { brokers: () => current });
  await producer.send({ topic, messages });
  current = brokers;
  await first.close();
  await producer.send({ topic, messages: [{ value: 'b' }] });
  expect(await valuesIn(topic)).toEqual(['a', 'b']);
});

onBoth('a socketFactory makes every connection', async (kafkajs) => {
  const asked = new Set<string>();
  const producer = await connectedProducer(
    kafkajs,
    {},
    {
      socketFactory({ host, port, ssl, onConnect }) {
        asked.add(JSON.stringify([`${host}:${port}`, ssl]));
        return connect({ host, port }, onConnect);
      },
    },
  );
  await producer.send({ topic: await createTopic(), messages });
  expect(asked).toContain(JSON.stringify([brokers[0], null]));
});

onBoth('connectionTimeout ends the wait for a socket', async (kafkajs) => {
  const config = { connectionTimeout: 20, retry: FEW_RETRIES, socketFactory: () => new Socket() };
  const failure = await failureOf(producerOf(kafkajs, {}, config).connect());
  expect(failure.cause?.name).toBe('KafkaJSConnectionError');
  return failure;
});

onBoth('events tell of the connection and of each request', async (kafkajs) => {
  const [topic, producer] = [await createTopic(), producerOf(kafkajs, { maxInFlightRequests: 1 }, { clientId: 'me' })];
  const { events } = producer;
  const [order, requests, queues] = [[] as string[], new Map<string, object>(), [] as object[]];
  for (const type of [events.CONNECT, events.DISCONNECT]) producer.on(type, (event) => order.push(event.type));
  producer.on(events.REQUEST, ({ payload }) => requests.set(payload.apiName, payload));
  producer.on(events.REQUEST_QUEUE_SIZE, ({ payload }) => queues.push(payload));
  producer.on(events.CONNECT, () => order.push('removed'))();
  expect(() => producer.on('unknown' as never, () => undefined)).toThrow(kafkajs.KafkaJSNonRetriableError);
  await producer.connect();
  expect(requests.has('ApiVersions')).toBe(true);
  await Promise.all([1, 2, 3].map(() => producer.send({ topic, messages })));
  await producer.disconnect();
  expect(order).toEqual(['producer.connect', 'producer.disconnect']);
  expect(requests.get('Produce')).toMatchObject({ apiKey: 0, clientId: 'me', broker: brokers[0] });
  expect(queues).toContainEqual({ broker: brokers[0], clientId: 'me', queueSize: 1 });
  return [events, typesOf(requests.get('Produce') ?? {})];
});

onBoth('a request times out, unless that is not enforced', async (kafkajs) => {
  const [topic, proxy] = [await createTopic(), await startProxy(brokers)];
  const timeouts: object[] = [];
  const [strict, patient] = await Promise.all(
    [true, false].map((enforceRequestTimeout) =>
      connectedProducer(
        kafkajs,
        { retry: { retries: 0 } },
        { brokers: proxy.brokers, requestTimeout: 1500, enforceRequestTimeout },
      ),
    ),
  );
  strict?.on(strict.events.REQUEST_TIMEOUT, ({ payload }) => timeouts.push(payload));
  let [held, isOver] = [0, false];
  proxy.onRequest(Produce, async () => {
    held++;
    await eventually(() => expect(isOver).toBe(true));
  });
  const late = patient?.send({ topic, messages });
  await eventually(() => expect(held).toBe(1));
  const failure = await failureOf(strict?.send({ topic, messages }) ?? Promise.resolve());
  isOver = true;
  expect(await late).toHaveLength(1);
  expect(failure.cause?.name).toBe('KafkaJSRequestTimeoutError');
  expect(timeouts).toMatchObject([{ apiName: 'Produce' }]);
  return [failure, timeouts.map(typesOf)];
});

onBoth("the mechanism aws sends its four fields, which no broker of Apache's takes", async (kafkajs) => {
  const proxy = await startProxy(brokers);
  const sent = new Set<string>();
  proxy.onRequest(SaslHandshake, () => ({ reply: { errorCode: 0, mechanisms: ['AWS'] } }));
  proxy.onRequest(SaslAuthenticate, ({ request }) => {
    sent.add(Buffer.from(request.authBytes).toString());
    return { reply: { errorCode: 0, errorMessage: null, authBytes: Buffer.alloc(0), sessionLifetimeMs: 0n } };
  });
  const sasl = { mechanism: 'aws', authorizationIdentity: 'a', accessKeyId: 'b', secretAccessKey: 'c' } as const;
  const producer = await connectedProducer(kafkajs, {}, { brokers: proxy.brokers, sasl });
  await producer.send({ topic: await createTopic(), messages });
  expect([...sent]).toEqual(['a\0b\0c\0']);
});

onBoth('a logCreator gets the entries of the level that is set', (kafkajs) => {
  const entries: unknown[] = [];
  const kafka = new kafkajs.Kafka({
    brokers,
    logLevel: kafkajs.logLevel.WARN,
    logCreator: (level) => (entry) =>
      entries.push({ ...entry, created: level, log: { ...entry.log, timestamp: typeof entry.log.timestamp } }),
  });
  const logger = kafka.producer().logger();
  logger.info('hidden');
  logger.warn('shown', { extra: 1 });
  kafka.logger().setLogLevel(kafkajs.logLevel.DEBUG);
  kafka.logger().debug('now shown');
  logger.debug('in a namespace');
  expect(entries.length).toBeGreaterThan(1);
  return entries;
});
