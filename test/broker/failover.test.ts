import type { EmbeddedBroker } from 'drover-kafka/testing';
import { describe, expect, test } from 'vitest';
import { sleep } from '../../src/base/wait.js';
import { ListGroups } from '../../src/protocol/apis/admin/list-groups.js';
import { Fetch } from '../../src/protocol/apis/fetch.js';
import { FindCoordinator } from '../../src/protocol/apis/find-coordinator.js';
import { Heartbeat } from '../../src/protocol/apis/heartbeat.js';
import { Metadata } from '../../src/protocol/apis/metadata.js';
import { OffsetForLeaderEpoch } from '../../src/protocol/apis/offset-for-leader-epoch.js';
import { orders, ordersBroker, valuesIn } from './fixture.js';
import {
  batchOf,
  commit,
  committed,
  describeTopic,
  fetch,
  fetchRequest,
  join,
  listOffset,
  partitionsOf,
  produce,
  valuesOf,
} from './requests.js';
import { errorOf, only, Wire } from './wire.js';

const groupId = 'billing';

function wireTo(broker: EmbeddedBroker, nodeId: number) {
  return new Wire(broker.brokers[nodeId - 1]);
}

async function coordinatorId(wire: Wire) {
  return only((await wire.ask(FindCoordinator, { coordinatorKeys: [groupId] })).coordinators).nodeId;
}

async function endOfEpoch(wire: Wire, leaderEpoch: number) {
  const topics = [{ topic: 'orders', partitions: [{ partition: 0, leaderEpoch }] }];
  const end = only(only((await wire.ask(OffsetForLeaderEpoch, { topics })).topics).partitions);
  return [end.leaderEpoch, end.endOffset];
}

test('partitions are led by the nodes in turn', async () => {
  const { wire } = await ordersBroker({ nodes: 3, topics: { orders: 4 } });
  expect((await describeTopic(wire, 'orders')).partitions.map(({ leaderId }) => leaderId)).toEqual([1, 2, 3, 1]);
});

describe('moveLeader', () => {
  test('makes the old leader refuse, and point to the new one', async () => {
    const { broker, wire, topic } = await ordersBroker({ nodes: 3 });
    broker.moveLeader(orders, { nodeId: 3 });
    const refused = await produce(wire, topic, batchOf(['a']));
    expect([errorOf(refused), refused.currentLeader]).toEqual([
      'NOT_LEADER_OR_FOLLOWER',
      { leaderId: 3, leaderEpoch: 1 },
    ]);
    expect(errorOf(await listOffset(wire, topic, -1n))).toBe('NOT_LEADER_OR_FOLLOWER');
    expect(errorOf(await fetch(wire, topic, {}, 10))).toBe('NOT_LEADER_OR_FOLLOWER');
    await produce(wireTo(broker, 3), topic, batchOf(['b']));
    expect(broker.records('orders')).toMatchObject([{ offset: 0n, leaderEpoch: 1 }]);
    expect(valuesOf((await fetch(wire, topic, { currentLeaderEpoch: 1 }, 11)).records)).toEqual(['b']);
  });

  test('fences a fetch that is waiting', async () => {
    const { broker, wire, topic } = await ordersBroker({ nodes: 2 });
    broker.intercept('Fetch', () => void setImmediate(() => broker.moveLeader(orders)));
    const response = await wire.ask(Fetch, fetchRequest(topic, [{ currentLeaderEpoch: 0 }], { maxWaitMs: 600_000 }));
    expect(partitionsOf(response).map(errorOf)).toEqual(['FENCED_LEADER_EPOCH']);
    expect(response.nodeEndpoints).toMatchObject([{ nodeId: 2 }]);
  });

  test('with truncateTo loses exactly the records from there on, and tells readers where', async () => {
    const { broker, wire, topic } = await ordersBroker();
    for (const values of ['ab', 'cde', 'f']) await produce(wire, topic, batchOf(values.split('')));
    broker.moveLeader(orders, { truncateTo: 3n });
    await produce(wire, topic, batchOf(['w', 'x', 'y', 'z']));
    expect(valuesOf((await fetch(wire, topic)).records).join('')).toBe('abcwxyz');
    expect(await endOfEpoch(wire, 0)).toEqual([0, 3n]);
    const diverged = await fetch(wire, topic, { fetchOffset: 6n, lastFetchedEpoch: 0 });
    expect(diverged).toMatchObject({ divergingEpoch: { epoch: 0, endOffset: 3n }, records: Buffer.alloc(0) });
  });

  test('forgets an epoch whose records are all lost', async () => {
    const { broker, wire, topic } = await ordersBroker();
    for (const values of ['ab', 'cd']) {
      await produce(wire, topic, batchOf(values.split('')));
      broker.moveLeader(orders);
    }
    broker.moveLeader(orders, { truncateTo: 1n });
    expect(await endOfEpoch(wire, 1)).toEqual([0, 1n]);
    expect(await endOfEpoch(wire, 3)).toEqual([3, 1n]);
  });

  test('lets an idempotent producer send a lost batch again', async () => {
    const { broker, wire, topic } = await ordersBroker();
    const send = (baseSequence: number) =>
      produce(wire, topic, batchOf([String(baseSequence)], { producerId: 0n, producerEpoch: 0, baseSequence }));
    for (const sequence of [0, 1]) await send(sequence);
    broker.moveLeader(orders, { truncateTo: 1n });
    for (const sequence of [0, 1]) await send(sequence);
    expect(valuesIn(broker)).toEqual(['0', '1']);
  });

  test('says what is wrong with its arguments', async () => {
    const { broker } = await ordersBroker({ nodes: 2 });
    await broker.stopNode(2);
    expect(() => broker.moveLeader({ ...orders, partition: 1 })).toThrow('has partitions 0 to 0');
    expect(() => broker.moveLeader(orders, { truncateTo: 1n })).toThrow('must be a bigint from 0 to 0');
    expect(() => broker.moveLeader(orders, { nodeId: 3 })).toThrow('from 1 to 2');
    expect(() => broker.moveLeader(orders, { nodeId: 2 })).toThrow('Node 2 is stopped');
  });
});

