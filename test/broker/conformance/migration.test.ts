import { expect, test } from 'vitest';
import { DescribeGroups } from '../../../src/protocol/apis/admin/describe-groups.js';
import { Heartbeat } from '../../../src/protocol/apis/heartbeat.js';
import { JoinGroup } from '../../../src/protocol/apis/join-group.js';
import { LeaveGroup } from '../../../src/protocol/apis/leave-group.js';
import { SyncGroup } from '../../../src/protocol/apis/sync-group.js';
import { decodeAssignment, encodeAssignment, encodeSubscription } from '../../../src/protocol/consumer-protocol.js';
import { eventually } from '../../support/eventually.js';
import { commit, committed, join, joinRequest } from '../requests.js';
import { errorOf, only } from '../wire.js';
import { consumerGroupOfOne, newConsumerGroup } from './consumer-member.js';

type Group = Awaited<ReturnType<typeof newConsumerGroup>>;

/** A classic consumer, driven by hand. When it leads, it assigns itself both partitions. */
function classicMember({ wire, topic, groupId }: Group, groupInstanceId: string | null = null) {
  const claim = { groupId, groupInstanceId, memberId: '', generationId: -1 };
  const partitionsOf = (indexes: number[]) => indexes.map((partition) => ({ topic: topic.name, partition }));
  const beat = async () => errorOf(await wire.ask(Heartbeat, claim));
  return {
    claim,
    beat,
    toldToRejoin: () => eventually(async () => expect(await beat()).toBe('REBALANCE_IN_PROGRESS')),
    /** Joins and syncs, and resolves to its partitions. */
    async rejoin(owned: number[] = [], userData: Buffer | null = null) {
      const subscription = { topics: [topic.name], userData: null, generationId: claim.generationId, rackId: null };
      const metadata = encodeSubscription({ ...subscription, ownedPartitions: partitionsOf(owned) });
      const request = { ...claim, protocolType: 'consumer', protocols: [{ name: 'range', metadata }] };
      const { memberId, generationId, protocolType, protocolName } =
        claim.memberId === '' && groupInstanceId === null
          ? await join(wire, groupId, request)
          : await wire.ask(JoinGroup, joinRequest(groupId, request));
      Object.assign(claim, { memberId, generationId });
      const assignments = [{ memberId, assignment: encodeAssignment({ partitions: partitionsOf([0, 1]), userData }) }];
      const synced = await wire.ask(SyncGroup, { ...claim, protocolType, protocolName, assignments });
      expect(errorOf(synced)).toBe('NONE');
      return decodeAssignment(synced.assignment).partitions.map(({ partition }) => partition);
    },
  };
}

async function classicState({ wire, groupId }: Group) {
  return only((await wire.ask(DescribeGroups, { groups: [groupId] })).groups).groupState;
}

test('a live classic group becomes a consumer group and turns back, with one owner for each partition', async () => {
  const group = await newConsumerGroup();
  const { wire, topic, groupId } = group;
  const old = classicMember(group);
  await old.rejoin();
  await commit(wire, topic, { ...old.claim, offset: 7n });
  expect(errorOf(await group.describe())).toBe('GROUP_ID_NOT_FOUND');

  const modern = group.member();
  expect(await modern.join()).toMatchObject({ errorCode: 0, memberEpoch: 2, assignment: { topicPartitions: [] } });
  expect((await group.describe()).members.map(({ memberType }) => memberType).sort()).toEqual([0, 1]);
  await old.toldToRejoin();
  const kept = only(await old.rejoin([0, 1]));
  await modern.beat();
  expect([old.claim.generationId, modern.partitions]).toEqual([1, []]);
  expect(errorOf(await commit(wire, topic, { ...old.claim, partition: 1 }, 8))).toBe('NONE');
  expect(await old.beat()).toBe('REBALANCE_IN_PROGRESS');
  expect(await old.rejoin([kept])).toEqual([kept]);
  await modern.beat();
  expect([await old.beat(), old.claim.generationId, modern.partitions]).toEqual(['NONE', 2, [1 - kept]]);
  const late = { ...old.claim, generationId: 1 };
  expect(errorOf(await wire.ask(Heartbeat, late))).toBe('ILLEGAL_GENERATION');
  expect(errorOf(await commit(wire, topic, { ...late, partition: 1 - kept }))).toBe('ILLEGAL_GENERATION');

  await modern.beat({ memberEpoch: -1 });
  expect([await classicState(group), await old.beat()]).toEqual(['PreparingRebalance', 'REBALANCE_IN_PROGRESS']);
  expect([await old.rejoin([kept]), old.claim.generationId]).toEqual([[0, 1], 3]);
  expect((await committed(wire, groupId, topic)).partitions).toMatchObject([{ committedOffset: 7n }]);
});

test('a classic member joins a consumer group, is called back when its partition is free, and leaves', async () => {
  const group = await consumerGroupOfOne();
  const { wire, groupId, a } = group;
  const old = classicMember(group);
  expect(await old.rejoin()).toEqual([]);
  await a.beatUntilAssigned(1);
  expect([await old.rejoin(), await old.beat()]).toEqual([[], 'NONE']);
  await a.acknowledge();
  await old.toldToRejoin();
  expect(await old.rejoin()).toEqual([1 - only(a.partitions)]);
  expect(errorOf(await wire.ask(JoinGroup, joinRequest(groupId)))).toBe('INCONSISTENT_GROUP_PROTOCOL');
  expect(errorOf(only((await wire.ask(LeaveGroup, { groupId, members: [old.claim] })).members))).toBe('NONE');
  await a.beatUntilAssigned(2);
});

test('a static member changes protocol in both directions, and keeps its partitions', async () => {
  const group = await newConsumerGroup();
  const old = classicMember(group, 'one');
  await old.rejoin();
  const modern = group.member({ instanceId: 'one' });
  await modern.join();
  expect([modern.generationId, modern.partitions, await old.beat()]).toEqual([1, [0, 1], 'FENCED_INSTANCE_ID']);
  await modern.beat({ memberEpoch: -2 });
  expect((await classicMember(group, 'one').rejoin()).sort()).toEqual([0, 1]);
  expect(await classicState(group)).toBe('Stable');
});

test('an empty group takes the type of whoever joins', async () => {
  const group = await consumerGroupOfOne();
  await group.a.beat({ memberEpoch: -1 });
  const old = classicMember(group);
  await old.rejoin();
  expect([await classicState(group), old.claim.generationId]).toEqual(['Stable', 1]);
  await group.wire.ask(LeaveGroup, { ...old.claim, members: [old.claim] });
  expect(await group.member().join()).toMatchObject({ errorCode: 0, memberEpoch: 2 });
});

test('a group whose assignor sends user data stays classic', async () => {
  const group = await newConsumerGroup();
  const old = classicMember(group);
  await old.rejoin([], Buffer.from('custom'));
  expect([errorOf(await group.member().join()), await old.beat()]).toEqual(['GROUP_ID_NOT_FOUND', 'NONE']);
});

test('a group of others than consumers stays classic', async () => {
  const { wire, groupId, member } = await newConsumerGroup();
  await join(wire, groupId);
  expect(errorOf(await member().join())).toBe('GROUP_ID_NOT_FOUND');
});
