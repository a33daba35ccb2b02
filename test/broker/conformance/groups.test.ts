import { describe, expect, test } from 'vitest';
import { DescribeGroups } from '../../../src/protocol/apis/admin/describe-groups.js';
import { ListGroups } from '../../../src/protocol/apis/admin/list-groups.js';
import { FindCoordinator } from '../../../src/protocol/apis/find-coordinator.js';
import { Heartbeat } from '../../../src/protocol/apis/heartbeat.js';
import { JoinGroup } from '../../../src/protocol/apis/join-group.js';
import { LeaveGroup } from '../../../src/protocol/apis/leave-group.js';
import { OffsetCommit } from '../../../src/protocol/apis/offset-commit.js';
import { OffsetFetch } from '../../../src/protocol/apis/offset-fetch.js';
import { SyncGroup } from '../../../src/protocol/apis/sync-group.js';
import { eventually } from '../../support/eventually.js';
import { commit, committed, freshName, join, joinRequest } from '../requests.js';
import { errorOf, only, versionsOf, Wire } from '../wire.js';
import { address, newGroup, newTopic } from './subject.js';

const share = Buffer.from('share');

/** A stable group of one. */
async function groupOfOne(request = {}) {
  const { wire, topic } = await newTopic();
  const groupId = await newGroup(wire);
  const { memberId, generationId } = await join(wire, groupId, request);
  const member = { groupId, memberId, generationId };
  expect(
    errorOf(await wire.ask(SyncGroup, { ...member, ...protocol, assignments: [{ memberId, assignment: share }] })),
  ).toBe('NONE');
  return { wire, topic, groupId, member };
}

const protocol = { protocolType: 'test', protocolName: 'first' };

async function description(wire: Wire, groupId: string, version?: number) {
  return only((await wire.ask(DescribeGroups, { groups: [groupId] }, version)).groups);
}

function reaches(wire: Wire, groupId: string, state: string) {
  return eventually(async () => expect((await description(wire, groupId)).groupState).toBe(state));
}

test('every version of FindCoordinator names the node', async () => {
  const wire = new Wire(address);
  const key = await newGroup(wire);
  for (const version of versionsOf(FindCoordinator)) {
    const response = await wire.ask(FindCoordinator, { key, coordinatorKeys: [key] }, version);
    const { host, port } = version < 4 ? response : only(response.coordinators);
    expect(`${host}:${port}`).toBe(address);
  }
});

test.each(versionsOf(JoinGroup))('a member joins with v%i, syncs, beats and leaves', async (version) => {
  const wire = new Wire(address);
  const groupId = await newGroup(wire);
  let joined = await wire.ask(JoinGroup, joinRequest(groupId), version);
  const { memberId } = joined;
  expect(errorOf(joined)).toBe(version < 4 ? 'NONE' : 'MEMBER_ID_REQUIRED');
  if (version >= 4) joined = await wire.ask(JoinGroup, joinRequest(groupId, { memberId }), version);
  expect(memberId).toMatch(/^wire-./);
  expect(joined).toMatchObject({
    generationId: 1,
    protocolName: 'first',
    leader: memberId,
    members: [{ memberId, metadata: Buffer.from('wants') }],
  });

  const member = { groupId, memberId, generationId: 1 };
  const sync = { ...member, ...protocol, assignments: [{ memberId, assignment: share }] };
  expect(await wire.ask(SyncGroup, sync, Math.min(version, 5))).toMatchObject({ errorCode: 0, assignment: share });
  expect(errorOf(await wire.ask(Heartbeat, member, Math.min(version, 4)))).toBe('NONE');
  expect(errorOf(await wire.ask(LeaveGroup, { ...member, members: [{ memberId }] }, Math.min(version, 5)))).toBe(
    'NONE',
  );
  expect(errorOf(await wire.ask(Heartbeat, member))).toBe('UNKNOWN_MEMBER_ID');
  await reaches(wire, groupId, 'Empty');
});