test('moveCoordinator takes members and offsets to another node', async () => {
  const { broker, wire, topic } = await ordersBroker({ nodes: 2 });
  await commit(wire, topic, { groupId, offset: 5n });
  const { memberId, generationId } = await join(wire, groupId);
  const member = { groupId, memberId, generationId };
  broker.moveCoordinator(groupId);

  const refusals = [
    await wire.ask(Heartbeat, member),
    await commit(wire, topic, member),
    await committed(wire, groupId, topic),
  ];
  expect(refusals.map(errorOf)).toEqual(['NOT_COORDINATOR', 'NOT_COORDINATOR', 'NOT_COORDINATOR']);
  expect((await wire.ask(ListGroups, {})).groups).toEqual([]);
  const successor = wireTo(broker, await coordinatorId(wire));
  expect(errorOf(await successor.ask(Heartbeat, member))).toBe('NONE');
  expect((await committed(successor, groupId, topic)).partitions).toMatchObject([{ committedOffset: 5n }]);
});

describe('stopNode', () => {
  test("cuts the node's connections, and hands its work to another", async () => {
    const { broker, wire, topic } = await ordersBroker({ nodes: 2 });
    expect(await coordinatorId(wire)).toBe(1);
    await broker.stopNode(1);
    await wire.closed;
    await expect(describeTopic(wireTo(broker, 1), topic.name)).rejects.toThrow('closed');
    const survivor = wireTo(broker, 2);
    const { brokers, controllerId, topics } = await survivor.ask(Metadata, { topics: null });
    expect([brokers.map(({ nodeId }) => nodeId), controllerId, await coordinatorId(survivor)]).toEqual([[2], 2, 2]);
    expect(only(topics).partitions).toMatchObject([
      { leaderId: 2, leaderEpoch: 1, isrNodes: [2], offlineReplicas: [1] },
    ]);
  });

  test.each([1, 2])('on all of %i nodes loses nothing, and whichever returns takes over', async (nodes) => {
    const { broker, wire, topic } = await ordersBroker({ nodes });
    await produce(wire, topic, batchOf(['a']));
    await commit(wire, topic, { groupId });
    for (let nodeId = nodes; nodeId > 0; nodeId--) void broker.stopNode(nodeId);
    await broker.startNode(nodes);
    const again = wireTo(broker, nodes);
    expect(await produce(again, topic, batchOf(['b']))).toMatchObject({ errorCode: 0, baseOffset: 1n });
    expect((await committed(again, groupId, topic)).partitions).toMatchObject([{ committedOffset: 1n }]);
  });

  test('ends no session while the whole cluster is down', async () => {
    const { broker, wire } = await ordersBroker();
    const { memberId, generationId } = await join(wire, groupId, { sessionTimeoutMs: 1000 });
    await broker.stopNode(1);
    // The outage itself must outlast the session.
    await sleep(1100);
    await broker.startNode(1);
    expect(errorOf(await wireTo(broker, 1).ask(Heartbeat, { groupId, memberId, generationId }))).toBe('NONE');
  });

  test('cannot be undone once the broker is closed', async () => {
    const { broker } = await ordersBroker();
    await broker.close();
    await expect(broker.startNode(1)).rejects.toMatchObject({ code: 'CLOSED' });
  });
});
