import { expect, test } from 'vitest';
import { AcknowledgeCode } from '../../src/protocol/apis/share/share-acknowledge.js';
import { orders, ordersBroker } from './fixture.js';
import { batchOf, produce } from './requests.js';
import { alterGroupConfigs, rangesOf, ShareMember } from './share-member.js';
import { errorOf, only, Wire } from './wire.js';

const { ACCEPT, RELEASE, REJECT } = AcknowledgeCode;
const groupId = 'resize';

/** Node 1 coordinates and leads, and `a` has acquired offsets 0 to 2. */
async function threeAcquired(configs = {}) {
  const { broker, wire, topic } = await ordersBroker({ nodes: 2 });
  await alterGroupConfigs(wire, groupId, { 'share.auto.offset.reset': 'earliest', ...configs });
  await produce(wire, topic, batchOf(['a', 'b', 'c']));
  const memberAt = (nodeId: number) => new ShareMember(new Wire(broker.brokers[nodeId - 1]), groupId, topic);
  const a = memberAt(1);
  await a.beatUntilAssigned();
  expect(await a.take()).toEqual(['0-2#1']);
  return { broker, a, memberAt };
}

test('a new leader knows what is finished, but no locks, and the old one points to it', async () => {
  const { broker, a, memberAt } = await threeAcquired();
  await a.acknowledge([[0, 1, ACCEPT, RELEASE]]);

  broker.moveLeader(orders);

  expect(await a.acknowledge([[2, 2, ACCEPT]])).toBe('UNKNOWN_TOPIC_OR_PARTITION');
  const refused = only(only((await a.fetch()).responses).partitions);
  expect([errorOf(refused), refused.currentLeader.leaderId]).toEqual(['NOT_LEADER_OR_FOLLOWER', 2]);
  expect(await memberAt(2).take()).toEqual(['1-1#2', '2-2#1']);
});

test('a node that stops loses its sessions, and the group keeps its members', async () => {
  const { broker, a } = await threeAcquired();

  await broker.stopNode(1);
  await broker.startNode(1);

  a.wire = new Wire(broker.brokers[0]);
  expect([errorOf(await a.fetch()), errorOf(await a.beat())]).toEqual(['SHARE_SESSION_NOT_FOUND', 'NOT_COORDINATOR']);
  a.wire = new Wire(broker.brokers[1]);
  a.sessionEpoch = 0;
  expect([await a.take(), errorOf(await a.beat())]).toEqual([['0-2#1'], 'NONE']);
});

test('a fetch that is waiting gets the records whose locks expire', async () => {
  const { memberAt } = await threeAcquired({ 'share.record.lock.duration.ms': '1000' });
  expect(rangesOf(await memberAt(1).fetch({ maxWaitMs: 600_000 }))).toEqual(['0-2#2']);
});

test("an intercepted partition's error uses up an epoch, and any other leaves the session alone", async () => {
  const { broker, a } = await threeAcquired();
  let remove = broker.intercept('ShareAcknowledge', () => ({ error: 'INVALID_RECORD_STATE' }));
  expect(await a.acknowledge([[0, 2, ACCEPT]])).toBe('INVALID_RECORD_STATE');
  remove();
  remove = broker.intercept('ShareFetch', () => ({ error: 'NOT_LEADER_OR_FOLLOWER' }));
  const { errorCode, acknowledgeErrorCode } = only(only((await a.fetch({}, [[0, 2, ACCEPT]])).responses).partitions);
  expect([errorOf({ errorCode }), acknowledgeErrorCode]).toEqual(['NOT_LEADER_OR_FOLLOWER', errorCode]);
  remove();
  broker.intercept('ShareFetch', () => ({ error: 'SHARE_SESSION_LIMIT_REACHED' }));
  expect(errorOf(await a.fetch({ shareSessionEpoch: a.sessionEpoch }))).toBe('SHARE_SESSION_LIMIT_REACHED');
  expect(await a.acknowledge([[0, 2, ACCEPT]])).toBe('NONE');
});

test('waitForCommit waits until a share group has finished every record', async () => {
  const { broker, a } = await threeAcquired();
  await a.acknowledge([[0, 2, ACCEPT, RELEASE, REJECT]]);
  await expect(broker.waitForCommit({ groupId, topic: 'orders', timeoutMs: 1 })).rejects.toThrow('orders-0');

  const finished = broker.waitForCommit({ groupId, topic: 'orders' });
  await a.take();
  await a.acknowledge([[1, 1, ACCEPT]]);
  await expect(finished).resolves.toBeUndefined();
});
