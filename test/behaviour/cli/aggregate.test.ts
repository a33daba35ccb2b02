import { describe, expect, test } from 'vitest';
import { EndTxn } from '../../../src/protocol/apis/end-txn.js';
import { needs, needsWhatIsChosen } from '../../support/features.js';
import { brokers, createTopic, eventually, newKafka, uniqueName } from '../../support/kafka.js';
import { drover, nodeScript, program } from '../../support/process.js';
import { startProxy } from '../../support/proxy/proxy.js';
import { range } from '../../support/records.js';
import { guarantees, newStateDir, readJson, sendJson } from '../../support/streams.js';

const AVERAGES = '--group-by movie_id --avg rating --count';

const aggregate = (topic: string, flags: string) => [
  ...['aggregate', '--bootstrap-server', brokers.join(), '--topic', topic],
  ...flags.split(' '),
];
const objectsIn = (lines: string[]) => lines.map((line) => JSON.parse(line) as unknown);
const rate = (topic: string, rating: number) => sendJson(topic, [{ value: { movie_id: 362, rating } }]);

async function newJob() {
  const [id, to] = [uniqueName('job'), await createTopic({ configs: { 'retention.ms': '-1' } })];
  const flags = (stateDir = newStateDir()) =>
    `--application-id ${id} --to ${to} --state-dir ${stateDir} --command-property fetch.max.wait.ms=20`;
  return { to, flags };
}

async function topicWith(values: (string | null)[], partitions = 3) {
  const topic = await createTopic({ partitions });
  const records = values.map((value, n) => ({ topic, partition: n % partitions, value }));
  await newKafka().producer().sendAll(records);
  return topic;
}

test('both ways give the same figures, however far out of order, and account for every other record', async () => {
  const sale = (shop: unknown, price: unknown, at: unknown) => JSON.stringify({ shop, items: [{ price }], at });
  const topic = await topicWith([
    ...[sale('a', 7, '2020-03-01T00:00:30Z'), sale('a', 10, 59_999), sale('a', -4, 0), sale(2, 0.5, 60_000)],
    ...['{"shop"', null, sale('a', 'three', 0), sale('a', null, 0), '[]', sale(1e30, 1, 0), sale('a', 1, 'soon'), ''],
  ]);
  const figures = ['avg', 'sum', 'min', 'max'].map((kind) => `--${kind} items.0.price`).join(' ');
  const flags = `--group-by shop ${figures} --count --window 1m --timestamp-field at --until-end --json`;
  const job = await newJob();
  const row = (shop: unknown, start: number, ...[avg, sum, min, max, count]: number[]) => ({
    shop,
    window_start: new Date(start).toISOString(),
    window_end: new Date(start + 60_000).toISOString(),
    ...{ avg_items_0_price: avg, sum_items_0_price: sum, min_items_0_price: min, max_items_0_price: max, count },
  });
  const expected = [
    row('a', 0, 3, 6, -4, 10, 2),
    row(2, 60_000, 0.5, 0.5, 0.5, 0.5, 1),
    row('a', Date.UTC(2020, 2), 7, 7, 7, 7, 1),
  ];

  for (const way of [flags, `${flags} ${job.flags()}`]) {
    const { exitCode, lines, stderr } = await drover.run(aggregate(topic, way));
    expect(objectsIn(lines)).toEqual(expected);
    expect(exitCode).toBe(0);
    expect(stderr).toContain(`first at offset 1 of ${topic}-2`);
    expect(
      stderr
        .replace(/^drover: |, first at.*/gm, '')
        .trim()
        .split('\n')
        .sort(),
    ).toEqual([
      'Read 12 records',
      "Skipped 1 record where 'at' is not a time",
      "Skipped 1 record where 'items.0.price' is not a number",
      "Skipped 1 record where 'shop' is an object, an array or a number too large to be exact",
      'Skipped 1 record with no value (tombstones)',
      "Skipped 1 record without 'items.0.price'",
      "Skipped 1 record without 'shop'",
      'Skipped 2 records with a value that is not JSON',
    ]);
  }
  expect((await readJson(job.to)).map(([, value]) => value)).toEqual(expect.arrayContaining(expected));
});

