import { SchemaRegistry } from 'drover-kafka/schema-registry';
import { expect, test } from 'vitest';
import { Produce } from '../../../src/protocol/apis/produce.js';
import { http, startBridge, typeOf, V2 } from '../../support/bridge.js';
import { createTopic, uniqueName } from '../../support/kafka.js';
import { assigned, partitionsOf, pollFor, readToEnd, throughProxy, write } from '../../support/records.js';
import { avroRecord, startRegistry } from '../../support/schema-registry.js';

const stored = (topic, partitions = 1) => readToEnd(assigned(partitionsOf(topic, partitions)));

test.each([
  { format: 'json', key: 'é', value: { a: [1] }, bytes: ['"é"', '{"a":[1]}'] },
  { format: 'text', key: 'é', value: 'a "b"\n', bytes: ['é', 'a "b"\n'] },
  { format: 'binary', key: 'aw==', value: 'dg==', bytes: ['k', 'v'] },
])(
  'records in the format $format reach Kafka, and come back as they were sent',
  async ({ format, key, value, bytes }) => {
    const [{ send, consumer }, topic] = [await startBridge(), await createTopic({ partitions: 3 })];
    const headers = [
      { key: 'h', value: 'eA==' },
      { key: 'h', value: null },
    ];
    const timestamp = Date.now();

    const sent = await send(topic, format, [
      { key, value, partition: 2, timestamp, headers },
      { value: null, partition: 2 },
    ]);

    expect(sent).toMatchObject({ status: 200, headers: { 'content-type': V2 } });
    expect(sent.json).toEqual({
      offsets: [
        { partition: 2, offset: 0 },
        { partition: 2, offset: 1 },
      ],
    });
    const [first, second] = await stored(topic, 3);
    expect([first.key, first.value, first.headers.getAll('h')[0]].map(String)).toEqual([...bytes, 'x']);
    expect(second).toMatchObject({ key: null, value: null });
    expect(await (await consumer(topic, { format })).read(2)).toEqual([
      { topic, partition: 2, offset: 0, timestamp, key, value, headers },
      { topic, partition: 2, offset: 1, timestamp: expect.any(Number), key: null, value: null },
    ]);
  },
);

test('JSON keeps every digit and the order of its fields, both ways', async () => {
  const [{ send, consumer }, topic] = [await startBridge(), await createTopic()];
  const value = '{"id":9223372036854775807,"2":0.12345678901234567890,"1":[1e400,1.0,"a b"]}';

  await send(topic, 'json', `{"records": [ {"key": "\\u00e9", "value": ${value.replaceAll(',', ' ,\n')} } ]}`);

  expect((await stored(topic)).map((record) => [record.key, record.value].join(' '))).toEqual([`"é" ${value}`]);
  expect((await (await consumer(topic, { format: 'json' })).next()).text).toContain(`"value":${value},`);
});

test("a partition's own route sends there, and async=true answers with 204", async () => {
  const [{ send }, topic] = [await startBridge(), await createTopic({ partitions: 2 })];
  expect((await send(`${topic}/partitions/1`, 'text', [{ value: 'a' }])).json.offsets).toEqual([
    { partition: 1, offset: 0 },
  ]);
  expect(await send(`${topic}/partitions/1?async=true`, 'text', [{ value: 'b' }])).toMatchObject({
    status: 204,
    text: '',
  });
  expect((await pollFor(assigned({ topic, partition: 1 }), 2)).map(({ value }) => String(value))).toEqual(['a', 'b']);
});

test("a failed record has its error in its offset's place", async () => {
  const [{ send, warnings }, topic] = [await startBridge({ producer: { maxBlockMs: 1_000 } }), await createTopic()];
  const large = { value: 'x'.repeat(2_000_000) };

  const { status, json } = await send(topic, 'text', [{ value: 'a' }, large, { value: 'c', partition: 7 }]);

  expect(status).toBe(200);
  expect(json.offsets).toMatchObject([{ offset: 0 }, { error_code: 500 }, { error_code: 404 }]);
  await send(`${topic}?async=true`, 'text', [large]);
  await expect.poll(() => warnings.join()).toMatch(/1 of the records .* failed/);
});

test('a send is acknowledged by all replicas and written once, whatever the properties say', async () => {
  const [{ proxy, kafka }, topic] = [await throughProxy(), await createTopic()];
  const { send } = await startBridge({ producer: { acks: 0 } }, kafka);
  proxy.onResponse(Produce, () => 'cut', { times: 1 });

  expect((await send(topic, 'text', [{ value: 'a' }])).json.offsets).toEqual([{ partition: 0, offset: 0 }]);
  expect(await stored(topic)).toHaveLength(1);
});

