import { expect, test } from 'vitest';
import { createTopic } from '../../support/kafka.js';
import { holdAt, newPostgres, type Step } from '../../support/postgres.js';
import { drover } from '../../support/process.js';
import { write } from '../../support/records.js';
import { numbered, numberedTopic } from '../../support/sinks.js';

const { server, sql, sinkFor } = await newPostgres();
const COUNT = 6_000;
const SMALL_BATCHES = { bufferMemory: 50_000 };

async function expectEachOnce(table: string, count = COUNT) {
  const counts = () => sql(`select count(*), count(distinct id), count(distinct (_partition, _offset)) from ${table}`);
  await expect.poll(async () => Number((await counts())[0][1]), { timeout: 60_000 }).toBe(count);
  expect(await counts()).toEqual([[count, count, count].map(String)]);
}

function startWorker({ command }, url: string, ...more: string[]) {
  return drover.start([
    ...command,
    ...['--url', url, '--schema', 'id long', '--buffer-memory', '50000', '--flush-interval', '50ms', ...more],
    ...['--command-property', 'session.timeout.ms=2000', '--command-property', 'heartbeat.interval.ms=200'],
  ]);
}

const COMMIT = 'commit\0';
const steps = (...texts: string[]): Step[] =>
  texts.flatMap((text) => (['request', 'response'] as const).map((side) => ({ text, side })));
const ROWS: Step = { text: 'PGCOPY', side: 'request' };

test.each([
  ['appends', [], [...steps('lock table', 'from stdin'), ROWS, ...steps('with change', COMMIT)]],
  ['upserts', ['--upsert', 'id'], [ROWS, ...steps('with change', 'as target', COMMIT)]],
])(
  'a worker that %s is killed at each step of a commit in turn, and each record is there once',
  async (_, flags, all) => {
    const topic = await numberedTopic(3 * COUNT, 3);
    const sink = sinkFor(topic);
    // A static member takes its own place at once.
    const more = [...flags, '--command-property', 'group.instance.id=worker'];
    for (const step of all) {
      const { url, reached } = await holdAt(server.url, step, 1);
      const worker = startWorker(sink, url, ...more);
      const { cut } = await reached;
      await worker.stop('SIGKILL');
      cut();
    }
    expect(await startWorker(sink, server.url, ...more, '--until-end').exited).toMatchObject({ exitCode: 0 });
    await expectEachOnce(sink.table, 3 * COUNT);
  },
);

test.each([
  ['before its commit', { text: 'begin', side: 'request' }],
  ['in the middle of its COPY', ROWS],
  ['with the offsets locked', { text: COMMIT, side: 'request' }],
] as const)('a worker that is paused %s holds nobody up for good, and adds nothing when it wakes', async (_, step) => {
  const topic = await numberedTopic(COUNT, 3);
  const sink = sinkFor(topic);
  const { url, reached } = await holdAt(server.url, step, 2);
  const zombie = startWorker(sink, url);
  const { release } = await reached;
  zombie.process.kill('SIGSTOP');

  const successor = startWorker(sink, server.url);
  await expectEachOnce(sink.table);
  await successor.stop();
  release();
  zombie.process.kill('SIGCONT');

  await write(topic, numbered(COUNT, COUNT + 30, 3));
  await expectEachOnce(sink.table, COUNT + 30);
  expect(await zombie.stop()).toMatchObject({ exitCode: 0 });
});

test.each(['request', 'response'] as const)('a COMMIT whose %s is lost is not guessed at', async (side) => {
  const { url, reached } = await holdAt(server.url, { text: COMMIT, side }, 2);
  const { table, land } = sinkFor(await numberedTopic(COUNT, 3), { url, schema: 'id long' });
  const running = land(SMALL_BATCHES);
  (await reached).cut();
  expect(await running).toMatchObject({ failureTotal: 1, rowsWrittenTotal: COUNT });
  await expectEachOnce(table);
});

test('a COMMIT that arrives after the sink has given up on it lands once', async () => {
  const { url, reached } = await holdAt(server.url, { text: COMMIT, side: 'request' }, 2);
  const { table, land } = sinkFor(await numberedTopic(COUNT, 3), { url, schema: 'id long' });
  const running = land({ ...SMALL_BATCHES, commitTimeoutMs: 3_000 });
  const { release } = await reached;
  await expect.poll(() => sql('select count(*) from pg_locks where not granted')).toEqual([['1']]);
  release();
  expect(await running).toMatchObject({ fencedCommitTotal: 1 });
  await expectEachOnce(table);
});

test("a tombstone that one worker is committing keeps out another's older value", async () => {
  const topic = await createTopic({ partitions: 2 });
  const { table, start } = sinkFor(topic, { schema: 'id long', upsert: ['id'] });
  const { url, reached } = await holdAt(server.url, { text: 'as known', side: 'response' }, 0);
  const workers = [1, 2].map(() => start({ flushIntervalMs: 0 }, { url }));
  await expect.poll(() => workers.map((each) => each.metrics().consumer.assignedPartitions)).toEqual([1, 1]);
  const timestamp = Date.now();
  await write(topic, [{ partition: 1, key: '1', value: null, timestamp }]);
  const { release } = await reached;
  await write(topic, [{ partition: 0, key: '1', value: '{"id":1}', timestamp: timestamp - 1 }]);
  await expect.poll(() => sql('select count(*) from pg_locks where not granted')).toEqual([['1']]);
  release();
  await expect.poll(() => workers.map((each) => each.metrics().rowsWrittenTotal)).toEqual([1, 1]);
  expect(await sql(`select id from ${table}`)).toEqual([]);
});

test('a crash of the database shows in health(), and the sink goes on when it is back', async () => {
  const { url, reached } = await holdAt(server.url, { text: 'with change', side: 'response' }, 2);
  const { table, land } = sinkFor(await numberedTopic(COUNT, 3), { url, schema: 'id long' });
  const running = land(SMALL_BATCHES);
  const { cut } = await reached;
  await server.crash();
  cut();
  await expect
    .poll(() => running.health())
    .toMatchObject({ live: true, ready: false, reason: expect.stringMatching(/connect to PostgreSQL/) });
  await server.start();
  await running;
  await expectEachOnce(table);
});

test('workers that create the table at once, and come and go, write each record once', async () => {
  const topic = await numberedTopic(COUNT, 6);
  const { table, start } = sinkFor(topic, { schema: 'id long' });
  const newWorker = () => {
    const stop = new AbortController();
    return { stop, running: start({ ...SMALL_BATCHES, signal: stop.signal }) };
  };
  const workers = [newWorker(), newWorker(), newWorker()];
  for (const round of [1, 2, 3]) {
    await write(topic, numbered(round * COUNT, (round + 1) * COUNT, 6));
    await expect.poll(() => workers.at(-1).running.metrics().consumer.assignedPartitions).toBeGreaterThan(0);
    workers[round - 1].stop.abort();
    workers.push(newWorker());
  }
  await expectEachOnce(table, 4 * COUNT);
  for (const { stop } of workers) stop.abort();
  const totals = await Promise.all(workers.map(({ running }) => running));
  expect(totals.reduce((sum, each) => sum + each.rowsWrittenTotal, 0)).toBe(4 * COUNT);
});
