import { describe, expect, test } from 'vitest';
import { ConsumerGroupDescribe } from '../../../src/protocol/apis/admin/consumer-group-describe.js';
import { CreatePartitions } from '../../../src/protocol/apis/admin/create-partitions.js';
import { DeleteGroups } from '../../../src/protocol/apis/admin/delete-groups.js';
import { DeleteTopics } from '../../../src/protocol/apis/admin/delete-topics.js';
import { DescribeGroups } from '../../../src/protocol/apis/admin/describe-groups.js';
import { ListGroups } from '../../../src/protocol/apis/admin/list-groups.js';
import { OffsetDelete } from '../../../src/protocol/apis/admin/offset-delete.js';
import { JoinGroup } from '../../../src/protocol/apis/join-group.js';
import { AlterShareGroupOffsets } from '../../../src/protocol/apis/share/alter-share-group-offsets.js';
import { DeleteShareGroupOffsets } from '../../../src/protocol/apis/share/delete-share-group-offsets.js';
import { AcknowledgeCode } from '../../../src/protocol/apis/share/share-acknowledge.js';
import { eventually } from '../../support/eventually.js';
import { commit, committed, joinRequest } from '../requests.js';
import { alterGroupConfigs } from '../share-member.js';
import { errorOf, only } from '../wire.js';
import { Member } from './consumer-member.js';
import { groupConfigs, newShareGroup, shareGroupOfOne } from './share-group.js';

type Group = Awaited<ReturnType<typeof newShareGroup>>;

function alter({ wire, groupId, topic }: Group, startOffset: bigint, partitionIndex = 0, topicName = topic.name) {
  const topics = [{ topicName, partitions: [{ partitionIndex, startOffset }] }];
  return wire.ask(AlterShareGroupOffsets, { groupId, topics });
}

function forget({ wire, groupId, topic }: Group) {
  return wire.ask(DeleteShareGroupOffsets, { groupId, topics: [{ topicName: topic.name }] });
}

async function remove({ wire, groupId }: Group) {
  return errorOf(only((await wire.ask(DeleteGroups, { groupsNames: [groupId] })).results));
}

describe('membership', () => {
  test('a member is listed and described, and is told its assignment only when it changes or is asked for', async () => {
    const { a, wire, groupId, topic, describe } = await shareGroupOfOne([], {}, 2);
    expect(await a.beat()).toMatchObject({ memberId: a.memberId, assignment: null });
    expect((await a.beat({ subscribedTopicNames: [topic.name] })).assignment?.topicPartitions).toHaveLength(1);
    const assignment = { topicPartitions: [{ topicName: topic.name, topicId: topic.topicId }] };
    expect(await describe()).toMatchObject({
      groupState: 'Stable',
      assignorName: 'simple',
      groupEpoch: a.memberEpoch,
      members: [{ memberId: a.memberId, clientId: 'wire', subscribedTopicNames: [topic.name], assignment }],
    });
    const { groups } = await wire.ask(ListGroups, { typesFilter: ['share'] });
    expect(groups).toContainEqual({ groupId, protocolType: 'share', groupState: 'Stable', groupType: 'share' });

    expect(await a.leave()).toMatchObject({ errorCode: 0, memberEpoch: -1 });
    expect(await describe()).toMatchObject({ groupState: 'Empty', members: [] });
  });

  test('members split the partitions, share them once they are more, and get new ones', async () => {
    const { a, member, wire, topic } = await shareGroupOfOne([], {}, 2);
    const [b, c, d] = [member(), member(), member()];
    const readersOnceSettled = (members: (typeof a)[], expected: number[]) =>
      eventually(async () => {
        for (const each of members) await each.beat();
        expect(members.map(({ partitions }) => partitions.length)).not.toContain(0);
        expect(members.flatMap(({ partitions }) => partitions).sort()).toEqual(expected);
      });
    await readersOnceSettled([a, b], [0, 1]);
    await readersOnceSettled([a, b, c, d], [0, 0, 1, 1]);
    await wire.ask(CreatePartitions, {
      topics: [{ name: topic.name, count: 4, assignments: null }],
      validateOnly: false,
      timeoutMs: 10_000,
    });
    await readersOnceSettled([a, b, c, d], [0, 1, 2, 3]);
  });

  test('a first heartbeat with a mistake makes no group', async () => {
    const { member, describe } = await newShareGroup();
    for (const [given, error] of [
      [{ groupId: '' }, 'INVALID_REQUEST'],
      [{ memberId: '' }, 'INVALID_REQUEST'],
      [{ rackId: '' }, 'INVALID_REQUEST'],
      [{ subscribedTopicNames: [] }, 'INVALID_REQUEST'],
      [{ memberEpoch: -2 }, 'INVALID_REQUEST'],
      [{ memberEpoch: -1 }, 'GROUP_ID_NOT_FOUND'],
      [{ memberEpoch: 1 }, 'GROUP_ID_NOT_FOUND'],
    ] as const)
      expect(errorOf(await member().beat(given)), JSON.stringify(given)).toBe(error);
    expect(errorOf(await describe())).toBe('GROUP_ID_NOT_FOUND');
  });

  test('a stranger and a wrong epoch are refused, and joining again is not', async () => {
    const { a, member } = await shareGroupOfOne();
    expect(errorOf(await member().beat({ memberEpoch: 1 }))).toBe('UNKNOWN_MEMBER_ID');
    expect(errorOf(await member().leave())).toBe('UNKNOWN_MEMBER_ID');
    expect(errorOf(await a.beat({ memberEpoch: 99 }))).toBe('FENCED_MEMBER_EPOCH');
    a.memberEpoch = 0;
    expect((await a.beat()).assignment?.topicPartitions).toHaveLength(1);
  });

  test('a silent member is removed', async () => {
    const timers = { 'share.session.timeout.ms': '2000', 'share.heartbeat.interval.ms': '300' };
    const { a, describe } = await shareGroupOfOne([], timers);
    expect((await a.beat()).heartbeatIntervalMs).toBe(300);
    await eventually(async () => expect((await describe()).groupState).toBe('Empty'));
    expect(errorOf(await a.beat())).toBe('UNKNOWN_MEMBER_ID');
  });
});

