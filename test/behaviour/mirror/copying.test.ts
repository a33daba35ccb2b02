import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { deferred } from '../../../src/base/wait.js';
import { Fetch } from '../../../src/protocol/apis/fetch.js';
import { Produce } from '../../../src/protocol/apis/produce.js';
import { createTopic, eventually, newKafka, uniqueName, warningsOf } from '../../support/kafka.js';
import { assertCopied, heldIn, writeTransactions } from '../../support/mirror/evidence.js';
import { newPair, SIDES } from '../../support/mirror/mirrors.js';
import { startProxy } from '../../support/proxy/proxy.js';
import { range } from '../../support/records.js';

const configsOf = async (kafka, topic) => {
  const [{ configs }] = await kafka.admin().describeTopicConfigs([topic]);
  return Object.fromEntries(configs.filter(({ source }) => source === 'topic').map(({ name, value }) => [name, value]));
};
const noise = (count, bytes) => range(0, count).map(() => randomBytes(bytes / 2).toString('hex'));

describe.each(SIDES)("with the tests' cluster as the %s", (side) => {
  test('batches of every codec pass through, and aborted records stay behind', async () => {
    const pair = await newPair(side, { partitions: 3 });
    const { source, target, topic } = pair;
    for (const compressionType of ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const)
      await writeTransactions(source, { topic, partitions: 3, rounds: 3 }, { compressionType });

    expect(await pair.copy()).toMatchObject({ records: 600, batchesEncoded: 0 });
    await assertCopied(source, target, topic);
    expect(await pair.mirror().verify()).toEqual({ partitions: 3, records: 600, compacted: 0, difference: null });

    await pair.write(['later']);
    expect(await pair.copy()).toMatchObject({ records: 1 });
    await assertCopied(source, target, topic);
    expect([...warningsOf(source), ...warningsOf(target)]).toEqual([]);
  });

  test("a topic is made with the source's settings, less the cluster's, and keeps the times of LogAppendTime", async () => {
    const kept = { 'retention.ms': '86400000', 'max.message.bytes': '500000' };
    const pair = await newPair(side, {
      configs: { ...kept, 'min.insync.replicas': '1', 'message.timestamp.type': 'LogAppendTime' },
    });
    await pair.write(['a', 'b']);

    expect(await pair.copy({ prefix: 'eu.' })).toMatchObject({ batchesEncoded: 1 });

    await assertCopied(pair.source, pair.target, pair.topic, `eu.${pair.topic}`);
    const configs = await configsOf(pair.target, `eu.${pair.topic}`);
    expect(configs).toMatchObject(kept);
    expect(configs).not.toHaveProperty(['min.insync.replicas']);
    expect(configs).not.toHaveProperty(['message.timestamp.type']);
  });

  test('a batch is cut where the log starts inside it', async () => {
    const pair = await newPair(side);
    await pair.write(['a', 'b', 'c', 'd']);
    await pair.source.admin().deleteRecords([{ topic: pair.topic, partition: 0, offset: 2n }]);

    expect(await pair.copy()).toMatchObject({ records: 2, batchesEncoded: 1 });
    await assertCopied(pair.source, pair.target, pair.topic);
  });
});

test('new topics and new partitions are copied as they appear', async () => {
  const pair = await newPair();
  const { source, target, topic } = pair;
  pair.start({ include: new RegExp(`^${topic}`), exclude: /skipped/ });
  await pair.write(['first']);
  await eventually(() => assertCopied(source, target, topic));

  await source.admin().createPartitions([{ topic, totalCount: 3 }]);
  await pair.write(['in a new partition'], source, 2);
  await createTopic({ name: `${topic}-skipped`, brokers: pair.from });
  const added = await createTopic({ name: `${topic}-added`, partitions: 2, brokers: pair.from });
  await writeTransactions(source, { topic: added, partitions: 2 });

  await eventually(() => Promise.all([assertCopied(source, target, topic), assertCopied(source, target, added)]));
  expect(await target.admin().listTopics()).not.toContain(`${topic}-skipped`);
});

