import { describe, expect, test } from 'vitest';
import { Metadata } from '../../../src/protocol/apis/metadata.js';
import { ZERO_UUID } from '../../../src/protocol/schema.js';
import { brokers, eventually, newKafka } from '../../support/kafka.js';
import { assertCopied, heldIn } from '../../support/mirror/evidence.js';
import { newPair, otherCluster, Pair, SIDES } from '../../support/mirror/mirrors.js';
import { brokerWithout } from '../../support/proxy/old-broker.js';

const stopped = (code, flag) => ({ code, message: expect.stringContaining(flag) });
const FOREIGN = stopped('MIRROR_FOREIGN_WRITE', '--allow-foreign-writes');
const REMADE = stopped('MIRROR_TOPIC_REMADE', '--allow-remade-topics');
const LOOP = stopped('MIRROR_LOOP', '--allow-loop');
const valuesIn = async ({ target, topic }: Pair) =>
  (await heldIn(target, topic)).flat().map(({ content }) => JSON.parse(content)[1]);

async function remakeSource(pair: Pair, values: string[]) {
  await pair.source.admin().deleteTopics([pair.topic]);
  await pair.createSource();
  await pair.write(values);
}

describe.each(SIDES)("with the tests' cluster as the %s", (side) => {
  test.each(['stopped', 'running'])('a source that is remade while the mirror is %s stops it', async (when) => {
    const pair = await newPair(side);
    await pair.write(['old']);
    await pair.copy();
    const running = when === 'running' ? pair.start() : undefined;
    if (running) await expect.poll(() => running.mirror.status().problem).toBeNull();
    await remakeSource(pair, ['new', 'newer']);

    expect(await (running ?? pair.start()).ended).toMatchObject(REMADE);
    expect(await valuesIn(pair)).toEqual(['old']);
    await pair.copy({ allowRemadeTopics: true });
    await pair.copy();
    expect(await valuesIn(pair)).toEqual(['old', 'new', 'newer']);
  });

  test('records that expired before they were copied stop it', async () => {
    const pair = await newPair(side);
    await pair.write(['a']);
    await pair.copy();
    await pair.write(['b', 'c']);
    await pair.source.admin().deleteRecords([{ topic: pair.topic, partition: 0, offset: 2n }]);

    await expect(pair.copy()).rejects.toMatchObject(stopped('MIRROR_RECORDS_EXPIRED', '--allow-expired-records'));
    await pair.copy({ allowExpiredRecords: true });
    expect(await valuesIn(pair)).toEqual(['a', 'c']);
  });
});

test('so do those of a partition that was added while it was stopped', async () => {
  const pair = await newPair();
  const { topic, source } = pair;
  await pair.copy();
  await source.admin().createPartitions([{ topic, totalCount: 2 }]);
  await pair.write(['a', 'b'], source, 1);
  await source.admin().deleteRecords([{ topic, partition: 1, offset: 1n }]);
  await expect(pair.copy()).rejects.toThrow(`Offsets 0 to 0 of the source's ${topic}-1`);
});

test('without topic ids, a remade source is known by its timestamps, though it has grown past the position', async () => {
  const proxy = await brokerWithout('topic ids');
  const pair = new Pair(brokers, (await otherCluster()).brokers);
  const copy = () => pair.mirror({}, { source: newKafka({ brokers: proxy.brokers }) }).run({ untilEnd: true });
  await pair.createSource();
  await pair.write(['old']);
  await copy();
  await pair.write(['older topic']);
  await copy();
  await remakeSource(pair, ['a', 'b', 'c']);

  await expect(copy()).rejects.toMatchObject(REMADE);
  expect(new Set(proxy.responses(Metadata).flatMap(({ topics }) => topics.map(({ topicId }) => topicId)))).toEqual(
    new Set([ZERO_UUID]),
  );
});

test('a source whose new leader lacks copied records stops it', async () => {
  const broker = await otherCluster();
  const pair = new Pair(broker.brokers, brokers);
  await pair.createSource();
  await pair.write(['a']);
  await pair.write(['b']);
  await pair.copy();
  broker.moveLeader({ topic: pair.topic, partition: 0 }, { truncateTo: 1n });
  await pair.write(['other', 'more']);
  await expect(pair.copy()).rejects.toMatchObject(REMADE);
});

test('a deleted copy stops it, and can be made again', async () => {
  const pair = await newPair();
  await pair.write(['a']);
  await pair.copy();
  await pair.target.admin().deleteTopics([pair.topic]);
  await expect(pair.copy()).rejects.toMatchObject(REMADE);
  await pair.copy({ allowRemadeTopics: true });
  await assertCopied(pair.source, pair.target, pair.topic);
});

