import { describe, expect, onTestFinished, test } from 'vitest';
import { Warnings } from '../../../src/base/logger.js';
import type { ReceivedRequest } from '../../../src/protocol/api.js';
import { CreateTopics } from '../../../src/protocol/apis/admin/create-topics.js';
import { DeleteRecords } from '../../../src/protocol/apis/admin/delete-records.js';
import { DescribeConfigs } from '../../../src/protocol/apis/admin/describe-configs.js';
import { IncrementalAlterConfigs } from '../../../src/protocol/apis/admin/incremental-alter-configs.js';
import { Metadata } from '../../../src/protocol/apis/metadata.js';
import { ErrorCode, type BrokerErrorName } from '../../../src/protocol/error-codes.js';
import { TaskAssignor } from '../../../src/streams/assignment/task-assignor.js';
import { prepareTopics } from '../../../src/streams/topics/internal-topics.js';
import { Purger } from '../../../src/streams/topics/purger.js';
import { planOf, subtopology } from '../../streams/plans.js';
import { brokerHas } from '../../support/features.js';
import { brokers, createTopic, newKafka, uniqueName } from '../../support/kafka.js';
import { startProxy } from '../../support/proxy/proxy.js';
import { counted, inNewGroup, range, topicWith } from '../../support/records.js';

const DAY_MS = 86_400_000;

/** An input that is re-keyed into a plain store and a windowed one. Nothing exists yet. */
async function program() {
  const applicationId = uniqueName('app');
  const [input, repartition, plain, windowed] = ['in', 'keyed-repartition', 'sums-changelog', 'hours-changelog'].map(
    (suffix) => `${applicationId}-${suffix}`,
  );
  const stores = [
    { name: 'sums', changelog: plain, retentionMs: undefined },
    { name: 'hours', changelog: windowed, retentionMs: 5000 },
  ];
  const plan = planOf([subtopology(input), { topics: [repartition], stores }], {
    applicationId,
    repartitions: [{ topic: repartition, upstream: [input] }],
  });
  const proxy = await startProxy(brokers);
  const warnings: string[] = [];
  const prepare = (signal = new AbortController().signal, replicationFactor?: number) =>
    prepareTopics(newKafka({ brokers: proxy.brokers }).admin(), plan, {
      replicationFactor,
      logger: { warn: (message) => warnings.push(message) },
      signal,
    });
  const counts = new Map([input, repartition, plain, windowed].map((topic) => [topic, 2]));
  return { input, repartition, plain, windowed, counts, proxy, warnings, prepare };
}

async function programWithInput() {
  const made = await program();
  await createTopic({ name: made.input, partitions: 2 });
  return made;
}

