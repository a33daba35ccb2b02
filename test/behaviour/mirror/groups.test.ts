import { setImmediate } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { decodeCommitMetadata, encodeCommitMetadata } from '../../../src/offsets/commit-metadata.js';
import { FinishedMap } from '../../../src/offsets/finished-map.js';
import { OffsetCommit } from '../../../src/protocol/apis/offset-commit.js';
import { eventually, newKafka, uniqueName, warningsOf } from '../../support/kafka.js';
import { assertTranslated, heldIn, scatterGroups, writeTransactions } from '../../support/mirror/evidence.js';
import { newPair, SIDES } from '../../support/mirror/mirrors.js';
import { startProxy } from '../../support/proxy/proxy.js';
import { range, readToEnd } from '../../support/records.js';

/** A pair whose source has ten records, which lie one further on in the target from the sixth. */
async function withGroup() {
  const pair = await newPair();
  const { topic } = pair;
  const groupId = uniqueName('group');
  await pair.write(range(0, 5).map(String));
  await pair.copy();
  await pair.write(range(5, 10).map(String));
  const commit = (kafka, offset, metadata = '') =>
    kafka.admin().alterConsumerGroupOffsets(groupId, [{ topic, partition: 0, offset: BigInt(offset), metadata }]);
  const translate = async () => {
    const { groups } = await pair.copy({ groups: [groupId] });
    const [stored] = await pair.target.admin().listConsumerGroupOffsets(groupId);
    return { state: groups[0]?.state, offset: stored && Number(stored.offset), metadata: stored?.metadata };
  };
  return { pair, topic, groupId, commit, translate };
}

describe.each(SIDES)("with the tests' cluster as the %s", (side) => {
  test('groups resume at the very record, through pages of the map, which go with retention', async () => {
    const pair = await newPair(side, { partitions: 2 });
    const { source, target, topic } = pair;
    const stem = uniqueName('group');
    for (let copies = 0; copies < 2; copies++) {
      await writeTransactions(source, { topic, partitions: 2, rounds: 105, size: 2 }, { lingerMs: 0 });
      await pair.copy();
    }
    const groupIds = await scatterGroups(source, topic, stem, 60);

    await pair.copy({ groups: new RegExp(`^${stem}`) });

    expect(await assertTranslated(source, target, topic, groupIds)).toBe(60);
    const pages = async () => {
      const entries = (await heldIn(target, `__drover-mirror-map-${pair.id}`))
        .flat()
        .map(({ content }) => JSON.parse(content));
      return [...new Map(entries).values()].filter((value) => value !== null).length;
    };
    const before = await pages();
    expect(before).toBeGreaterThanOrEqual(2);

    const [originals] = await heldIn(source, topic);
    await source.admin().deleteRecords([{ topic, partition: 0, offset: originals.at(-1).offset }]);
    await pair.copy({ groups: [groupIds[0]] });
    expect(await pages()).toBeLessThan(before);
    const [first] = await target.admin().listConsumerGroupOffsets(groupIds[0]);
    expect(first.offset).toBe((await heldIn(target, topic))[0].at(-1).offset);
  });
});

test('a group that has read everything shows no lag on the target, and keeps its own metadata', async () => {
  const { pair, commit, translate } = await withGroup();
  await commit(pair.source, 10, 'mine');
  expect(await translate()).toEqual({ state: 'translated', offset: 12, metadata: 'mine' });
});

test('finished records stay finished, and retries keep their counts', async () => {
  const { pair, topic, groupId, commit, translate } = await withGroup();
  const retry = { attempts: 2, dueAt: 1_000, delayMs: 5 };
  await commit(pair.source, 3, encodeCommitMetadata(new FinishedMap([3n, 6n], 8n, [{ ...retry, offset: 6n }]), 4_096));

  const { offset, metadata } = await translate();

  expect(decodeCommitMetadata(metadata, BigInt(offset))).toEqual(
    new FinishedMap([3n, 7n], 9n, [{ ...retry, offset: 7n }]),
  );
  const records = await readToEnd(pair.target.consumer({ groupId, topics: [topic] }));
  expect(records.map(({ value }) => String(value))).toEqual(['3', '6', '8', '9']);
});

test('a group that is ahead of the copy waits for it', async () => {
  const { pair, commit, translate } = await withGroup();
  await commit(pair.source, 11);
  expect(await translate()).toMatchObject({ state: 'waiting', offset: undefined });
  await pair.write(['10', '11']);
  expect(await translate()).toMatchObject({ state: 'translated', offset: 13 });
});

test('a group that is always ahead gets its earlier commits', async () => {
  const { pair, groupId, commit } = await withGroup();
  await commit(pair.source, 11);
  const { mirror } = pair.start({ groups: [groupId] });
  await expect.poll(() => mirror.status().groups).toEqual([{ groupId, state: 'waiting' }]);
  await commit(pair.source, 50);
  await pair.write(['10', '11']);
  await eventually(async () =>
    expect(await pair.target.admin().listConsumerGroupOffsets(groupId)).toMatchObject([{ offset: 13n }]),
  );
});

test('a reset on the source is followed back, but not once the group has run on the target', async () => {
  const { pair, commit, translate } = await withGroup();
  await commit(pair.source, 7);
  expect(await translate()).toMatchObject({ offset: 8 });
  await commit(pair.source, 2);
  expect(await translate()).toMatchObject({ state: 'translated', offset: 2 });

  await commit(pair.target, 9);
  expect(await translate()).toMatchObject({ state: 'moved', offset: 9 });
  await commit(pair.source, 1);
  expect(await translate()).toMatchObject({ state: 'moved', offset: 9 });
});

test('a commit that the mirror makes as it stops is not taken for a run on the target', async () => {
  const { pair, groupId, commit, translate } = await withGroup();
  await commit(pair.source, 4);
  const proxy = await startProxy(pair.to);
  const answer = proxy.holdResponses(OffsetCommit);
  const { mirror } = pair.start({ groups: [groupId] }, { target: newKafka({ brokers: proxy.brokers }) });
  await answer.reached;
  const closing = mirror.close();
  await setImmediate();
  answer.release();
  await closing;

  await commit(pair.source, 2);
  expect(await translate()).toMatchObject({ state: 'translated', offset: 2 });
});

test('a group with members on the target is left alone', async () => {
  const { pair, topic, groupId, commit, translate } = await withGroup();
  await commit(pair.source, 7);
  await pair.target
    .consumer({ groupId, topics: [topic], enableAutoCommit: false, autoOffsetReset: 'earliest' })
    .ready();
  expect(await translate()).toMatchObject({ state: 'active', offset: undefined });
});

test("a group whose next record the target's retention has deleted goes on with the oldest, and a warning", async () => {
  const { pair, topic, commit, translate } = await withGroup();
  await commit(pair.source, 1);
  await pair.target.admin().deleteRecords([{ topic, partition: 0, offset: 3n }]);
  expect(await translate()).toMatchObject({ offset: 3 });
  expect(warningsOf(pair.target).join()).toContain('has not read');
});
