import { expect, test } from 'vitest';
import { needs } from '../../support/features.js';
import { bootstrap } from '../../support/groups.js';
import { createTopic, eventually, newKafka, uniqueName } from '../../support/kafka.js';
import { drover } from '../../support/process.js';
import { range, write } from '../../support/records.js';
import { idleShareGroup } from '../../support/share-groups.js';

const DELIVERY = '--formatter-property print.delivery=true';

function commandLine({ groupId, topic }: { groupId: string; topic: string }, flags: string) {
  return ['share-consume', ...bootstrap, '--group', groupId, '--topic', topic, ...flags.split(' ')];
}

test('takes no more than --max-messages, and accepts, releases or rejects just those', async () => {
  const group = await idleShareGroup([0]);
  const take = async (flags: string) => (await drover.run(commandLine(group, `${DELIVERY} ${flags}`))).lines;

  expect(await take('--max-messages 2')).toEqual(['Delivery:1\tv0', 'Delivery:1\tv1']);
  expect(await take('--max-messages 1 --release')).toEqual(['Delivery:1\tv2']);
  expect(await take('--max-messages 2 --reject')).toEqual(['Delivery:2\tv2', 'Delivery:1\tv3']);
  expect(await group.lags()).toEqual([6]);
});

test('a large --max-messages costs no other record a delivery', async () => {
  const group = await idleShareGroup([0], { entries: range(0, 1500).map((index) => ({ value: `v${index}` })) });
  const take = async (count: number) =>
    (await drover.run(commandLine(group, `${DELIVERY} --max-messages ${count}`))).lines;

  expect(await take(1234)).toHaveLength(1234);
  expect(await take(1)).toEqual(['Delivery:1\tv1234']);
});

test('two of them share a backlog of several partitions in a new group, and end on Ctrl-C', async () => {
  needs('share groups');
  const group = { groupId: uniqueName('share'), topic: await createTopic({ partitions: 3 }) };
  const values = range(0, 3000).map(String);
  await write(
    group.topic,
    values.map((value, index) => ({ value, partition: index % 3 })),
  );

  const children = [1, 2].map(() => drover.start(commandLine(group, '--from-beginning --json')));
  await eventually(() => expect(children.flatMap(({ lines }) => lines).length).toBeGreaterThanOrEqual(3000));
  const members = async () => (await newKafka().admin().describeShareGroups([group.groupId]))[0];
  await eventually(async () => expect(await members()).toMatchObject({ members: [{}, {}] }));
  const outcomes = await Promise.all(children.map((child) => child.stop('SIGINT')));

  expect(outcomes).toMatchObject(
    outcomes.map(({ lines }) => ({ exitCode: 0, stderr: `Processed a total of ${lines.length} messages\n` })),
  );
  const records = outcomes.flatMap(({ lines }) => lines.map((line) => JSON.parse(line)));
  expect(records.map(({ value }) => value).sort()).toEqual(values.sort());
  expect(records[0]).toMatchObject({ topic: group.topic, deliveryCount: 1 });
  expect(await newKafka().admin().listShareGroupOffsets(group.groupId)).toMatchObject(
    [0, 1, 2].map(() => ({ lag: 0n })),
  );
});

test('stops at a record that it cannot print and keeps it, unless told to reject it', async () => {
  const entries = [Buffer.alloc(4), Buffer.alloc(3), Buffer.from([0, 0, 0, 7])].map((value) => ({ value }));
  const group = await idleShareGroup([0], { entries });
  const take = (flags: string) => drover.run(commandLine(group, `--value-deserializer IntegerDeserializer ${flags}`));

  const stopped = await take('--max-messages 3');
  expect(stopped).toMatchObject({ exitCode: 1, lines: ['0'], stderr: expect.stringMatching(/Stopped at offset 1 /) });
  expect(await group.lags()).toEqual([2]);

  const passed = await take('--max-messages 2 --reject-message-on-error');
  expect(passed).toMatchObject({ exitCode: 0, lines: ['7'], stderr: expect.stringMatching(/Rejected offset 1 /) });
  expect(await group.lags()).toEqual([0]);
});

test('accepts nothing that a closed pipe did not take', async () => {
  const group = await idleShareGroup([0]);
  const child = drover.start(commandLine(group, '--max-messages 10'));
  child.process.stdout.destroy();

  expect(await child.exited).toMatchObject({ exitCode: 0, stderr: 'Processed a total of 0 messages\n' });
  expect(await group.lags()).toEqual([10]);
});

test("ends after --timeout-ms, and never changes an existing group's configs", async () => {
  const group = await idleShareGroup([10]);
  const [idle, refused] = await Promise.all(
    ['--timeout-ms 300', '--from-beginning'].map((flags) => drover.run(commandLine(group, flags))),
  );

  expect(idle).toMatchObject({ exitCode: 0, stdout: '' });
  expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('share.auto.offset.reset=latest') });
});

test('makes a new group read committed records, so that workers can join it', async () => {
  needs('share groups');
  const group = { groupId: uniqueName('share'), topic: await createTopic({ partitions: 1 }) };
  await write(group.topic, [{ value: 'one' }]);
  const { lines } = await drover.run(commandLine(group, '--from-beginning --max-messages 1'));
  expect(lines).toEqual(['one']);

  const [described] = await newKafka()
    .admin()
    .describeConfigs([{ type: 'group', name: group.groupId, configNames: ['share.isolation.level'] }]);
  expect(described.configs[0].value).toBe('read_committed');
});
