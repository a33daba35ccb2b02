import { expect, test } from 'vitest';
import { DescribeGroups } from '../../../src/protocol/apis/admin/describe-groups.js';
import { Heartbeat } from '../../../src/protocol/apis/heartbeat.js';
import { JoinGroup } from '../../../src/protocol/apis/join-group.js';
import { LeaveGroup } from '../../../src/protocol/apis/leave-group.js';
import { SyncGroup } from '../../../src/protocol/apis/sync-group.js';
import { eventually } from '../../support/eventually.js';
import { commit, joinRequest } from '../requests.js';
import { errorOf, only, Wire } from '../wire.js';
import { address, newGroup, newTopic } from './subject.js';

const protocol = { protocolType: 'test', protocolName: 'first' };

/** A stable group in generation 2, which `a` leads and `b` follows. Each is assigned its own name. */
async function staticPair(given = {}) {
  const { wire, topic } = await newTopic();
  const groupId = await newGroup(wire);
  const join = async (groupInstanceId: string, request = {}, version?: number) => {
    const full = joinRequest(groupId, { groupInstanceId, ...given, ...request });
    return { ...(await new Wire(address).ask(JoinGroup, full, version)), groupId, groupInstanceId };
  };
  const describe = async () => only((await wire.ask(DescribeGroups, { groups: [groupId] })).groups);
  const { memberId } = await join('a');
  const joining = join('b');
  await eventually(async () => expect((await describe()).members).toHaveLength(2));
  const [a, b] = await Promise.all([join('a', { memberId }), joining]);
  const assignments = [a, b].map((each) => ({ ...each, assignment: Buffer.from(each.groupInstanceId) }));
  for (const each of [a, b]) await wire.ask(SyncGroup, { ...each, ...protocol, assignments });
  return { wire, topic, groupId, join, describe, a, b };
}

test('a static member joins in one request, and its instance id is shown to the leader and to tools', async () => {
  const { a, describe } = await staticPair();
  expect(a).toMatchObject({ generationId: 2, memberId: expect.stringMatching(/^a-./), skipAssignment: false });
  for (const { members } of [a, await describe()])
    expect(members.map(({ groupInstanceId }) => groupInstanceId).sort()).toEqual(['a', 'b']);
});

test('a follower that restarts gets its assignment back without a rebalance, even with new metadata', async () => {
  const { wire, join, a } = await staticPair();
  const back = await join('b', { protocols: [{ name: 'first', metadata: Buffer.from('other') }] });
  expect(back).toMatchObject({ errorCode: 0, generationId: 2, leader: a.memberId, skipAssignment: false, members: [] });
  expect(String((await wire.ask(SyncGroup, { ...back, assignments: [] })).assignment)).toBe('b');
  expect(errorOf(await wire.ask(Heartbeat, a))).toBe('NONE');
});

test('a leader that restarts is told to skip assigning, or before v9 that its old self leads', async () => {
  const { wire, join, b } = await staticPair();
  const back = await join('a');
  expect(back).toMatchObject({ generationId: 2, leader: back.memberId, skipAssignment: true, members: [{}, {}] });
  expect(String((await wire.ask(SyncGroup, { ...back, assignments: [] })).assignment)).toBe('a');
  expect(await join('a', {}, 8)).toMatchObject({ generationId: 2, leader: back.memberId, members: [] });
  expect(errorOf(await wire.ask(Heartbeat, b))).toBe('NONE');
});

test('a replaced member is fenced in every API', async () => {
  const { wire, topic, join, b } = await staticPair();
  await join('b');
  const answers = [
    await wire.ask(Heartbeat, b),
    await wire.ask(SyncGroup, { ...b, assignments: [] }),
    await join('b', { memberId: b.memberId }),
    await commit(wire, topic, b),
    only((await wire.ask(LeaveGroup, { ...b, members: [b] })).members),
  ];
  expect(answers.map(errorOf)).toEqual(Array(5).fill('FENCED_INSTANCE_ID'));
  expect(errorOf(await wire.ask(Heartbeat, { ...b, groupInstanceId: 'c' }))).toBe('UNKNOWN_MEMBER_ID');
});

test('a member is removed by its instance id alone', async () => {
  const { wire, groupId, a } = await staticPair();
  const members = ['b', 'c'].map((groupInstanceId) => ({ memberId: '', groupInstanceId }));
  expect((await wire.ask(LeaveGroup, { groupId, members })).members.map(errorOf)).toEqual([
    'NONE',
    'UNKNOWN_MEMBER_ID',
  ]);
  expect(errorOf(await wire.ask(Heartbeat, a))).toBe('REBALANCE_IN_PROGRESS');
});

test('a static member that misses a rebalance keeps its place, but not the lead', async () => {
  const { join, b } = await staticPair({ rebalanceTimeoutMs: 2000 });
  const protocols = [{ name: 'first', metadata: Buffer.from('other') }];
  const rejoined = await join('b', { memberId: b.memberId, protocols });
  expect(rejoined).toMatchObject({ generationId: 3, leader: b.memberId, members: [{}, {}] });
});
