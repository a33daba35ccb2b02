import { describe, expect, test } from 'vitest';
import { ConsumerGroupDescribe } from '../../../src/protocol/apis/admin/consumer-group-describe.js';
import { DeleteGroups } from '../../../src/protocol/apis/admin/delete-groups.js';
import { DescribeGroups } from '../../../src/protocol/apis/admin/describe-groups.js';
import { ListGroups } from '../../../src/protocol/apis/admin/list-groups.js';
import { ApiVersions } from '../../../src/protocol/apis/api-versions.js';
import { FindCoordinator } from '../../../src/protocol/apis/find-coordinator.js';
import { OffsetCommit } from '../../../src/protocol/apis/offset-commit.js';
import { OffsetFetch } from '../../../src/protocol/apis/offset-fetch.js';
import { ErrorCode } from '../../../src/protocol/error-codes.js';
import { needs } from '../../support/features.js';
import { balanced, Member } from '../../support/group.js';
import { idleGroup } from '../../support/groups.js';
import { brokers, createTopic, eventually, newKafka, uniqueName } from '../../support/kafka.js';
import { startProxy } from '../../support/proxy/proxy.js';

const KAFKA_2_4 = new Map([
  [FindCoordinator.key, 3],
  [ListGroups.key, 3],
  [DescribeGroups.key, 5],
  [DeleteGroups.key, 2],
  [OffsetCommit.key, 8],
  [OffsetFetch.key, 6],
]);

/** Each has committed its own index. */
async function manyGroups(count: number, options = {}) {
  const topic = await createTopic();
  const proxy = await startProxy(brokers);
  const ids = Array.from({ length: count }, () => uniqueName('group'));
  const direct = newKafka().admin();
  await Promise.all(
    ids.map((id, index) => direct.alterConsumerGroupOffsets(id, [{ topic, partition: 0, offset: BigInt(index) }])),
  );
  return { topic, proxy, ids, admin: newKafka({ brokers: proxy.brokers }).admin(options) };
}

describe.each(['classic', 'consumer'] as const)('an active %s group', (type) => {
  test('is listed and described, and keeps itself and the offsets that it uses', async () => {
    const { groupId, topic: former, admin } = await idleGroup();
    const topic = await createTopic({ partitions: 2 });
    const member = new Member({ groupId, topics: [topic], groupProtocol: type, groupInstanceId: 'one' });
    await balanced([member], 2);
    const assignment = [0, 1].map((partition) => ({ topic, partition }));

    const members = [{ memberId: member.consumer.groupMetadata().memberId, groupInstanceId: 'one', assignment }];
    await eventually(async () =>
      expect(await admin.describeGroups([groupId])).toMatchObject([
        { groupId, error: null, type, state: 'Stable', members },
      ]),
    );
    expect(await admin.listGroups({ types: [type], states: ['Stable'] })).toContainEqual({
      groupId,
      type,
      protocolType: 'consumer',
      state: 'Stable',
    });
    expect(await admin.listGroups({ states: ['Empty'] })).not.toContainEqual(expect.objectContaining({ groupId }));

    await expect(admin.deleteGroups([groupId])).rejects.toMatchObject({ code: 'NON_EMPTY_GROUP' });
    await expect(admin.alterConsumerGroupOffsets(groupId, [{ topic, partition: 0, offset: 0n }])).rejects.toThrow(
      'the group has active members',
    );
    const partitions = [
      { topic, partition: 0 },
      { topic: former, partition: 0 },
    ];
    await expect(admin.deleteConsumerGroupOffsets(groupId, partitions)).rejects.toMatchObject({
      failures: [{ groupId, topic, partition: 0, error: { code: 'GROUP_SUBSCRIBED_TO_TOPIC' } }],
    });
    expect(await admin.listConsumerGroupOffsets([groupId], { partitions: partitions.slice(1) })).toMatchObject([
      { offsets: [{ offset: null }] },
    ]);
  });
});

