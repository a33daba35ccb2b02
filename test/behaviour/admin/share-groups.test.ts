import { GroupChangeError } from 'drover-kafka';
import { expect, test } from 'vitest';
import { DescribeShareGroupOffsets } from '../../../src/protocol/apis/share/describe-share-group-offsets.js';
import { ErrorCode } from '../../../src/protocol/error-codes.js';
import { idleGroup } from '../../support/groups.js';
import { brokers, createTopic, eventually, newKafka, uniqueName } from '../../support/kafka.js';
import { startProxy } from '../../support/proxy/proxy.js';
import { idleShareGroup, joinShareGroup } from '../../support/share-groups.js';

const notFound = { error: { code: 'GROUP_ID_NOT_FOUND' } };

test('a share group is listed and described with its members, by either call', async () => {
  const { admin, groupId, topic } = await idleShareGroup([0, 0]);
  const [other, missing] = [(await idleGroup()).groupId, uniqueName('missing')];
  await joinShareGroup(groupId, [topic], { clientId: 'resizer' });

  const described = await admin.describeShareGroups([groupId, other, missing]);

  const assignment = [0, 1].map((partition) => ({ topic, partition }));
  const members = [{ clientId: 'resizer', assignment, memberEpoch: expect.any(Number), targetAssignment: null }];
  const group = { groupId, type: 'share', state: 'Stable', partitionAssignor: 'simple', members, error: null };
  expect(described).toMatchObject([group, notFound, notFound]);
  expect(await admin.describeGroups([groupId, other, missing])).toMatchObject([group, { type: 'classic' }, notFound]);
  expect(await admin.listGroups({ types: ['share'] })).toContainEqual(expect.objectContaining({ groupId }));
});

test("lag is the broker's count, which leaves out finished records beyond the start offset", async () => {
  const { admin, groupId, topic, places } = await idleShareGroup([4]);
  const { answer } = await joinShareGroup(groupId, [topic], { maxPollRecords: 4 });

  await answer(4, (offset) => (offset === 4 ? 'release' : 'accept'));

  expect(await places()).toEqual(['4+3']);
  const unread = { topic: await createTopic(), partition: 0 };
  expect(await admin.listShareGroupOffsets([groupId], { partitions: [unread] })).toEqual([
    { groupId, error: null, offsets: [{ ...unread, startOffset: null, leaderEpoch: null, lag: null, error: null }] },
  ]);
  expect(await admin.listShareGroupOffsets(uniqueName('missing'))).toEqual([]);
});

test("a partition's error is retried while its state moves, and is otherwise shown beside the others", async () => {
  const { groupId } = await idleShareGroup([1, 2]);
  const proxy = await startProxy(brokers);
  const errors = [ErrorCode.COORDINATOR_LOAD_IN_PROGRESS, ErrorCode.LEADER_NOT_AVAILABLE];
  proxy.onResponse(
    DescribeShareGroupOffsets,
    ({ response }) => {
      const first = response.groups[0].topics[0].partitions.find(({ partitionIndex }) => partitionIndex === 0);
      first.errorCode = errors.shift();
    },
    { times: 2 },
  );

  expect(await newKafka({ brokers: proxy.brokers }).admin().listShareGroupOffsets(groupId)).toMatchObject([
    { startOffset: null, lag: null, error: { code: 'LEADER_NOT_AVAILABLE' } },
    { startOffset: 2n, lag: 8n, error: null },
  ]);
});

test('a group with members is not changed, and once they have left a reset delivers finished records again', async () => {
  const { admin, groupId, topic, places } = await idleShareGroup([8]);
  const first = await joinShareGroup(groupId, [topic]);
  await first.answer(2, () => 'accept');
  const rewind = () => admin.alterShareGroupOffsets(groupId, [{ topic, partition: 0, offset: 7n }]);
  for (const change of [
    rewind,
    () => admin.deleteShareGroupOffsets(groupId, [topic]),
    () => admin.deleteShareGroups([groupId]),
  ])
    await expect(change()).rejects.toMatchObject({ code: 'NON_EMPTY_GROUP' });

  await first.consumer.close();
  await rewind();

  await eventually(async () => expect(await places()).toEqual(['7+3']));
  const offsets: number[] = [];
  await (await joinShareGroup(groupId, [topic])).answer(3, (offset) => (offsets.push(offset), 'accept'));
  expect(offsets).toEqual([7, 8, 9]);
});

test('a change makes all that it can, and names the rest', async () => {
  const { admin, groupId, topic, places } = await idleShareGroup([0]);
  const unread = await createTopic();

  const set = admin.alterShareGroupOffsets(
    groupId,
    [0, 9].map((partition) => ({ topic, partition, offset: 5n })),
  );
  await expect(set).rejects.toMatchObject({ failures: [{ topic, partition: 9 }], retriable: false });
  await eventually(async () => expect(await places()).toEqual(['5+5']));

  const deletion = admin.deleteShareGroupOffsets(groupId, [unread, topic]);
  await expect(deletion).rejects.toBeInstanceOf(GroupChangeError);
  await expect(deletion).rejects.toMatchObject({ failures: [{ topic: unread }], retriable: false });
  expect(await places()).toEqual([]);
});

test('no call for share groups touches a consumer group, nor the other way round', async () => {
  const { admin, groupId, topic } = await idleShareGroup([0]);
  const other = await idleGroup();
  const offsets = [{ topic, partition: 0, offset: 1n }];

  await expect(admin.alterShareGroupOffsets(other.groupId, offsets)).rejects.toMatchObject(notFound.error);
  await expect(admin.alterConsumerGroupOffsets(groupId, offsets)).rejects.toThrow('a group of another type');
  await expect(admin.deleteShareGroups([other.groupId, groupId])).rejects.toMatchObject({
    failures: [{ groupId: other.groupId, ...notFound }],
  });

  expect(await other.committed()).toEqual([4n, 7n]);
  expect(await admin.describeGroups([groupId])).toMatchObject([notFound]);
});
