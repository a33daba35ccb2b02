import { expect, test } from 'vitest';
import { DescribeTopicPartitions } from '../../src/protocol/apis/admin/describe-topic-partitions.js';
import { consoleConsumer, consoleProducer, topicsTool } from '../support/java/java.js';
import { brokers, createTopic, eventually, newKafka, uniqueName } from '../support/kafka.js';
import { drover, kcat } from '../support/process.js';
import { startProxy } from '../support/proxy/proxy.js';

const words = (flags: string) => ['--bootstrap-server', brokers.join(), ...flags.split(' ')];
const each = (flag: string, values: string) => values.replace(/\S+/g, `${flag} $&`);
const builtIn = (name: string) => `org.apache.kafka.common.serialization.${name}Deserializer`;

async function expectSameOutput(java: typeof drover, command: string, flags: string) {
  const theirs = await java.run(words(flags));
  expect(theirs).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/\S/) });
  expect(await drover.run([command, ...words(flags)])).toMatchObject({ exitCode: 0, stdout: theirs.stdout });
}

test("consume prints its columns as Java's console consumer does", async () => {
  const topic = await createTopic();
  await newKafka()
    .producer()
    .sendAll([
      { topic, key: 'clé', value: 'a\tb\x1b', headers: { one: '1', none: null } },
      { topic, value: null },
      { topic, key: '', value: '' },
    ]);
  // Not the epoch, which Java's tool loses on the way to its formatter.
  const columns = 'timestamp partition offset delivery headers key'.replace(/\w+/g, 'print.$&=true');
  const properties = each('--formatter-property', `${columns} key.separator=| headers.separator=; null.literal=-`);
  const flags = `--include ${topic}.* --from-beginning --max-messages 3 --enable-systest-events ${properties}`;
  await expectSameOutput(consoleConsumer, 'consume', flags);
});

test("consume prints numbers and bytes as Java's deserializers do", async () => {
  const topic = await createTopic();
  const numbers = [0, -0, 1, 0.1, 0.001, 0.00099, 1234567.875, 1e7, -1.5e-10, 1 / 3, NaN, -Infinity];
  const records = numbers.map((number) => {
    const [key, value] = [Buffer.alloc(4), Buffer.alloc(8)];
    key.writeFloatBE(number);
    value.writeDoubleBE(number);
    return { topic, key, value, headers: { raw: value } };
  });
  await newKafka().producer().sendAll(records);
  const classes = `--key-deserializer ${builtIn('Float')} --value-deserializer ${builtIn('Double')}`;
  const properties = `print.key=true print.headers=true headers.deserializer=${builtIn('Bytes')}`;
  const start = `--topic ${topic} --partition 0 --offset earliest --max-messages ${numbers.length}`;
  await expectSameOutput(consoleConsumer, 'consume', `${start} ${classes} ${each('--formatter-property', properties)}`);
});

test("produce writes the records that Java's console producer writes", async () => {
  const stdin = 'a:1,b:NIL,\tké=v=w\r\nNIL\tNIL=NIL\nbare\tk=\nno separators\n\n\t=\nx:y:z\tvalue';
  const properties = 'parse.key=true parse.headers=true key.separator== null.marker=NIL ignore.error=true';
  const written = async (tool: typeof drover, ...command: string[]) => {
    const topic = await createTopic();
    const flags = `--topic ${topic} --compression-codec lz4 --sync --timeout 0 ${each('--reader-property', properties)}`;
    expect(await tool.run([...command, ...words(flags)], { stdin })).toMatchObject({ exitCode: 0 });
    const consumer = newKafka().consumer({ autoOffsetReset: 'earliest' });
    consumer.assign([{ topic, partition: 0 }]);
    const records = [];
    for await (const { key, value, headers } of consumer.records({ untilEnd: true }))
      records.push([key, value, ...headers]);
    return records;
  };
  const theirs = await written(consoleProducer);
  expect(theirs).toHaveLength(7);
  expect(await written(drover, 'produce')).toEqual(theirs);
});

test("topics creates, lists and describes as Java's tool does", async () => {
  const stem = uniqueName('topic');
  const configs = 'retention.ms=86400000 cleanup.policy=compact,delete segment.ms=3600000 max.message.bytes=2048';
  const create = (name: string) => words(`--create --topic ${name} --partitions 2 ${each('--config', configs)}`);
  const { stdout } = await topicsTool.run(create(`${stem}.java`));
  expect((await drover.run(['topics', ...create(`${stem}.ours`)])).stdout).toBe(stdout.replace('.java', '.ours'));
  await expectSameOutput(topicsTool, 'topics', `--list --topic ${stem}.*`);
  await expectSameOutput(topicsTool, 'topics', `--describe --topic ${stem}.ours`);
  await expectSameOutput(topicsTool, 'topics', `--describe --topic ${stem}.java --topics-with-overrides`);
  await expectSameOutput(topicsTool, 'topics', `--describe --topic ${stem}.java --at-min-isr-partitions`);
});

