import { expect, test } from 'vitest';
import { CreatePartitions } from '../../../src/protocol/apis/admin/create-partitions.js';
import { CreateTopics } from '../../../src/protocol/apis/admin/create-topics.js';
import { DeleteTopics } from '../../../src/protocol/apis/admin/delete-topics.js';
import { DescribeGroups } from '../../../src/protocol/apis/admin/describe-groups.js';
import { ListGroups } from '../../../src/protocol/apis/admin/list-groups.js';
import { OffsetFetch } from '../../../src/protocol/apis/offset-fetch.js';
import { eventually } from '../../support/eventually.js';
import { commit } from '../requests.js';
import { errorOf, only } from '../wire.js';
import { consumerGroupOfOne, newConsumerGroup } from './consumer-member.js';

/** `b` has joined, and `a` has been told to give up one partition. */
async function midRevocation(profile = {}) {
  const group = await consumerGroupOfOne(profile);
  const before = group.a.generationId;
  const b = group.member();
  await b.join();
  await group.a.beatUntilAssigned(1);
  const kept = only(group.a.partitions);
  return { ...group, b, before, kept, moved: 1 - kept };
}

test('the first member is given everything at once, and told again only if it asks in full', async () => {
  const a = (await newConsumerGroup()).member();
  expect(await a.join()).toMatchObject({ memberId: a.memberId, memberEpoch: 2, heartbeatIntervalMs: 500 });
  expect(a.partitions).toEqual([0, 1]);
  expect(await a.beat()).toMatchObject({ errorCode: 0, memberEpoch: 2, assignment: null });
  expect((await a.acknowledge()).assignment).toBeNull();
  expect((await a.fullBeat()).assignment?.topicPartitions).toHaveLength(1);
});

test('v0 makes up a member id', async () => {
  const a = (await newConsumerGroup()).member();
  expect(await a.join({ memberId: '' }, 0)).toMatchObject({ errorCode: 0, memberId: expect.stringMatching(/./) });
});

test.each([
  { given: { groupId: '' }, error: 'INVALID_REQUEST' },
  { given: { memberId: '' }, error: 'INVALID_REQUEST' },
  { given: { instanceId: '' }, error: 'INVALID_REQUEST' },
  { given: { rebalanceTimeoutMs: -1 }, error: 'INVALID_REQUEST' },
  { given: { topicPartitions: null }, error: 'INVALID_REQUEST' },
  { given: { subscribedTopicNames: null }, error: 'INVALID_REQUEST' },
  { given: { memberEpoch: -2 }, error: 'INVALID_REQUEST' },
  { given: { memberEpoch: -3 }, error: 'INVALID_REQUEST' },
  { given: { memberEpoch: 1 }, error: 'GROUP_ID_NOT_FOUND' },
  { given: { memberEpoch: -1 }, error: 'GROUP_ID_NOT_FOUND' },
  { given: { serverAssignor: 'sticky' }, error: 'UNSUPPORTED_ASSIGNOR' },
  { given: { subscribedTopicRegex: '(?!a).*' }, error: 'INVALID_REGULAR_EXPRESSION' },
])('a first heartbeat with $given is $error, and makes no group', async ({ given, error }) => {
  const { member, describe } = await newConsumerGroup();
  expect(errorOf(await member().join(given))).toBe(error);
  expect(errorOf(await describe())).toBe('GROUP_ID_NOT_FOUND');
});

test('a partition is given away only once its owner has let go', async () => {
  const { a, b, before, moved, describe } = await midRevocation();
  await a.beat();
  await b.beat();
  expect([a.generationId, b.generationId, b.partitions]).toEqual([before, before + 1, []]);
  expect((await describe()).groupState).toBe('Reconciling');
  expect(await a.acknowledge()).toMatchObject({ memberEpoch: before + 1, assignment: null });
  await b.beat();
  expect(b.partitions).toEqual([moved]);
  expect((await describe()).groupState).toBe('Stable');
});

test('the previous epoch is taken only from a member that owns nothing but its own', async () => {
  const { a, topic, member, before } = await midRevocation();
  await a.acknowledge();
  const both = [{ topicId: topic.topicId, partitions: [0, 1] }];
  for (const given of [
    { memberEpoch: before },
    { memberEpoch: before, topicPartitions: both },
    { memberEpoch: before - 1, topicPartitions: [] },
    { memberEpoch: before + 2, topicPartitions: [] },
  ])
    expect(errorOf(await a.beat(given))).toBe('FENCED_MEMBER_EPOCH');
  expect(await a.fullBeat({ memberEpoch: before })).toMatchObject({ errorCode: 0, memberEpoch: before + 1 });
  expect(errorOf(await member().beat({ memberEpoch: before }))).toBe('UNKNOWN_MEMBER_ID');
  expect(await a.join()).toMatchObject({ memberEpoch: before + 1, assignment: { topicPartitions: [{}] } });
});

test('a member that does not let go in time is removed, though it sends heartbeats', async () => {
  const { a, b } = await midRevocation({ rebalanceTimeoutMs: 500 });
  await eventually(async () => expect(errorOf(await a.beat())).toBe('UNKNOWN_MEMBER_ID'));
  await b.beatUntilAssigned(2);
});

test('a silent member is removed when its session ends', async () => {
  const { a, b } = await midRevocation();
  await b.beatUntilAssigned(2);
  expect(errorOf(await a.beat())).toBe('UNKNOWN_MEMBER_ID');
});

test('a member that leaves frees its partitions', async () => {
  const { a, b, describe } = await midRevocation();
  expect(await a.beat({ memberEpoch: -1 })).toMatchObject({ errorCode: 0, memberEpoch: -1, heartbeatIntervalMs: 0 });
  expect((await describe()).groupState).toBe('Assigning');
  await b.beatUntilAssigned(2);
  await b.beat({ memberEpoch: -1 });
  expect((await describe()).groupState).toBe('Empty');
});

