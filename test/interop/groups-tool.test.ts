import { describe, expect, test } from 'vitest';
import { balanced, Member } from '../support/group.js';
import { groups, idleGroup, scratchFile } from '../support/groups.js';
import { comparable, startJavaTool, VIEWS } from '../support/java/groups-tool.js';
import { createTopic, eventually, newKafka, uniqueName } from '../support/kafka.js';

async function expectSame(java: ReturnType<typeof startJavaTool>, ...args: string[]) {
  const [theirs, ours] = await Promise.all([java(...args), groups(...args)]);
  expect(comparable(ours.stdout), args.join(' ')).toEqual(comparable(theirs.stdout));
  expect(ours.exitCode, ours.stderr).toBe(0);
  if (args.includes('--describe')) expect(ours.stderr).toBe(theirs.stderr);
}

describe("drover groups prints what Java's tool does", { timeout: 180_000 }, () => {
  test('for empty, classic, static, KIP-848, mixed and missing groups', async () => {
    const java = startJavaTool();
    const { groupId: empty, topic } = await idleGroup();
    const wide = await createTopic({ name: uniqueName('a-topic-with-a-long-name'), partitions: 11 });
    const [classic, modern, mixed] = [uniqueName('c'), uniqueName('a-group-with-a-long-name'), uniqueName('m')];
    // Nothing is committed, but for one partition.
    const idle = { topics: [topic, wide], enableAutoCommit: false };
    await newKafka()
      .admin()
      .alterConsumerGroupOffsets(classic, [{ topic, partition: 1, offset: 3n }]);
    const join = (groupId: string, options = {}) => new Member({ ...idle, groupId, ...options });
    const newer = { groupProtocol: 'consumer' };
    const first = join(mixed, newer);
    await balanced([first], 14);
    const pairs = [
      [join(classic), join(classic, { groupInstanceId: 'one' })],
      [join(modern, newer)],
      [first, join(mixed)],
    ];
    for (const members of pairs) await balanced(members, 14);
    await eventually(async () => {
      const described = await newKafka().admin().describeGroups([classic, modern, mixed]);
      expect(described).toMatchObject(described.map(() => ({ state: 'Stable' })));
    });

    for (const group of [empty, classic, modern, mixed])
      for (const view of VIEWS) await expectSame(java, '--describe', '--group', group, ...view);
    await expectSame(java, '--describe', '--group', modern, '--group', empty, '--offsets');
    await expectSame(java, '--validate-regex', 'orders-.*');

    // Other tests' groups come and go, and with them the first column's width.
    const mine = (stdout: string) =>
      stdout
        .split('\n')
        .filter((line) => ['GROUP ', empty, classic, modern, mixed].some((name) => line.startsWith(name)))
        .map((line) => line.replace(/ +/, ' '))
        .sort();
    for (const filter of [[], ['--state'], ['--type'], ['--state', 'stable,EMPTY', '--type', 'consumer']])
      expect(mine((await groups('--list', ...filter)).stdout)).toEqual(mine((await java('--list', ...filter)).stdout));

    const reset = ['--reset-offsets', '--to-earliest', '--topic', topic, '--execute'];
    const missing = uniqueName('missing');
    for (const args of [
      ['--describe', '--group', missing],
      ['--delete', '--group', missing],
      ['--delete-offsets', '--group', missing, '--topic', topic],
      ['--delete', '--group', classic],
      ['--delete-offsets', '--group', modern, '--topic', topic],
      [...reset, '--group', classic],
      [...reset, '--group', modern],
    ]) {
      expect((await java(...args)).stdout).toMatch(/^\nError: /);
      expect(await groups(...args)).toMatchObject({
        exitCode: 1,
        stderr: expect.stringMatching(/^drover: .*\n$/) as string,
      });
    }
  });

  test('for every way to reset, and for deletions', async () => {
    const java = startJavaTool();
    const { groupId, topic, admin, committed } = await idleGroup();
    const other = await idleGroup(uniqueName('with, a "comma"'), uniqueName('a-topic-with-a-long-name'));
    await admin.deleteRecords([{ topic, partition: 0, offset: 2n }]);
    const later = Date.now() + 3_600_000;
    const producer = newKafka().producer();
    await producer.sendAll([0, 1].map((step) => ({ topic, partition: 1, value: 'late', timestamp: later + step })));

    const reset = ['--reset-offsets', '--group', groupId];
    for (const mode of [
      ['--to-earliest'],
      ['--to-latest'],
      ['--to-current'],
      ['--to-offset', '1'],
      ['--to-offset', '99'],
      ['--to-datetime', '2001-01-01T00:00:00.000'],
      ['--to-datetime', new Date(later + 1).toISOString().slice(0, -1)],
      ['--to-datetime', new Date(later + 7_200_001).toISOString().replace('Z', '+02:00')],
      ['--by-duration', 'P1D'],
      ['--by-duration', 'PT0S'],
    ])
      await expectSame(java, ...reset, '--topic', topic, ...mode);
    for (const shift of ['-3', '4']) await expectSame(java, ...reset, '--all-topics', '--shift-by', shift, '--dry-run');
    await expectSame(java, ...reset, '--topic', `${topic}:0,2`, '--topic', other.topic, '--to-latest', '--export');
    await expectSame(java, ...reset, '--from-file', scratchFile(`${topic},0,5\n${topic},2,99\n`));
    await expectSame(java, '--reset-offsets', '--group', uniqueName('new'), '--topic', topic, '--to-earliest');
    const both = [...reset, '--group', other.groupId];
    await expectSame(java, ...both, '--all-topics', '--to-latest', '--export');
    await expectSame(
      java,
      ...both,
      '--from-file',
      scratchFile((await java(...both, '--all-topics', '--to-latest', '--export')).stdout),
    );
    expect(await committed()).toEqual([4n, 7n]);

    const undo = scratchFile();
    const move = [...reset, '--all-topics', '--to-offset', '3', '--execute'];
    const moved = await groups(...move, '--undo-file', undo);
    expect(await committed()).toEqual([3n, 3n]);
    expect(comparable(moved.stdout)).toEqual(comparable((await java(...move)).stdout));
    await java(...reset, '--from-file', undo, '--execute');
    expect(await committed()).toEqual([4n, 7n]);

    const exported = (await groups(...both, '--all-topics', '--to-current', '--export')).stdout;
    await expectSame(java, ...both, '--from-file', scratchFile(exported));

    await expectSame(java, '--delete-offsets', '--group', groupId, '--topic', `${topic}:0`, '--topic', other.topic);
    expect(await committed()).toEqual([7n]);
    const deleted = await groups('--delete', '--group', groupId);
    await admin.alterConsumerGroupOffsets(groupId, [{ topic, partition: 0, offset: 4n }]);
    expect(deleted.stdout).toBe((await java('--delete', '--group', groupId)).stdout);
  });
});
