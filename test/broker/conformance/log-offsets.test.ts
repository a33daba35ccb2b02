import { expect, test } from 'vitest';
import { DeleteRecords } from '../../../src/protocol/apis/admin/delete-records.js';
import { ListOffsets } from '../../../src/protocol/apis/list-offsets.js';
import { OffsetForLeaderEpoch } from '../../../src/protocol/apis/offset-for-leader-epoch.js';
import { batchOf, fetch, listOffset, produce, type TestTopic } from '../requests.js';
import { errorOf, only, versionsOf, type Wire } from '../wire.js';
import { newTopic } from './subject.js';

async function timedTopic() {
  const { wire, topic } = await newTopic(1, { 'retention.ms': '-1' });
  await produce(wire, topic, batchOf(['a', 'b', 'c'], { timestamps: [100, 300, 200] }));
  await produce(wire, topic, batchOf(['d', 'e', 'f'], { timestamps: [400, 900, 500] }));
  return { wire, topic };
}

async function deleteBefore(wire: Wire, { name }: TestTopic, offset: bigint, version?: number) {
  const request = { topics: [{ name, partitions: [{ partitionIndex: 0, offset }] }], timeoutMs: 10_000 };
  return only(only((await wire.ask(DeleteRecords, request, version)).topics).partitions);
}

test.each([
  { what: 'the end', asked: -1n, offset: 6n, timestamp: -1n, leaderEpoch: 0 },
  { what: 'the start', asked: -2n, offset: 0n, timestamp: -1n, leaderEpoch: 0 },
  { what: 'the newest record', asked: -3n, offset: 4n, timestamp: 900n, leaderEpoch: 0 },
  { what: 'the local start', asked: -4n, offset: 0n, timestamp: -1n, leaderEpoch: 0 },
  { what: 'no tiered record', asked: -5n, offset: -1n, timestamp: -1n, leaderEpoch: -1 },
  { what: 'no pending upload', asked: -6n, offset: -1n, timestamp: -1n, leaderEpoch: -1 },
  { what: 'the first record at or after a time', asked: 200n, offset: 1n, timestamp: 300n, leaderEpoch: 0 },
  { what: 'a record of a later batch', asked: 400n, offset: 3n, timestamp: 400n, leaderEpoch: 0 },
  { what: 'nothing after the last record', asked: 901n, offset: -1n, timestamp: -1n, leaderEpoch: -1 },
])('ListOffsets finds $what', async ({ asked, offset, timestamp, leaderEpoch }) => {
  const { wire, topic } = await timedTopic();
  expect(await listOffset(wire, topic, asked)).toMatchObject({ errorCode: 0, offset, timestamp, leaderEpoch });
});

test('every version of ListOffsets finds the end, and refuses what came after it', async () => {
  const { wire, topic } = await timedTopic();
  for (const version of versionsOf(ListOffsets)) {
    expect((await listOffset(wire, topic, -1n, { version })).offset).toBe(6n);
    expect(errorOf(await listOffset(wire, topic, -3n, { version }))).toBe(version < 7 ? 'UNSUPPORTED_VERSION' : 'NONE');
  }
});

test.each(versionsOf(OffsetForLeaderEpoch))(
  'OffsetForLeaderEpoch v%i knows only epochs that have begun',
  async (version) => {
    const { wire, topic } = await timedTopic();
    const endOf = async (leaderEpoch: number, currentLeaderEpoch = 0) => {
      const topics = [{ topic: topic.name, partitions: [{ partition: 0, leaderEpoch, currentLeaderEpoch }] }];
      return only(only((await wire.ask(OffsetForLeaderEpoch, { topics }, version)).topics).partitions);
    };
    expect(await endOf(0)).toMatchObject({ errorCode: 0, leaderEpoch: 0, endOffset: 6n });
    expect(await endOf(1)).toMatchObject({ errorCode: 0, leaderEpoch: -1, endOffset: -1n });
    expect(errorOf(await endOf(0, 1))).toBe('UNKNOWN_LEADER_EPOCH');
  },
);

test.each(versionsOf(DeleteRecords))(
  'DeleteRecords v%i moves the start, even into a batch, and never back',
  async (version) => {
    const { wire, topic } = await timedTopic();
    expect(await deleteBefore(wire, topic, 4n, version)).toMatchObject({ errorCode: 0, lowWatermark: 4n });
    expect(await deleteBefore(wire, topic, 1n, version)).toMatchObject({ errorCode: 0, lowWatermark: 4n });
    expect(errorOf(await fetch(wire, topic, { fetchOffset: 3n }))).toBe('OFFSET_OUT_OF_RANGE');
    expect(await fetch(wire, topic, { fetchOffset: 4n })).toMatchObject({ errorCode: 0, logStartOffset: 4n });
    expect((await listOffset(wire, topic, 0n)).offset).toBe(4n);
    expect(errorOf(await deleteBefore(wire, topic, 7n, version))).toBe('OFFSET_OUT_OF_RANGE');
    expect((await deleteBefore(wire, topic, -1n, version)).lowWatermark).toBe(6n);
  },
);

test('DeleteRecords is refused on a topic that is only compacted', async () => {
  const { wire, topic } = await newTopic(1, { 'cleanup.policy': 'compact' });
  expect(errorOf(await deleteBefore(wire, topic, 0n))).toBe('POLICY_VIOLATION');
});
