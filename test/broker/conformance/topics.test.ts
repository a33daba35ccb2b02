import { expect, test } from 'vitest';
import { CreatePartitions } from '../../../src/protocol/apis/admin/create-partitions.js';
import { CreateTopics } from '../../../src/protocol/apis/admin/create-topics.js';
import { DeleteTopics } from '../../../src/protocol/apis/admin/delete-topics.js';
import { Metadata } from '../../../src/protocol/apis/metadata.js';
import { eventually } from '../../support/eventually.js';
import { commit, committed, describeTopic, freshName } from '../requests.js';
import { errorOf, only, versionsOf, Wire } from '../wire.js';
import { address, newGroup, newTopic } from './subject.js';

const defaults = { numPartitions: -1, replicationFactor: -1, assignments: [], configs: [] };
const timeoutMs = 10_000;

function hasPartitions(wire: Wire, name: string, count: number) {
  return eventually(async () => expect((await describeTopic(wire, name)).partitions).toHaveLength(count));
}

test('every version of Metadata names the leaders', async () => {
  const { wire, topic } = await newTopic(2);
  for (const version of versionsOf(Metadata)) {
    const { brokers, topics } = await wire.ask(Metadata, { topics: [{ name: topic.name }] }, version);
    const { host, port, nodeId } = only(brokers);
    expect(`${host}:${port}`).toBe(address);
    const led = { errorCode: 0, leaderId: nodeId, replicaNodes: [nodeId], isrNodes: [nodeId] };
    expect(only(topics).partitions).toMatchObject([led, led]);
  }
});

test('Metadata finds a topic by id, and lists all topics for null or, in v0, for none', async () => {
  const { wire, topic } = await newTopic();
  const names = async (topics: [] | null, version: number) =>
    (await wire.ask(Metadata, { topics }, version)).topics.map(({ name }) => name);
  expect((await wire.ask(Metadata, { topics: [{ name: null, topicId: topic.topicId }] })).topics).toMatchObject([
    topic,
  ]);
  expect(await names(null, 1)).toContain(topic.name);
  expect(await names([], 0)).toContain(topic.name);
  expect(await names([], 1)).toEqual([]);
});

test('Metadata creates a topic when allowed to, and says so only the next time', async () => {
  const wire = new Wire(address);
  const name = freshName();
  expect(errorOf(await describeTopic(wire, name))).toBe('UNKNOWN_TOPIC_OR_PARTITION');
  expect(errorOf(only((await wire.ask(Metadata, { topics: [{ name }] })).topics))).toBe('UNKNOWN_TOPIC_OR_PARTITION');
  await hasPartitions(wire, name, 1);
  expect(errorOf(await describeTopic(wire, 'no spaces'))).toBe('INVALID_TOPIC_EXCEPTION');
});

test.each(versionsOf(CreateTopics))(
  'CreateTopics v%i creates a topic once, and not when only validating',
  async (version) => {
    const wire = new Wire(address);
    const topics = [{ ...defaults, name: freshName(), numPartitions: 3, replicationFactor: 1 }];
    const create = async (validateOnly: boolean) =>
      errorOf(only((await wire.ask(CreateTopics, { topics, validateOnly }, version)).topics));
    expect([await create(true), await create(false), await create(false)]).toEqual([
      'NONE',
      'NONE',
      'TOPIC_ALREADY_EXISTS',
    ]);
    await hasPartitions(wire, only(topics).name, 3);
  },
);

