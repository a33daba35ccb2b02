import { writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { describe, expect, test, vi } from 'vitest';
import { sleep } from '../../../src/base/wait.js';
import { Connection } from '../../../src/network/connection.js';
import type { Login } from '../../../src/network/sasl/login.js';
import * as oauthBearerModule from '../../../src/network/sasl/oauth-bearer.js';
import type { SaslExchange } from '../../../src/network/sasl/options.js';
import * as scramModule from '../../../src/network/sasl/scram.js';
import { balanced, fill, handledOnce, Member, placeOf } from '../../support/group.js';
import { newKafka, uniqueName, warningsOf } from '../../support/kafka.js';
import { nodeScript } from '../../support/process.js';
import { inNewGroup, readToEnd } from '../../support/records.js';
import { ALIASES, PASSWORD, REAUTH_MS } from '../../support/security/secured-kafka.js';
import { ca, endpoint, file, issuer, newTopic, plain, scram, secured, using } from './set-up.js';

/** As a user's module: PLAIN again, but from the outside. */
const OWN_MECHANISM = `export default (password) => ({
  name: 'PLAIN',
  authenticate: async ({ send }) => void (await send(Buffer.from('\\0app\\0' + password))),
  forHeartbeatThread: () => ({ module: import.meta.url, data: password }),
});`;

describe('sessions are renewed', () => {
  /** Below the retries, which would hide a broken connection. */
  function watchRequests() {
    const { mock } = vi.spyOn(Connection.prototype, 'send');
    return () => mock.settledResults.filter(({ type }) => type === 'rejected');
  }

  /** Sees each `authenticate` of the logins that this function of the module makes from now on. */
  function watchLogins(module: object, name: string) {
    const makers = module as Record<string, (...given: unknown[]) => Login>;
    const make = makers[name];
    const calls = vi.fn((login: Login, exchange: SaslExchange) => login.authenticate(exchange));
    vi.spyOn(makers, name).mockImplementation((...given) => {
      const login = make(...given);
      return { ...login, authenticate: (exchange) => calls(login, exchange) };
    });
    return calls;
  }

  test('under load, and behind long polls and a join that outlast them, and no request fails', async () => {
    const logins = watchLogins(scramModule, 'scramLogin');
    const [kafka, topic, quiet] = [newKafka(using(scram)), await newTopic(2), await newTopic()];
    const failures = watchRequests();
    const holdMs = 1.5 * REAUTH_MS;
    const group = {
      kafka,
      groupId: uniqueName('group'),
      topics: [topic],
      partitionAssignmentStrategy: ['range'],
    } as const;
    // While it takes its time to let go, the broker holds the other member's join.
    const first = new Member({
      ...group,
      listener: { onRevoked: vi.fn().mockImplementationOnce(() => sleep(holdMs)) },
    });
    const poller = new Member({ kafka, groupId: uniqueName('group'), topics: [quiet], fetchMaxWaitMs: holdMs });
    await balanced([first], 2);
    const second = new Member(group);

    const [producer, until] = [kafka.producer({ lingerMs: 0 }), performance.now() + 3.5 * REAUTH_MS];
    const written: string[] = [];
    const keepWriting = async (partition: number) => {
      while (performance.now() < until) written.push(placeOf(await producer.send({ topic, partition, value: 'x' })));
    };
    await Promise.all([0, 1, 0, 1].map(keepWriting));
    await handledOnce([first, second], written);
    await handledOnce([poller], await fill(quiet, 1, 1, newKafka(using(plain))));

    expect([first.partitions.length, second.partitions.length, warningsOf(kafka)]).toEqual([1, 1, []]);
    expect(failures()).toEqual([]);
    // Three consumers and a producer have no more than 14 connections.
    expect(logins.mock.calls.length).toBeGreaterThan(30);
  });

  test('with fresh tokens, which all clients share', async () => {
    const [kafka, topic] = [newKafka(using({ ...endpoint, scope: 'life:4 shared' })), await newTopic()];
    const failures = watchRequests();
    const member = new Member({ kafka, groupId: uniqueName('group'), topics: [topic] });
    const [producer, startedAt, written] = [kafka.producer(), performance.now(), [] as string[]];
    while (performance.now() < startedAt + 5_000) written.push(placeOf(await producer.send({ topic, value: 'x' })));
    await handledOnce([member], written);

    expect([failures(), warningsOf(kafka)]).toEqual([[], []]);
    const fetches = issuer.grants.filter((form) => form.get('scope')?.includes('shared')).length;
    expect(fetches).toBeGreaterThan(1);
    expect(fetches).toBeLessThanOrEqual(1 + (performance.now() - startedAt) / 1_000);
  });

  test('on a new connection when the principal has changed, and no request fails or is repeated', async () => {
    // As with AWS's signer, whose role session gets a new name.
    const names = [...ALIASES];
    const { mock: logins } = watchLogins(oauthBearerModule, 'oauthBearerLogin');
    const token = () => issuer.token(3, { sub: names.shift() });
    const [kafka, topic] = [newKafka(using({ mechanism: 'oauthbearer', token })), await newTopic(2)];
    const failures = watchRequests();
    const refusals = () => logins.settledResults.filter(({ value }) => /Cannot change principals/.test(String(value)));
    const member = new Member({ kafka, groupId: uniqueName('group'), topics: [topic] });
    const producers = [
      kafka.producer({ lingerMs: 0 }),
      kafka.producer({ lingerMs: 0, acks: 1, enableIdempotence: false }),
    ];
    const written: string[] = [];
    const keepWriting = async (index: number) => {
      while (refusals().length < 10)
        written.push(placeOf(await producers[index >> 1].send({ topic, partition: index % 2, value: 'x' })));
    };
    await Promise.all([0, 1, 2, 3].map(keepWriting));
    await handledOnce([member], written);

    expect([failures(), warningsOf(kafka), member.calls]).toEqual([[], [], ['assigned 0,1']]);
    expect(await readToEnd(kafka.consumer({ ...inNewGroup(), topics: [topic] }))).toHaveLength(written.length);
  });

  test('by the heartbeat thread, while a handler blocks the event loop for two sessions', async () => {
    writeFileSync(file('mechanism.mjs'), OWN_MECHANISM);
    const own = `(await import(${JSON.stringify(pathToFileURL(file('mechanism.mjs')))})).default(${JSON.stringify(PASSWORD)})`;
    const kinds = {
      scram: JSON.stringify(scram),
      // The thread must fetch these itself, since none outlasts the block.
      endpoint: JSON.stringify({ ...endpoint, scope: 'life:4' }),
      callback: `{ mechanism: 'oauthbearer', token: () => '${issuer.token()}' }`,
      own,
      ownWithoutData: `{ ...${own}, forHeartbeatThread: undefined }`,
    };
    const outcomes = Object.entries(kinds).map(async ([kind, sasl]) => {
      const [topic, producer] = [await newTopic(), newKafka(using(plain)).producer()];
      await producer.send({ topic, value: 'block' });
      const child = nodeScript(`
        import { Kafka } from 'drover-kafka';
        const options = ${JSON.stringify({ brokers: secured.sasl, tls: { ca } })};
        const kafka = new Kafka({ ...options, sasl: ${sasl}, logger: { warn: console.log } });
        const consumer = kafka.consumer({ groupId: '${topic}', autoOffsetReset: 'earliest', sessionTimeoutMs: 4000, heartbeatIntervalMs: 200 });
        consumer.subscribe(['${topic}'], { onLost: () => console.log('lost') });
        process.once('SIGTERM', () => kafka.close());
        let isFirst = true;
        await consumer.run(({ value }) => {
          if (isFirst) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 8000);
          isFirst = false;
          console.log('handled ' + value);
        });`).start();
      await child.line('handled block');
      await producer.send({ topic, value: 'next' });
      await child.line('handled next');
      const { exitCode, lines } = await child.stop();
      return [kind, { exitCode, lines }] as const;
    });

    const { ownWithoutData, ...others } = Object.fromEntries(await Promise.all(outcomes));
    const kept = { exitCode: 0, lines: ['handled block', 'handled next'] };
    expect(others).toEqual({ scram: kept, endpoint: kept, callback: kept, own: kept });
    expect(ownWithoutData.lines).toContain('lost');
    expect(ownWithoutData.lines.filter((line) => line.includes('has no forHeartbeatThread'))).toHaveLength(1);
  });
});
