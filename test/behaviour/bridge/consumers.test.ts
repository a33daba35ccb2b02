import { expect, test } from 'vitest';
import { committedBy, http, membersOf, startBridge, typeOf } from '../../support/bridge.js';
import { createTopic, newKafka, uniqueName } from '../../support/kafka.js';
import { counted, topicWith, write } from '../../support/records.js';

const offsets = (records) => records.map(({ offset }) => offset);

test('a consumer is made once under its name, and is gone after DELETE', async () => {
  const { url } = await startBridge();
  const create = (body) => http('POST', `${url}/consumers/a%20group`, body);
  const base = `${url}/consumers/a%20group/instances/a%2Fb`;
  const settings = {
    'fetch.min.bytes': 1,
    'consumer.request.timeout.ms': 30_000,
    'isolation.level': 'read_uncommitted',
  };

  expect((await create({ name: 'a/b', ...settings })).json).toEqual({ instance_id: 'a/b', base_uri: base });
  expect((await create({ name: 'a/b' })).status).toBe(409);
  expect((await create({ format: 'xml' })).status).toBe(422);
  expect((await create({ nmae: 'c' })).status).toBe(400);
  expect((await create(undefined)).json.instance_id).toMatch(/^kafka-bridge-consumer-/);
  for (const [accept, status] of [
    [typeOf('binary'), 500],
    [typeOf('json'), 406],
    ['*/*', 406],
  ])
    expect((await http('GET', `${base}/records`, undefined, { accept })).json.error_code).toBe(status);
  expect((await http('DELETE', base)).status).toBe(204);
  expect((await http('DELETE', base)).status).toBe(404);
});

test('a consumer has topics, a pattern or partitions, and can change between them', async () => {
  const { consumer } = await startBridge();
  const { topic } = await topicWith(['a'], 2);
  await createTopic({ name: `${topic}-more` });
  const { base, group, post, read } = await consumer();
  const current = async () => (await http('GET', `${base}/subscription`)).json;
  const partitions = [{ topic, partition: 0 }];

  expect((await post('subscription', {})).status).toBe(422);
  expect((await post('subscription', { topics: [topic], topic_pattern: 'a' })).status).toBe(409);
  expect((await post('subscription', { topic_pattern: `${topic.slice(0, -1)}.` })).status).toBe(204);
  expect(await read(1)).toMatchObject([{ topic, value: 'a' }]);
  expect(await current()).toEqual({ topics: [topic], partitions: [{ [topic]: [0, 1] }] });
  expect((await post('assignments', { partitions })).status).toBe(409);

  expect((await http('DELETE', `${base}/subscription`)).status).toBe(204);
  expect(await current()).toEqual({ topics: [], partitions: [] });
  expect(await membersOf(group)).toBe(0);

  await write(topic, ['b']);
  expect((await post('assignments', { partitions })).status).toBe(204);
  expect((await post('subscription', { topics: [topic] })).status).toBe(409);
  expect(await read(1)).toMatchObject([{ value: 'b' }]);
});

test('a pattern that backtracks without end is matched all the same, and an oversized one is refused', async () => {
  const { consumer } = await startBridge();
  const topic = await createTopic({ name: uniqueName('a'.repeat(100)) });
  await write(topic, ['a']);
  const { post, read } = await consumer();

  for (const pattern of ['(', '(?!a).*', '.{1000}.{1000}'])
    expect((await post('subscription', { topic_pattern: pattern })).status).toBe(422);
  await post('subscription', { topic_pattern: `(a+)+b|${topic}` });
  expect(await read(1)).toMatchObject([{ topic }]);
});

test('seeks move to an offset, the beginning and the end, of assigned partitions only', async () => {
  const { consumer } = await startBridge();
  const partition = await topicWith(counted(5), 2);
  const { post, read } = await consumer();
  const partitions = [partition];
  await post('assignments', { partitions });

  expect((await post('positions', { offsets: [{ ...partition, offset: 3 }] })).status).toBe(204);
  const partlyForeign = [0, 1].map((id) => ({ ...partition, partition: id, offset: 0 }));
  expect((await post('positions', { offsets: partlyForeign })).status).toBe(404);
  expect(offsets(await read(1, 'max_bytes=150'))).toEqual([3]);
  expect((await post('positions/beginning', { partitions })).status).toBe(204);
  expect(offsets(await read(1, 'max_bytes=150'))).toEqual([0]);
  expect((await post('positions/end', { partitions })).status).toBe(204);
  await write(partition.topic, ['later']);
  expect(offsets(await read(1))).toEqual([5]);
});

test('a commit takes what was delivered, or the offsets that it names, with all their digits', async () => {
  const { consumer } = await startBridge();
  const partition = await topicWith(counted(5));
  const { base, group, post, read } = await consumer(partition.topic, { 'enable.auto.commit': false });

  expect(offsets(await read(1, 'max_bytes=150'))).toEqual([0]);
  expect((await post('offsets')).status).toBe(204);
  expect(await committedBy(group)).toEqual([1]);
  expect(offsets(await read(4))).toEqual([1, 2, 3, 4]);

  const given = { ...partition, offset: 2n ** 63n - 1n, metadata: 'note' };
  expect((await post('offsets', { offsets: [{ ...given, offset: 2n ** 63n }] })).status).toBe(400);
  expect((await post('offsets', { offsets: [given] })).status).toBe(204);
  await http('DELETE', base);
  expect(await newKafka().admin().listConsumerGroupOffsets(group)).toMatchObject([given]);
});
