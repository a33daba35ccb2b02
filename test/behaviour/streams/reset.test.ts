import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { count, resetStreams, type StreamsOptions } from 'drover-kafka/streams';
import { describe, expect, test } from 'vitest';
import { OffsetCommit } from '../../../src/protocol/apis/offset-commit.js';
import { Produce } from '../../../src/protocol/apis/produce.js';
import { withoutMarks } from '../../../src/streams/changelogs/marks.js';
import { needsWhatIsChosen } from '../../support/features.js';
import { createTopic, newKafka, uniqueName } from '../../support/kafka.js';
import { range, throughProxy, write } from '../../support/records.js';
import {
  countKeys,
  guarantees,
  newStateDir,
  newStreams,
  readJson,
  runningIn,
  sendJson,
} from '../../support/streams.js';

const KEYS = ['a', 'b', 'c', 'd'];
const forEachKey = (value: number) => Object.fromEntries(KEYS.map((key) => [key, value]));

/** An application that has counted 100 records of each key, and has stopped. */
async function counted({
  step = 'counts',
  isRekeyed = false,
  ...shared
}: Partial<StreamsOptions> & { step?: string; isRekeyed?: boolean } = {}) {
  needsWhatIsChosen(shared);
  const { applicationId = uniqueName('app'), stateDir = newStateDir() } = shared;
  const [input, kafka] = [await createTopic({ partitions: 2 }), newKafka()];
  const admin = kafka.admin();
  const build = (options: Partial<StreamsOptions> = {}, output?: string) => {
    const app = newStreams({ ...shared, applicationId, stateDir, ...options });
    const stream = app.stream(input);
    const counts = (isRekeyed ? stream.groupBy(({ key }) => key) : stream.groupByKey()).aggregate(step, {
      count: count(),
    });
    if (output) counts.to(output);
    return app;
  };
  /** The last count that one run to the end gives for each key. */
  const run = async (options: Partial<StreamsOptions> = {}) => {
    const output = await createTopic();
    await build(options, output).run({ untilEnd: true });
    // A transaction's marker may follow the answer to its commit.
    const ends = (isolationLevel) =>
      admin.listOffsets([{ topic: output, partition: 0, timestamp: 'latest' }], { isolationLevel });
    await expect
      .poll(async () => (await ends('read_committed'))[0].offset === (await ends('read_uncommitted'))[0].offset)
      .toBe(true);
    return Object.fromEntries((await readJson<{ count: number }>(output)).map(([key, value]) => [key, value.count]));
  };
  const send = (times: number) =>
    sendJson(
      input,
      range(0, times).flatMap((value) => KEYS.map((key, index) => ({ key, value, partition: index % 2 }))),
    );
  const moveTo = (offset: bigint) =>
    admin.alterConsumerGroupOffsets(
      applicationId,
      [0, 1].map((partition) => ({ topic: input, partition, offset })),
    );
  const reset = (options = {}) => resetStreams(kafka, { applicationId, inputTopics: [input], ...options });
  await send(100);
  expect(await run()).toEqual(forEachKey(100));
  const changelog = `${applicationId}-${step}-changelog`;
  return { applicationId, stateDir, input, changelog, admin, build, run, send, moveTo, reset };
}

const programs = [
  ...guarantees.flatMap((processingGuarantee) =>
    [false, true].map((isRekeyed) => ({ processingGuarantee, isRekeyed })),
  ),
  { groupProtocol: 'consumer' as const, heartbeatIntervalMs: undefined, isRekeyed: true },
];

test.each(programs)('a rewind is refused, and after a reset the count is 100 again: %o', async (options) => {
  const { applicationId, input, changelog, run, send, moveTo, reset } = await counted(options);

  await moveTo(0n);
  await expect(run()).rejects.toMatchObject({
    code: 'OFFSETS_REWOUND',
    message: expect.stringContaining(`${input}-0 before offset 200`),
  });
  expect(await reset()).toMatchObject({
    offsets: [0, 1].map((partition) => ({ topic: input, partition, offset: 0n })),
    deletedTopics: options.isRekeyed ? [changelog, `${applicationId}-counts-repartition`] : [changelog],
  });

  expect(await run()).toEqual(forEachKey(100));
  await send(1);
  expect(await run()).toEqual(forEachKey(101));
});

