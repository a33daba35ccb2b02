import { expect, test } from 'vitest';
import type { HeartbeatRequest } from '../../src/broker/groups/consumer-heartbeat.js';
import { Membership } from '../../src/broker/groups/membership.js';
import { flattened, keyOf, type KnownTopic } from '../../src/broker/groups/topic-catalog.js';
import type { TopicIdPartitions } from '../../src/protocol/apis/consumer-group-heartbeat.js';
import { encodeSubscription } from '../../src/protocol/consumer-protocol.js';
import { errorOf } from './wire.js';

const SESSION_MS = 1000;
const REBALANCE_MS = 5000;

/** Drives a group by hand. A member's id is its name. */
class Script {
  readonly topics: KnownTopic[] = [];
  readonly membership = new Membership(
    { all: this.topics, find: (ref) => this.topics.find(({ name, id }) => name === ref.name || id === ref.topicId) },
    (prefix) => prefix,
  );
  /** What each member last heard. */
  readonly told = new Map<string, { epoch: number; assigned: readonly TopicIdPartitions[] }>();
  now = 0;

  constructor(partitions: number) {
    this.setTopic('t', partitions);
  }

  get ids() {
    return this.membership.group.members.map(({ id }) => id);
  }

  /** Makes `orders` anew if the id is new. */
  setTopic(id: string, count: number) {
    const partitions = Array.from({ length: count }, (_, partition) => ({ topic: 'orders', partition }));
    this.topics[0] = { name: 'orders', id, partitions };
  }

  partitionsOf(name: string) {
    return flattened(this.told.get(name)?.assigned ?? []).map(keyOf);
  }

  beat(memberId: string, given: Partial<HeartbeatRequest> = {}) {
    const { epoch = 0, assigned = [] } = this.told.get(memberId) ?? {};
    const peer = { memberId, memberEpoch: epoch, clientId: '', clientHost: '', sessionTimeoutMs: SESSION_MS };
    const unchanged = { instanceId: null, rackId: null, serverAssignor: null, rebalanceTimeoutMs: -1 };
    const unsaid = { subscribedTopicNames: null, subscribedTopicRegex: null, topicPartitions: null };
    const result = this.membership.consumerHeartbeat({ ...peer, ...unchanged, ...unsaid, ...given }, this.now);
    this.told.set(memberId, { epoch: result.memberEpoch, assigned: result.assignment?.topicPartitions ?? assigned });
  }

  join(name: string, given: Partial<HeartbeatRequest> = {}) {
    const profile = { subscribedTopicNames: ['orders'], rebalanceTimeoutMs: REBALANCE_MS };
    this.beat(name, { memberEpoch: 0, topicPartitions: [], ...profile, ...given });
  }

  joinClassic(clientId: string) {
    const subscription = { topics: ['orders'], userData: null, ownedPartitions: [], generationId: -1, rackId: null };
    const protocols = [{ name: 'range', metadata: encodeSubscription(subscription) }];
    const peer = { memberId: '', groupInstanceId: null, clientId, clientHost: '', protocolType: 'consumer', protocols };
    const abilities = { requireKnownMemberId: false, canSkipAssignment: false };
    const request = { ...peer, ...abilities, sessionTimeoutMs: 60_000, rebalanceTimeoutMs: REBALANCE_MS };
    const answers: (string | undefined)[] = [];
    this.membership.join(request, this.now, (result) => answers.push(errorOf(result)));
    return answers;
  }

  acknowledge(name: string) {
    this.beat(name, { topicPartitions: this.told.get(name)?.assigned ?? [] });
  }

  settle() {
    for (let round = 0; round < 3; round++) for (const name of this.ids) this.acknowledge(name);
  }

  /** Lets time pass, waking the group only when it asked to be. */
  pass(ms: number, ...beating: string[]) {
    for (let left = ms; left > 0; left--) {
      for (const name of beating) this.beat(name);
      if (++this.now >= this.membership.group.nextDeadline) this.membership.expire(this.now);
    }
  }
}

function settled(partitions: number, names: string, given: Partial<HeartbeatRequest> = {}) {
  const script = new Script(partitions);
  for (const name of names) script.join(name, given);
  script.settle();
  return script;
}

test('uniform takes from the others only what a newcomer needs', () => {
  const script = settled(6, 'bc');
  const before = ['b', 'c'].map((name) => script.partitionsOf(name));
  script.join('a');
  script.settle();
  for (const [at, name] of ['b', 'c'].entries()) {
    expect(script.partitionsOf(name)).toHaveLength(2);
    expect(before[at]).toEqual(expect.arrayContaining(script.partitionsOf(name)));
  }
});