test.each([
  { given: { groupId: '' }, error: 'INVALID_GROUP_ID' },
  { given: { sessionTimeoutMs: 999 }, error: 'INVALID_SESSION_TIMEOUT' },
  { given: { sessionTimeoutMs: 1_800_001 }, error: 'INVALID_SESSION_TIMEOUT' },
  { given: { memberId: 'stranger' }, error: 'UNKNOWN_MEMBER_ID' },
  { given: { protocolType: 'other' }, error: 'INCONSISTENT_GROUP_PROTOCOL' },
  { given: { protocols: [{ name: 'other', metadata: share }] }, error: 'INCONSISTENT_GROUP_PROTOCOL' },
])('joining with $given is $error', async ({ given, error }) => {
  const { wire, groupId } = await groupOfOne();
  expect(errorOf(await wire.ask(JoinGroup, joinRequest(groupId, given)))).toBe(error);
});

test('a newcomer starts a rebalance, in which commits are taken until all have joined', async () => {
  const { wire, topic, groupId, member } = await groupOfOne();
  const other = new Wire(address);
  const newcomer = join(other, groupId);
  await reaches(wire, groupId, 'PreparingRebalance');
  expect(errorOf(await wire.ask(Heartbeat, member))).toBe('REBALANCE_IN_PROGRESS');
  expect(errorOf(await wire.ask(SyncGroup, { ...member, ...protocol, assignments: [] }))).toBe('REBALANCE_IN_PROGRESS');
  expect(errorOf(await commit(wire, topic, member))).toBe('NONE');

  expect((await wire.ask(JoinGroup, joinRequest(groupId, { memberId: member.memberId }))).members).toHaveLength(2);
  const { memberId, ...joined } = await newcomer;
  expect(joined).toMatchObject({ generationId: 2, leader: member.memberId, members: [] });
  const rejoined = { ...member, generationId: 2 };
  expect(errorOf(await wire.ask(Heartbeat, rejoined))).toBe('NONE');
  expect(errorOf(await wire.ask(Heartbeat, member))).toBe('ILLEGAL_GENERATION');
  expect(errorOf(await commit(wire, topic, rejoined))).toBe('REBALANCE_IN_PROGRESS');
  expect(errorOf(await commit(wire, topic, member))).toBe('ILLEGAL_GENERATION');

  const following = other.ask(SyncGroup, { ...rejoined, ...protocol, memberId, assignments: [] });
  const leading = await wire.ask(SyncGroup, {
    ...rejoined,
    ...protocol,
    assignments: [{ memberId, assignment: share }],
  });
  expect([leading.assignment, (await following).assignment]).toEqual([Buffer.alloc(0), share]);
  expect(errorOf(await commit(wire, topic, rejoined))).toBe('NONE');
});

test('a silent member is removed when its session ends', async () => {
  const { wire, groupId, member } = await groupOfOne({ sessionTimeoutMs: 1000 });
  await reaches(wire, groupId, 'Empty');
  expect(errorOf(await wire.ask(Heartbeat, member))).toBe('UNKNOWN_MEMBER_ID');
});

test('SyncGroup v5 must name the protocol of the group', async () => {
  const { wire, member } = await groupOfOne();
  const sync = async (given: object) => errorOf(await wire.ask(SyncGroup, { ...member, assignments: [], ...given }));
  expect(await sync({ ...protocol, protocolName: 'other' })).toBe('INCONSISTENT_GROUP_PROTOCOL');
  expect(await sync({})).toBe('INCONSISTENT_GROUP_PROTOCOL');
});

test('leaving reports a stranger beside the member, even when the group is unknown', async () => {
  const { wire, groupId } = await groupOfOne();
  const request = { groupId, memberId: 'stranger', members: [{ memberId: 'stranger' }] };
  expect(await wire.ask(LeaveGroup, request)).toMatchObject({ errorCode: 0, members: [{ errorCode: 25 }] });
  expect(errorOf(await wire.ask(LeaveGroup, request, 2))).toBe('UNKNOWN_MEMBER_ID');
  expect(await wire.ask(LeaveGroup, { ...request, groupId: await newGroup(wire) })).toMatchObject({
    errorCode: 0,
    members: [{ errorCode: 25 }],
  });
});