test('many groups take one look-up, and one request a broker', async () => {
  needs('many groups in a request');
  const { proxy, ids, admin } = await manyGroups(20);

  expect(await admin.describeGroups(ids)).toMatchObject(ids.map((groupId) => ({ groupId, state: 'Empty' })));
  expect(await admin.listConsumerGroupOffsets(ids)).toMatchObject(
    ids.map((groupId, index) => ({ groupId, offsets: [{ offset: BigInt(index) }] })),
  );
  await admin.deleteGroups(ids);

  expect(proxy.requests(FindCoordinator)).toHaveLength(3);
  for (const api of [ConsumerGroupDescribe, DescribeGroups, OffsetFetch, DeleteGroups])
    expect(
      proxy
        .exchanges(api)
        .map(({ broker }) => broker)
        .sort(),
    ).toEqual(brokers.toSorted());
});

test("with Kafka 2.4's versions, every call gives the same", async () => {
  const { topic, proxy, ids, admin } = await manyGroups(3);
  proxy.onResponse(ApiVersions, ({ response }) => {
    response.apiKeys = response.apiKeys.filter(({ apiKey }) => apiKey !== ConsumerGroupDescribe.key);
    for (const range of response.apiKeys) range.maxVersion = KAFKA_2_4.get(range.apiKey) ?? range.maxVersion;
  });
  const [groupId = ''] = ids;

  await admin.alterConsumerGroupOffsets(groupId, [{ topic, partition: 0, offset: 9n, metadata: 'note' }]);
  expect(await admin.listGroups({ states: ['Empty'] })).toContainEqual({
    groupId,
    type: 'classic',
    protocolType: '',
    state: 'Empty',
  });
  expect(await admin.listConsumerGroupOffsets(ids)).toMatchObject([
    { offsets: [{ offset: 9n, metadata: 'note' }] },
    { offsets: [{ offset: 1n }] },
    { offsets: [{ offset: 2n }] },
  ]);
  await admin.deleteGroups([groupId]);
  expect(await admin.describeGroups(ids)).toMatchObject([
    { error: { code: 'GROUP_ID_NOT_FOUND' } },
    { state: 'Empty' },
    { state: 'Empty' },
  ]);
});

test('of several groups, each gets its own retry, error or time-out', async () => {
  const { proxy, ids, admin } = await manyGroups(4, { defaultApiTimeoutMs: 2_000 });
  const [moved, forbidden, loading] = ids;
  const errors = new Map([
    [moved, ErrorCode.NOT_COORDINATOR],
    [forbidden, ErrorCode.GROUP_AUTHORIZATION_FAILED],
    [loading, ErrorCode.COORDINATOR_LOAD_IN_PROGRESS],
  ] as const);
  proxy.onResponse(OffsetFetch, ({ request, response }) => {
    for (const group of response.groups.length > 0 ? response.groups : [response]) {
      const { groupId } = 'groupId' in group ? group : request;
      group.errorCode = errors.get(groupId) ?? group.errorCode;
      if (groupId === moved) errors.delete(moved);
    }
  });

  expect(await admin.listConsumerGroupOffsets(ids)).toMatchObject([
    { error: null, offsets: [{ offset: 0n }] },
    { groupId: forbidden, error: { code: 'GROUP_AUTHORIZATION_FAILED' } },
    { groupId: loading, error: { code: 'TIMEOUT', cause: { code: 'COORDINATOR_LOAD_IN_PROGRESS' } } },
    { error: null, offsets: [{ offset: 3n }] },
  ]);
});

test('a change names what failed, and makes the rest', async () => {
  const { groupId, topic, admin, committed } = await idleGroup();
  const offsets = [0, 9].map((partition) => ({ topic, partition, offset: 1n }));
  await expect(admin.alterConsumerGroupOffsets(groupId, offsets)).rejects.toMatchObject({
    name: 'GroupChangeError',
    failures: [{ partition: 9, error: { code: 'UNKNOWN_TOPIC_OR_PARTITION' } }],
  });
  expect(await committed()).toEqual([1n, 7n]);

  await expect(admin.deleteGroups(['no-such-group', groupId])).rejects.toMatchObject({
    code: 'GROUP_ID_NOT_FOUND',
    failures: [{ groupId: 'no-such-group' }],
  });
  expect(await committed()).toEqual([]);
});

test('a deletion whose answer was lost says that it may have been made', async () => {
  const { proxy, ids, admin } = await manyGroups(1);
  proxy.onResponse(DeleteGroups, () => 'cut', { times: 1 });
  await expect(admin.deleteGroups(ids)).rejects.toThrow('may have deleted it');
});