test('range gives each member a run of partitions', () => {
  const script = settled(5, 'ba', { serverAssignor: 'range' });
  expect(['a', 'b'].map((name) => script.partitionsOf(name).join())).toEqual(['t:0,t:1,t:2', 't:3,t:4']);
});

test('a session ends on time, and starts again under a new coordinator', () => {
  const script = settled(2, 'ab');
  script.pass(SESSION_MS - 1, 'a');
  script.membership.group.coordinatorMoved(script.now);
  script.pass(SESSION_MS - 1, 'a');
  expect(script.ids).toEqual(['a', 'b']);
  script.pass(1, 'a');
  expect(script.ids).toEqual(['a']);
});

test.each([
  { letsGo: false, left: ['b'] },
  { letsGo: true, left: ['a', 'b'] },
])('the rebalance timeout runs from being told to revoke: $letsGo leaves $left', ({ letsGo, left }) => {
  const script = settled(2, 'a');
  script.join('b');
  script.pass(SESSION_MS / 2, 'b');
  script.pass(REBALANCE_MS - 1, 'a', 'b');
  if (letsGo) script.acknowledge('a');
  script.pass(1, 'a', 'b');
  expect(script.ids).toEqual(left);
});

test("a static member's partitions wait for it for one session", () => {
  const script = settled(2, 'a');
  script.join('b', { instanceId: 'one' });
  script.settle();
  script.beat('b', { memberEpoch: -2, instanceId: 'one' });
  script.pass(SESSION_MS, 'a');
  expect(script.partitionsOf('a')).toHaveLength(1);
  script.beat('a');
  expect(script.partitionsOf('a')).toHaveLength(2);
});

test('a topic that is made anew is revoked before it is assigned', () => {
  const script = settled(1, 'a');
  script.setTopic('u', 1);
  script.beat('a');
  expect(script.partitionsOf('a')).toEqual([]);
  script.acknowledge('a');
  expect(script.partitionsOf('a')).toEqual(['u:0']);
});

test('a classic member that never syncs is removed from a consumer group', () => {
  const script = settled(2, 'a');
  expect(script.joinClassic('old')).toEqual(['NONE']);
  script.beat('a');
  script.acknowledge('a');
  script.pass(REBALANCE_MS, 'a');
  expect(script.ids).toEqual(['a']);
});

test('a group turns classic when the session of its last KIP-848 member ends', () => {
  const script = settled(2, 'a');
  script.joinClassic('old');
  script.pass(SESSION_MS);
  expect(script.membership.group).toMatchObject({ type: 'classic', state: 'PreparingRebalance' });
  expect(script.ids).toEqual(['old']);
});

test('a join that waits while its group is converted is told to try again', () => {
  const script = new Script(2);
  script.joinClassic('first');
  const answers = script.joinClassic('second');
  expect(answers).toEqual([]);
  script.join('a');
  expect([answers, script.ids]).toEqual([['REBALANCE_IN_PROGRESS'], ['first', 'second', 'a']]);
});

test.each([1, 2, 3, 4, 5])('no partition has two readers, and the group settles, under churn from seed %i', (seed) => {
  let state = seed;
  const below = (limit: number) => (state = (state * 48_271) % 0x7fff_ffff) % limit;
  const script = settled(7, 'a');
  const reading = new Map([['a', script.partitionsOf('a')]]);
  for (let step = 0; step < 500; step++) {
    const name = 'bcde'.charAt(below(5)) || 'a';
    const move = below(8);
    if (!script.ids.includes(name) || move === 0) {
      reading.delete(name);
      script.join(name, { serverAssignor: below(2) ? 'range' : 'uniform' });
    } else if (move === 1 && name !== 'a') {
      reading.delete(name);
      script.beat(name, { memberEpoch: -1 });
      continue;
    } else if (move < 5) script.beat(name);
    else {
      reading.set(name, script.partitionsOf(name));
      script.acknowledge(name);
    }
    reading.set(name, [...new Set([...(reading.get(name) ?? []), ...script.partitionsOf(name)])]);
    const all = [...reading.values()].flat();
    expect(new Set(all).size).toBe(all.length);
  }
  script.settle();
  expect(script.membership.group.state).toBe('Stable');
  expect(script.ids.flatMap((name) => script.partitionsOf(name))).toHaveLength(7);
});
