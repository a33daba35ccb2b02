import { optionsFromProperties, type Kafka } from 'drover-kafka';
import { count, tumbling, type RestoreEvent, type Streams, type StreamsOptions } from 'drover-kafka/streams';
import { describe, expect, test, vi } from 'vitest';
import { deferred } from '../../../src/base/wait.js';
import { Fetch } from '../../../src/protocol/apis/fetch.js';
import { JoinGroup } from '../../../src/protocol/apis/join-group.js';
import { Metadata } from '../../../src/protocol/apis/metadata.js';
import { ChangelogGuard } from '../../../src/streams/changelogs/changelog-guard.js';
import { TaskExecutor } from '../../../src/streams/runtime/task-executor.js';
import { needsWhatIsChosen } from '../../support/features.js';
import { createTopic, newKafka, uniqueName, warningsOf } from '../../support/kafka.js';
import { range, throughProxy } from '../../support/records.js';
import {
  countKeys,
  guarantees,
  keysUpTo,
  newStreams,
  readCounts,
  runningIn,
  sendJson,
  sendKeys,
} from '../../support/streams.js';

const keys = keysUpTo(30);
const forEachKey = <T>(value: T) => Object.fromEntries(keys.map((key) => [key, value]));

async function newCounting(shared: Partial<StreamsOptions>, partitions: number) {
  needsWhatIsChosen(shared);
  const [input, output] = await Promise.all([createTopic({ partitions }), createTopic()]);
  const applicationId = uniqueName('app');
  const start = (name: string, options: Partial<StreamsOptions> = {}, kafka: Kafka = newKafka()) => {
    const app = newStreams({ applicationId, applicationServer: name, ...shared, ...options }, kafka);
    const restores: RestoreEvent[] = [];
    app.on('restore', (event) => event.phase === 'end' && restores.push(event));
    const counts = countKeys(app, input, output);
    return { name, app, kafka, counts, restores, running: app.run() };
  };
  return { input, output, start };
}

/** The partitions of the standbys that have caught up there. */
function followedIn(app: Streams): number[] {
  const following = app.metrics().standbyTasks.filter(({ state, isWarmUp }) => state === 'following' && !isWarmUp);
  return following.map(({ partitions }) => partitions[0]?.partition ?? -1).sort();
}

const sharesOf = (instances: readonly { app: Streams }[]) =>
  instances.map(({ app }) => [runningIn(app).length, followedIn(app).length]);

describe.each(guarantees)('%s', (processingGuarantee) => {
  test("standbys answer stale queries, and take over their owner's tasks with nothing to restore", async () => {
    const { input, output, start } = await newCounting({ processingGuarantee, numStandbyReplicas: 1 }, 6);
    const instances = ['a', 'b', 'c'].map((name) => start(name));
    await expect.poll(() => sharesOf(instances)).toEqual(instances.map(() => [2, 2]));
    await sendKeys(input, keys, 2);
    await expect.poll(() => readCounts(output)).toEqual(forEachKey([1, 2]));

    for (const key of keys) {
      const { applicationServer, standbys } = await instances[0].counts.ownerOf(key);
      expect(standbys).toHaveLength(1);
      const standby = instances.find(({ name }) => name === standbys[0].applicationServer);
      const third = instances.find((one) => one !== standby && one.name !== applicationServer);
      await expect.poll(() => standby.counts.get(key, { allowStale: true })).toEqual({ count: 2 });
      expect((await standby.counts.ownerOf(key)).standbys).toEqual([{ ...standbys[0], isLocal: true }]);
      await expect(standby.counts.get(key)).rejects.toMatchObject({ code: 'KEY_NOT_LOCAL' });
      await expect(third.counts.get(key, { allowStale: true })).rejects.toMatchObject({ code: 'KEY_NOT_LOCAL' });
    }
    const ranges = await Promise.all(instances.map(({ counts }) => counts.range({ allowStale: true })));
    expect(
      ranges
        .flat()
        .map(({ key }) => key)
        .sort(),
    ).toEqual([...keys, ...keys].sort());

    const [leaving, ...staying] = instances;
    for (const { restores } of staying) restores.length = 0;
    await leaving.app.close();
    await expect.poll(() => sharesOf(staying)).toEqual(staying.map(() => [3, 3]));
    const restores = staying.flatMap((one) => one.restores);
    expect(restores.length).toBeGreaterThanOrEqual(2);
    expect(restores.filter(({ restored }) => restored > 0)).toEqual([]);
    await sendKeys(input, keys);
    await expect.poll(() => readCounts(output)).toEqual(forEachKey([1, 2, 3]));
    expect(instances.flatMap(({ kafka }) => warningsOf(kafka))).toEqual([]);
  });
});

