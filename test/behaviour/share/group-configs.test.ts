import { beforeEach, describe, expect, test } from 'vitest';
import { DescribeConfigs } from '../../../src/protocol/apis/admin/describe-configs.js';
import { IncrementalAlterConfigs } from '../../../src/protocol/apis/admin/incremental-alter-configs.js';
import { ShareFetch } from '../../../src/protocol/apis/share/share-fetch.js';
import { ShareGroupHeartbeat } from '../../../src/protocol/apis/share/share-group-heartbeat.js';
import { ErrorCode } from '../../../src/protocol/error-codes.js';
import { needs } from '../../support/features.js';
import { newKafka, uniqueName, warningsOf } from '../../support/kafka.js';
import { drover } from '../../support/process.js';
import { counted, throughProxy, topicWith, write } from '../../support/records.js';
import { acceptCount, deliveryOf, queueOf, worker } from '../../support/share.js';

beforeEach(() => needs('share groups'));

async function configsOf(name: string): Promise<string[]> {
  const [group] = await newKafka()
    .admin()
    .describeConfigs([{ type: 'group', name }]);
  const chosen = group?.configs.filter((entry) => entry.source === 'group' && /reset|isolation/.test(entry.name)) ?? [];
  return chosen.map((entry) => `${entry.name}=${entry.value}`).sort();
}

describe('a new group', () => {
  test('by default reads committed records, and all that are written once it is ready', async () => {
    const { topic } = await topicWith(counted(3));
    const groupId = uniqueName('queue');
    const consumer = worker({ groupId, topics: [topic] });

    await consumer.ready();
    await write(topic, ['new']);

    expect((await acceptCount(consumer, 1)).map(deliveryOf)).toEqual(['3#1']);
    expect(await configsOf(groupId)).toEqual([
      'share.auto.offset.reset=by_duration:P18250D',
      'share.isolation.level=read_committed',
    ]);
  });

  test.each([undefined, 'latest'] as const)(
    'with autoOffsetReset %s skips nothing in a partition or a topic that is made later',
    async (autoOffsetReset) => {
      const queue = await queueOf(counted(3));
      const [[topic], later, kafka] = [queue.topics, uniqueName('later'), newKafka()];
      const options = { ...queue, topics: [topic, later], autoOffsetReset };
      await using first = worker(options);
      await first.ready();
      await first.close();

      await kafka.admin().createPartitions([{ topic, totalCount: 2 }]);
      await kafka.admin().createTopics([{ topic: later, partitions: 2 }]);
      await write(topic, [{ partition: 1, value: 'added' }]);
      await write(later, [{ partition: 0, value: 'later' }]);

      const records = await acceptCount(worker(options), 2);
      expect(records.map(({ value }) => String(value)).sort()).toEqual(['added', 'later']);
      await expect(worker(queue).ready()).rejects.toThrow("stands for 'latest', but autoOffsetReset is 'earliest'");
    },
  );

  test('that starts by duration takes an empty partition for no fault', async () => {
    const queue = await queueOf([]);
    const { proxy, kafka } = await throughProxy();
    const consumer = worker({ ...queue, autoOffsetReset: 'by_duration:PT1H', retryBackoffMaxMs: 100 }, kafka);
    const reading = acceptCount(consumer, 1);
    await expect.poll(() => proxy.requests(ShareFetch).length).toBeGreaterThan(8);

    expect([consumer.health().reason, warningsOf(kafka)]).toEqual([null, []]);
    await write(queue.topics[0], ['first']);
    expect((await reading).map(deliveryOf)).toEqual(['0#1']);
  });

  test('is not joined until every broker shows its configs', async () => {
    const queue = await queueOf(counted(1));
    const { proxy, kafka } = await throughProxy();
    // The admin call gives up waiting after a while, so this outlasts it.
    let staleAnswers = 0;
    const catchUp = proxy.onResponse(DescribeConfigs, ({ response }) => {
      staleAnswers++;
      for (const entry of response.results.flatMap(({ configs }) => configs))
        if (entry.name === 'share.auto.offset.reset') Object.assign(entry, { value: 'latest', configSource: 5 });
    });
    const reading = acceptCount(worker({ ...queue, retryBackoffMaxMs: 100 }, kafka), 1);
    await expect.poll(() => staleAnswers).toBeGreaterThan(25 * proxy.brokers.length);

    expect(proxy.requests(ShareGroupHeartbeat)).toEqual([]);
    catchUp();
    expect((await reading).map(deliveryOf)).toEqual(['0#1']);
  });

  test('takes the configs of the first of two members that disagree, and the other stops', async () => {
    const queue = await queueOf(counted(1));
    const { proxy, kafka } = await throughProxy();
    const hold = proxy.holdRequests(ShareGroupHeartbeat);
    const first = worker(queue, kafka).ready();
    await hold.reached;

    const second = worker({ ...queue, autoOffsetReset: 'latest' }).ready();

    await expect(second).rejects.toMatchObject({ code: 'GROUP_CONFIG_MISMATCH' });
    hold.release();
    await first;
  });

  test('is not read by a member whose configs were overwritten while it joined', async () => {
    const queue = await queueOf(counted(1));
    const { proxy, kafka } = await throughProxy();
    const hold = proxy.holdRequests(ShareGroupHeartbeat);
    const running = worker(queue, kafka).run(() => undefined);
    await hold.reached;

    await newKafka()
      .admin()
      .incrementalAlterConfigs([{ type: 'group', name: queue.groupId, set: { 'share.auto.offset.reset': 'latest' } }]);
    hold.release();

    await expect(running).rejects.toMatchObject({ code: 'GROUP_CONFIG_MISMATCH' });
  });

  test('whose configs may not be set is an error with the command that sets them', async () => {
    const queue = await queueOf([]);
    const { proxy, kafka } = await throughProxy();
    proxy.onRequest(IncrementalAlterConfigs, ({ request }) => ({
      reply: {
        responses: request.resources.map((resource) => ({
          ...resource,
          errorCode: ErrorCode.GROUP_AUTHORIZATION_FAILED,
          errorMessage: null,
        })),
      },
    }));

    await expect(worker(queue, kafka).ready()).rejects.toMatchObject({
      code: 'GROUP_AUTHORIZATION_FAILED',
      message: expect.stringContaining(
        '--add-config share.auto.offset.reset=earliest,share.isolation.level=read_committed',
      ),
    });
    expect(proxy.requests(ShareGroupHeartbeat)).toEqual([]);
  });
});

