import { LagMonitor, serveLag } from 'drover-kafka/lag';
import { expect, onTestFinished, test } from 'vitest';
import { DescribeShareGroupOffsets } from '../../../src/protocol/apis/share/describe-share-group-offsets.js';
import { ErrorCode } from '../../../src/protocol/error-codes.js';
import { ageOf, dated, watch } from '../../lag/groups.js';
import { needs } from '../../support/features.js';
import { bootstrap, idleGroup } from '../../support/groups.js';
import { brokers, eventually, newKafka, uniqueName } from '../../support/kafka.js';
import { drover } from '../../support/process.js';
import { startProxy } from '../../support/proxy/proxy.js';
import { topicWith, write } from '../../support/records.js';
import { idleShareGroup, joinShareGroup } from '../../support/share-groups.js';

test('a share group without members is found, and is stopped at its oldest record', async () => {
  const { groupId } = await idleShareGroup([4], { entries: dated(10) });
  const [group] = (await new LagMonitor(newKafka(), { groups: new RegExp(groupId) }).sample()).groups;
  const [row] = group.topics[0].partitions;

  expect(group).toMatchObject({ groupId, type: 'share', lag: 6, lagBasis: 'offsets', status: 'STOP' });
  expect(row).toMatchObject({
    committedOffset: 4n,
    oldestUnreadOffset: 4n,
    lagSeconds: ageOf(4, row),
    isEstimate: false,
  });
});

test('records that are finished beyond the start offset count for neither lag nor age', async () => {
  const { groupId, topic } = await idleShareGroup([0], { entries: dated(10) });
  const { answer } = await joinShareGroup(groupId, [topic]);
  const { row } = watch(groupId);

  await answer(10, () => 'accept');
  expect(await row()).toMatchObject({ lag: 0, lagSeconds: 0, lagBasis: 'counted', status: 'OK' });

  // Kafka's start offset is still that of a record from an hour ago.
  await write(topic, [{ value: 'new' }]);
  const later = await row();
  expect(later).toMatchObject({ lag: 1, owner: { memberId: expect.any(String) } });
  expect(later.lagSeconds).toBeLessThan(600);
  expect(['OK', 'UNKNOWN']).toContain(later.status);
});

test('a record that stays unfinished is a stall, with an age that is marked as an estimate', async () => {
  const { groupId, topic } = await idleShareGroup([0], { entries: dated(10) });
  const { answer } = await joinShareGroup(groupId, [topic]);
  await answer(10, (offset) => (offset === 0 ? 'release' : 'accept'));
  const { row } = watch(groupId, { windowMs: 50 });

  await eventually(async () =>
    expect(await row()).toMatchObject({ status: 'STALL', lag: 1, isEstimate: true, oldestUnreadOffset: null }),
  );
});

test('--max-lag-seconds cannot tell only if its limit lies between the bounds of the age', async () => {
  const entries = [3_600_000, 600_000].map((age) => ({ value: '', timestamp: Date.now() - age }));
  const { groupId, topic } = await idleShareGroup([0], { entries });
  const { answer } = await joinShareGroup(groupId, [topic]);
  await answer(2, (offset) => (offset === 0 ? 'release' : 'accept'));
  const check = (limit: string) => drover.run(['lag', ...bootstrap, '--group', groupId, '--max-lag-seconds', limit]);

  const outcomes = await Promise.all(['60', '1800', '7200'].map(check));

  expect(outcomes.map(({ exitCode }) => exitCode)).toEqual([2, 3, 0]);
});

test('deleted records are lost and leave the lag, unless they were finished', async () => {
  const [behind, done] = await Promise.all([idleShareGroup([2]), idleShareGroup([0])]);
  await (await joinShareGroup(done.groupId, [done.topic])).answer(10, () => 'accept');
  await done.admin.deleteRecords([behind, done].map(({ topic }) => ({ topic, partition: 0, offset: 7n })));

  expect(await watch(behind.groupId).row()).toMatchObject({ lag: 3, lost: 5 });
  expect(await watch(done.groupId).row()).toMatchObject({ lag: 0, lost: 0, status: 'OK' });
});

test('lag is unknown, and not 0, before the first acknowledgement', async () => {
  needs('share groups');
  const [{ topic }, groupId] = [await topicWith(['a']), uniqueName('share')];
  await joinShareGroup(groupId, [topic], { autoOffsetReset: 'earliest' });

  expect(await watch(groupId).group()).toMatchObject({
    type: 'share',
    lag: null,
    status: 'UNKNOWN',
    unknownPartitions: 1,
  });
});

test.for([
  { change: { lag: -1n }, error: 'Kafka 4.2' },
  { change: { errorCode: ErrorCode.LEADER_NOT_AVAILABLE }, error: 'LEADER_NOT_AVAILABLE' },
])('a partition without a count says why, and hides no other: $error', async ({ change, error }) => {
  const { groupId } = await idleShareGroup([1, 2]);
  const proxy = await startProxy(brokers);
  proxy.onResponse(DescribeShareGroupOffsets, ({ response }) => {
    Object.assign(
      response.groups[0].topics[0].partitions.find(({ partitionIndex }) => partitionIndex === 0),
      change,
    );
  });

  const group = await watch(groupId, {}, newKafka({ brokers: proxy.brokers })).group();

  expect(group.topics[0].partitions).toMatchObject([{ lag: null, error: expect.stringContaining(error) }, { lag: 8 }]);
});

test("silence about share groups' offsets hides no consumer group", async () => {
  const [shared, classic] = await Promise.all([idleShareGroup([1]), idleGroup()]);
  const proxy = await startProxy(brokers);
  proxy.onResponse(DescribeShareGroupOffsets, () => 'cut');
  const groups = [shared.groupId, classic.groupId];
  const monitor = new LagMonitor(newKafka({ brokers: proxy.brokers }), { groups, timeoutMs: 2000 });

  await eventually(async () => {
    const found = new Map((await monitor.sample()).groups.map((group) => [group.groupId, group]));
    expect(groups.map((id) => found.get(id))).toMatchObject([{ lag: null, error: expect.any(String) }, { lag: 9 }]);
  });
});

test("the command and Drover's metrics show a share group, and kafka_exporter's leave it out", async () => {
  const { groupId } = await idleShareGroup([4, 7]);
  const { monitor } = watch(groupId);
  const server = await serveLag(monitor, { port: 0 });
  onTestFinished(() => server.close());
  await monitor.sample();

  const metrics = await (await fetch(`${server.url}/metrics`)).text();
  const checked = await drover.run(['lag', ...bootstrap, '--group', groupId, '--max-lag', '8']);

  expect(metrics).toContain(`drover_group_lag_records{consumergroup="${groupId}"} 9\n`);
  expect(metrics).not.toMatch(/^kafka_consumergroup/m);
  expect(checked).toMatchObject({
    exitCode: 2,
    stdout: expect.stringMatching(/ START /),
    stderr: expect.stringContaining('9 records behind'),
  });
});
