import { startBroker } from 'drover-kafka/testing';
import { expect, onTestFinished, test } from 'vitest';
import { bootstrap, scratchFile } from '../support/groups.js';
import { comparable, startJavaTool, VIEWS } from '../support/java/groups-tool.js';
import { consoleConsumer, kafkaTool } from '../support/java/java.js';
import { createTopic, eventually, newKafka, uniqueName } from '../support/kafka.js';
import { fill } from '../support/group.js';
import { drover } from '../support/process.js';
import { idleShareGroup, joinShareGroup, shareGroups } from '../support/share-groups.js';

const consoleShareConsumer = kafkaTool('consumer.ConsoleShareConsumer');

test("drover share-groups prints what Java's tool does", async () => {
  const java = startJavaTool('share');
  const expectSame = async (...args: string[]) => {
    const [theirs, ours] = await Promise.all([java(...args), shareGroups(...args)]);
    expect(comparable(ours.stdout), args.join(' ')).toEqual(comparable(theirs.stdout));
    expect(ours).toMatchObject({ exitCode: 0, stderr: theirs.stderr });
  };
  const [idle, busy] = await Promise.all([idleShareGroup([4, 10]), idleShareGroup([0], { name: 'a-long-name' })]);
  const unread = await createTopic({ name: uniqueName('a-topic-with-a-long-name'), partitions: 2 });
  await (
    await joinShareGroup(busy.groupId, [busy.topic, unread])
  ).answer(10, (offset) => (offset === 1 ? 'release' : 'accept'));
  await eventually(async () => {
    const [group] = await busy.admin.describeShareGroups([busy.groupId]);
    expect(group.members[0].assignment).toHaveLength(3);
  });

  for (const { groupId } of [idle, busy])
    for (const view of VIEWS) await expectSame('--describe', '--group', groupId, ...view);
  // Other tests' groups come and go, and with them the first column's width.
  const mine = ({ stdout }) =>
    stdout
      .split('\n')
      .filter((line) => ['GROUP ', idle.groupId, busy.groupId].some((name) => line.startsWith(name)))
      .map((line) => line.replace(/ +/, ' '))
      .sort();
  for (const filter of [[], ['--state'], ['--state', 'empty']])
    expect(mine(await shareGroups('--list', ...filter))).toEqual(mine(await java('--list', ...filter)));

  const reset = ['--reset-offsets', '--group', idle.groupId, '--dry-run'];
  for (const target of [
    '--to-earliest',
    '--to-latest',
    '--to-current',
    '--to-offset 3',
    '--to-datetime 2001-01-01T00:00:00.000',
  ])
    await expectSame(...reset, '--all-topics', ...target.split(' '));
  await expectSame(...reset, '--topic', `${idle.topic}:1`, '--topic', unread, '--to-current', '--export');
  await expectSame(...reset, '--from-file', scratchFile(`${idle.topic},0,5\n`));

  // Each tool changes a group of its own.
  const twin = uniqueName('share');
  await idle.admin.alterShareGroupOffsets(twin, [{ topic: idle.topic, partition: 0, offset: 0n }]);
  for (const action of [
    ['--reset-offsets', '--topic', idle.topic, '--to-offset', '2', '--execute'],
    ['--delete-offsets', '--topic', idle.topic],
    ['--describe'],
    ['--delete'],
  ]) {
    const [theirs, ours] = await Promise.all([
      java(...action, '--group', twin),
      shareGroups(...action, '--group', idle.groupId),
    ]);
    expect(comparable(ours.stdout), action[0]).toEqual(comparable(theirs.stdout.replaceAll(twin, idle.groupId)));
  }
}, 180_000);

