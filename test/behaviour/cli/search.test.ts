import { describe, expect, test } from 'vitest';
import { brokers, createTopic, newKafka, uniqueName } from '../../support/kafka.js';
import { drover, program } from '../../support/process.js';

const on = (topic) => ['--bootstrap-server', brokers.join(), '--topic', topic];
const consume = (topic, ...flags) => drover.run(['consume', ...on(topic), '--from-beginning', '--until-end', ...flags]);

async function topicWith(records, options = {}) {
  const topic = await createTopic({ partitions: 3, configs: { 'retention.ms': '-1' } });
  await newKafka()
    .producer(options)
    .sendAll(records.map((record) => ({ topic, ...record })));
  return topic;
}

describe('a search', () => {
  test.each(['none', 'lz4'])('finds text in keys, values and headers of a backlog in %s', async (compressionType) => {
    const records = Array.from({ length: 6_000 }, (_, n) => ({
      partition: n % 3,
      key: n % 7 === 0 ? 'né' : n % 2 ? null : 'n',
      value: `${n}${n % 11 === 0 ? 'né' : 'n'}`,
      headers: n % 13 === 0 ? { h: 'xnéx' } : {},
    }));
    const { lines, stderr } = await consume(await topicWith(records, { compressionType }), '--grep', 'né');
    const expected = records.filter((record) => JSON.stringify(record).includes('né')).map(({ value }) => value);
    expect(lines.sort()).toEqual(expected.sort());
    expect(stderr).toContain(`Searched 6,000 records, and found ${expected.length.toLocaleString('en')}.`);
  });

  test('passes over whole batches, and still counts each record from its start once', async () => {
    const records = Array.from({ length: 20_000 }, (_, n) => ({
      partition: 0,
      value: n % 7_001 ? `${n}` : `rare ${n}`,
    }));
    const topic = await topicWith(records, { batchSize: 1_000 });
    const flags = ['--partition', '0', '--offset', '3', '--until-end', '--grep', 'rare'];
    const { lines, stderr } = await drover.run(['consume', ...on(topic), ...flags]);
    expect(lines).toEqual(['rare 7001', 'rare 14002']);
    expect(stderr).toContain('Searched 19,997 records, and found 2.');
  });

  test('counts matches for --max-messages, and commits nothing for a group of the properties', async () => {
    const topic = await topicWith(['a', 'b1', 'c', 'b2', 'b3'].map((value) => ({ partition: 0, value })));
    const group = uniqueName('group');
    const { lines } = await consume(
      topic,
      '--grep',
      'b',
      '--max-messages',
      '2',
      '--command-property',
      `group.id=${group}`,
    );
    expect(lines).toEqual(['b1', 'b2']);
    expect(await newKafka().admin().listConsumerGroupOffsets(group)).toEqual([]);
  });

  test('between two times finds a late record behind newer ones, and ends', async () => {
    const topic = await topicWith(
      [1, 2, 4, 3, 1, 5].map((s) => ({ partition: 0, timestamp: 1e12 + s, value: `${s}` })),
    );
    const times = ['--from-datetime', `${1e12 + 2}`, '--to-datetime', `${1e12 + 4}`];
    expect(await drover.run(['consume', ...on(topic), ...times])).toMatchObject({ exitCode: 0, lines: ['2', '3'] });
  });

  test.each(['--grep a --until-end', '--partition 0 --key k --until-end', `--to-datetime ${1e12 + 1}`])(
    'with %s and no start reads from the beginning',
    async (flags) => {
      const topic = await topicWith([{ partition: 0, timestamp: 1e12, key: 'k', value: 'a' }]);
      expect((await drover.run(['consume', ...on(topic), ...flags.split(' ')])).lines).toEqual(['a']);
    },
  );

  test('shows progress on a terminal, where a record stays text', async () => {
    const topic = await topicWith([{ value: 'hit\x1b[2J' }]);
    const line = [process.execPath, 'dist/bin/drover.js', 'consume', ...on(topic), '--from-beginning', '--until-end'];
    const terminal = program('script', () => ['-qec', `${line.join(' ')} --grep hit`, '/dev/null']);
    const { stdout } = await terminal.start([], { env: { TERM: 'xterm' } }).exited;
    expect(stdout).toMatch(/hit\\x1b\[2J.*100%.*Searched 1 record, and found 1\./s);
  });
});

describe('an export', () => {
  const records = [
    { partition: 2, timestamp: 5, key: '', value: '\ufeffa\r\n\u2028\x1b😀', headers: { é: '' } },
    { partition: 2, timestamp: 0, key: Buffer.from([255]), value: null },
    {
      partition: 0,
      timestamp: 7,
      value: '{"base64":"AA=="}',
      headers: [null, Buffer.from([200]), 'x'].map((v) => ['h', v]),
    },
    { partition: 1, timestamp: 8, value: Buffer.alloc(400_000) },
  ];

  test('is imported with all that its records had', async () => {
    const [topic, copy] = [await topicWith(records), await topicWith([])];
    const { stdout, lines } = await consume(topic, '--json');
    const imported = await drover.run(['produce', ...on(copy), '--json', '--keep-partitions'], { stdin: stdout });
    expect(imported).toMatchObject({ exitCode: 0, stderr: '' });
    expect(lines).toHaveLength(records.length);
    expect((await consume(copy, '--json')).lines.map((line) => line.replace(copy, topic)).sort()).toEqual(lines.sort());
  });

  test('is not written as values, unless that is asked for', async () => {
    const [topic, copy] = [await topicWith(records.slice(0, 2)), await topicWith([])];
    const { stdout: stdin, lines } = await consume(topic, '--json');
    const refused = await drover.run(['produce', ...on(copy)], { stdin });
    expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/Add --json.*Lines written: 0/) });
    await drover.run(['produce', ...on(copy), '--no-json'], { stdin });
    expect((await consume(copy)).lines.sort()).toEqual(lines.sort());
  });
});
