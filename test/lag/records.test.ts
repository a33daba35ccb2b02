import { once } from 'node:events';
import { get } from 'node:http';
import { serveLag } from 'drover-kafka/lag';
import { expect, test } from 'vitest';
import { served } from './served.js';

const TOKEN = 'a-token-of-some-length';
const PATH = '/api/record?group=billing&topic=orders&partition=0';

async function stuck(options) {
  const all = await served({}, options);
  await all.kafka.producer().send({ topic: 'orders', partition: 0, value: 'card 4111' });
  await all.commit('billing', 10n, 10n);
  await all.monitor.sample();
  return all;
}

async function statusOf({ url }, headers = {}, path = PATH) {
  const [response] = await once(get(url + path, { headers }), 'response');
  return response.resume().statusCode;
}

test('a server gives no record unless it is told to', async () => {
  const { server } = await stuck({});
  expect(await statusOf(server)).toBe(403);
});

test("gives a group's oldest unread record and no other, and none to a foreign name or through a proxy", async () => {
  const { server } = await stuck({ showRecords: true });
  const value = { size: 9, base64: btoa('card 4111') };
  expect(await (await fetch(server.url + PATH)).json()).toMatchObject({ offset: '10', key: null, value });
  expect(await statusOf(server, {}, `${PATH}&offset=3`)).toBe(409);
  expect(await statusOf(server, {}, PATH.replace('=0', '=1'))).toBe(404);
  expect(await statusOf(server, {}, PATH.replace('billing', 'other'))).toBe(404);
  expect(await statusOf(server, {}, '/api/record')).toBe(400);
  expect(await statusOf(server, { host: 'shop.example' })).toBe(403);
  expect(await statusOf(server, { 'x-forwarded-for': '192.0.2.1' })).toBe(403);
  for (const path of ['/metrics', '/api/groups', '/api/group?id=billing'])
    expect(await (await fetch(server.url + path)).text()).not.toMatch(new RegExp(`card 4111|${value.base64}`));
});

test('with a token, records need it and figures do not', async () => {
  const { server } = await stuck({ showRecords: true, token: TOKEN });
  for (const authorization of ['', 'Bearer ', `Bearer ${TOKEN}x`, TOKEN])
    expect(await statusOf(server, { authorization })).toBe(401);
  expect(await statusOf(server, { authorization: `Bearer ${TOKEN}`, 'x-forwarded-for': '192.0.2.1' })).toBe(200);
  expect(await statusOf(server, {}, '/metrics')).toBe(200);
});

test('refuses to show records off loopback without a token, and a weak token without quoting it', async () => {
  const { monitor } = await served();
  const serve = (options) => serveLag(monitor, { port: 0, showRecords: true, ...options });
  for (const host of ['0.0.0.0', '::']) await expect(serve({ host })).rejects.toThrow(/not loopback, needs a token/);
  for (const token of ['', 's3cret', 'two s3cret words in it'])
    await expect(serve({ token })).rejects.toThrow(/^The token must be 16 (?!.*s3cret)/);
  await expect(serve({ showRecords: false, token: TOKEN })).rejects.toThrow(/needs 'showRecords'/);
});