test('every version of DescribeGroups shows a stable group, and calls an unknown one dead', async () => {
  const { wire, groupId, member } = await groupOfOne();
  const unknown = await newGroup(wire);
  for (const version of versionsOf(DescribeGroups)) {
    expect(await description(wire, groupId, version)).toMatchObject({
      groupState: 'Stable',
      protocolType: 'test',
      protocolData: 'first',
      members: [
        {
          memberId: member.memberId,
          clientId: 'wire',
          clientHost: '/127.0.0.1',
          memberMetadata: Buffer.from('wants'),
          memberAssignment: share,
        },
      ],
    });
    const dead = await description(wire, unknown, version);
    expect([dead.groupState, errorOf(dead)]).toEqual(['Dead', version < 6 ? 'NONE' : 'GROUP_ID_NOT_FOUND']);
  }
});

test('every version of ListGroups lists a group, and filters ignore case', async () => {
  const { wire, groupId } = await groupOfOne();
  const listed = async (filters: object, version?: number) =>
    (await wire.ask(ListGroups, filters, version)).groups.find((group) => group.groupId === groupId);
  for (const version of versionsOf(ListGroups)) expect((await listed({}, version))?.protocolType).toBe('test');
  expect(await listed({ statesFilter: ['STABLE'], typesFilter: ['Classic'] })).toMatchObject({
    groupState: 'Stable',
    groupType: 'classic',
  });
  expect(await listed({ statesFilter: ['Empty'] })).toBeUndefined();
  expect(await listed({ typesFilter: ['consumer'] })).toBeUndefined();
});

describe('commits', () => {
  test('made without membership in any version are read back in any version', async () => {
    const { wire, topic } = await newTopic();
    const groupId = await newGroup(wire);
    expect((await committed(wire, groupId, topic)).partitions).toMatchObject([
      { errorCode: 0, committedOffset: -1n, metadata: '' },
    ]);
    for (const version of versionsOf(OffsetCommit)) {
      const offset = BigInt(version);
      expect(errorOf(await commit(wire, topic, { groupId, offset, metadata: 'note' }, version))).toBe('NONE');
      const expected = { committedOffset: offset, metadata: 'note', committedLeaderEpoch: version < 6 ? -1 : 0 };
      expect((await committed(wire, groupId, null)).partitions).toMatchObject([expected]);
    }
    for (const version of versionsOf(OffsetFetch))
      expect((await committed(wire, groupId, topic, version)).partitions).toMatchObject([{ committedOffset: 10n }]);
  });

  test.each([
    { given: { memberId: '', generationId: -1 }, error: 'UNKNOWN_MEMBER_ID' },
    { given: { memberId: 'stranger' }, error: 'UNKNOWN_MEMBER_ID' },
    { given: { generationId: 7 }, error: 'ILLEGAL_GENERATION' },
    { given: { partition: 1 }, error: 'UNKNOWN_TOPIC_OR_PARTITION' },
    { given: { metadata: 'é'.repeat(4097) }, error: 'OFFSET_METADATA_TOO_LARGE' },
    { given: { metadata: 'é'.repeat(4096) }, error: 'NONE' },
  ])('to a stable group with $given are $error', async ({ given, error }) => {
    const { wire, topic, groupId, member } = await groupOfOne();
    expect(errorOf(await commit(wire, topic, { ...member, ...given }))).toBe(error);
    expect((await committed(wire, groupId, null)).partitions).toHaveLength(error === 'NONE' ? 1 : 0);
  });

  test('by a member of an unknown group, or for an unknown topic, are refused as each version has it', async () => {
    const { wire, topic } = await newTopic();
    const groupId = await newGroup(wire);
    const member = { groupId, memberId: 'gone', generationId: 1 };
    const stranger = { name: freshName(), topicId: 'BBBBBBBBBBBBBBBBBBBBBA' };
    expect(errorOf(await commit(wire, topic, member, 8))).toBe('ILLEGAL_GENERATION');
    expect(errorOf(await commit(wire, topic, member, 9))).toBe('GROUP_ID_NOT_FOUND');
    expect(errorOf(await commit(wire, stranger, { groupId }, 9))).toBe('UNKNOWN_TOPIC_OR_PARTITION');
    expect(errorOf(await commit(wire, stranger, { groupId }, 10))).toBe('UNKNOWN_TOPIC_ID');
    expect((await committed(wire, groupId, stranger, 9)).partitions.map(errorOf)).toEqual(['NONE']);
    expect((await committed(wire, groupId, stranger, 10)).partitions.map(errorOf)).toEqual(['UNKNOWN_TOPIC_ID']);
  });
});
