import { assert, expect, test } from 'vitest';
import { SessionEpoch } from '../../src/group/share/session-epoch.js';
import { AcknowledgeCode } from '../../src/protocol/apis/share/share-acknowledge.js';
import { planFetches } from '../../src/share/fetch-plan.js';
import { Lock } from '../../src/share/locks.js';
import { ShareSession } from '../../src/share/session.js';

const [first, second] = [0, 1].map((partition) => ({ topic: 'jobs', topicId: 'id', partition }));
assert(first && second);
const size = { maxRecords: 10, maxWaitMs: 500 };

/** A session over both partitions, which acquired offsets 4 and 5 of the first at time 0. */
function holding() {
  assert(first && second);
  const session = new ShareSession(() => 100);
  session.wanted = [first, second];
  session.next(0, size);
  session.answered(new Map());
  const locks = [new Lock(first, 4n, 1, false, 0), new Lock(first, 5n, 1, false, 0)] as const;
  session.acquired(first, locks, []);
  return { session, locks };
}

test('a partition that is no longer wanted is acknowledged without a fetch, and then forgotten', () => {
  const { session, locks } = holding();
  session.wanted = [second];
  locks[0].acknowledge(AcknowledgeCode.ACCEPT);

  expect(session.next(1, size)).toEqual(expect.not.objectContaining({ fetch: expect.anything() }));
  session.answered(new Map());

  expect(session.next(2, size)).toMatchObject({ epoch: 2, ranges: new Map(), fetch: { forgotten: [first] } });
});

test('a lock that has run out is not acknowledged', () => {
  const { session, locks } = holding();
  locks[0].acknowledge(AcknowledgeCode.ACCEPT);

  expect(session.expire(30_000)).toMatchObject([{ locks, error: { code: 'LOCK_LOST' } }]);
  expect(session.next(30_000)).toBeUndefined();
});

test("a record that comes again is not finished by its earlier delivery's answer", () => {
  const { session, locks } = holding();

  expect(session.acquired(first, [new Lock(first, 4n, 2, false, 1)], [])).toMatchObject([{ locks: [locks[0]] }]);
  locks[0].acknowledge(AcknowledgeCode.ACCEPT);

  expect(session.next(2)).toBeUndefined();
});

test('a session sends nothing while the heartbeat thread has its epoch, and counts on from there', () => {
  const { session } = holding();
  const thread = new SessionEpoch(session.epoch.cell);
  expect(thread.borrow()).toBe(1);

  expect(session.next(1, size)).toBeUndefined();
  thread.giveBack(1, true);

  expect(session.next(10, size)).toMatchObject({ epoch: 2 });
});

const idle = (fetchedAt: number, hadRecords = false) => ({ inFlight: undefined, hadRecords, fetchedAt });
const asking = (sentAt: number) => ({
  ...idle(sentAt),
  inFlight: {
    epoch: 1,
    sentAt,
    isRenewal: false,
    ranges: new Map(),
    locks: [],
    fetch: { maxRecords: 1, maxWaitMs: 50, partitions: [], forgotten: [] },
  },
});

test.each([
  {
    rule: 'idle leaders share the demand, and wait',
    leaders: [idle(1), idle(2)],
    wanted: 5,
    plan: ['3 in 500', '2 in 500'],
  },
  { rule: 'one free handler goes round the leaders', leaders: [idle(2), idle(1)], wanted: 1, plan: ['', '1 in 50'] },
  {
    rule: 'a backlog gets all, and nobody waits',
    leaders: [idle(4_990), idle(4_995, true)],
    wanted: 5,
    plan: ['', '5 in 0'],
  },
  {
    rule: 'a backlog does not starve another leader',
    leaders: [idle(4_000), idle(4_995, true)],
    wanted: 1,
    plan: ['1 in 0', ''],
  },
  { rule: 'a fetch under way counts', leaders: [asking(4_990), idle(1)], wanted: 1, plan: ['', ''] },
  { rule: 'a silent leader holds up no other', leaders: [asking(1_000), idle(1)], wanted: 1, plan: ['', '1 in 500'] },
])('$rule', ({ leaders, wanted, plan }) => {
  const planned = planFetches(leaders, wanted, size, 5_000);

  expect(
    leaders
      .map((leader) => planned.get(leader))
      .map((fetch) => (fetch ? `${fetch.maxRecords} in ${fetch.maxWaitMs}` : '')),
  ).toEqual(plan);
});