describe('internal topics', () => {
  test('instances that start at once create them with settings that lose nothing, and a restart creates nothing', async () => {
    const { repartition, plain, windowed, counts, proxy, warnings, prepare } = await programWithInput();
    const creations = proxy.holdRequests(CreateTopics);
    const starts = Promise.all([prepare(), prepare(), prepare()]);
    await expect.poll(() => new Set(proxy.exchanges(CreateTopics).map(({ connection }) => connection)).size).toBe(3);
    creations.release();
    expect(await starts).toEqual([counts, counts, counts]);

    const described = await newKafka().admin().describeTopicConfigs([repartition, plain, windowed]);
    const own = described.map(({ configs }) =>
      Object.fromEntries(configs.filter(({ source }) => source === 'topic').map(({ name, value }) => [name, value])),
    );
    const common = { 'message.timestamp.type': 'CreateTime' };
    expect(own).toEqual([
      {
        ...common,
        ...(brokerHas('message.timestamp.after.max.ms') && { 'message.timestamp.after.max.ms': '9223372036854775807' }),
        'cleanup.policy': 'delete',
        'retention.ms': '-1',
        'segment.bytes': '52428800',
      },
      { ...common, 'cleanup.policy': 'compact' },
      { ...common, 'cleanup.policy': 'compact' },
    ]);

    const before = proxy.requests(CreateTopics).length;
    expect(await prepare()).toEqual(counts);
    expect(proxy.requests(CreateTopics)).toHaveLength(before);
    expect(warnings).toEqual([]);
  });

  test('a missing input is an error, and nothing is created', async () => {
    const { input, counts, prepare } = await program();
    await expect(prepare()).rejects.toMatchObject({
      code: 'MISSING_SOURCE_TOPIC',
      message: expect.stringContaining(input),
    });
    expect((await newKafka().admin().listTopics()).filter((topic) => counts.has(topic))).toEqual([]);
  });

  test('brokers that are slow to hear of topics only delay the start', async () => {
    const { plain, counts, proxy, prepare } = await programWithInput();
    await createTopic({ name: plain, partitions: 2, configs: { 'cleanup.policy': 'compact' } });
    const unknown = { errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION };
    const denials = new Map([...counts.keys()].map((topic) => [topic, 0]));
    proxy.onResponse(Metadata, ({ response }) => {
      for (const topic of response.topics) {
        if (denials.get(topic.name) >= 3) continue;
        denials.set(topic.name, denials.get(topic.name) + 1);
        Object.assign(topic, unknown, { partitions: [] });
      }
    });
    proxy.onResponse(DescribeConfigs, ({ response }) => void Object.assign(response.results[0], unknown), { times: 4 });
    expect(await prepare()).toEqual(counts);
    expect([...denials.values()]).toEqual([3, 3, 3, 3]);
  });

  test('one that somebody else has just made in another size is refused', async () => {
    const { plain, proxy, prepare } = await programWithInput();
    const creations = proxy.holdRequests(CreateTopics);
    const start = prepare();
    await creations.reached;
    await createTopic({ name: plain, partitions: 3, configs: { 'cleanup.policy': 'compact' } });
    creations.release();
    await expect(start).rejects.toMatchObject({ code: 'INTERNAL_TOPIC_SIZE_MISMATCH', retriable: false });
  });

  test('a changelog that is not compacted is refused', async () => {
    const { plain, prepare } = await programWithInput();
    await createTopic({ name: plain, partitions: 2 });
    await expect(prepare()).rejects.toMatchObject({
      code: 'CHANGELOG_NOT_COMPACTED',
      retriable: false,
      message: expect.stringContaining(`'${plain}' has cleanup.policy=delete`),
    });
  });

  const existing = (name: string, configs: Record<string, string>) => createTopic({ name, partitions: 2, configs });

  test('settings under which Kafka would delete by age or size are mended', async () => {
    const { repartition, plain, windowed, warnings, prepare } = await programWithInput();
    await existing(repartition, { 'retention.ms': '1000', 'retention.bytes': '1000' });
    await existing(plain, { 'cleanup.policy': 'compact,delete', 'retention.ms': '604800000' });
    await existing(windowed, { 'cleanup.policy': 'compact,delete', 'retention.ms': '86405000' });
    await prepare();
    const admin = newKafka().admin();
    const settings = async () =>
      (await admin.describeTopicConfigs([repartition, plain, windowed])).map(({ configs }) =>
        Object.fromEntries(configs.map(({ name, value }) => [name, value])),
      );
    await expect
      .poll(settings)
      .toMatchObject([
        { 'retention.ms': '-1', 'retention.bytes': '-1' },
        { 'cleanup.policy': 'compact' },
        { 'cleanup.policy': 'compact' },
      ]);
    expect(warnings).toEqual([]);
  });

  test('settings that may not be mended end the start, with the remedy', async () => {
    const { windowed, proxy, prepare } = await programWithInput();
    await existing(windowed, { 'cleanup.policy': 'compact,delete', 'retention.ms': '86405000' });
    const denied = { errorCode: ErrorCode.TOPIC_AUTHORIZATION_FAILED };
    proxy.onResponse(IncrementalAlterConfigs, ({ response }) => void Object.assign(response.responses[0], denied));
    await expect(prepare()).rejects.toMatchObject({
      code: 'INTERNAL_TOPIC_MISCONFIGURED',
      message: expect.stringMatching(/hours-changelog.*Set cleanup.policy=compact on it.*AlterConfigs/),
    });
  });

  test('a compacted repartition topic is refused', async () => {
    const { repartition, prepare } = await programWithInput();
    await existing(repartition, { 'cleanup.policy': 'compact' });
    await expect(prepare()).rejects.toMatchObject({ code: 'REPARTITION_TOPIC_COMPACTED' });
  });

  test("settings that may not be read bring a warning, and end the start if they are a windowed changelog's", async () => {
    const { counts, plain, windowed, proxy, warnings, prepare } = await programWithInput();
    let hidden = plain;
    proxy.onResponse(DescribeConfigs, ({ response: { results } }) => {
      if (results[0].resourceName === hidden) results[0].errorCode = ErrorCode.TOPIC_AUTHORIZATION_FAILED;
    });
    expect(await prepare()).toEqual(counts);
    expect(warnings).toEqual([expect.stringContaining('DescribeConfigs')]);
    hidden = windowed;
    await expect(prepare()).rejects.toThrow(/hours-changelog.*DescribeConfigs/);
  });

  test("the broker's refusal ends the start, and so does the signal", async () => {
    const { proxy, prepare } = await programWithInput();
    await expect(prepare(undefined, 9)).rejects.toMatchObject({ code: 'INVALID_REPLICATION_FACTOR' });

    const stop = new AbortController();
    proxy.onRequest(Metadata, () => stop.abort(new Error('Stopped.')));
    await expect(prepare(stop.signal)).rejects.toThrow('Stopped.');
  });
});

