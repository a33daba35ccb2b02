import { once } from 'node:events';
import { expect, test } from 'vitest';
import { committedBy, http, membersOf, rawRequest, startBridge, typeOf } from '../../support/bridge.js';
import { eventually } from '../../support/kafka.js';
import { counted, range, topicWith, write } from '../../support/records.js';

const offsets = (records) => records.map(({ offset }) => offset);
const places = (records) => records.map(({ partition, offset }) => `${partition} ${offset}`);
const ACCEPT = [`accept: ${typeOf('text')}`];
const MANUAL = { 'enable.auto.commit': false };
const backlog = (count) => range(0, 3).flatMap((partition) => counted(count, { partition }));

test('a poll above max_bytes leaves its records, and what fits comes first', async () => {
  const { topic } = await topicWith(backlog(40), 3);
  const { next } = await (await startBridge()).consumer(topic);

  const refused = await next('max_bytes=10');
  expect(refused.json).toMatchObject({ error_code: 422, message: expect.stringContaining(`offset 0 of ${topic}`) });

  const records = [];
  while (records.length < 120) {
    const { text, json } = await next('max_bytes=1000');
    expect(text.length).toBeLessThanOrEqual(1000);
    records.push(...json);
  }
  for (const id of range(0, 3))
    expect(offsets(records.filter(({ partition }) => partition === id))).toEqual(range(0, 40));
});

test('a record that is not JSON is named until the client seeks past it, and those around it are delivered', async () => {
  const partition = await topicWith(['{}', '{}', 'secret', '{}']);
  const { next, read, post, group } = await (await startBridge()).consumer(partition.topic, { format: 'json' });

  expect(offsets(await read(2))).toEqual([0, 1]);
  for (const answer of [await next(), await next()]) {
    expect(answer.json).toMatchObject({
      error_code: 406,
      message: expect.stringContaining(`offset 2 of ${partition.topic}-0`),
    });
    expect(answer.text).not.toContain('secret');
  }
  await post('offsets');
  expect(await committedBy(group)).toEqual([2]);
  await post('positions', { offsets: [{ ...partition, offset: 3 }] });
  expect(offsets(await read(1))).toEqual([3]);
});

test('a client that hangs up while it waits misses nothing', async () => {
  const { topic } = await topicWith(['a']);
  const { base, read } = await (await startBridge()).consumer(topic);
  await read(1);
  const socket = await rawRequest(`${base}/records?timeout=60000`, 'GET', ACCEPT);
  await once(socket.end().resume(), 'close');

  await write(topic, ['b']);
  expect(offsets(await read(1))).toEqual([1]);
});

test('an answer that has left, but was not read to its end, is delivered again', async () => {
  const { topic } = await topicWith(['a']);
  const { base, read } = await (await startBridge()).consumer(topic);
  await read(1);
  await write(topic, counted(3));
  const socket = await rawRequest(`${base}/records?timeout=60000`, 'GET', ACCEPT);
  await once(socket, 'readable');
  // What the system does when a program closes a connection with bytes unread.
  await once(socket.resetAndDestroy(), 'close');

  await write(topic, ['last']);
  expect(offsets(await read(4))).toEqual([1, 2, 3, 4]);
});

test('a second poll ends the wait of the first, and polls at once share no record', async () => {
  const { topic } = await topicWith(backlog(100), 3);
  const { poll, read } = await (await startBridge()).consumer(topic);
  const records = await read(1, 'max_bytes=500');
  while (records.length < 300)
    for (const { json } of await Promise.all(range(0, 8).map(() => poll('max_bytes=500')))) records.push(...json);
  expect(new Set(places(records)).size).toBe(300);
  expect(records).toHaveLength(300);

  const waits = [poll('timeout=300000'), poll('timeout=300000')];
  expect((await Promise.race(waits)).json).toEqual([]);
  await write(topic, ['a']);
  expect((await Promise.all(waits)).flatMap(({ json }) => offsets(json))).toEqual([100]);
});

