import { startBroker, type EmbeddedBroker } from 'drover-kafka/testing';
import { expect, test } from 'vitest';
import { ConsumerGroupDescribe } from '../../src/protocol/apis/admin/consumer-group-describe.js';
import { readBatchHeader } from '../../src/records/batch-header.js';
import { COMPRESSION_TYPES } from '../../src/records/compression/codecs.js';
import { valuesIn } from '../broker/fixture.js';
import { describeTopic, fetch } from '../broker/requests.js';
import { Wire } from '../broker/wire.js';
import { eventually } from '../support/eventually.js';
import { consoleConsumer, consoleProducer, consumerGroups } from '../support/java/java.js';
import { kcat } from '../support/process.js';

const billing = { groupId: 'billing', topic: 'orders' };

const words = (command: string) => command.split(' ');
const linesOf = (values: string[]) => ({ stdin: values.map((value) => `${value}\n`).join('') });
const kcatAt = ({ brokers }: EmbeddedBroker, flags: string) => words(`-b ${brokers.join()} ${flags}`);
const javaAt = ({ brokers }: EmbeddedBroker, flags: string) => words(`--bootstrap-server ${brokers.join()} ${flags}`);

const peers = [
  {
    name: 'kcat',
    produce: (broker: EmbeddedBroker, values: string[], codec = 'none') =>
      kcat.run(kcatAt(broker, `-P -t orders -z ${codec}`), linesOf(values)),
    consume: (broker: EmbeddedBroker, count: number) =>
      kcat.run(kcatAt(broker, `-G billing -X auto.offset.reset=earliest -c ${count} orders`)),
  },
  {
    name: "Java's console client",
    produce: (broker: EmbeddedBroker, values: string[], codec = 'none') =>
      consoleProducer.run(javaAt(broker, `--topic orders --compression-codec ${codec}`), linesOf(values)),
    consume: (broker: EmbeddedBroker, count: number) =>
      consoleConsumer.run(javaAt(broker, `--topic orders --group billing --from-beginning --max-messages ${count}`)),
  },
];

test.each(peers)('$name produces, consumes as a group, and resumes from its commits', async ({ produce, consume }) => {
  await using broker = await startBroker({ nodes: 3, topics: { orders: 3 } });
  for (const values of [words('a b c d'), words('e f g')]) {
    expect(await produce(broker, values)).toMatchObject({ exitCode: 0 });
    expect((await consume(broker, values.length)).lines.sort()).toEqual(values);
    await broker.waitForCommit({ ...billing, timeoutMs: 0 });
  }
});

test.each(peers)('$name compresses with every codec, and reads all back', async ({ produce, consume }) => {
  await using broker = await startBroker({ topics: { orders: 1 } });
  const wire = new Wire(broker.brokers[0]);
  const topic = await describeTopic(wire, 'orders');
  // librdkafka sends a batch as it is unless compression makes it smaller.
  const values = COMPRESSION_TYPES.map((codec) => codec.repeat(100));
  for (const [offset, codec] of COMPRESSION_TYPES.entries()) {
    await produce(broker, values.slice(offset, offset + 1), codec);
    const { records } = await fetch(wire, topic, { fetchOffset: BigInt(offset) });
    expect(records && readBatchHeader(records, 0)?.compression).toBe(codec);
  }
  expect(valuesIn(broker)).toEqual(values);
  expect((await consume(broker, values.length)).lines).toEqual(values);
});

test("Java's consumer follows moves and a stopped node, finds a truncation, and is seen by Java's group tool", async () => {
  await using broker = await startBroker({ nodes: 3, topics: { orders: 1 } });
  const orders = { topic: 'orders', partition: 0 };
  const flags = '--topic orders --group billing --from-beginning --command-property auto.commit.interval.ms=100';
  const consumer = consoleConsumer.start(javaAt(broker, flags));
  const sent: string[] = [];
  const passOn = async (...values: string[]) => {
    sent.push(...values);
    await kcat.run(kcatAt(broker, '-P -t orders'), linesOf(values));
    await eventually(() => expect(consumer.lines).toEqual(sent));
    await broker.waitForCommit(billing);
  };

  await passOn('a', 'b', 'c');
  broker.moveLeader(orders, { nodeId: 2, truncateTo: 1n });
  await passOn('d', 'e', 'f');
  broker.moveCoordinator('billing', { nodeId: 2 });
  await passOn('g');
  await broker.stopNode(2);
  await passOn('h');

  const { stdout } = await consumerGroups.run(javaAt(broker, '--describe --group billing'));
  expect(stdout).toMatch(/billing +orders +0 +6 +6 +0 +console-consumer-/);
});

function startJavaMember(broker: EmbeddedBroker, ...properties: string[]) {
  const flags = ['auto.commit.interval.ms=100', ...properties].map((property) => `--command-property ${property}`);
  return consoleConsumer.start(javaAt(broker, `--topic orders --group billing --from-beginning ${flags.join(' ')}`));
}

/** Writes one record to each of two partitions, and waits until both are committed. */
async function passOnPair(broker: EmbeddedBroker, prefix: string) {
  for (const partition of [0, 1])
    await kcat.run(kcatAt(broker, `-P -t orders -p ${partition}`), linesOf([`${prefix}${partition}`]));
  await broker.waitForCommit(billing);
}

test.each([
  { protocol: 'classic', api: 'OffsetCommit', epochField: 'generationIdOrMemberEpoch' },
  { protocol: 'consumer', api: 'ConsumerGroupHeartbeat', epochField: 'memberEpoch' },
] as const)("Java's static $protocol member restarts without a rebalance", async ({ protocol, api, epochField }) => {
  await using broker = await startBroker({ nodes: 3, topics: { orders: 2 } });
  const epochs = new Set<number>();
  broker.intercept(api, ({ request }) => void epochs.add(Number(request[epochField])));
  for (const prefix of 'ab') {
    const consumer = startJavaMember(broker, `group.protocol=${protocol}`, 'group.instance.id=one');
    await passOnPair(broker, prefix);
    expect((await consumer.stop()).lines.sort()).toEqual([`${prefix}0`, `${prefix}1`]);
  }
  expect([...epochs].filter((epoch) => epoch > 0)).toHaveLength(1);
  const { stdout } = await consumerGroups.run(javaAt(broker, '--describe --members --group billing'));
  expect(stdout).toMatch(/billing +\S+ +one +\S+ +console-consumer +2/);
});

test("Java's consumers of both protocols share a group, which turns classic again", async () => {
  await using broker = await startBroker({ topics: { orders: 2 } });
  const old = startJavaMember(broker, 'group.protocol=classic', 'heartbeat.interval.ms=200');
  await passOnPair(broker, 'a');
  const modern = startJavaMember(broker, 'group.protocol=consumer');
  const wire = new Wire(broker.brokers[0]);
  await eventually(async () => {
    const request = { groupIds: ['billing'], includeAuthorizedOperations: false };
    const { groups } = await wire.ask(ConsumerGroupDescribe, request);
    expect(groups).toMatchObject([{ groupState: 'Stable', members: [{ memberType: 0 }, { memberType: 1 }] }]);
  });
  await passOnPair(broker, 'b');
  const { lines } = await modern.stop();
  expect(lines).toHaveLength(1);
  await passOnPair(broker, 'c');
  expect([...lines, ...(await old.stop()).lines].sort()).toEqual(words('a0 a1 b0 b1 c0 c1'));
});