describe('internal topics on a service', () => {
  type Asked = ReceivedRequest<typeof CreateTopics>['topics'][number];

  /** `judge` returns the refusal, if any. A topic that passes is made with one replica, which any test cluster allows. */
  async function underPolicy(judge: (topic: Asked) => readonly [BrokerErrorName, string | null] | false) {
    const made = await programWithInput();
    const factors = new Set<number>();
    made.proxy.onRequest(
      CreateTopics,
      ({
        request: {
          topics: [topic],
        },
      }) => {
        const refusal = judge(topic);
        if (!refusal) factors.add(topic.replicationFactor);
        topic.replicationFactor = 1;
        if (!refusal) return undefined;
        const answer = { name: topic.name, errorCode: ErrorCode[refusal[0]], errorMessage: refusal[1] };
        return { reply: { throttleTimeMs: 0, topics: [answer] } };
      },
    );
    return { ...made, factors };
  }
  const forbidding = (code: BrokerErrorName, ...names: string[]) =>
    underPolicy(({ configs }) => configs.some(({ name }) => names.includes(name)) && [code, null]);

  async function ownSettings(topic: string) {
    const [{ configs }] = await newKafka().admin().describeTopicConfigs([topic]);
    return Object.fromEntries(
      configs.filter(({ source }) => source === 'topic').map(({ name, value }) => [name, value]),
    );
  }

  test.each([
    ['INVALID_CONFIG', ['segment.bytes']],
    ['POLICY_VIOLATION', ['message.timestamp.after.max.ms']],
    ['INVALID_REQUEST', ['segment.bytes', 'message.timestamp.after.max.ms', 'message.timestamp.type']],
  ] as const)('that answers %s to %j lack those settings and no other', async (code, names) => {
    const { repartition, plain, counts, prepare } = await forbidding(code, ...names);
    const all = ['cleanup.policy', 'message.timestamp.type', 'retention.ms', 'segment.bytes'];
    if (brokerHas('message.timestamp.after.max.ms')) all.push('message.timestamp.after.max.ms');

    expect(await prepare()).toEqual(counts);

    const settings = await ownSettings(repartition);
    expect(new Set(Object.keys(settings))).toEqual(new Set(all.filter((name) => !names.includes(name))));
    expect([settings, await ownSettings(plain)]).toMatchObject([
      { 'retention.ms': '-1' },
      { 'cleanup.policy': 'compact' },
    ]);
  });

  test.each([
    { name: 'retention.ms', needed: 'retention.ms=-1', topic: 'repartition' },
    { name: 'cleanup.policy', needed: 'cleanup.policy=compact', topic: 'plain' },
  ] as const)('that forbids $name are not made without it', async ({ name, needed, topic }) => {
    const made = await forbidding('POLICY_VIOLATION', name);

    await expect(made.prepare()).rejects.toMatchObject({
      code: 'POLICY_VIOLATION',
      message: expect.stringMatching(new RegExp(`has ${needed}\\..*2 partitions`)),
    });
    expect(await newKafka().admin().listTopics()).not.toContain(made[topic]);
  });

  test.each([
    ['POLICY_VIOLATION', 'Topic replication factor must be 3'],
    ['POLICY_VIOLATION', null],
    ['INVALID_REPLICATION_FACTOR', 'Replication factor must be larger than 0.'],
  ] as const)(
    'that has no default number of replicas (%s, %s) get three, unless the user chose',
    async (...refusal) => {
      const { repartition, counts, factors, prepare } = await underPolicy(
        (topic) => topic.replicationFactor !== 3 && refusal,
      );

      await expect(prepare(undefined, 2)).rejects.toMatchObject({ code: refusal[0] });
      expect(await prepare()).toEqual(counts);
      expect([...factors]).toEqual([3]);
      expect(await ownSettings(repartition)).toHaveProperty(['segment.bytes']);
    },
  );

  test("that allows only the inputs' number of replicas get that", async () => {
    const { counts, factors, proxy, prepare } = await underPolicy(
      ({ replicationFactor }) => replicationFactor !== 2 && ['POLICY_VIOLATION', 'Wrong replication factor.'],
    );
    proxy.onResponse(Metadata, ({ response }) => {
      for (const partition of response.topics.flatMap(({ partitions }) => partitions)) partition.replicaNodes = [1, 2];
    });

    expect(await prepare()).toEqual(counts);
    expect([...factors]).toEqual([2]);
  });

  test('that is short of brokers do not get fewer replicas', async () => {
    const message = 'Replication factor: 3 larger than available brokers: 2.';
    const { factors, prepare } = await underPolicy(
      ({ replicationFactor }) => replicationFactor === -1 && ['INVALID_REPLICATION_FACTOR', message],
    );

    await expect(prepare()).rejects.toThrow(/available brokers.*Set replicationFactor/);
    expect([...factors]).toEqual([]);
  });

  test('that fixes the cleanup policy are mended by an endless retention', async () => {
    const { windowed, proxy, prepare } = await programWithInput();
    const configs = { 'cleanup.policy': 'compact,delete', 'retention.ms': '86405000' };
    await createTopic({ name: windowed, partitions: 2, configs });
    proxy.onRequest(
      IncrementalAlterConfigs,
      ({
        request: {
          resources: [resource],
        },
      }) => {
        if (resource.configs.every(({ name }) => name !== 'cleanup.policy')) return undefined;
        const responses = [{ ...resource, errorCode: ErrorCode.POLICY_VIOLATION, errorMessage: null }];
        return { reply: { throttleTimeMs: 0, responses } };
      },
    );

    await prepare();

    await expect.poll(() => ownSettings(windowed)).toMatchObject({ 'retention.ms': '-1' });
  });

  test.each([
    {
      describes: 'policies with a capital',
      change: (value: string) => value.replace(/^[cd]/, (c) => c.toUpperCase()),
      warned: 0,
    },
    {
      describes: '-1 as the largest number',
      change: (value: string) => value.replace(/^-1$/, '18446744073709551615'),
      warned: 0,
    },
    { describes: 'no value', change: () => null, warned: 3 },
  ])('that describes $describes are left alone', async ({ change, warned }) => {
    const { counts, proxy, warnings, prepare } = await programWithInput();
    proxy.onResponse(DescribeConfigs, ({ response }) => {
      for (const config of response.results[0].configs) config.value &&= change(config.value);
    });

    expect(await prepare()).toEqual(counts);
    expect(proxy.requests(IncrementalAlterConfigs)).toEqual([]);
    expect(warnings).toHaveLength(warned);
  });
});

