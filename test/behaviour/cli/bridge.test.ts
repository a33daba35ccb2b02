import { expect, test } from 'vitest';
import { clientOf, committedBy, http, membersOf } from '../../support/bridge.js';
import { newFolder } from '../../support/folder.js';
import { brokers, createTopic, eventually } from '../../support/kafka.js';
import { drover, program } from '../../support/process.js';
import { counted, topicWith } from '../../support/records.js';
import { avroRecord, startRegistry } from '../../support/schema-registry.js';
import { selfSigned } from '../../support/security/certificate.js';

const { saved } = newFolder();
const command = ['bridge', '--bootstrap-server', brokers.join(), '--port', '0', '--json'];

async function start(...flags) {
  const child = drover.start([...command, ...flags]);
  return { child, ...clientOf(JSON.parse(await child.line('url')).url) };
}

test('SIGTERM answers a waiting poll, finishes sends, commits and leaves the group', async () => {
  const [{ topic }, other] = [await topicWith(counted(3)), await createTopic()];
  const properties = ['linger.ms=2000', 'auto.commit.interval.ms=100'].flatMap((property) => [
    '--command-property',
    property,
  ]);
  const { child, consumer, send } = await start(...properties);
  const { group, read, poll } = await consumer(topic);
  await read(3);
  const waiting = poll('timeout=300000');
  await expect.poll(() => committedBy(group)).toEqual([3]);
  await send(`${other}?async=true`, 'text', [{ value: 'a' }]);

  expect(await child.stop('SIGTERM')).toMatchObject({ exitCode: 0, stderr: '' });

  expect(await waiting).toMatchObject({ status: 200, json: [] });
  expect(await membersOf(group)).toBe(0);
  const { stdout } = await drover.run([
    'consume',
    '--bootstrap-server',
    brokers.join(),
    '--topic',
    other,
    '--from-beginning',
    '--until-end',
  ]);
  expect(stdout).toBe('a\n');
});

test('it serves TLS, with a token', async () => {
  const { cert, key } = selfSigned('127.0.0.1');
  const [certFile, token] = [saved('cert.pem', cert), 'a-token-of-16-characters'];
  const { url } = await start(
    '--tls-cert',
    certFile,
    '--tls-key',
    saved('key.pem', key),
    '--token-file',
    saved('token', `${token}\n`),
  );
  const curl = program('curl', (args) => [
    '-sS',
    '--noproxy',
    '*',
    '--cacert',
    certFile,
    '-X',
    'POST',
    `${url}/consumers/g`,
    ...args,
  ]);

  expect((await curl.run()).stdout).toContain('"error_code":401');
  expect((await curl.run(['-H', `Authorization: Bearer ${token}`])).stdout).toContain('"base_uri":"https://127.0.0.1:');
});

test('it takes a registry, and has probes and metrics on a second port', async () => {
  const [registry, topic] = [await startRegistry(), await createTopic()];
  registry.register(`${topic}-key`, '"long"');
  registry.register(`${topic}-value`, avroRecord({ id: 'int' }));
  const { child, send, consumer } = await start(
    '--schema-registry',
    registry.url,
    '--registry-keys',
    '--metrics-port',
    '0',
  );
  const second = await eventually(() => /http:\S+(?=\/metrics)/.exec(child.stderr)[0]);

  await send(topic, 'registry', [{ key: 7, value: { id: 1 } }]);
  expect(await (await consumer(topic, { format: 'registry', name: 'first' })).read(1)).toMatchObject([
    { key: 7, value: { id: 1 } },
  ]);

  for (const path of ['/healthy', '/ready', '/healthz']) expect((await http('GET', second + path)).status).toBe(204);
  expect(await (await fetch(`${second}/metrics`)).text()).toMatch(/records_consumed_total\{.*consumer="first".*} 1/);
});

test.each([
  [['--host', '0.0.0.0'], /needs --token-file, or else --allow-anonymous/],
  [['--token-file', saved('short', 'secret')], /16 to 1,024/],
  [['--tls-cert', 'cert.pem'], /need each other/],
  [['--tls-cert', saved('bad', 'secret'), '--tls-key', saved('bad', 'secret')], /cannot use this certificate/],
])('it does not start with %j', async (flags, message) => {
  const { exitCode, stderr } = await drover.run([...command, ...flags]);
  expect({ exitCode, stderr }).toEqual({ exitCode: 1, stderr: expect.stringMatching(message) });
  expect(stderr).not.toContain('secret');
});
