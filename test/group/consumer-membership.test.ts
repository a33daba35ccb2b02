import { expect, test } from 'vitest';
import { ConsumerMembership } from '../../src/group/consumer-protocol/consumer-membership.js';
import type { TopicIdPartitions } from '../../src/protocol/apis/consumer-group-heartbeat.js';
import { Bench } from './bench.js';
import { refusal, TIMING, TOPIC } from './simulation.js';

const orders = (...partitions: number[]) => ({ topicId: 'id', partitions });

/** A member at epoch 1 that owns partitions 0 and 1, at time 0. */
function stableMember() {
  const machine = new ConsumerMembership({
    groupId: 'g',
    memberId: 'm',
    ...TIMING,
    backoff: () => 100,
    topicName: (id) => (id === 'id' ? TOPIC : undefined),
  });
  const bench = new Bench(machine);
  const accept = (assignment: TopicIdPartitions[] | null, request = bench.sent('heartbeat')) =>
    bench.step({ type: 'heartbeatAccepted', request, memberEpoch: 1, assignment, isMoreComing: false, ...TIMING });
  bench.step({ type: 'subscribe', topics: [TOPIC] });
  accept([orders(0, 1)]);
  bench.callbackDone();
  accept([orders(0, 1)]);
  return { machine, bench, accept };
}

test('a heartbeat says everything only when something has changed, or one has failed', () => {
  const { bench } = stableMember();
  bench.tickAt(300);
  const request = bench.sent('heartbeat');
  bench.step({ type: 'heartbeatFailed', request, error: refusal('NOT_COORDINATOR'), ...TIMING });

  expect([request.full, bench.tickAt(399), bench.tickAt(400)]).toEqual([undefined, [], ['heartbeat']]);
  expect(bench.sent('heartbeat').full).toEqual({ topics: [TOPIC], owned: [orders(0, 1)] });
});

test('a revocation is acknowledged once it is through, and no sooner', () => {
  const { bench, accept } = stableMember();
  bench.tickAt(300);

  expect([accept([orders(1)]), bench.callbackDone()]).toEqual([['revoke 0'], ['heartbeat']]);
  expect(bench.sent('heartbeat').full?.owned).toEqual([orders(1)]);
});

test('the revocation of a topic that was never taken on is acknowledged too', () => {
  const { bench, accept } = stableMember();
  bench.tickAt(300);
  accept([orders(0, 1), { topicId: 'unknown', partitions: [0] }]);
  accept([orders(0, 1), { topicId: 'unknown', partitions: [0] }]);
  bench.tickAt(600);

  expect(accept([orders(0, 1)])).toEqual(['heartbeat']);
  expect(bench.sent('heartbeat').full?.owned).toEqual([orders(0, 1)]);
  expect(accept([orders(0, 1)])).toEqual([]);
});

test("the heartbeat thread's epoch is adopted, and an answer from before the stall is not believed", () => {
  const { bench, accept } = stableMember();
  bench.tickAt(300);
  const early = bench.sent('heartbeat');
  bench.time = 10_000;

  expect(bench.step({ type: 'threadHeartbeat', heartbeat: { memberId: 'm', generationId: 4, sentAt: 9_900 } })).toEqual(
    ['heartbeat'],
  );
  expect(bench.sent('heartbeat')).toMatchObject({ memberEpoch: 4, full: { owned: [orders(0, 1)] } });
  expect(accept([orders(0, 1, 2)], early)).toEqual([]);
});

test('a member that quits leaves at once, and joins again only after its listener', () => {
  const { bench } = stableMember();

  expect(bench.step({ type: 'quit', why: 'stuck', reason: 'max-poll-interval' })).toEqual(['lose 0,1', 'leave']);
  expect(bench.step({ type: 'left', request: bench.sent('leave') })).toEqual([]);
  expect([bench.step({ type: 'subscribe', topics: [TOPIC] }), bench.callbackDone()]).toEqual([[], ['heartbeat']]);
  expect(bench.sent('heartbeat')).toMatchObject({ memberEpoch: 0, full: { owned: [] } });
});

test('a leave waits for the answer to a join, which it could otherwise overtake', () => {
  const { machine, bench, accept } = stableMember();
  bench.tickAt(3_000);
  bench.callbackDone();

  expect([bench.step({ type: 'leave', why: 'closed' }), machine.state]).toEqual([[], 'leaving']);
  expect(accept([orders(0)])).toEqual(['leave']);
});
