import { readFileSync } from 'node:fs';
import { listDeadLetters, redriveDeadLetters } from 'drover-kafka';
import { beforeEach, expect, test } from 'vitest';
import { needs } from '../../support/features.js';
import { brokers, createTopic, eventually, newKafka, uniqueName } from '../../support/kafka.js';
import { drover } from '../../support/process.js';

const command = (topic, ...flags) => ['dead-letters', '--bootstrap-server', brokers.join(), '--topic', topic, ...flags];

function added(topic, offset, more = {}) {
  const fields = { version: 1, topic, partition: offset % 2, offset, group: 'g', 'error.class': 'Error', ...more };
  return Object.entries(fields).map(([name, value]) => [`drover.dlq.${name}`, String(value)]);
}

async function topicsWith(lettersFor, configs = {}) {
  const [source, topic] = await Promise.all([createTopic({ partitions: 2, configs }), createTopic({ partitions: 2 })]);
  const kafka = newKafka();
  await kafka.producer().sendAll(lettersFor(source).map((letter) => ({ topic, value: 'v', ...letter })));
  return { kafka, source, topic };
}

async function recordsIn(topic) {
  await using consumer = newKafka().consumer({ autoOffsetReset: 'earliest', isolationLevel: 'read_committed' });
  consumer.assign([0, 1].map((partition) => ({ topic, partition })));
  const records = [];
  for await (const record of consumer.records({ untilEnd: true })) records.push(record);
  return records.sort((a, b) => a.partition - b.partition);
}

const holds = (topic, count) =>
  eventually(async () => {
    const records = await recordsIn(topic);
    expect(records).toHaveLength(count);
    return records;
  });

beforeEach(() => needs('offsets in transactions'));

test('a record goes back as it was, and has one set of headers when it fails again', async () => {
  const { kafka, source, topic } = await topicsWith(() => []);
  const headers = [
    ['a', Buffer.from([255])],
    ['a', null],
  ];
  const original = { partition: 1, key: Buffer.from([0, 254]), value: null, timestamp: Date.now() - 60_000 };
  await kafka.producer().send({ topic: source, ...original, headers });
  const consumer = kafka.consumer({ groupId: uniqueName('g'), topics: [source], autoOffsetReset: 'earliest' });
  for (const count of [2, 3]) {
    await consumer.run(() => Promise.reject(new Error('No')), { untilEnd: true, onFailure: { deadLetter: topic } });
    expect(await redriveDeadLetters(kafka, { topic, execute: true })).toMatchObject({ count: 1, restamped: 0 });
    const copy = (await holds(source, count)).at(-1);
    expect(copy).toMatchObject(original);
    expect([...copy.headers]).toEqual(headers);
  }
  expect((await recordsIn(topic)).map((letter) => letter.headers.getAll('drover.dlq.version').length)).toEqual([1, 1]);
  expect(await listDeadLetters(kafka, { topic })).toMatchObject([{ topic: source, count: 2, redriven: 2 }]);
});

test('each record is sent once through a kill, a filter, two runs at once and a repeated letter', async () => {
  const count = 6_000;
  const { kafka, source, topic } = await topicsWith((source) =>
    [0, ...Array(count).keys()].map((n) => ({ value: JSON.stringify({ n, third: n % 3 }), headers: added(source, n) })),
  );
  const killed = drover.start(command(topic, '--redrive', '--execute', '--where', 'third=1'));
  const admin = kafka.admin();
  await eventually(async () => {
    const [end] = await admin.listOffsets([{ topic: source, partition: 0, timestamp: 'latest' }]);
    expect(end.offset).toBeGreaterThan(0n);
  });
  await killed.stop('SIGKILL');

  // The second run starts while the first is between two transactions.
  const second = [];
  const filter = async (letter) => {
    if (letter.offset >= 1_000n && second.length === 0)
      second.push(await redriveDeadLetters(kafka, { topic, execute: true }));
    return true;
  };
  await expect(redriveDeadLetters(kafka, { topic, filter, execute: true })).rejects.toThrow(/fenced/i);
  expect(second[0].count).toBeGreaterThan(0);

  expect(await redriveDeadLetters(kafka, { topic, execute: true })).toMatchObject({
    count: 0,
    alreadyRedriven: count + 1,
  });
  const sent = (await holds(source, count)).map(({ partition, value }) => [JSON.parse(value).n, partition]);
  expect(sent.sort(([a], [b]) => a - b)).toEqual(Array.from({ length: count }, (_, n) => [n, n % 2]));
});

