import { readFileSync } from 'node:fs';
import { connect, createSecureContext } from 'node:tls';
import type { KafkaConfig, Mechanism } from 'kafkajs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Client } from '../../../packages/kafkajs/lib/client/client.js';
import { commonEvents } from '../../../packages/kafkajs/lib/client/instrumentation.js';
import { newLogger } from '../../../packages/kafkajs/lib/client/logger.js';
import { newConsumer } from '../../../src/consumer/consumer.js';
import { eventually, uniqueName } from '../../support/kafka.js';
import { connectedProducer, failureOf, FEW_RETRIES, producerOf } from '../../support/kafkajs-producer.js';
import { onBoth, ours, type KafkaJS } from '../../support/kafkajs.js';
import { STORE_PASSWORD } from '../../support/security/key-stores.js';
import { PASSWORD } from '../../support/security/secured-kafka.js';
import { ca, file, guest, issuer, newTopic, plain, scram, secured } from './set-up.js';

const messages = [{ value: 'a' }];
const withSsl = (ssl: KafkaConfig['ssl'], broker = secured.tls) => ({ brokers: [broker], ssl });
/** With a copy, since KafkaJS writes into the object. */
const withSasl = (sasl: object) => ({
  ...withSsl({ ca }, secured.sasl),
  sasl: { ...sasl } as Mechanism,
  // This broker's sessions are shorter than the default.
  reauthenticationThreshold: 500,
});
const pfx = () => ({ ca: [Buffer.from(ca)], pfx: readFileSync(file('ec.p12')), passphrase: STORE_PASSWORD });
const oauth = { mechanism: 'oauthbearer', oauthBearerProvider: () => Promise.resolve({ value: issuer.token() }) };

/** PLAIN again, but from the outside. */
const provider = (answers: Buffer[] = []): Mechanism => ({
  mechanism: 'plain',
  authenticationProvider: ({ saslAuthenticate }) => ({
    async authenticate() {
      const message = Buffer.from(`\0app\0${PASSWORD}`);
      await saslAuthenticate({
        request: { encode: () => Buffer.concat([Buffer.of(0, 0, 0, message.length), message]) },
        response: { decode: (bytes) => bytes, parse: (bytes) => answers.push(bytes) },
      });
    },
  }),
});

async function sends(kafkajs: KafkaJS, config: Partial<KafkaConfig>): Promise<void> {
  const producer = await connectedProducer(kafkajs, {}, config);
  expect(await producer.send({ topic: await newTopic(), messages })).toMatchObject([{ baseOffset: '0' }]);
}

describe('the KafkaJS package', () => {
  const ways: Record<string, () => Partial<KafkaConfig>> = {
    'a pfx': () => withSsl(pfx(), secured.mutual),
    'a key, a cert and ciphers': () =>
      withSsl({ ca, ...secured.identity, ciphers: 'TLS_AES_128_GCM_SHA256' }, secured.mutual),
    'a secureContext': () => withSsl({ secureContext: createSecureContext({ ca }) }),
    'no check of the certificate': () => withSsl({ rejectUnauthorized: false }),
    'a socketFactory that speaks TLS': () => ({
      ...withSasl(plain),
      socketFactory: ({ host, port, ssl, onConnect }) => connect({ host, port, ...ssl }, onConnect),
    }),
    PLAIN: () => withSasl(plain),
    'SCRAM-SHA-256': () => withSasl({ ...scram, mechanism: 'SCRAM-SHA-256' }),
    'SCRAM-SHA-512': () => withSasl(scram),
    OAUTHBEARER: () => withSasl(oauth),
  };
  for (const [way, config] of Object.entries(ways)) onBoth(`sends with ${way}`, (kafkajs) => sends(kafkajs, config()));

  onBoth("gives a provider the broker's answers with their length in front", async (kafkajs) => {
    const answers: Buffer[] = [];
    await sends(kafkajs, withSasl(provider(answers)));
    expect(answers[0]).toEqual(Buffer.alloc(4));
  });

  onBoth('takes a changed password for its next connection', async (kafkajs) => {
    const config = withSasl({ ...plain, password: 'old' });
    const producer = producerOf(kafkajs, {}, config);
    expect((await failureOf(producer.connect())).name).toBe('KafkaJSSASLAuthenticationError');
    Object.assign(config.sasl, { password: PASSWORD });
    await producer.disconnect();
    await producer.connect();
  });

  const refusals: Record<string, [() => Partial<KafkaConfig>, string]> = {
    'an untrusted certificate': [() => withSsl(true), 'KafkaJSNumberOfRetriesExceeded'],
    'what checkServerIdentity refuses': [
      () => withSsl({ ca, checkServerIdentity: () => new Error('no') }),
      'KafkaJSNumberOfRetriesExceeded',
    ],
    'a wrong password': [() => withSasl({ ...scram, password: 'wrong' }), 'KafkaJSSASLAuthenticationError'],
    'a missing password': [() => withSasl({ ...plain, password: undefined }), 'KafkaJSSASLAuthenticationError'],
    'a mechanism that the broker lacks': [
      () => withSasl({ mechanism: 'aws', authorizationIdentity: 'a', accessKeyId: 'b', secretAccessKey: 'c' }),
      'KafkaJSProtocolError',
    ],
  };
  for (const [refusal, [config, name]] of Object.entries(refusals)) {
    onBoth(`fails on ${refusal}`, async (kafkajs) => {
      const failure = await failureOf(producerOf(kafkajs, {}, { ...config(), retry: FEW_RETRIES }).connect());
      expect(failure.name).toBe(name);
      return failure;
    });
  }

  test('asks again for a token that did not come', async () => {
    const oauthBearerProvider = vi.fn(oauth.oauthBearerProvider).mockRejectedValueOnce(new Error('later'));
    await sends(ours, withSasl({ ...oauth, oauthBearerProvider }));
  });

  onBoth('fails on a topic that it may not write', async (kafkajs) => {
    const producer = await connectedProducer(kafkajs, {}, withSasl(guest));
    const failure = await failureOf(producer.send({ topic: await newTopic(), messages }));
    expect(failure.cause?.type).toBe('TOPIC_AUTHORIZATION_FAILED');
    return failure;
  });

  test('keeps its members through a blocked event loop, but for those that connect by a closure', async () => {
    const configs = [
      withSsl(pfx(), secured.mutual),
      withSasl(scram),
      withSasl(oauth),
      withSasl(provider()),
      withSsl({ ca, checkServerIdentity: () => undefined }),
    ];
    const [topic, log] = [await newTopic(), vi.fn()];
    const members = configs.map(async (config) => {
      const shared = { config, logger: newLogger(2, () => log), transactionListeners: new Set<never>() };
      const client = new Client(shared, 'Consumer', commonEvents('consumer'), {});
      onTestFinished(() => client.disconnect());
      const options = { groupId: uniqueName('group'), sessionTimeoutMs: 3000, heartbeatIntervalMs: 200 };
      const consumer = newConsumer((await client.connect()).consumer(options));
      const onLost = vi.fn();
      consumer.subscribe([topic], { onLost });
      await consumer.ready();
      return { consumer, onLost };
    });
    const joined = await Promise.all(members);
    expect(log).not.toHaveBeenCalled();
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5000);
    const losses = () => joined.map(({ onLost }) => onLost.mock.calls.length);
    await eventually(async () => {
      await Promise.all(joined.map(({ consumer }) => consumer.poll({ timeoutMs: 100 })));
      expect(losses().slice(3)).toEqual([1, 1]);
    });
    expect(losses()).toEqual([0, 0, 0, 1, 1]);
  });
});