describe('the purger', () => {
  async function purging(intervalMs: number) {
    const [rekeyed, input] = await Promise.all([topicWith(counted(10)), topicWith(counted(10))]);
    const plan = planOf([], { repartitions: [{ topic: rekeyed.topic, upstream: [input.topic] }] });
    const proxy = await startProxy(brokers);
    const admin = newKafka({ brokers: proxy.brokers }).admin();
    const warnings: string[] = [];
    const purger = new Purger(admin, plan, intervalMs, new Warnings({ warn: (message) => warnings.push(message) }));
    onTestFinished(() => purger.close());
    const commit = (offset: bigint) => purger.committed([rekeyed, input].map((one) => ({ ...one, offset })));
    const starts = async () => {
      const found = await admin.listOffsets([rekeyed, input].map((one) => ({ ...one, timestamp: 'earliest' })));
      return found.map(({ offset }) => offset);
    };
    return { proxy, purger, warnings, commit, starts };
  }

  test('deletes from repartition topics only, once an interval, and the rest on close', async () => {
    const { proxy, purger, warnings, commit, starts } = await purging(DAY_MS);
    commit(2n);
    await expect.poll(starts).toEqual([2n, 0n]);
    commit(5n);
    expect(await starts()).toEqual([2n, 0n]);
    commit(7n);
    await purger.close();
    expect(await starts()).toEqual([7n, 0n]);
    expect(proxy.requests(DeleteRecords)).toHaveLength(2);
    expect(warnings).toEqual([]);
  });

  test('catches up with the last commit of a program that then idles', async () => {
    const { proxy, commit, starts } = await purging(50);
    const first = proxy.holdResponses(DeleteRecords);
    commit(2n);
    await first.reached;
    commit(10n);
    first.release();
    await expect.poll(starts).toEqual([10n, 0n]);
  });

  test('warns of a failure and carries on', async () => {
    const { warnings, commit, starts } = await purging(0);
    commit(99n);
    await expect.poll(() => warnings).toEqual([expect.stringContaining('OFFSET_OUT_OF_RANGE')]);
    commit(4n);
    await expect.poll(starts).toEqual([4n, 0n]);
  });

  test('closes although the broker is silent', async () => {
    const { proxy, purger, warnings, commit } = await purging(DAY_MS);
    proxy.onRequest(DeleteRecords, () => 'drop');
    commit(2n);
    await purger.close();
    expect(warnings).toEqual([expect.stringContaining('of closing')]);
  });
});