test('the list groups by source and error, and keeps text from driving a terminal', async () => {
  const at = Date.now();
  const { source, topic } = await topicsWith((source) => [
    ...[2, 0, 1].map((n) => ({ timestamp: at + n, headers: added(source, n, { 'error.message': 'a\x1b[2J\nb' }) })),
    ...['v1', 'v1-causes'].map((name) => ({
      headers: JSON.parse(readFileSync(`test/fixtures/dead-letters/${name}.json`, 'utf8')),
    })),
    { headers: added('', -1) },
    {},
  ]);
  const { lines, stdout } = await drover.run(command(topic, '--list'));
  const times = [at, at + 2].map((ms) => new Date(ms).toJSON()).join(' ');
  expect(lines[1]).toMatch(new RegExp(`^${source} +g +3 +0 +${times} Error: a\\\\x1b\\[2J\\S+b$`));
  expect(stdout).toMatch(/orders +billing .*RangeError: Der Betrag ist zu groß\./);
  expect(stdout.match(/not a dead letter/g)).toHaveLength(1);
});

test('without --execute it writes nothing, warns of other groups, and names what it cannot send', async () => {
  const gone = uniqueName('gone');
  const { kafka, source, topic } = await topicsWith((source) => [
    { headers: added(source, 1) },
    { headers: added(source, 2, { omitted: 'value' }) },
    { headers: added(source, 3, { repartition: 'r' }) },
    { headers: added(source, 4, { partition: 2 }) },
    { headers: added(source, 5, { version: 2 }) },
    { headers: added(gone, 6) },
  ]);
  const { exitCode, stdout, stderr } = await drover.run(command(topic, '--redrive'));
  expect(exitCode).toBe(1);
  expect(stdout).toContain('Would send 1 record.');
  expect(stderr).toMatch(/other groups.*--to/);
  expect(stderr.match(/Cannot send 1 letter/g)).toHaveLength(5);
  expect(await recordsIn(source)).toEqual([]);
  expect((await kafka.admin().listTopics()).filter((name) => [gone, `${topic}.redriven`].includes(name))).toEqual([]);
});

test("sending one group's letter elsewhere leaves another group's letter of that record", async () => {
  const { kafka, source, topic } = await topicsWith((source) =>
    ['a', 'b'].map((group) => ({ headers: [...added(source, 0), ...added(source, 1, { group })] })),
  );
  const to = await createTopic({ partitions: 2 });
  const flags = ['--redrive', '--execute', '--json', '--to', to, '--where', 'drover.dlq.group=a'];
  expect(JSON.parse((await drover.run(command(topic, ...flags))).stdout)).toMatchObject({ executed: true, count: 1 });
  expect((await holds(to, 1))[0].headers.size).toBe(0);
  expect(await redriveDeadLetters(kafka, { topic })).toMatchObject({ destinations: [{ topic: source, count: 1 }] });
  await expect(redriveDeadLetters(kafka, { topic, to: topic })).rejects.toThrow('Name another topic');
});

test('a record that retention would delete at once gets the present time', async () => {
  const start = Date.now();
  const { kafka, source, topic } = await topicsWith((source) => [{ headers: added(source, 0, { timestamp: 1 }) }], {
    'retention.ms': '86400000',
  });
  expect(await redriveDeadLetters(kafka, { topic, execute: true })).toMatchObject({ restamped: 1 });
  expect((await holds(source, 1))[0].timestamp).toBeGreaterThanOrEqual(start);
});

test('a receipt of version 1 keeps its letter from being sent', async () => {
  const { letter, receipt } = JSON.parse(readFileSync('test/fixtures/dead-letters/receipt-v1.json', 'utf8'));
  const { kafka, topic } = await topicsWith(() => [letter]);
  await kafka.producer().send({ topic: await createTopic({ name: `${topic}.redriven` }), ...receipt });
  expect(await redriveDeadLetters(kafka, { topic })).toMatchObject({ count: 0, alreadyRedriven: 1 });
  await expect(redriveDeadLetters(kafka, { topic, execute: true })).rejects.toThrow('cleanup.policy');
});