test.each([
  { ending: 'DELETE', committed: 5 },
  { ending: 'expiry', committed: 3 },
  { ending: 'a stop', committed: 3 },
])(
  'after $ending the consumer has left, and has committed what its client is known to be through with',
  async ({ ending, committed }) => {
    const { topic } = await topicWith(counted(3));
    const { consumer, bridge } = await startBridge(ending === 'expiry' ? { consumerTimeoutMs: 5_000 } : {});
    const { base, group, read } = await consumer(topic);
    await read(3);
    await write(topic, counted(4));
    expect(offsets(await read(2, 'max_bytes=250'))).toEqual([3, 4]);

    if (ending === 'DELETE') await http('DELETE', base);
    if (ending === 'a stop') await bridge.close();

    await expect.poll(() => membersOf(group)).toBe(0);
    expect(await committedBy(group)).toEqual([committed]);
    if (ending === 'expiry') expect((await http('GET', `${base}/subscription`)).status).toBe(404);
  },
);

test('a rebalance between polls skips and repeats nothing', async () => {
  const { topic } = await topicWith(backlog(300), 3);
  const { consumer } = await startBridge();
  const first = await consumer(topic);
  const records = await first.read(1, 'max_bytes=1000');
  const second = await consumer(topic, {}, first.group);
  const step = async () => {
    for (const { poll } of [first, second]) records.push(...(await poll('timeout=20&max_bytes=3000')).json);
  };

  while ((await http('GET', `${second.base}/subscription`)).json.partitions.length === 0) await step();
  await write(topic, backlog(100));
  while (new Set(places(records)).size < 1200) await step();

  expect(records).toHaveLength(1200);
});

async function streamOf(base) {
  const socket = await rawRequest(`${base}/records`, 'GET', ['accept: text/event-stream']);
  const stream = {
    socket,
    text: '',
    events: () => [...stream.text.matchAll(/^data: (.*)\n\n/gm)].map(([, data]) => JSON.parse(data)),
  };
  socket
    .setEncoding('utf8')
    .on('data', (text) => (stream.text += String(text)))
    .resume();
  return stream;
}

test('a stream of events commits nothing by itself, and the next starts at the last commit', async () => {
  const partition = await topicWith(['{\r\n"a": 1}', '{}', '{}']);
  const { base, group, post } = await (await startBridge()).consumer(partition.topic, { format: 'json', ...MANUAL });
  const first = await streamOf(base);
  await expect.poll(() => offsets(first.events())).toEqual([0, 1, 2]);
  expect(first.text).toContain('content-type: text/event-stream');
  expect(first.events()[0].value).toEqual({ a: 1 });
  expect(await committedBy(group)).toEqual([]);

  expect((await post('offsets')).status).toBe(409);
  expect((await post('offsets', { offsets: [{ ...partition, offset: 2 }] })).status).toBe(204);
  await write(partition.topic, ['{}']);
  await expect.poll(() => offsets(first.events())).toEqual([0, 1, 2, 3]);

  // The first client has vanished without a word.
  const second = await streamOf(base);
  await expect.poll(() => offsets(second.events())).toEqual([2, 3]);
  await write(partition.topic, ['not JSON']);
  await expect.poll(() => second.text).toMatch(/event: failure\ndata: .*406.*offset 4 /);
  await http('DELETE', base);
  expect(await committedBy(group)).toEqual([2]);
});

test('a consumer that commits automatically cannot stream', async () => {
  const { base } = await (await startBridge()).consumer('any');
  const { json } = await http('GET', `${base}/records`, undefined, { accept: 'text/event-stream' });
  expect(json).toMatchObject({ error_code: 409, message: expect.stringContaining('enable.auto.commit') });
});

test('a client that stops reading its stream is cut off, and its records are read again', async () => {
  const { topic } = await topicWith(counted(200, { bytes: 100_000 }));
  const { base, post, read } = await (await startBridge({ transferTimeoutMs: 1_000 })).consumer(topic, MANUAL);
  await once(await rawRequest(`${base}/records`, 'GET', ['accept: text/event-stream']), 'readable');

  await eventually(async () => expect((await post('offsets')).status).toBe(204));

  expect((await read(1))[0].offset).toBe(0);
});
