import { SchemaRegistry } from 'drover-kafka/schema-registry';
import { avg, sum } from 'drover-kafka/streams';
import { expect, test } from 'vitest';
import { createTopic, newKafka, uniqueName } from '../../support/kafka.js';
import { assigned, offsetsOf, partitionsOf, range, readToEnd, topicWith, write } from '../../support/records.js';
import { avroRecord, startRegistry, withId } from '../../support/schema-registry.js';
import { newStreams } from '../../support/streams.js';

test('a consumer waits out an outage of the registry, says so, and skips only the records that are bad', async () => {
  const [server, topic] = [await startRegistry(), await createTopic()];
  const value = new SchemaRegistry({ url: server.url }).avro({ schema: avroRecord({ id: 'long' }) });
  const producer = newKafka().producer({ value });
  await producer.send({ topic, value: { id: 2n ** 62n + 1n } });
  await write(topic, ['plain', { value: withId(99, '02') }, { value: withId(1, '80') }]);
  await producer.send({ topic, value: { id: 2n } });

  server.fault = (response) => response.writeHead(502).end('<html>Bad Gateway</html>');
  const options = { value: new SchemaRegistry({ url: server.url }).avro(), onDeserializationError: 'skip' } as const;
  const consumer = assigned({ topic, partition: 0 }, options);
  const skipped: bigint[] = [];
  consumer.on('skip', ({ offset }) => skipped.push(offset));
  const records = readToEnd(consumer);
  await expect.poll(() => consumer.health().reason).toMatch(/offset 0 for its serde: .*HTTP 502/);
  expect([consumer.health().live, skipped]).toEqual([true, []]);

  server.fault = undefined;
  expect((await records).map((record) => record.value)).toEqual([{ id: 2n ** 62n + 1n }, { id: 2n }]);
  expect([consumer.health().reason, skipped]).toEqual([null, [1n, 2n, 3n]]);
});

test.each(['skip', 'a dead letter'])('wrong credentials stop a consumer, and never lead to %s', async (policy) => {
  const [server, deadLetter] = [await startRegistry(), await createTopic()];
  const [first, second] = [server.register('a', '"int"'), server.register('b', '"long"')];
  const orders = await topicWith([first, second].map((id) => ({ value: withId(id, '02') })));
  const tokens = ['good', 'expired'];
  server.authorization = 'Bearer good';
  const value = new SchemaRegistry({ url: server.url, auth: { token: () => String(tokens.shift()) } }).avro();
  const consumer = assigned(orders, { value, onDeserializationError: policy === 'skip' ? 'skip' : { deadLetter } });

  expect(offsetsOf(await consumer.poll({ timeoutMs: 30_000 }))).toEqual([0]);
  await expect(readToEnd(consumer)).rejects.toMatchObject({ code: 'REGISTRY_AUTHENTICATION_FAILED' });

  expect(consumer.health()).toMatchObject({ live: false, reason: expect.stringContaining('refused the token') });
  expect(await consumer.position(orders)).toBe(1n);
  expect(await readToEnd(assigned({ topic: deadLetter, partition: 0 }))).toEqual([]);
});

test('encrypted fields stop a consumer that skips bad records, and a producer writes nothing', async () => {
  const [server, topic] = [await startRegistry(), await createTopic()];
  const domainRules = [{ name: 'pii', type: 'ENCRYPT', kind: 'TRANSFORM', mode: 'WRITEREAD' }];
  const id = server.register(`${topic}-value`, '"string"', 'AVRO', [], { domainRules });
  const value = new SchemaRegistry({ url: server.url }).avro();
  await expect(newKafka().producer({ value }).send({ topic, value: 'clear' })).rejects.toThrow('unencrypted');
  expect(await readToEnd(assigned({ topic, partition: 0 }))).toEqual([]);

  await write(topic, [{ value: withId(id, '0278') }]);
  const consumer = assigned({ topic, partition: 0 }, { value, onDeserializationError: 'skip' });
  await expect(readToEnd(consumer)).rejects.toMatchObject({ code: 'SCHEMA_RULE_UNSUPPORTED' });
});

test("a record whose schema's id is in a header is read, and can be sent on with its headers", async () => {
  const [server, to] = [await startRegistry(), await createTopic()];
  server.register('source', '"string"');
  const headers = { __value_schema_id: server.guidHeader('source'), trace: 'x' };
  const from = await topicWith([{ value: Buffer.from('\x02a'), headers }]);
  const value = new SchemaRegistry({ url: server.url }).avro({ schema: 'string' });

  const [record] = await readToEnd(assigned(from, { value }));
  await newKafka().producer({ value }).send({ topic: to, value: record.value, headers: record.headers });

  const [copy] = await readToEnd(assigned({ topic: to, partition: 0 }, { value }));
  expect([copy.value, [...copy.headers]]).toEqual(['a', [['trace', Buffer.from('x')]]]);
});

test('Streams joins and adds up by Avro keys, and goes on from its changelogs when their schema has a new id', async () => {
  const server = await startRegistry();
  const [shops, sales, out] = await Promise.all([2, 3, 2].map((partitions) => createTopic({ partitions })));
  const applicationId = uniqueName('app');
  const price = { type: 'bytes', logicalType: 'decimal', precision: 30, scale: 2 };
  const ids = range(0, 8).map((n) => 2n ** 60n + BigInt(n));
  const registryNow = () => new SchemaRegistry({ url: server.url });
  const keyWith = (doc) => registryNow().avro({ schema: { ...avroRecord({ id: 'long' }), doc } });

  async function round(doc: string): Promise<void> {
    const producer = newKafka().producer({ key: keyWith(doc), value: registryNow().avro({ schema: price }) });
    await producer.sendAll([...ids, ...ids].map((id) => ({ topic: sales, key: { id }, value: '90071992547409.93' })));
    const [app, any] = [newStreams({ applicationId }), registryNow().avro<object>()];
    const names = app.table(shops, { name: 'shops', key: any });
    const amount = ({ value }) => value;
    app
      .stream(sales, { key: any, value: any })
      .join(names, (sale) => sale, { name: 'known' })
      .groupByKey()
      .aggregate('totals', { total: sum(amount), mean: avg(amount) })
      .toStream()
      .to(out);
    await app.run({ untilEnd: true });
  }
  const shopsProducer = newKafka().producer({ key: keyWith('of shops') });
  await shopsProducer.sendAll(ids.map((id) => ({ topic: shops, key: { id }, value: '"a shop"' })));
  await round('first');
  await round('second');

  const results = await readToEnd(assigned(partitionsOf(out, 2), { key: registryNow().avro() }));
  const byShop = (id) => results.filter(({ key }) => key.id === id).map(({ value }) => JSON.parse(String(value)));
  const totals = ['90071992547409.93', '180143985094819.86', '270215977642229.79', '360287970189639.72'];
  for (const id of ids) {
    const sorted = byShop(id).sort((a, b) => a.total - b.total);
    expect(sorted).toEqual(totals.map((total) => ({ total, mean: totals[0] })));
  }
});