test('offsets that are gone stop the program, and it goes on once they are put back or moved forward', async () => {
  const { applicationId, admin, run, send, moveTo } = await counted();
  await admin.deleteGroups([applicationId]);
  await expect(run()).rejects.toMatchObject({ code: 'OFFSETS_REWOUND' });

  await moveTo(200n);
  await send(1);
  expect(await run()).toEqual(forEachKey(101));
  await send(3);
  await moveTo(206n);
  expect(await run()).toEqual(forEachKey(102));
});

test('at least once, state that a failed first commit has left ahead of the offsets is not taken for a rewind', async () => {
  const { applicationId, input, changelog, admin, run, reset } = await counted({
    processingGuarantee: 'at_least_once',
  });
  await reset();
  const { proxy, kafka } = await throughProxy();
  const writes = proxy.holdRequests(Produce);
  const app = newStreams({ applicationId, processingGuarantee: 'at_least_once', sessionTimeoutMs: 6_000 }, kafka);
  countKeys(app, input);
  void app.run();
  await writes.reached;
  proxy.onRequest(OffsetCommit, () => 'drop');
  writes.release();
  const ends = () =>
    admin.listOffsets([0, 1].map((partition) => ({ topic: changelog, partition, timestamp: 'latest' })));
  await expect.poll(async () => (await ends()).some(({ offset }) => offset > 0n)).toBe(true);
  await app.close({ timeoutMs: 0 });

  await expect(run()).resolves.toMatchObject({ a: expect.any(Number) });
});

test('a folder that missed a reset notices it later, when the application has run again elsewhere', async () => {
  const { run, send, reset } = await counted();
  await reset({ to: { offset: 100n } });
  expect(await run({ stateDir: newStateDir() })).toEqual(forEachKey(50));
  await send(1);
  expect(await run()).toEqual(forEachKey(51));
});

test('without input topics, the application goes on where it was with empty state', async () => {
  const { input, run, send, reset } = await counted({ isRekeyed: true });
  expect(await reset({ inputTopics: undefined })).toMatchObject({ offsets: [], unmovedTopics: [input] });
  await send(1);
  expect(await run()).toEqual(forEachKey(1));
});

test('a dry run and a refused reset change nothing', async () => {
  const { input, changelog, build, run, send, reset } = await counted();
  const planned = async (to) => (await reset({ to, dryRun: true })).offsets.map(({ offset }) => offset);
  expect(await reset({ dryRun: true })).toMatchObject({ deletedTopics: [changelog] });
  expect(await planned('latest')).toEqual([200n, 200n]);
  expect(await planned({ shiftBy: -5n })).toEqual([195n, 195n]);
  expect(await planned({ offset: 999n })).toEqual([200n, 200n]);
  expect(await planned({ timestamp: 1 })).toEqual([0n, 0n]);
  expect(await planned({ timestamp: Date.now() + 60_000 })).toEqual([200n, 200n]);
  await expect(reset({ to: { offsets: [{ topic: input, partition: 0, offset: 1n }] } })).rejects.toThrow(`${input}-1`);
  await expect(reset({ to: { offset: 1 } })).rejects.toThrow('bigints');
  await expect(reset({ inputTopics: [`${input}-misspelt`] })).rejects.toThrow('There is no topic');
  await expect(reset({ internalTopics: [input] })).rejects.toThrow('has no internal topic');
  await expect(reset({ applicationId: uniqueName('misspelt') })).rejects.toThrow('Check its id');

  const app = build();
  void app.run();
  await app.ready();
  await expect(reset()).rejects.toMatchObject({ code: 'APPLICATION_RUNNING' });
  await expect(reset({ force: true })).rejects.toMatchObject({ code: 'APPLICATION_RUNNING' });
  await app.close();

  await send(1);
  expect(await run()).toEqual(forEachKey(101));
});