test('a request with a bad record sends nothing, and its error quotes no value', async () => {
  const [{ url, send }, topic] = [await startBridge(), await createTopic()];
  const good = { value: 'aGk=' };
  const refusals = [
    [400, /must be JSON/, await send(topic, 'json', '{"records": [secret')],
    [
      400,
      /records\[1] has the unknown field 'kye'.*'key'/,
      await send(topic, 'json', [good, { ...good, kye: 'secret' }]),
    ],
    [400, /records\[1]\.value must be/, await send(topic, 'json', [good, { value: 7 }])],
    [400, /unknown field 'partition'/, await send(`${topic}/partitions/0`, 'json', [{ ...good, partition: 0 }])],
    [
      400,
      /Content-Type/,
      await http('POST', `${url}/topics/${topic}`, { records: [good] }, { 'content-type': 'application/json' }),
    ],
    [422, /records\[1]\.value/, await send(topic, 'text', [good, { value: { secret: 1 } }])],
    [422, /records\[1]\.key.*base64/, await send(topic, 'binary', [good, { ...good, key: 'secret!' }])],
    [422, /records\[0]\.headers/, await send(topic, 'text', [{ ...good, headers: [{ key: 'h', value: 'secret!' }] }])],
    [422, /--schema-registry/, await send(topic, 'registry', [good])],
  ];
  for (const [status, message, answer] of refusals) {
    expect(answer).toMatchObject({ status, json: { error_code: status, message: expect.stringMatching(message) } });
    expect(answer.text).not.toContain('secret');
  }
  expect(refusals[1][2].json.validation_errors).toHaveLength(1);
  expect(await stored(topic)).toEqual([]);
});

test('the format registry writes and reads values by their schema', async () => {
  const [server, topic] = [await startRegistry(), await createTopic()];
  server.register(`${topic}-value`, avroRecord({ id: 'long' }));
  await using registry = new SchemaRegistry({ url: server.url });
  const { send, consumer } = await startBridge({ registry: { value: registry.consoleJson() } });
  const record = { key: 'k', value: { id: 2n ** 63n - 1n } };

  expect((await send(topic, 'registry', [record])).json.offsets).toEqual([{ partition: 0, offset: 0 }]);
  expect((await send(topic, 'registry', [{ value: { id: 'x' } }])).status).toBe(422);

  expect((await stored(topic)).map(({ value }) => value.toString('hex'))).toEqual(['0000000001feffffffffffffffff01']);
  await write(topic, ['plain']);
  const reader = await consumer(topic, { format: 'registry' });
  expect((await reader.next()).exact()).toMatchObject([record]);
  expect((await reader.next()).json).toMatchObject({ error_code: 406, message: expect.stringContaining('offset 1 ') });
});

test('topics are created, listed and described', async () => {
  const { url, send } = await startBridge();
  const name = uniqueName('topic');
  const get = (path) => http('GET', `${url}/topics${path}`);
  const create = () =>
    http(
      'POST',
      `${url}/admin/topics`,
      { topic_name: name, partitions_count: 2, replication_factor: 1 },
      { 'content-type': typeOf('json') },
    );

  expect((await create()).status).toBe(201);
  expect((await create()).json.error_code).toBe(500);
  await send(`${name}/partitions/1`, 'text', [{ value: 'a' }]);

  expect((await get('')).json).toContain(name);
  const { json: topic } = await get(`/${name}`);
  expect(topic).toMatchObject({
    name,
    configs: { 'cleanup.policy': 'delete' },
    partitions: [{ partition: 0 }, { partition: 1 }],
  });
  expect(topic.partitions[1].replicas.filter(({ leader }) => leader)).toEqual([
    { broker: topic.partitions[1].leader, leader: true, in_sync: true },
  ]);
  expect((await get(`/${name}/partitions`)).json).toEqual(topic.partitions);
  expect((await get(`/${name}/partitions/1`)).json).toEqual(topic.partitions[1]);
  expect((await get(`/${name}/partitions/1/offsets`)).json).toEqual({ beginning_offset: 0, end_offset: 1 });
  for (const path of [
    `/${name}x`,
    `/${name}x/partitions`,
    `/${name}/partitions/2`,
    `/${name}/partitions/2/offsets`,
    `/${name}/x`,
  ])
    expect((await get(path)).json.error_code, path).toBe(404);
});
