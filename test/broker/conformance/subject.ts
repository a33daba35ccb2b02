/** The tests of this folder hold for the embedded broker and for Apache Kafka alike, each with one node. */
import { startBroker } from 'drover-kafka/testing';
import { expect, inject } from 'vitest';
import { CreateTopics } from '../../../src/protocol/apis/admin/create-topics.js';
import { FindCoordinator } from '../../../src/protocol/apis/find-coordinator.js';
import { eventually } from '../../support/eventually.js';
import { committed, describeTopic, freshName, listOffset, type TestTopic } from '../requests.js';
import { errorOf, only, Wire } from '../wire.js';

export const [address] = inject('brokers') ?? (await startEmbeddedBroker());

async function startEmbeddedBroker(): Promise<string[]> {
  const broker = await startBroker({ consumerProtocol: { sessionTimeoutMs: 6000, heartbeatIntervalMs: 500 } });
  // It serves every file that this process runs, and ends with the process.
  return broker.brokers;
}

/** A connection, and a new topic whose partitions are all being served. */
export async function newTopic(
  numPartitions = 1,
  configs: Record<string, string> = {},
): Promise<{ wire: Wire; topic: TestTopic }> {
  const wire = new Wire(address);
  const name = freshName();
  const entries = Object.entries(configs).map(([key, value]) => ({ name: key, value }));
  const { topics } = await wire.ask(CreateTopics, {
    topics: [{ name, numPartitions, replicationFactor: 1, assignments: [], configs: entries }],
    validateOnly: false,
  });
  expect(errorOf(only(topics))).toBe('NONE');
  const topic = { name, topicId: only(topics).topicId };
  await eventually(async () => {
    expect(errorOf(await describeTopic(wire, name))).toBe('NONE');
    for (let partition = 0; partition < numPartitions; partition++)
      expect(errorOf(await listOffset(wire, topic, -1n, { partition }))).toBe('NONE');
  });
  return { wire, topic };
}

/** A new group id whose coordinator is ready. */
export async function newGroup(wire: Wire): Promise<string> {
  const groupId = freshName();
  await eventually(async () => {
    expect(errorOf(only((await wire.ask(FindCoordinator, { coordinatorKeys: [groupId] })).coordinators))).toBe('NONE');
    expect(errorOf(await committed(wire, groupId, null))).toBe('NONE');
  });
  return groupId;
}