test('force removes the member that a stopped instance has left', async () => {
  const { run, reset } = await counted({ groupInstanceId: 'only' });
  await expect(reset()).rejects.toMatchObject({ code: 'APPLICATION_RUNNING' });
  expect((await reset({ force: true })).removedMembers).toHaveLength(1);
  expect(await run()).toEqual(forEachKey(100));
});

test('applications with similar ids keep their topics, also when their groups are gone', async () => {
  const applicationId = uniqueName('orders');
  const [orders, v2] = await Promise.all([
    counted({ applicationId, step: 'v2-totals', isRekeyed: true }),
    counted({ applicationId: `${applicationId}-v2`, isRekeyed: true }),
  ]);
  const topicsOf = (step) => ['changelog', 'repartition'].map((kind) => `${applicationId}-${step}-${kind}`);
  const [own, others] = [topicsOf('v2-totals'), topicsOf('v2-counts')];
  expect(await v2.reset({ dryRun: true })).toMatchObject({ deletedTopics: others, keptTopics: own });
  await expect(orders.reset({ internalTopics: others })).rejects.toThrow('has no internal topic');
  await v2.admin.deleteGroups([v2.applicationId]);

  expect(await orders.reset()).toMatchObject({ deletedTopics: own, keptTopics: others });
  expect(await v2.admin.listTopics()).toEqual(expect.arrayContaining(others));
});

test('a repartition topic that has been purged is deleted too', async () => {
  const { applicationId, changelog, admin, reset } = await counted({ isRekeyed: true });
  const topic = `${applicationId}-counts-repartition`;
  const ends = await admin.listOffsets([0, 1].map((partition) => ({ topic, partition, timestamp: 'latest' })));
  await admin.deleteRecords(ends.map(({ partition, offset }) => ({ topic, partition, offset })));
  expect(await reset()).toMatchObject({ deletedTopics: [changelog, topic], keptTopics: [] });
});

test('a topic whose records name no owner is deleted only by name', async () => {
  const { applicationId, changelog, reset } = await counted();
  const unclear = await createTopic({ name: `${applicationId}-old-counts-changelog` });
  await write(unclear, [{ key: 'a', value: '1::1' }]);
  await expect(reset()).rejects.toThrow(`Nothing shows whether '${unclear}'`);
  expect(await reset({ internalTopics: [changelog] })).toMatchObject({
    deletedTopics: [changelog],
    keptTopics: [unclear],
  });
});

test("a user's topics whose names would fit are kept, whether or not the application reads them", async () => {
  const applicationId = uniqueName('shop').replaceAll('-', '_');
  const { input, changelog, admin, reset } = await counted({ applicationId });
  const create = (name) => createTopic({ name: `${applicationId}-${name}` });
  const kept = await Promise.all(['a-changelog', 'b-repartition', 'customers-changelog'].map(create));
  await write(kept[2], [{ key: 'ann', value: '{}' }]);
  await admin.alterConsumerGroupOffsets(
    applicationId,
    kept.slice(1).map((topic) => ({ topic, partition: 0, offset: 0n })),
  );
  expect(await reset({ dryRun: true })).toMatchObject({ deletedTopics: [changelog], keptTopics: kept });

  for (const topic of kept.slice(0, 2)) await write(topic, [{ key: 'ann', value: '{}' }]);
  await expect(reset()).rejects.toThrow(`Nothing shows whether '${kept[0]}', '${kept[1]}'`);
  expect(await admin.listTopics()).toEqual(expect.arrayContaining([input, changelog, ...kept]));
});