test('a task keeps running where it is until a new instance has warmed up, also with no standbys', async () => {
  const { input, output, start } = await newCounting({}, 4);
  const first = start('first');
  await sendKeys(input, keys);
  await expect.poll(() => readCounts(output)).toEqual(forEachKey([1]));
  const { proxy, kafka } = await throughProxy();
  const second = start('second', {}, kafka);
  // The start itself reads the changelogs' tails.
  const joins = proxy.holdRequests(JoinGroup);
  await joins.reached;
  const fetches = proxy.holdRequests(Fetch);
  joins.release();
  await fetches.reached;

  await sendKeys(input, keys);
  await expect.poll(() => readCounts(output)).toEqual(forEachKey([1, 2]));
  expect(runningIn(first.app)).toEqual(range(0, 4));
  expect(second.app.metrics().standbyTasks).toMatchObject(
    range(0, 2).map(() => ({ state: 'restoring', isWarmUp: true })),
  );
  await expect.poll(() => second.app.health()).toMatchObject({ state: 'restoring', live: true, ready: false });

  fetches.release();
  await second.app.ready();
  expect(sharesOf([first, second])).toEqual([
    [2, 0],
    [2, 0],
  ]);
  expect(second.restores).toMatchObject([{ restored: 0 }, { restored: 0 }]);
  await sendKeys(input, keys);
  await expect.poll(() => readCounts(output)).toEqual(forEachKey([1, 2, 3]));
});

test('closing a busy instance while its standby checks the changelog is no failure', async () => {
  const { start } = await newCounting({ numStandbyReplicas: 1 }, 1);
  await start('first').app.ready();
  const { proxy, kafka } = await throughProxy();
  const joins = proxy.holdRequests(JoinGroup);
  const { app, running } = start('second', {}, kafka);
  await joins.reached;
  // A restore first describes its changelog, and then checks that it is still the same topic.
  const check = vi.spyOn(ChangelogGuard.prototype, 'check');
  const lookups = proxy.holdRequests(Metadata, { when: () => check.mock.calls.some(([topics]) => topics) });
  joins.release();
  await lookups.reached;
  const work = deferred<boolean>();
  const process = vi.spyOn(TaskExecutor.prototype, 'process').mockReturnValue(work.promise);
  await expect.poll(() => new Set(process.mock.contexts).size).toBe(2);

  void app.close();
  await expect.poll(() => check.mock.settledResults.at(-1)?.type).toBe('rejected');
  process.mockRestore();
  lookups.release();
  work.resolve(false);
  await expect(running).resolves.toBeUndefined();
});

test('a standby is in another rack than its task', async () => {
  const { start } = await newCounting({ numStandbyReplicas: 1 }, 4);
  const instances = ['east-1', 'east-2', 'west-1', 'west-2'].map((name) =>
    start(name, { clientRack: name.slice(0, 4) }),
  );
  await expect.poll(() => sharesOf(instances)).toEqual(instances.map(() => [1, 1]));

  const [east, west] = [instances.slice(0, 2), instances.slice(2)];
  expect(west.flatMap(({ app }) => followedIn(app)).sort()).toEqual(east.flatMap(({ app }) => runningIn(app)).sort());
});

test('a standby has the windows of a re-keyed aggregate, and loses those that expire', async () => {
  const input = await createTopic({ partitions: 2 });
  const applicationId = uniqueName('app');
  const instances = range(0, 2).map(() => {
    const app = newStreams({ applicationId, numStandbyReplicas: 1 });
    const byValue = app.stream(input).groupBy(({ value }) => String(value));
    const minutes = byValue.window(tumbling({ sizeMs: 60_000 })).aggregate('minutes', { count: count() });
    void app.run();
    return { app, minutes };
  });
  await expect.poll(() => sharesOf(instances)).toEqual(instances.map(() => [2, 1]));
  const seen = () => Promise.all(instances.map(({ minutes }) => minutes.windows('x', { allowStale: true })));

  for (const start of [60_000, 600_000]) {
    await sendJson(
      input,
      [0, 1].map((partition) => ({ partition, value: 'x', timestamp: start })),
    );
    await expect.poll(seen).toEqual(instances.map(() => [{ count: 2, window: { start, end: start + 60_000 } }]));
  }
});

test("standbys are refused under groupProtocol: 'consumer'", () => {
  expect(() => newStreams({ groupProtocol: 'consumer', numStandbyReplicas: 1 })).toThrow(
    "numStandbyReplicas needs groupProtocol: 'classic'",
  );
});

test('num.standby.replicas in properties sets the option', () => {
  const { streams } = optionsFromProperties('application.id=app\nnum.standby.replicas=2');
  expect(streams).toMatchObject({ applicationId: 'app', numStandbyReplicas: 2 });
});