test.each([
  { given: { name: 'a/b' }, error: 'INVALID_TOPIC_EXCEPTION' },
  { given: { name: '..' }, error: 'INVALID_TOPIC_EXCEPTION' },
  { given: { name: 'a'.repeat(250) }, error: 'INVALID_TOPIC_EXCEPTION' },
  { given: { numPartitions: 0 }, error: 'INVALID_PARTITIONS' },
  { given: { replicationFactor: 0 }, error: 'INVALID_REPLICATION_FACTOR' },
  { given: { replicationFactor: 2 }, error: 'INVALID_REPLICATION_FACTOR' },
  { given: { configs: [{ name: 'no.such', value: '1' }] }, error: 'INVALID_CONFIG' },
  { given: { configs: [{ name: 'retention.ms', value: 'soon' }] }, error: 'INVALID_CONFIG' },
  { given: { configs: [{ name: 'retention.ms', value: null }] }, error: 'INVALID_CONFIG' },
  { given: { configs: [{ name: 'cleanup.policy', value: 'shred' }] }, error: 'INVALID_CONFIG' },
  { given: { configs: [{ name: 'segment.bytes', value: '1000' }] }, error: 'INVALID_CONFIG' },
  { given: { configs: [{ name: 'cleanup.policy', value: 'compact, delete' }] }, error: 'NONE' },
  { given: { assignments: [{ partitionIndex: 0, brokerIds: [1] }] }, error: 'NONE' },
  { given: { assignments: [{ partitionIndex: 0, brokerIds: [9] }] }, error: 'INVALID_REPLICA_ASSIGNMENT' },
  { given: { assignments: [{ partitionIndex: 1, brokerIds: [1] }] }, error: 'INVALID_REPLICA_ASSIGNMENT' },
  { given: { assignments: [{ partitionIndex: 0, brokerIds: [1] }], numPartitions: 1 }, error: 'INVALID_REQUEST' },
])('CreateTopics with $given is $error', async ({ given, error }) => {
  const request = { topics: [{ ...defaults, name: freshName(), ...given }], validateOnly: false };
  expect(errorOf(only((await new Wire(address).ask(CreateTopics, request)).topics))).toBe(error);
});

test('CreateTopics refuses a name given twice, and one that collides in metrics', async () => {
  const wire = new Wire(address);
  const name = freshName();
  const create = async (...names: string[]) => {
    const topics = names.map((each) => ({ ...defaults, name: each }));
    return (await wire.ask(CreateTopics, { topics, validateOnly: false })).topics.map(errorOf);
  };
  expect(await create(name, name)).toEqual(['INVALID_REQUEST']);
  expect(await create(`${name}.a`)).toEqual(['NONE']);
  expect(await create(`${name}_a`)).toEqual(['INVALID_TOPIC_EXCEPTION']);
});

test.each(versionsOf(CreatePartitions))('CreatePartitions v%i only ever adds', async (version) => {
  const { wire, topic } = await newTopic(2);
  const grow = async (given: object, validateOnly = false) => {
    const topics = [{ name: topic.name, count: 3, assignments: null, ...given }];
    return errorOf(only((await wire.ask(CreatePartitions, { topics, timeoutMs, validateOnly }, version)).results));
  };
  expect(await grow({ count: 2 })).toBe('INVALID_PARTITIONS');
  expect(await grow({ name: freshName() })).toBe('UNKNOWN_TOPIC_OR_PARTITION');
  expect(await grow({ count: 4, assignments: [{ brokerIds: [1] }] })).toBe('INVALID_REPLICA_ASSIGNMENT');
  expect(await grow({ count: 9 }, true)).toBe('NONE');
  expect(await grow({})).toBe('NONE');
  await hasPartitions(wire, topic.name, 3);
});

test.each(versionsOf(DeleteTopics))(
  'DeleteTopics v%i deletes a topic once, and its commits with it',
  async (version) => {
    const { wire, topic } = await newTopic();
    const groupId = await newGroup(wire);
    expect(errorOf(await commit(wire, topic, { groupId }))).toBe('NONE');
    const request = { topics: [{ topicId: topic.topicId }], topicNames: [topic.name], timeoutMs };
    const remove = async () => only((await wire.ask(DeleteTopics, request, version)).responses);
    expect(await remove()).toMatchObject({ errorCode: 0, name: topic.name });
    expect(errorOf(await remove())).toBe(version < 6 ? 'UNKNOWN_TOPIC_OR_PARTITION' : 'UNKNOWN_TOPIC_ID');
    await eventually(async () => expect((await committed(wire, groupId, null, 9)).partitions).toEqual([]));
  },
);