test('both ways cut weeks in a time zone', async () => {
  const times = ['2026-03-08T04:59Z', '2026-03-08T05:00Z', '2026-03-15T03:59Z'];
  const topic = await topicWith(times.map((at) => JSON.stringify({ shop: 'a', at })));
  const window = '--window week --week-start sunday --time-zone America/New_York';
  const flags = `--group-by shop ${window} --timestamp-field at --until-end --json`;

  for (const way of [flags, `${flags} ${(await newJob()).flags()}`]) {
    expect(objectsIn((await drover.run(aggregate(topic, way))).lines)).toMatchObject([
      { window_start: '2026-03-01T05:00:00.000Z', count: 1 },
      { window_start: '2026-03-08T05:00:00.000Z', window_end: '2026-03-15T04:00:00.000Z', count: 2 },
    ]);
  }
});

test('both ways stop at times in seconds, and then follow their own advice', async () => {
  const at = Date.UTC(2026, 2, 1) / 1_000;
  const topic = await topicWith([
    `\ufeff{"shop":"a","price":"12.50","at":${at}}`,
    `{"shop":"a","price":"7.25","at":"${at + 3_599}"}`,
    `{"shop":"a","price":1,"at":${at + 3_600}}`,
  ]);
  const flags = '--group-by shop --sum price --window PT1H --timestamp-field at --until-end --json';

  for (const way of [flags, `${flags} ${(await newJob()).flags()}`]) {
    expect(await drover.run(aggregate(topic, way))).toMatchObject({
      exitCode: 1,
      stdout: '',
      stderr: expect.stringMatching(/'at' looks like seconds .* --timestamp-unit s\b/),
    });
    const { exitCode, lines } = await drover.run(aggregate(topic, `${way} --timestamp-unit s`));
    expect(objectsIn(lines)).toMatchObject([
      { window_start: '2026-03-01T00:00:00.000Z', sum_price: 19.75 },
      { window_start: '2026-03-01T01:00:00.000Z', sum_price: 1 },
    ]);
    expect(exitCode).toBe(0);
  }
});

test('both ways add up prices exactly, whether they are text or numbers', async () => {
  const prices = { text: ['0.10', '0.20'], numbers: [0.1, 0.2], mixed: ['+.1', 0.2] };
  const topic = await topicWith(
    Object.entries(prices).flatMap(([kind, pair]) => pair.map((price) => JSON.stringify({ kind, price }))),
  );
  const flags = '--group-by kind --avg price --sum price --max price --until-end --json';
  const expected = ['mixed', 'numbers', 'text'].map((kind) => ({
    kind,
    avg_price: 0.15,
    sum_price: 0.3,
    max_price: 0.2,
  }));

  for (const way of [flags, `${flags} ${(await newJob()).flags()}`])
    expect(objectsIn((await drover.run(aggregate(topic, way))).lines)).toEqual(expected);
});

test('both ways fail if they could use no record, but not on an empty topic', async () => {
  const [topic, empty] = [await topicWith(['{"price":"12,50"}', 'text']), await createTopic()];
  const flags = '--group-by price --sum price --until-end';

  for (const way of [flags, `${flags} ${(await newJob()).flags()}`]) {
    expect(await drover.run(aggregate(topic, way))).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/plain decimals.*Read 2 records, and could use none/s),
    });
  }
  expect(await drover.run(aggregate(empty, flags))).toMatchObject({ exitCode: 0 });
});