test('members of a group share whole tasks, and agree on who owns them', async () => {
  const topics = await Promise.all([createTopic({ partitions: 4 }), createTopic({ partitions: 4 })]);
  const plan = planOf([subtopology(topics.join(' '), 'joined')]);
  const group = { ...inNewGroup(), topics, heartbeatIntervalMs: 100 };
  const start = (applicationServer: string, kept: number[]) => {
    const stored = () => kept.map((partition) => ({ store: 'joined', partition }));
    const assignor = new TaskAssignor({ plan, applicationServer, stored });
    const consumer = newKafka().consumer({ ...group, partitionAssignmentStrategy: [assignor] });
    const running = consumer.run(() => undefined);
    onTestFinished(() => consumer.close().then(() => running));
    return {
      reads: () =>
        consumer
          .assignment()
          .map(({ partition }) => partition)
          .sort(),
      owners: () =>
        range(0, 4).map((partition) => assignor.ownerOf({ topic: topics[1], partition })?.applicationServer),
    };
  };

  const first = start('one:80', []);
  await expect.poll(first.reads).toHaveLength(8);
  const second = start('two:80', [1, 2]);
  await expect.poll(second.reads).toEqual([1, 1, 2, 2]);
  expect(first.reads()).toEqual([0, 0, 3, 3]);
  for (const { owners } of [first, second]) await expect.poll(owners).toEqual(['one:80', 'two:80', 'two:80', 'one:80']);
});