test.for(['', '--reject', '--release'])(
  "drover share-consume %s prints and answers as Java's tool does",
  async (answer) => {
    const entries = [{ key: 'clé', value: 'a\tb', headers: { one: '1' } }, { value: null }, { key: '', value: 'last' }];
    const { groupId, topic, admin } = await idleShareGroup([0], { entries });
    const twin = uniqueName('share');
    await admin.alterShareGroupOffsets(twin, [{ topic, partition: 0, offset: 0n }]);
    const columns = 'timestamp partition offset delivery headers key'.replace(
      /\w+/g,
      '--formatter-property print.$&=true',
    );
    const flags = [
      ...bootstrap,
      ...`--topic ${topic} --max-messages 3 --enable-systest-events ${columns} ${answer}`.trim().split(' '),
    ];

    const [theirs, ours] = await Promise.all([
      consoleShareConsumer.run([...flags, '--group', twin]),
      drover.run(['share-consume', ...flags, '--group', groupId]),
    ]);

    expect(theirs.lines).toHaveLength(4);
    expect(ours).toMatchObject({ exitCode: 0, stdout: theirs.stdout });
    expect(theirs.stderr).toContain(ours.stderr);
    const lag = answer === '--release' ? 3n : 0n;
    expect(await admin.listShareGroupOffsets([groupId, twin])).toMatchObject([
      { offsets: [{ lag }] },
      { offsets: [{ lag }] },
    ]);
  },
);

test.for([
  { formatter: 'ShareGroupMessageFormatter', internal: '__consumer_offsets', types: [10, 11, 12, 13, 14, 15] },
  { formatter: 'group.share.ShareGroupStateMessageFormatter', internal: '__share_group_state', types: [0, 1] },
])("consume prints $internal as Java's $formatter does", async ({ formatter, internal, types }) => {
  const start = Date.now();
  const { groupId, topic, admin } = await idleShareGroup([0]);
  const { consumer, answer } = await joinShareGroup(groupId, [topic]);
  await answer(10, (offset) => (offset === 0 ? 'release' : 'accept'));
  await answer(1, () => 'reject');
  await consumer.close();
  await admin.deleteShareGroups([groupId]);

  // Both tools read a copy of this test's own records, since others write to that topic meanwhile.
  const words = (flags: string) => [...bootstrap, ...flags.split(' ')];
  const own = await drover.run([
    'consume',
    ...words(`--topic ${internal} --from-datetime ${start} --until-end --json --grep ${groupId}`),
  ]);
  const copy = await createTopic();
  await drover.run(['produce', ...words(`--topic ${copy} --json`)], { stdin: own.stdout });
  const flags = words(
    `--topic ${copy} --partition 0 --offset 0 --max-messages ${own.lines.length} --formatter org.apache.kafka.tools.consumer.${formatter}`,
  );
  const [theirs, ours] = await Promise.all([consoleConsumer.run(flags), drover.run(['consume', ...flags])]);

  expect(new Set(ours.lines.map((line) => JSON.parse(line).key.type))).toEqual(new Set(types));
  expect(ours.lines.join('')).toBe(theirs.stdout);
});

test("Java's share consumer and tool work with the embedded broker", async () => {
  const broker = await startBroker({ nodes: 2, topics: { images: 3 } });
  onTestFinished(() => broker.close());
  const kafka = newKafka({ brokers: broker.brokers });
  await fill('images', 3, 400, kafka);
  await kafka
    .admin()
    .incrementalAlterConfigs([{ type: 'group', name: 'resize', set: { 'share.auto.offset.reset': 'earliest' } }]);
  const flags = ['--bootstrap-server', broker.brokers.join(), '--group', 'resize'];

  const read = await consoleShareConsumer.run([...flags, '--topic', 'images', '--max-messages', '1200']);
  const described = await kafkaTool('consumer.group.ShareGroupCommand').run([...flags, '--describe']);

  expect(read.lines.sort()).toEqual(
    broker
      .records('images')
      .map(({ value }) => String(value))
      .sort(),
  );
  expect(described.stdout.match(/ 400 +0$/gm)).toHaveLength(3);
});