describe('in memory', () => {
  test('skips a record whose group is not UTF-8, and counts one with such bytes elsewhere', async () => {
    const topic = await createTopic();
    const values = ['{"name":"Müller"}', '{"name":"Möller"}', '{"name":"Miller","town":"Köln"}'];
    await newKafka()
      .producer()
      .sendAll(values.map((text) => ({ topic, value: Buffer.from(text, 'latin1') })));
    const { lines, stderr } = await drover.run(aggregate(topic, '--group-by name --count --until-end --json'));
    expect(objectsIn(lines)).toEqual([{ name: 'Miller', count: 1 }]);
    expect(stderr).toContain("Skipped 2 records where 'name' is not UTF-8");
  });

  test('shows a live table on a terminal, with progress and what it skipped, and leaves the last one', async () => {
    const topic = await topicWith(['{"movie_id":362,"rating":10}', 'no JSON']);
    const terminal = `
      Object.assign(process.stdout, { isTTY: true, columns: 80, rows: 12, hasColors: () => false });
      process.argv.splice(1, 0, 'drover');
      await import('./dist/bin/drover.js');`;
    const child = nodeScript(terminal).start(aggregate(topic, AVERAGES), { env: { TERM: 'xterm' } });
    await eventually(() => expect(child.stdout).toMatch(/362 +10 +1\b.*2 records, 1 group, .*not JSON/s));
    await rate(topic, 8);
    await eventually(() => expect(child.stdout).toMatch(/362 +9 +2\b.*3 records, 1 group, /s));

    const { exitCode, stdout } = await child.stop('SIGINT');

    expect(exitCode).toBe(0);
    // What stays on the screen follows the last erasure.
    expect(stdout.slice(stdout.lastIndexOf('\x1b['))).toMatch(/movie_id +avg_rating +count\n *362 +9 +2\n$/);
  });

  test('prints changes as they come, and leaves no group and no topic', async () => {
    const [topic, name] = [await createTopic({ partitions: 3 }), uniqueName('group')];
    const child = drover.start(aggregate(topic, `${AVERAGES} --json --command-property group.id=${name}`));
    await rate(topic, 10);
    await child.line('"count":1');
    await rate(topic, 8);
    await child.line('"count":2');
    expect(await child.stop('SIGINT')).toMatchObject({
      exitCode: 0,
      lines: ['{"movie_id":362,"avg_rating":10,"count":1}', '{"movie_id":362,"avg_rating":9,"count":2}'],
    });
    expect(await newKafka().admin().listConsumerGroupOffsets(name)).toEqual([]);

    const missing = uniqueName('missing');
    const { exitCode, stderr } = await drover.run(aggregate(missing, '--until-end'));
    expect({ exitCode, stderr }).toEqual({ exitCode: 1, stderr: expect.stringContaining(missing) as string });
    expect(await newKafka().admin().listTopics()).not.toContain(missing);
  });

  test('counts by key, whatever the values are, and keeps keys apart and harmless', async () => {
    const topic = await createTopic({ partitions: 2 });
    const keys = ['\x1b[2J\t', 'b', 'b', Buffer.of(0xfe), Buffer.of(0xff), null];
    const records = keys.map((key, n) => ({ topic, key, partition: n % 2, value: 'text' }));
    await newKafka().producer().sendAll(records);
    const { lines, stderr } = await drover.run(aggregate(topic, '--until-end'));
    expect(lines).toEqual(['key\tcount', '\\x1b[2J\\x09\t1', '0xfe\t1', '0xff\t1', 'b\t2']);
    expect(stderr).toContain('Skipped 1 record without a key');
  });

  test('fails beyond --max-groups, and ends quietly when its reader goes', async () => {
    const topic = await topicWith(Array.from({ length: 20_000 }, (_, id) => JSON.stringify({ id })));
    expect(await drover.run(aggregate(topic, '--group-by id --until-end --max-groups 19999'))).toMatchObject({
      exitCode: 1,
      stdout: '',
      stderr: expect.stringMatching(/^drover: There are more than 19,999 groups.*\n$/) as string,
    });
    const script = '("$@"; echo "exit $?" >&2) | head -1';
    const piped = program('sh', (args) => ['-c', script, 'sh', process.execPath, 'dist/bin/drover.js', ...args]);
    const outcome = await piped.run(aggregate(topic, '--group-by id --json'));
    expect(outcome).toMatchObject({ lines: { length: 1 }, stderr: 'exit 0\n' });
  });
});