describe('one id', () => {
  test("of a share group is closed to a consumer group's requests", async () => {
    const { a, wire, groupId, topic } = await shareGroupOfOne();
    await a.leave();
    const options = { includeAuthorizedOperations: false };
    expect({
      join: errorOf(await wire.ask(JoinGroup, joinRequest(groupId))),
      heartbeat: errorOf(await new Member(wire, groupId, { subscribedTopicNames: [topic.name] }).join()),
      commit: errorOf(await commit(wire, topic, { groupId })),
      fetch: await committed(wire, groupId, null),
      delete: errorOf(await wire.ask(OffsetDelete, { groupId, topics: [] })),
      classic: errorOf(only((await wire.ask(DescribeGroups, { groups: [groupId], ...options })).groups)),
      consumer: errorOf(only((await wire.ask(ConsumerGroupDescribe, { groupIds: [groupId], ...options })).groups)),
    }).toEqual({
      join: 'INCONSISTENT_GROUP_PROTOCOL',
      heartbeat: 'GROUP_ID_NOT_FOUND',
      commit: 'GROUP_ID_NOT_FOUND',
      fetch: { errorCode: 0, partitions: [] },
      delete: 'GROUP_ID_NOT_FOUND',
      classic: 'GROUP_ID_NOT_FOUND',
      consumer: 'GROUP_ID_NOT_FOUND',
    });
  });

  test("of a consumer group is closed to a share group's requests", async () => {
    const group = await newShareGroup();
    await commit(group.wire, group.topic, { groupId: group.groupId });
    const answers = [await group.member().beat(), await group.describe(), await alter(group, 0n), await forget(group)];
    expect(answers.map(errorOf)).toEqual(answers.map(() => 'GROUP_ID_NOT_FOUND'));
    expect(await group.offsets()).toMatchObject({ errorCode: 0, topics: [] });
  });
});