test('a pattern leaves internal topics out', async () => {
  const pair = await newPair();
  const prefix = `${uniqueName('all')}.`;
  for (const name of ['__own', 'mm2-offsets.A.internal', 'A.checkpoints.internal'])
    await createTopic({ name, brokers: pair.from });
  const { partitions } = await pair.copy({ include: undefined, prefix });
  expect(partitions.map(({ topic }) => topic)).toEqual([pair.topic]);
});

test('later changes of settings are followed only on request', async () => {
  const pair = await newPair('target', { configs: { 'retention.ms': '100000000' } });
  await pair.copy();
  await pair.source
    .admin()
    .incrementalAlterConfigs([{ type: 'topic', name: pair.topic, set: { 'retention.ms': 200_000_000 } }]);
  await pair.copy();
  expect(await configsOf(pair.target, pair.topic)).toMatchObject({ 'retention.ms': '100000000' });
  await pair.copy({ syncTopicConfigs: true });
  expect(await configsOf(pair.target, pair.topic)).toMatchObject({ 'retention.ms': '200000000' });
});

test('batches that are too large for the target are encoded in parts, also when its limit falls meanwhile', async () => {
  const pair = await newPair();
  const { source, target, topic } = pair;
  await pair.createTarget({ configs: { 'max.message.bytes': '8000' } });
  await pair.write(noise(100, 500));
  const { mirror } = pair.start({ groups: ['reader'], prefix: '' });
  await eventually(() => assertCopied(source, target, topic));
  expect(mirror.status().batchesEncoded).toBeGreaterThan(6);

  await target.admin().incrementalAlterConfigs([{ type: 'topic', name: topic, set: { 'max.message.bytes': 2_000 } }]);
  await pair.write(noise(12, 500));

  await eventually(() => assertCopied(source, target, topic));
  expect(await mirror.verify()).toMatchObject({ records: 112, difference: null });
});

test('a backlog of tiny batches is joined', async () => {
  const pair = await newPair();
  const producer = pair.source.producer({ lingerMs: 0 });
  for (const index of range(0, 60)) await producer.send({ topic: pair.topic, value: String(index) });

  expect(await pair.copy()).toMatchObject({ records: 60, batchesEncoded: 1, batchesPassedThrough: 0 });
  await assertCopied(pair.source, pair.target, pair.topic);
});

test.each([
  {
    unfit: 'replaces timestamps',
    configs: { 'message.timestamp.type': 'LogAppendTime' },
    setting: 'message.timestamp.type',
  },
  { unfit: 'would compact', configs: { 'cleanup.policy': 'compact' }, setting: 'cleanup.policy' },
  { unfit: 'cannot take one record', configs: { 'max.message.bytes': '200' }, setting: 'max.message.bytes' },
])('a target that $unfit stops the copy, with the setting to change', async ({ configs, setting }) => {
  const pair = await newPair();
  await pair.createTarget({ configs });
  await pair.write(noise(3, 500));
  await expect(pair.copy()).rejects.toMatchObject({
    code: 'MIRROR_TARGET_UNFIT',
    message: expect.stringContaining(setting),
  });
  expect(await heldIn(pair.target, pair.topic)).toEqual([[]]);
});

test('a record without a key, from before its topic was compacted, is copied once the target is not', async () => {
  const pair = await newPair();
  const policy = (kafka, value) =>
    kafka.admin().incrementalAlterConfigs([{ type: 'topic', name: pair.topic, set: { 'cleanup.policy': value } }]);
  await pair.write(['no key']);
  await policy(pair.source, 'compact');
  await expect(pair.copy()).rejects.toThrow(/without a key.*cleanup\.policy/);
  await policy(pair.target, 'delete');
  expect(await pair.copy()).toMatchObject({ records: 1 });
});