describe('as a job', () => {
  test.each(guarantees)('commits on a signal, and goes on without its folder: %s', async (guarantee) => {
    needsWhatIsChosen({ processingGuarantee: guarantee });
    const [topic, job] = [await createTopic({ partitions: 2 }), await newJob()];
    const flags = () => `${AVERAGES} --json --processing-guarantee ${guarantee} ${job.flags()}`;
    await rate(topic, 10);
    const child = drover.start(aggregate(topic, `${flags()} --commit-interval 50ms`));
    await child.line('"avg_rating":10');
    expect(await child.stop()).toMatchObject({ exitCode: 0, stderr: 'Read 1 record\n' });

    await rate(topic, 8);
    const { stderr } = await drover.run(aggregate(topic, `${flags()} --until-end`));
    expect(stderr).toMatch(/Restoring state from .*Restored the state of 1 partition from 1 record\.\nRead 1 record/s);
    await eventually(async () =>
      expect(await readJson(job.to)).toEqual([
        ['362', { movie_id: 362, avg_rating: 10, count: 1 }],
        ['362', { movie_id: 362, avg_rating: 9, count: 2 }],
      ]),
    );
  });

  test('runs exactly once unless told otherwise', async () => {
    needs('offsets in transactions');
    const [topic, job, proxy] = await Promise.all([topicWith(['{"id":1}']), newJob(), startProxy(brokers)]);
    const args = aggregate(topic, `--group-by id --until-end ${job.flags()}`).with(2, proxy.brokers.join());

    expect(await drover.run(args)).toMatchObject({ exitCode: 0, lines: ['id\tcount', '1\t1'] });
    expect(proxy.requests(EndTxn)).not.toEqual([]);
  });

  test('groups by long URLs and by 64-bit ids, as in memory', async () => {
    const url = `https://example.com/?q=${'x'.repeat(5_000)}`;
    const ids = [`"${url}1"`, `"${url}2"`, `"${url}1"`, '1234567890123456701', '1234567890123456702'];
    const topic = await topicWith(ids.map((id) => `{"id":${id}}`));
    const flags = '--group-by id --until-end --json';

    for (const way of [flags, `${flags} ${(await newJob()).flags()}`]) {
      expect(objectsIn((await drover.run(aggregate(topic, way))).lines)).toEqual([
        { id: '1234567890123456701', count: 1 },
        { id: '1234567890123456702', count: 1 },
        { id: `${url}1`, count: 2 },
        { id: `${url}2`, count: 1 },
      ]);
    }
  });

  test('counts all of a backlog in windows with no grace', async () => {
    const topic = await topicWith(range(0, 12_000).map((n) => JSON.stringify({ shop: n % 5, at: n * 1_000 })));
    const flags = `--group-by shop --window 1m --grace 0 --timestamp-field at --until-end ${(await newJob()).flags()}`;

    const { lines, stderr } = await drover.run(aggregate(topic, `${flags} --command-property max.poll.records=500`));

    expect(lines.slice(1).map((line) => line.split('\t').at(-1))).toEqual(Array(200 * 5).fill('12'));
    expect(stderr).not.toContain('Skipped');
  });

  test('reports what is late, counts what is from the future, and refuses to go on with other figures', async () => {
    const topic = await topicWith(
      [0, Date.now() + 86_400_000, 65_000, 1, 70_000, 2].map((at) => JSON.stringify({ id: 1, at })),
      1,
    );
    const flags = `--group-by id --window 1m --grace 10s --timestamp-field at --until-end ${(await newJob()).flags()}`;
    const { lines, stderr } = await drover.run(aggregate(topic, flags));
    expect(lines.map((line) => line.split('\t').at(-1))).toEqual(['count', '2', '2', '1']);
    expect(stderr).toContain('Skipped 1 record whose window had closed');
    expect(await drover.run(aggregate(topic, `${flags} --sum at`))).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('choose a new --application-id') as string,
    });
  });
});
