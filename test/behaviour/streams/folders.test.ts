import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { count, session, sliding, Streams, tumbling } from 'drover-kafka/streams';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createTopic, newKafka, uniqueName } from '../../support/kafka.js';
import { countKeys, keysUpTo, newStateDir, newStreams, runningIn, sendJson, sendKeys } from '../../support/streams.js';

test('every kind of store takes long keys, and has them after a rebuild', async () => {
  const applicationId = uniqueName('app');
  const [left, right, names] = await Promise.all([createTopic(), createTopic(), createTopic()]);
  const keys = [2_000, 100_000].flatMap((length) => ['b', 'a'].map((end) => 'k'.repeat(length) + end));
  const T = Math.floor(Date.now() / 1000) * 1000 - 60_000;
  const results: Record<string, unknown[][]> = {};
  const into =
    (name: string) =>
    ({ key, value }) =>
      void (results[name] ??= []).push([keys.indexOf(key), value?.n ?? value]);
  const program = () => {
    const app = newStreams({ applicationId });
    const stream = app.stream(left);
    const totals = stream.groupByKey().aggregate('totals', { n: count() });
    const all = { tumbling: tumbling({ sizeMs: 1000 }), session: session({ gapMs: 10 }) };
    for (const [name, windows] of Object.entries({ ...all, sliding: sliding({ timeDifferenceMs: 10 }) }))
      stream.groupByKey().window(windows).aggregate(name, { n: count() }, { emit: 'final' }).forEach(into(name));
    stream.join(app.table(names, { name: 'names' }), (_, name) => name, { name: 'named' }).forEach(into('named'));
    stream
      .join(app.stream(right), (a, b) => Number(a) + Number(b), { name: 'paired', withinMs: 10 })
      .forEach(into('paired'));
    return { app, totals };
  };
  const send = (topic: string, value: unknown, ms: number, some = keys) =>
    sendJson(
      topic,
      some.map((key) => ({ key, value, timestamp: T + ms })),
    );
  await Promise.all([send(names, 'name', 0), send(left, 1, 1), send(right, 10, 1)]);
  await program().app.run({ untilEnd: true });
  await send(left, 2, 1);
  await send(left, 0, 5000, ['later']);

  const { app, totals } = program();
  const running = app.run();

  const each = (value: unknown) => [1, 0, 3, 2].map((index) => [index, value]);
  await expect.poll(() => results.tumbling).toEqual(each(2));
  const stored = async () => (await totals.range({ to: 'l' })).map(({ key, value }) => [keys.indexOf(key), value.n]);
  await expect.poll(stored).toEqual(each(2));
  expect([results.session, results.sliding]).toEqual([each(2), each(2)]);
  expect(results.named.map(([, name]) => name)).toEqual(Array(8).fill('name'));
  expect(results.paired.map(([, sum]) => sum)).toEqual([11, 11, 11, 11, 12, 12, 12, 12]);
  await app.close();
  await running;
});

test('a second instance with the default stateDir takes a folder of its own, and finds it again', async () => {
  const [temporary, applicationId, input] = [newStateDir(), uniqueName('app'), await createTopic({ partitions: 2 })];
  vi.stubEnv('TMPDIR', temporary);
  onTestFinished(() => void vi.unstubAllEnvs());
  await sendKeys(input, keysUpTo(8));
  const start = () => {
    const app = new Streams(newKafka(), { applicationId, heartbeatIntervalMs: 100, fetchMaxWaitMs: 20 });
    const reasons: string[] = [];
    app.on('restore', ({ phase, reason }) => phase === 'end' && reasons.push(reason));
    countKeys(app, input);
    const running = app.run();
    onTestFinished(() => app.close().then(() => running));
    return { app, reasons };
  };
  const first = start();
  await expect.poll(() => runningIn(first.app)).toHaveLength(2);
  const second = start();
  await expect.poll(() => runningIn(second.app)).toHaveLength(1);
  const task = `${applicationId}@2/v1/stores/counts/${runningIn(second.app)[0]}`;
  await second.app.close();
  // A rebuild would delete the task's folder, and this with it.
  const witness = join(temporary, 'drover-streams', task, 'witness');
  writeFileSync(witness, '');

  const again = start();

  await expect.poll(() => again.reasons).toEqual(['resumed']);
  expect(existsSync(witness)).toBe(true);
  expect(readdirSync(join(temporary, 'drover-streams')).sort()).toEqual([applicationId, `${applicationId}@2`]);
});
