import { once } from 'node:events';
import { startBroker } from 'drover-kafka/testing';
import { expect, test } from 'vitest';
import { checkSender } from '../../src/bridge/http/access.js';
import { BRIDGE_DEFAULTS } from '../../src/bridge/options.js';
import { http, rawRequest, startBridge, typeOf, V2 } from '../support/bridge.js';
import { newKafka } from '../support/kafka.js';
import { counted, range, topicWith } from '../support/records.js';

const TOKEN = 'a-token-of-16-characters';
const statusLine = async (socket) => String((await once(socket.resume(), 'data'))[0]).split('\r\n')[0];

test.each([
  [{ host: 'rebound.example' }, 403],
  [{ host: 'localhost/x?' }, 400],
  [{ origin: 'http://localhost' }, 403],
  [{ origin: 'null' }, 403],
  [{ 'sec-fetch-site': 'cross-site' }, 403],
  [{ 'x-forwarded-for': '192.0.2.1' }, 403],
  [{ host: 'localhost:1' }, 200],
  [{ host: 'Bridge.example' }, 200],
])('a request with %j gets %i', async (headers, status) => {
  const { url } = await startBridge({ allowedHosts: ['bridge.example'] });
  expect((await http('GET', url, undefined, headers)).status).toBe(status);
});

test('off loopback, another host name needs a token, and an address does not', () => {
  const check = (host, token?) => () => checkSender({ host }, { ...BRIDGE_DEFAULTS, token, logger: console }, false);
  expect(check('rebound.example')).toThrow(/--allow-host/);
  expect(check('192.0.2.1:8080')).not.toThrow();
  expect(check('bridge.example', TOKEN)).not.toThrow();
});

test('with a token, all but the probes need it', async () => {
  const { url } = await startBridge({ token: TOKEN });
  const get = (path, token) => http('GET', url + path, undefined, token && { authorization: `Bearer ${token}` });
  for (const path of ['/', '/topics', '/openapi/v3', '/nothing'])
    for (const token of [undefined, `${TOKEN}x`])
      expect(await get(path, token)).toMatchObject({ status: 401, headers: { 'www-authenticate': 'Bearer' } });
  expect((await get('/', TOKEN)).json).toEqual({ bridge_version: expect.any(String) });
  expect((await get('/openapi/v3', TOKEN)).json.security).toEqual([{ token: [] }]);
  for (const path of ['/healthy', '/ready']) expect((await get(path)).status).toBe(204);
});

test('base_uri believes no forwarding header, and follows the public URL', async () => {
  const headers = { 'x-forwarded-host': 'forged.example', forwarded: 'host=forged.example;proto=https' };
  const baseOf = async ({ url }) => (await http('POST', `${url}/consumers/g`, { name: 'n' }, headers)).json.base_uri;
  const plain = await startBridge({ allowAnonymous: true });
  expect(await baseOf(plain)).toBe(`${plain.url}/consumers/g/instances/n`);
  const proxied = await startBridge({ allowAnonymous: true, publicUrl: new URL('https://bridge.example/kafka/') });
  expect(await baseOf(proxied)).toBe('https://bridge.example/kafka/consumers/g/instances/n');
});

test('a body over the limit is refused before it has all come, with a length or without', async () => {
  const { url } = await startBridge({ maxBodyBytes: 100 });
  const post = (header, body?) => rawRequest(`${url}/consumers/g`, 'POST', [`content-type: ${V2}`, header], body);
  expect(await statusLine(await post('content-length: 101'))).toContain('413');
  expect(await statusLine(await post('transfer-encoding: chunked', `65\r\n${' '.repeat(101)}\r\n`))).toContain('413');
  expect(await statusLine(await post('transfer-encoding: chunked', '2\r\n{}\r\n0\r\n\r\n'))).toContain('200');
});

test('a body that is sent too slowly is cut off', async () => {
  const { url } = await startBridge({ transferTimeoutMs: 200 });
  expect(await statusLine(await rawRequest(`${url}/consumers/g`, 'POST', ['content-length: 9'], '{'))).toContain('408');
});

test('unfinished bodies together have a limit, and give their room back', async () => {
  const { url } = await startBridge();
  const part = ' '.repeat(4_000_000);
  const post = () => rawRequest(`${url}/consumers/g`, 'POST', ['content-length: 4000001'], part);
  const sockets = await Promise.all(range(0, 17).map(post));
  expect(await Promise.race(sockets.map(statusLine))).toContain('429');
  for (const socket of sockets) socket.destroy();
  await expect.poll(async () => (await http('POST', `${url}/consumers/g`, `${part}{}`)).status).toBe(200);
});

test('a consumer beyond the limit is refused until another is deleted', async () => {
  const { url, consumer } = await startBridge({ maxConsumers: 1 });
  const { base } = await consumer();
  expect(await http('POST', `${url}/consumers/g`)).toMatchObject({ status: 429, headers: { 'retry-after': '1' } });
  await http('DELETE', base);
  expect((await http('POST', `${url}/consumers/g`)).status).toBe(200);
});

test("no consumer is made, or starts to read, while large batches fill the consumers' memory", async () => {
  const { topic } = await topicWith(counted(3, { bytes: 500_000 }));
  const { url, consumer } = await startBridge({ consumerMemory: 400_000, maxConsumers: 10_000 });
  const [first, second] = [await consumer(topic), await consumer(topic)];
  await first.read(1);
  await expect.poll(async () => (await http('POST', `${url}/consumers/g`)).text).toContain('--consumer-memory');
  expect((await http('GET', `${second.base}/records`, undefined, { accept: typeOf('text') })).status).toBe(429);
});

test('the bridge stays healthy, but is not ready, once Kafka is away', async () => {
  const broker = await startBroker();
  const { url } = await startBridge({}, newKafka({ brokers: broker.brokers }));
  await broker.close();
  expect((await http('GET', `${url}/ready`)).json.error_code).toBe(500);
  expect((await http('GET', `${url}/healthy`)).status).toBe(204);
});

test("a failed login of the bridge's own is only in its log", async () => {
  const sasl = { mechanism: 'OAUTHBEARER', token: () => Promise.reject(new Error('client_secret=hunter2')) };
  const { url, warnings } = await startBridge({}, newKafka({ sasl, defaultApiTimeoutMs: 1_000 }));
  const { status, text } = await http('GET', `${url}/topics`);
  expect(status).toBe(500);
  expect(text).toContain("The bridge's log says why");
  expect(text).not.toContain('hunter2');
  expect(warnings).toHaveLength(1);
});