test("a static member's place goes to a successor only after it has left, and in the same epoch", async () => {
  const { a, member, describe } = await consumerGroupOfOne({ instanceId: 'one' });
  const epoch = a.generationId;
  const successor = member({ instanceId: 'one' });
  expect(errorOf(await successor.join())).toBe('UNRELEASED_INSTANCE_ID');
  expect(errorOf(await a.join())).toBe('UNRELEASED_INSTANCE_ID');
  expect(await a.beat({ memberEpoch: -2 })).toMatchObject({ errorCode: 0, memberEpoch: -2 });
  expect((await describe()).members).toMatchObject([{ instanceId: 'one', memberEpoch: -2 }]);
  expect(errorOf(await a.beat({ memberEpoch: epoch }))).toBe('FENCED_MEMBER_EPOCH');

  await successor.join();
  expect([successor.generationId, successor.partitions]).toEqual([epoch, [0, 1]]);
  for (const memberEpoch of [epoch, -1, -2]) expect(errorOf(await a.beat({ memberEpoch }))).toBe('FENCED_INSTANCE_ID');
  await successor.beat({ memberEpoch: -1 });
  expect((await describe()).members).toEqual([]);
});

test('a pattern matches whole names, and follows topics as they are made, grown and deleted', async () => {
  const { wire, topic, member } = await newConsumerGroup();
  const name = `${topic.name}-x`;
  const a = member({ subscribedTopicNames: null, subscribedTopicRegex: `(?i)${topic.name}-X|${topic.name.slice(1)}` });
  await a.join();
  const created = { name, numPartitions: 1, replicationFactor: 1, assignments: [], configs: [] };
  await wire.ask(CreateTopics, { topics: [created], validateOnly: false });
  await a.beatUntilAssigned(1);
  const grown = { name, count: 3, assignments: null };
  await wire.ask(CreatePartitions, { topics: [grown], timeoutMs: 10_000, validateOnly: false });
  await a.beatUntilAssigned(3);
  await wire.ask(DeleteTopics, { topicNames: [name], timeoutMs: 10_000 }, 5);
  await a.beatUntilAssigned(0);
});

test('a member that drops a topic is told to give it up', async () => {
  const { a } = await consumerGroupOfOne();
  expect(await a.beat({ subscribedTopicNames: [] })).toMatchObject({
    memberEpoch: 2,
    assignment: { topicPartitions: [] },
  });
});

test('a commit from an earlier epoch counts only for partitions held ever since', async () => {
  const { wire, topic, groupId, a, b, before, kept, moved } = await midRevocation();
  const commits = async (from: object, generationId: number, partition: number, version?: number) =>
    errorOf(await commit(wire, topic, { groupId, ...from, generationId, partition }, version));
  expect(await commits(a, before, moved)).toBe('NONE');
  await a.acknowledge();
  await b.beatUntilAssigned(1);
  expect(await commits(a, before, kept)).toBe('NONE');
  expect(await commits(a, before, moved)).toBe('STALE_MEMBER_EPOCH');
  expect(await commits(b, before, moved)).toBe('STALE_MEMBER_EPOCH');
  expect(await commits(a, before + 1, moved)).toBe('NONE');
  expect(await commits(a, before + 2, kept)).toBe('STALE_MEMBER_EPOCH');
  expect(await commits(a, before + 1, kept, 8)).toBe('UNSUPPORTED_VERSION');
  expect(await commits({}, -1, kept)).toBe('UNKNOWN_MEMBER_ID');
  for (const each of [a, b]) await each.beat({ memberEpoch: -1 });
  expect(await commits({}, -1, kept)).toBe('NONE');
});

test('offsets are fetched by anybody, but by a member only in its epoch', async () => {
  const { wire, groupId, a } = await consumerGroupOfOne();
  const fetches = async (memberId: string | null, memberEpoch: number) =>
    errorOf(only((await wire.ask(OffsetFetch, { groups: [{ groupId, memberId, memberEpoch, topics: null }] })).groups));
  expect(await fetches(null, -1)).toBe('NONE');
  expect(await fetches(a.memberId, a.generationId)).toBe('NONE');
  expect(await fetches(a.memberId, a.generationId - 1)).toBe('STALE_MEMBER_EPOCH');
  expect(await fetches('stranger', a.generationId)).toBe('UNKNOWN_MEMBER_ID');
});

test('the group is described and listed as a consumer group, and is dead to DescribeGroups', async () => {
  const { wire, topic, groupId, a, describe } = await consumerGroupOfOne({ serverAssignor: 'range', rackId: 'east' });
  const assignment = { topicPartitions: [{ topicId: topic.topicId, topicName: topic.name, partitions: [0, 1] }] };
  expect(await describe()).toMatchObject({
    groupState: 'Stable',
    groupEpoch: 2,
    assignmentEpoch: 2,
    assignorName: 'range',
    members: [
      {
        memberId: a.memberId,
        instanceId: null,
        rackId: 'east',
        memberEpoch: 2,
        clientId: 'wire',
        subscribedTopicNames: [topic.name],
        subscribedTopicRegex: '',
        assignment,
        targetAssignment: assignment,
        memberType: 1,
      },
    ],
  });
  const { groups } = await wire.ask(ListGroups, { typesFilter: ['consumer'] });
  expect(groups).toContainEqual({ groupId, protocolType: 'consumer', groupState: 'Stable', groupType: 'consumer' });
  const dead = only((await wire.ask(DescribeGroups, { groups: [groupId] })).groups);
  expect([dead.groupState, errorOf(dead)]).toEqual(['Dead', 'GROUP_ID_NOT_FOUND']);
});
