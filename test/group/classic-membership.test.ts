import { expect, test } from 'vitest';
import { ClassicMembership, type ClassicSettings } from '../../src/group/classic/classic-membership.js';
import type { ThreadHeartbeat } from '../../src/group/membership.js';
import { Bench } from './bench.js';
import { asPartitions, refusal, TIMING, TOPIC } from './simulation.js';

/** A member of generation 1 that owns partitions 0 and 1, at time 0. */
function stableMember(settings: Partial<ClassicSettings> = {}) {
  const machine = new ClassicMembership({
    groupId: 'g',
    ...TIMING,
    isCooperative: true,
    isStatic: false,
    backoff: () => 100,
    ...settings,
  });
  const bench = new Bench(machine);
  const joined = (generationId: number) =>
    bench.step({
      type: 'joined',
      request: bench.sent('join'),
      generation: {
        memberId: 'm',
        generationId,
        leaderId: 'm',
        protocolName: '',
        members: null,
        skipAssignment: false,
      },
    });
  const synced = (partitions: number[], more = {}) =>
    bench.step({ type: 'synced', request: bench.sent('sync'), partitions: asPartitions(partitions), ...more });
  const fromThread = (heard: Partial<ThreadHeartbeat>) =>
    bench.step({
      type: 'threadHeartbeat',
      heartbeat: { memberId: 'm', generationId: 1, sentAt: bench.time, ...heard },
    });
  const rejoin = () => bench.step({ type: 'rejoin', reason: 'enforced' });
  bench.step({ type: 'subscribe', topics: [TOPIC] });
  joined(1);
  synced([0, 1]);
  bench.callbackDone();
  return { machine, bench, joined, synced, fromThread, rejoin };
}

test('a cooperative member revokes, then assigns, and only then joins without what it gave up', () => {
  const { bench, joined, synced, rejoin } = stableMember();
  rejoin();
  joined(2);

  expect([synced([1, 2]), bench.callbackDone(), bench.callbackDone()]).toEqual([
    ['revoke 0'],
    ['assign 2'],
    ['rebalanced', 'join'],
  ]);
  expect(bench.sent('join')).toMatchObject({ generationId: 2, owned: asPartitions([1, 2]) });
});

test('an eager member revokes before each join, even when it owns nothing', () => {
  const { bench, joined, synced, rejoin } = stableMember({ isCooperative: false });
  expect([rejoin(), bench.callbackDone()]).toEqual([['revoke 0,1'], ['join']]);
  joined(2);
  synced([]);
  bench.callbackDone();

  expect([rejoin(), bench.callbackDone()]).toEqual([['revoke'], ['join']]);
});

test('a refused commit ends the membership only if it was of the present generation', () => {
  const { bench } = stableMember();
  const refuse = (generationId: number) =>
    bench.step({
      type: 'commitRefused',
      identity: { memberId: 'm', generationId },
      error: refusal('ILLEGAL_GENERATION'),
    });

  expect([refuse(0), refuse(1)]).toEqual([[], ['warn', 'lose 0,1']]);
});

test('the session runs from when a heartbeat was sent, not from its answer', () => {
  const { bench } = stableMember();
  bench.tickAt(300);
  bench.time = 2_000;
  bench.step({ type: 'heartbeatAnswered', request: bench.sent('heartbeat') });

  expect([bench.tickAt(3_299), bench.tickAt(3_300)]).toEqual([[], ['warn', 'lose 0,1']]);
});

test('a member that quits leaves at once, and joins again only after its listener', () => {
  const { bench } = stableMember();

  expect(bench.step({ type: 'quit', why: 'stuck', reason: 'max-poll-interval' })).toEqual(['lose 0,1', 'leave']);
  expect(bench.step({ type: 'left', request: bench.sent('leave') })).toEqual([]);
  expect([bench.step({ type: 'subscribe', topics: [TOPIC] }), bench.callbackDone()]).toEqual([[], ['join']]);
});

test('a static member sends no leave, and keeps its id', () => {
  const { bench } = stableMember({ isStatic: true });
  expect([bench.step({ type: 'leave', why: 'closed' }), bench.callbackDone()]).toEqual([['revoke 0,1'], []]);
  bench.step({ type: 'subscribe', topics: [TOPIC] });

  expect(bench.sent('join')).toMatchObject({ memberId: 'm', generationId: -1, owned: [] });
});

test("an assignor's deadline starts one rebalance", () => {
  const { bench, joined, synced, rejoin } = stableMember();
  rejoin();
  joined(2);
  synced([0, 1], { rejoinAfterMs: 200 });
  bench.callbackDone();

  expect([bench.tickAt(199), bench.tickAt(200), bench.tickAt(201)]).toEqual([[], ['join'], []]);
  expect(bench.sent('join').why).toBe('scheduled');
});

test('what the heartbeat thread has heard prolongs the session, and its word of a rebalance starts a join', () => {
  const { bench, fromThread } = stableMember();
  bench.time = 10_000;

  expect(fromThread({})).toEqual(['heartbeat']);
  expect(fromThread({ isRebalancing: true, generationId: 0 })).toEqual(['heartbeat']);
  expect(fromThread({ isRebalancing: true })).toEqual(['join', 'heartbeat']);
  expect(fromThread({ errorCode: 'UNKNOWN_MEMBER_ID' })).toEqual(['warn', 'disconnect', 'lose 0,1']);
});