test('a member that may not read the configs is told which right it lacks', async () => {
  const queue = await queueOf([]);
  const { proxy, kafka } = await throughProxy();
  proxy.onResponse(DescribeConfigs, ({ response }) => {
    for (const result of response.results)
      Object.assign(result, { errorCode: ErrorCode.GROUP_AUTHORIZATION_FAILED, configs: [] });
  });

  await expect(worker(queue, kafka).ready()).rejects.toThrow(`--operation DescribeConfigs --group ${queue.groupId}`);
});

test('an existing group is never changed, and the command in the error mends the difference', async () => {
  const queue = await queueOf([]);
  await using first = worker({ ...queue, isolationLevel: 'read_uncommitted' });
  await first.ready();

  const error = (await worker(queue)
    .ready()
    .catch((thrown: unknown) => thrown)) as Error;

  expect(error).toMatchObject({ code: 'GROUP_CONFIG_MISMATCH' });
  expect(await configsOf(queue.groupId)).toEqual(['share.auto.offset.reset=earliest']);
  const command = error.message.split(': drover ')[1]?.split(' ') ?? [];
  expect(await drover.run(command)).toMatchObject({ exitCode: 0 });
  await worker(queue).ready();
});

test("a consumer group's id is refused, and gets no configs", async () => {
  const { topic } = await topicWith([]);
  const options = { groupId: uniqueName('group'), topics: [topic] };
  await newKafka().consumer(options).ready();

  await expect(worker(options).ready()).rejects.toThrow('is a classic group, not a share group');
  expect(await configsOf(options.groupId)).toEqual([]);
});