test('behind a re-keying, a rewind is noticed of a partition that another instance than the state had', async () => {
  const [input, applicationId] = [await createTopic({ partitions: 2 }), uniqueName('app')];
  const admin = newKafka().admin();
  const build = () => {
    const app = newStreams({ applicationId });
    const counts = app
      .stream(input)
      .groupBy(({ value }) => String(value))
      .aggregate('counts', { count: count() });
    return { app, counts };
  };
  const instances = [build(), build()];
  for (const { app } of instances) void app.run();
  await expect.poll(() => instances.map(({ app }) => runningIn(app).length)).toEqual([2, 2]);
  const isLocal = await Promise.all(instances.map(async ({ counts }) => (await counts.ownerOf('7')).isLocal));
  const [owner, other] = isLocal[0] ? instances : instances.toReversed();
  const { partition } = other.app
    .metrics()
    .tasks.flatMap(({ partitions }) => partitions)
    .find(({ topic }) => topic === input);
  for (const total of [1, 2]) {
    await sendJson(input, [{ value: 7, partition }]);
    await expect.poll(() => owner.counts.get('7')).toEqual({ count: total });
  }
  await Promise.all(instances.map(({ app }) => app.close()));

  await admin.alterConsumerGroupOffsets(applicationId, [{ topic: input, partition, offset: 0n }]);
  await expect(build().app.run({ untilEnd: true })).rejects.toMatchObject({ code: 'OFFSETS_REWOUND' });
});

describe('a changelog that is deleted without a reset', () => {
  const lost = { code: 'CHANGELOG_LOST', message: expect.stringContaining('rebuildChangelogs()') };

  test.each(guarantees)(
    'stops every start, and is rebuilt from the folder that has the last commit: %s',
    async (processingGuarantee) => {
      const { applicationId, stateDir, changelog, admin, build, run, send } = await counted({ processingGuarantee });
      const current = newStateDir();
      await send(1);
      await run({ stateDir: current });
      await admin.deleteTopics([changelog]);

      for (const dir of [current, newStateDir()])
        await expect(run({ stateDir: dir, stateCleanupDelayMs: 0 })).rejects.toMatchObject(lost);
      expect(existsSync(join(current, applicationId, 'v1/stores/counts/0/rows.mdb'))).toBe(true);
      const partitions = [0, 1].map((partition) => ({ topic: changelog, partition }));
      expect(await build({ stateDir }).rebuildChangelogs()).toEqual({ rebuilt: [], missing: partitions });
      await expect(run({ stateDir: current })).rejects.toMatchObject(lost);
      expect(await build({ stateDir: current }).rebuildChangelogs()).toEqual({ rebuilt: partitions, missing: [] });

      await send(1);
      expect(await run({ stateDir: newStateDir() })).toEqual(forEachKey(102));
    },
  );

  test('is noticed by the local state where the commits are those of an earlier release, and a reset starts over', async () => {
    const { applicationId, changelog, admin, run, reset } = await counted();
    const commits = await admin.listConsumerGroupOffsets(applicationId);
    const unmarked = commits.map(({ topic, partition, offset, metadata }) => ({
      topic,
      partition,
      offset,
      metadata: withoutMarks({ offset, metadata }),
    }));
    await admin.alterConsumerGroupOffsets(applicationId, unmarked);
    await admin.deleteTopics([changelog]);
    await expect(run()).rejects.toMatchObject(lost);

    await reset();
    expect(await run()).toEqual(forEachKey(100));
  });

  test.each([false, true])(
    'stops instances that are running, and loses nothing, with more input: %s',
    async (hasInput) => {
      const { changelog, stateDir, admin, build, run, send } = await counted({ numStandbyReplicas: 1 });
      const folders = [stateDir, newStateDir()];
      const apps = folders.map((dir) => build({ stateDir: dir }));
      const outcomes = apps.map((app) => app.run().catch((error) => error));
      await expect.poll(() => apps.map((app) => runningIn(app).length)).toEqual([1, 1]);
      await admin.deleteTopics([changelog]);
      if (hasInput) await send(1);
      expect(await Promise.all(outcomes)).toMatchObject([lost, lost]);

      for (const dir of folders) await build({ stateDir: dir }).rebuildChangelogs();
      await send(1);
      expect(await run()).toEqual(forEachKey(hasInput ? 102 : 101));
    },
  );
});
