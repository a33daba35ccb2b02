import { expect, test } from 'vitest';
import { startKafka } from '../../scripts/kafka/cluster.js';
import { fill } from '../support/group.js';
import { eventually, newKafka } from '../support/kafka.js';
import { connectedAdmin } from '../support/kafkajs-admin.js';
import { ours, real } from '../support/kafkajs.js';

const PATIENCE = { timeoutMs: 90_000 };

test('partitions move, a move is cancelled, and leaders are elected', async () => {
  await using cluster = await startKafka({ nodes: 2, properties: { 'default.replication.factor': 1 } });
  const kafka = newKafka({ brokers: cluster.brokers });
  const [admin, topic] = [kafka.admin(), 'orders'];
  const [first, second] = [0, 1].map((partition) => ({ topic, partition }));
  const placed = (expected: object[]) =>
    eventually(
      async () => expect((await admin.describeTopics([topic]))[0].partitions).toMatchObject(expected),
      PATIENCE,
    );
  await admin.createTopics([{ topic, assignments: [[1], [1]] }]);
  await fill(topic, 2, 100, kafka);

  await admin.incrementalAlterConfigs(
    [1, 2].map((id) => ({ type: 'broker', name: String(id), set: { 'log.cleaner.threads': id } })),
  );
  const brokers = await admin.describeConfigs(
    ['2', '1'].map((name) => ({ type: 'broker', name, configNames: ['log.cleaner.threads'] })),
  );
  expect(brokers.map(({ configs }) => configs[0].value)).toEqual(['2', '1']);

  await admin.alterPartitionReassignments([{ ...first, replicas: [2, 1] }]);
  await placed([{ leader: 1, replicas: [2, 1], inSyncReplicas: { length: 2 } }, { replicas: [1] }]);
  expect(await admin.electLeaders({ partitions: [first, second, { topic, partition: 9 }] })).toMatchObject([
    { ...first, elected: true, error: null },
    { ...second, elected: false, error: null },
    { elected: false, error: { code: 'UNKNOWN_TOPIC_OR_PARTITION' } },
  ]);
  await placed([{ leader: 2 }, { leader: 1 }]);
  await expect(
    admin.alterPartitionReassignments([{ ...second, replicas: [1, 2] }], { allowReplicationFactorChange: false }),
  ).rejects.toMatchObject({ code: 'INVALID_REPLICATION_FACTOR' });

  // A move to a broker that is down stays under way.
  await cluster.stopNode(2);
  await placed([{ leader: 1 }, { leader: 1 }]);
  await admin.alterPartitionReassignments([{ ...second, replicas: [2] }]);
  const move = { partition: 1, replicas: [2, 1], addingReplicas: [2], removingReplicas: [1] };
  expect(await admin.listPartitionReassignments()).toEqual([{ topic, ...move }]);
  expect(await admin.listPartitionReassignments({ partitions: [first] })).toEqual([]);
  for (const kafkajs of [real, ours]) {
    const other = await connectedAdmin(kafkajs, [cluster.brokers[0]]);
    expect(await other.listPartitionReassignments({})).toEqual({ topics: [{ name: topic, partitions: [move] }] });
  }
  await admin.alterPartitionReassignments([{ ...second, replicas: null }]);
  expect(await admin.listPartitionReassignments()).toEqual([]);
  await expect(admin.alterPartitionReassignments([{ ...second, replicas: null }])).rejects.toMatchObject({
    code: 'NO_REASSIGNMENT_IN_PROGRESS',
  });
  expect(await admin.electLeaders()).toMatchObject([{ ...first, error: { code: 'PREFERRED_LEADER_NOT_AVAILABLE' } }]);

  // Only the replica that is out of sync comes back.
  await fill(topic, 1, 5, kafka);
  await cluster.stopNode(1);
  await cluster.startNode(2);
  await placed([{ leader: null }, { leader: null }]);
  await expect(admin.electLeaders({ electionType: 'unclean' })).rejects.toMatchObject({ code: 'INVALID_OPTION' });
  expect(await admin.electLeaders({ electionType: 'unclean', partitions: [first] })).toMatchObject([{ elected: true }]);
  await placed([{ leader: 2 }, { leader: null }]);
});