describe("another's record on the target", () => {
  test('is found before the first copy', async () => {
    const pair = await newPair();
    await pair.createTarget();
    await pair.write(['theirs'], pair.target);
    await pair.write(['a']);
    await expect(pair.copy()).rejects.toMatchObject(FOREIGN);
    await pair.copy({ allowForeignWrites: true });
    await pair.write(['b']);
    await pair.copy();
    expect(await valuesIn(pair)).toEqual(['theirs', 'a', 'b']);
  });

  test.each([
    { when: 'it was stopped', refreshIntervalMs: undefined, more: [] },
    { when: 'it has nothing to copy', refreshIntervalMs: 100, more: [] },
    { when: 'it copies, before its next look', refreshIntervalMs: 600_000, more: ['b'] },
  ])('is found when $when', async ({ refreshIntervalMs, more }) => {
    const pair = await newPair();
    await pair.write(['a']);
    await pair.copy();
    const running = refreshIntervalMs && pair.start({ refreshIntervalMs });
    if (running) await expect.poll(() => running.mirror.status().problem).toBeNull();
    await pair.write(['theirs'], pair.target);
    await pair.write(more);

    const error = await (running || pair.start()).ended;
    expect(error).toMatchObject(FOREIGN);
    expect(error).toMatchObject({ message: expect.stringContaining('offset 2') });
    expect(await valuesIn(pair)).toEqual(['a', 'theirs']);
  });

  test('is no alarm if it was aborted', async () => {
    const pair = await newPair();
    const { source, target, topic } = pair;
    await pair.write(['a']);
    pair.start();
    await eventually(() => assertCopied(source, target, topic));
    const aborted = target.producer({ transactionalId: topic }).transaction(async (tx) => {
      await tx.send({ topic, value: 'theirs' });
      throw new Error('aborted');
    });
    await expect(aborted).rejects.toThrow('aborted');
    await pair.write(['b']);
    await eventually(() => assertCopied(source, target, topic));
  });
});

test('one cluster is refused as both sides, unless that is meant and the copies get a prefix', async () => {
  const pair = new Pair(brokers, brokers);
  await pair.createSource();
  await pair.write(['a']);
  const same = stopped('MIRROR_SAME_CLUSTER', '--allow-same-cluster');
  await expect(pair.copy({ prefix: 'copy.' })).rejects.toMatchObject(same);
  await expect(pair.copy({ allowSameCluster: true })).rejects.toMatchObject(same);

  const options = { allowSameCluster: true, prefix: 'copy.', include: new RegExp(pair.topic) };
  await pair.copy(options);
  expect((await pair.copy(options)).partitions).toMatchObject([{ topic: pair.topic }]);
  await assertCopied(pair.source, pair.target, pair.topic, `copy.${pair.topic}`);
});

test.each([
  { loop: 'there and back', clusters: 2, prefix: '' },
  { loop: 'there and back under prefixes', clusters: 2, prefix: 'x.' },
  { loop: 'a cycle of three', clusters: 3, prefix: '' },
])('$loop is refused, and the other mirrors go on', async ({ clusters, prefix }) => {
  const all = [brokers];
  while (all.length < clusters) all.push((await otherCluster()).brokers);
  const pairs = all.map((from, index) => new Pair(from, all[(index + 1) % clusters]));
  const options = { prefix, include: new RegExp(`^(x\\.)?${pairs[0].topic}`) };
  await pairs[0].createSource();
  await pairs[0].write(['a']);
  for (const pair of pairs.slice(0, -1)) await pair.copy(options);

  await expect(pairs.at(-1).copy(options)).rejects.toMatchObject(LOOP);

  await pairs[0].write(['b']);
  expect(await pairs[0].copy(options)).toMatchObject({ records: 1 });
  expect(await pairs.at(-1).copy({ ...options, prefix: 'back.', allowLoop: true })).toMatchObject({
    records: 4 - clusters,
  });
});

test('a second process with the same id and other topics is refused', async () => {
  const pair = await newPair();
  const { mirror } = pair.start();
  await expect.poll(() => mirror.status().problem).toBeNull();
  await expect(pair.copy({ prefix: 'other.', sessionTimeoutMs: 1_000 })).rejects.toThrow('an id of its own');
});

test("a newer version's note of origin stops only the mirrors of its topic", async () => {
  const pair = new Pair(brokers, (await otherCluster()).brokers);
  const note = (topic) =>
    pair.target.producer().send({ topic: '__drover-mirror-origins', key: `${topic}:${pair.id}`, value: Buffer.of(2) });
  await pair.createSource();
  await pair.copy();

  await note('another');
  await pair.write(['a']);
  expect(await pair.copy()).toMatchObject({ records: 1 });

  await note(pair.topic);
  await expect(pair.copy()).rejects.toMatchObject({ code: 'MIRROR_STATE_UNREADABLE' });
});