test('eligible leaders are listed for more partitions than one response holds', async () => {
  const topic = await createTopic({ partitions: 3 });
  const proxy = await startProxy(brokers);
  proxy.onRequest(DescribeTopicPartitions, ({ request }) => void (request.responsePartitionLimit = 2));
  const found = await newKafka({ brokers: proxy.brokers }).admin().listEligibleLeaders([topic]);
  expect(found.map(({ partition }) => partition)).toEqual([0, 1, 2]);
  expect(proxy.requests(DescribeTopicPartitions)).toHaveLength(2);
});

test("--last counts records, not the offsets that transactions' markers take", async () => {
  const topic = await createTopic();
  const args = ['-b', brokers.join(), '-P', '-t', topic, '-X', `transactional.id=${topic}`];
  for (const stdin of ['a\nb\n', 'c\n', 'd\n']) expect(await kcat.run(args, { stdin })).toMatchObject({ exitCode: 0 });
  const ends = () =>
    newKafka()
      .admin()
      .listOffsets([{ topic, partition: 0, timestamp: 'latest' }]);
  await eventually(async () => expect(await ends()).toMatchObject([{ offset: 7n }]));
  const last = async (count: number) =>
    (await drover.run(['consume', ...words(`--topic ${topic} --last ${count} --until-end`)])).lines;
  expect(await last(3)).toEqual(['b', 'c', 'd']);
  expect(await last(100)).toEqual(['a', 'b', 'c', 'd']);
});

test("consume prints lists as Java's ListDeserializer does", async () => {
  const topic = await createTopic();
  // [7, null, -1] with entries of one width, and ['é', null, ''] with a length for each.
  const key = Buffer.from('00 00000001 00000001 00000003 00000007 ffffffff'.replaceAll(' ', ''), 'hex');
  const value = Buffer.from('01 00000003 00000002 c3a9 ffffffff 00000000'.replaceAll(' ', ''), 'hex');
  await newKafka().producer().send({ topic, key, value });
  const properties = Object.entries({ key: 'Integer', value: 'String' }).flatMap(([part, kind]) => [
    `${part}.deserializer=${builtIn('List')}`,
    `${part}.deserializer.default.list.${part}.serde.type=java.util.ArrayList`,
    `${part}.deserializer.default.list.${part}.serde.inner=org.apache.kafka.common.serialization.Serdes$${kind}Serde`,
  ]);
  const flags = each('--formatter-property', `print.key=true ${properties.join(' ')}`);
  await expectSameOutput(
    consoleConsumer,
    'consume',
    `--topic ${topic} --partition 0 --offset 0 --max-messages 1 ${flags}`,
  );
});

test.each([
  ['Offsets', '__consumer_offsets'],
  ['GroupMetadata', '__consumer_offsets'],
  ['TransactionLog', '__transaction_state'],
])("consume prints what the coordinators wrote as Java's %sMessageFormatter does", async (name, internal) => {
  const [topic, copy, id] = [await createTopic(), await createTopic(), uniqueName('grüppe')];
  const kafka = newKafka();
  const start = Date.now();
  const producer = kafka.producer({ transactionalId: id });
  await producer.transaction((tx) => tx.send({ topic, value: 'x' }));
  const member = kafka.consumer({ groupId: id, topics: [topic], autoOffsetReset: 'earliest' });
  await member.run(() => undefined, { untilEnd: true });
  await member.close();
  await kafka.admin().deleteGroups([id]);

  // Both tools read a copy of this test's own records, since others write to that topic meanwhile.
  const own = await drover.run([
    'consume',
    ...words(`--topic ${internal} --from-datetime ${start} --until-end --json --grep ${id}`),
  ]);
  await drover.run(['produce', ...words(`--topic ${copy} --json`)], { stdin: own.stdout });
  const formatter = `org.apache.kafka.tools.consumer.${name}MessageFormatter`;
  const flags = words(
    `--topic ${copy} --partition 0 --offset 0 --max-messages ${own.lines.length} --formatter ${formatter}`,
  );
  const [theirs, ours] = [await consoleConsumer.run(flags), await drover.run(['consume', ...flags])];
  expect(ours.lines.length).toBeGreaterThan(1);
  // Java's tool puts nothing between records.
  expect(ours.lines.join('')).toBe(theirs.stdout);
  const where = `key.data.${name === 'TransactionLog' ? 'transactionalId' : 'group'}=${id}`;
  const search = words(`--topic ${copy} --from-beginning --until-end --formatter ${formatter} --where ${where}`);
  expect((await drover.run(['consume', ...search])).lines).toEqual(ours.lines);
});