test('a damaged batch stops the copy before it gets a new CRC', async () => {
  const pair = await newPair();
  await pair.write(['a value that is damaged on its way']);
  const proxy = await startProxy(pair.from);
  proxy.onResponse(Fetch, ({ response }) => {
    for (const { records } of response.responses.flatMap(({ partitions }) => partitions))
      if (records?.length) records[records.length - 5] ^= 1;
  });
  const { ended } = pair.start({}, { source: newKafka({ brokers: proxy.brokers }) });
  expect(await ended).toMatchObject({ code: 'CORRUPT_BATCH' });
  expect(await heldIn(pair.target, pair.topic)).toEqual([[]]);
  expect(proxy.requests(Produce)).toEqual([]);
});

test('untilEnd waits for an open transaction, since committed records lie behind it', async () => {
  const pair = await newPair('source');
  const { source, target, topic } = pair;
  const [written, ended] = [deferred(), deferred()];
  const open = source.producer({ transactionalId: topic }).transaction(async (tx) => {
    await tx.send({ topic, value: 'inside' });
    written.resolve();
    await ended.promise;
  });
  await written.promise;
  await pair.write(['behind']);

  const copying = pair.copy();
  await expect.poll(() => warningsOf(source).join()).toContain('waits for a transaction that is open in the source');
  ended.resolve();
  await open;

  expect(await copying).toMatchObject({ records: 2 });
  await assertCopied(source, target, topic);
});

test('untilEnd refuses a name that matches nothing', async () => {
  const pair = await newPair();
  await expect(pair.copy({ include: ['absent'] })).rejects.toThrow("no topic 'absent'");
  await expect(pair.copy({ include: /absent/ })).rejects.toThrow('No topic of the source matches');
});

describe('verify', () => {
  test.each([
    { kind: 'value', copy: [{ value: 'a' }, { value: 'x' }], sourceOffset: 1n, targetOffset: 1n },
    { kind: 'key', copy: [{ value: 'a', key: '' }], sourceOffset: 0n, targetOffset: 0n },
    { kind: 'headers', copy: [{ value: 'a', headers: { h: '1' } }], sourceOffset: 0n, targetOffset: 0n },
    { kind: 'timestamp', copy: [{ value: 'a', timestamp: 6 }], sourceOffset: 0n, targetOffset: 0n },
    { kind: 'missing', copy: [{ value: 'a' }], sourceOffset: 1n, targetOffset: null },
    { kind: 'extra', copy: [{ value: 'a' }, { value: 'b' }, { value: 'b' }], sourceOffset: null, targetOffset: 2n },
  ])("names '$kind' in a copy that another tool made", async ({ copy, ...expected }) => {
    const pair = await newPair();
    const { topic } = pair;
    await pair.createTarget();
    await pair.source.producer().sendAll(['a', 'b'].map((value) => ({ topic, value, timestamp: 5 })));
    await pair.target.producer().sendAll(copy.map((record) => ({ topic, timestamp: 5, ...record })));
    expect((await pair.mirror().verify()).difference).toMatchObject({ topic, partition: 0, ...expected });
  });

  test("goes by the map past the source's retention, and finds what is not copied or not the mirror's", async () => {
    const pair = await newPair();
    const { topic } = pair;
    const difference = async () => (await pair.mirror().verify()).difference;
    expect(await difference()).toMatchObject({ kind: 'missing', message: expect.stringContaining('has no partition') });
    await pair.write(['a', 'b', 'c']);
    await pair.copy();
    await pair.source.admin().deleteRecords([{ topic, partition: 0, offset: 1n }]);
    expect(await difference()).toBeNull();
    await pair.write(['d']);
    expect(await difference()).toMatchObject({ kind: 'missing', sourceOffset: 3n });
    await pair.write(['d'], pair.target);
    await pair.copy({ allowForeignWrites: true });
    expect(await difference()).toMatchObject({ kind: 'extra', targetOffset: 4n });
  });
});