describe('offsets', () => {
  test('are unknown until the first acknowledgement', async () => {
    const { a, offsets, place, topic } = await shareGroupOfOne([4]);
    expect(await place()).toMatchObject({ errorCode: 0, startOffset: -1n, lag: -1n });
    await a.take();
    expect(await place()).toMatchObject({ startOffset: -1n, lag: -1n });
    await a.acknowledge([[1, 2, AcknowledgeCode.ACCEPT]]);
    expect(await place()).toMatchObject({ startOffset: 0n, lag: 2n });
    const wanted = [topic.name, 'never-made'].map((topicName) => ({ topicName, partitions: [0] }));
    const found = (await offsets(wanted, 0)).topics.map((each) => [each.topicName, only(each.partitions)]);
    expect(Object.fromEntries(found)).toMatchObject({
      [topic.name]: { errorCode: 0, startOffset: 0n, lag: -1n },
      'never-made': { errorCode: 0, startOffset: -1n },
    });
  });

  test('can be set for a group that does not exist, which makes it', async () => {
    const group = await newShareGroup([5]);
    expect(await group.offsets()).toMatchObject({ errorCode: 0, topics: [] });
    expect(errorOf(await forget(group))).toBe('GROUP_ID_NOT_FOUND');
    expect(errorOf(only(only((await alter(group, 3n)).responses).partitions))).toBe('NONE');
    expect(await group.describe()).toMatchObject({ groupState: 'Empty' });
    await eventually(async () => expect(await group.place()).toMatchObject({ startOffset: 3n, lag: 2n }));
    for (const refused of [await alter(group, 0n, 7), await alter(group, 0n, 0, 'never-made')])
      expect(errorOf(only(only(refused.responses).partitions))).toBe('UNKNOWN_TOPIC_OR_PARTITION');
    const a = group.member();
    await a.beatUntilAssigned();
    expect(await a.take()).toEqual(['3-4#1']);
  });

  test('are changed and deleted only in an empty group, which then forgets its deliveries', async () => {
    const { a, ...group } = await shareGroupOfOne([3]);
    await a.take();
    await a.acknowledge([[0, 2, AcknowledgeCode.ACCEPT]], { shareSessionEpoch: -1 });
    const refusals = [errorOf(await alter(group, 0n)), errorOf(await forget(group)), await remove(group)];
    expect(refusals).toEqual(refusals.map(() => 'NON_EMPTY_GROUP'));
    await a.leave();
    // Kafka's leader goes by what it has in memory until the connections of the group's members have closed.
    a.wire.socket.destroy();

    await alter(group, 1n);
    const b = group.member();
    await b.beatUntilAssigned();
    expect(await b.take()).toEqual(['1-2#1']);
    await b.leave();

    expect(errorOf(only((await forget(group)).responses))).toBe('NONE');
    expect((await group.offsets()).topics).toEqual([]);
    expect(errorOf(only((await forget(group)).responses))).toBe('UNKNOWN_TOPIC_OR_PARTITION');
    expect(await remove(group)).toBe('NONE');
    expect(errorOf(await group.describe())).toBe('GROUP_ID_NOT_FOUND');
    expect(await groupConfigs(group.wire, group.groupId)).toMatchObject({ 'share.auto.offset.reset': 'earliest' });
  });

  test('go with their topic', async () => {
    const { a, wire, topic, offsets } = await shareGroupOfOne();
    await wire.ask(DeleteTopics, {
      topics: [{ name: topic.name, topicId: 'AAAAAAAAAAAAAAAAAAAAAA' }],
      timeoutMs: 10_000,
    });
    await a.beatUntilAssigned(0);
    await eventually(async () => expect((await offsets()).topics).toEqual([]));
  });
});

test("a group's configs have Kafka's defaults, and are checked", async () => {
  const { wire, groupId } = await newShareGroup();
  for (const [name, value] of [
    ['share.auto.offset.reset', 'none'],
    ['share.isolation.level', 'serializable'],
    ['share.delivery.count.limit', '11'],
    ['share.partition.max.record.locks', '99'],
    ['share.record.lock.duration.ms', '999'],
    ['share.colour', 'red'],
  ] as const)
    expect(await alterGroupConfigs(wire, groupId, { [name]: value }), name).toBe('INVALID_CONFIG');
  expect(await groupConfigs(wire, `${groupId}-other`)).toMatchObject({
    'share.auto.offset.reset': 'latest',
    'share.delivery.count.limit': '5',
    'share.isolation.level': 'read_uncommitted',
    'share.partition.max.record.locks': '2000',
    'share.record.lock.duration.ms': '30000',
    'share.renew.acknowledge.enable': 'true',
  });
});
