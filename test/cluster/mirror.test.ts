import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startKafka, type KafkaCluster } from '../../scripts/kafka/cluster.js';
import { JoinGroup } from '../../src/protocol/apis/join-group.js';
import { SyncGroup } from '../../src/protocol/apis/sync-group.js';
import { newFolder } from '../support/folder.js';
import { startJavaClients } from '../support/java/java-clients.js';
import { createTopic, eventually, newKafka, uniqueName } from '../support/kafka.js';
import {
  assertCopied,
  assertTranslated,
  heldIn,
  scatterGroups,
  writeTransactions,
} from '../support/mirror/evidence.js';
import { Pair } from '../support/mirror/mirrors.js';
import { drover, type Child } from '../support/process.js';
import { startProxy } from '../support/proxy/proxy.js';
import { range } from '../support/records.js';
import { PASSWORD, startSecuredKafka, type SecuredKafka } from '../support/security/secured-kafka.js';

const { saved } = newFolder();
const PATIENTLY = { timeoutMs: 120_000 };
let old: KafkaCluster;
let secured: SecuredKafka;

beforeAll(async () => {
  [old, secured] = await Promise.all([
    startKafka({ release: '2.4.1', properties: { 'zookeeper.session.timeout.ms': 10_000 } }),
    startSecuredKafka(),
  ]);
});
afterAll(() => Promise.all([old.close(), secured.close()]));

/** The tests look through the plain listener. The mirror logs in over TLS. */
function between(direction: string, [username, password] = ['app', PASSWORD]) {
  const isUp = direction === 'Kafka 2.4 to a secured cluster';
  const pair = isUp ? new Pair(old.brokers, secured.plaintext) : new Pair(secured.plaintext, old.brokers);
  const login = `security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.username=${username}\nsasl.password=${password.replaceAll('\\', '\\\\')}\nssl.ca.location=${secured.file('ca.pem')}\n`;
  const args = (...more: string[]) =>
    pair
      .args(isUp ? '--target-config' : '--source-config', saved(`${username}.properties`, login), ...more)
      .map((word) => (word === secured.plaintext.join() ? secured.sasl : word));
  return { pair, args };
}

describe.each(['Kafka 2.4 to a secured cluster', 'a secured cluster to Kafka 2.4'])('from %s', (direction) => {
  test("Java's consumer reads the same on both sides, with every codec, transactions and compaction", async () => {
    const { pair, args } = between(direction);
    const { topic } = pair;
    const [ofSource, ofTarget] = [startJavaClients(pair.from), startJavaClients(pair.to)];
    await pair.createSource({
      configs: { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': '0', 'segment.ms': '60000' },
    });
    const then = Date.now() - 600_000;
    for (const codec of ['none', 'gzip', 'snappy', 'lz4', 'zstd']) {
      const producer = await ofSource.producer({ 'compression.type': codec, 'transactional.id': `${topic}-${codec}` });
      const records = (name: string, keyOf: (index: number) => string) =>
        range(0, 30).map((index) => ({
          key: keyOf(index),
          value: index === 1 ? null : `${name} ${index}`,
          timestamp: then + index,
          headers: [['h', null] as const, ['h', codec] as const],
        }));
      for (const [name, end] of [
        ['whole', 'commit'],
        ['aborted', 'abort'],
        ['holed', 'commit'],
      ] as const) {
        await producer.begin();
        const all = records(name, (index) =>
          name === 'holed' && index % 3 === 0 ? 'again' : `${codec} ${name} ${index}`,
        );
        await producer.send(topic, name === 'holed' ? all : all.toSpliced(1, 1));
        await producer[end]();
      }
    }
    // A later timestamp rolls the segment, and only closed segments are cleaned.
    await (await ofSource.producer()).send(topic, [{ key: 'last', value: '', timestamp: Date.now() + 120_000 }]);
    await eventually(
      async () =>
        expect((await heldIn(pair.source, topic))[0].filter(({ content }) => content.includes('again'))).toHaveLength(
          1,
        ),
      PATIENTLY,
    );
    const stem = uniqueName('group');
    const groupIds = await scatterGroups(pair.source, topic, stem, 50);

    const { exitCode, stdout, stderr } = await drover.run(args('--until-end', '--json', '--groups', `${stem}.*`));

    expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: '' });
    expect(JSON.parse(stdout).batchesPassedThrough).toBeGreaterThanOrEqual(5);
    expect(JSON.parse(stdout).batchesEncoded).toBeGreaterThanOrEqual(5);
    const read = async (java: typeof ofSource) =>
      (await java.read(topic)).records.map(({ key, value, headers, timestamp }) => ({
        key,
        value,
        headers,
        timestamp,
      }));
    const originals = await read(ofSource);
    expect(originals).toHaveLength(5 * (29 + 20) + 2);
    expect(await read(ofTarget)).toEqual(originals);
    await assertTranslated(pair.source, pair.target, topic, groupIds);
    expect(await drover.run(args('--verify'))).toMatchObject({ exitCode: 0 });
  });

  test('through SIGKILL, a paused process and an outage, nothing is missing or repeated, and 1,000 offsets are exact', async () => {
    const { pair, args } = between(direction);
    const { source, target, topic } = pair;
    const partitions = 10;
    await pair.createSource({ partitions });
    const write = (options = {}) =>
      writeTransactions(source, { topic, partitions, size: 5, ...options }, { compressionType: 'lz4' });
    const ends = range(0, partitions).map((partition) => ({ topic, partition, timestamp: 'latest' as const }));
    const admin = target.admin();
    const committed = async () =>
      (await admin.listOffsets(ends, { isolationLevel: 'read_committed' })).map(({ offset }) => offset);
    const started: Child[] = [];
    const start = () => started[started.push(drover.start(args())) - 1];
    const untilAllMove = async () => {
      const before = await eventually(committed, PATIENTLY);
      const stuck = async () => (await committed()).filter((offset, index) => offset < before[index] + 30n);
      const said = () => started.map(({ process, stderr }) => `exit code ${process.exitCode}: ${stderr}`).join('\n');
      await eventually(async () => expect(await stuck(), said()).toEqual([]), PATIENTLY);
    };
    const enough = new AbortController();
    const writing = write({ rounds: Infinity, signal: enough.signal });
    onTestFinished(() => (enough.abort(), writing));

    const [killed, paused] = [start(), start()];
    await untilAllMove();
    await killed.stop('SIGKILL');
    await untilAllMove();
    paused.process.kill('SIGSTOP');
    const last = start();
    await untilAllMove();
    paused.process.kill('SIGCONT');
    await untilAllMove();
    enough.abort();
    await writing;
    await write({ rounds: 30 });
    await old.stopNode(1, 'SIGKILL');
    if (pair.to === old.brokers) await write();
    // It cannot register until ZooKeeper has ended the session of the process that was killed.
    await eventually(() => old.startNode(1), PATIENTLY);
    await write();

    await eventually(() => assertCopied(source, target, topic), PATIENTLY);
    for (const mirror of [paused, last]) expect(await mirror.stop()).toMatchObject({ exitCode: 0 });
    const stem = uniqueName('group');
    const groupIds = await scatterGroups(source, topic, stem, 1_000);
    expect(await drover.run(args('--until-end', '--groups', `${stem}.*`))).toMatchObject({ exitCode: 0 });
    expect(await assertTranslated(source, target, topic, groupIds)).toBe(1_000);
  });
});

// That release never ends the session of such a member (KAFKA-9752).
test.each(['leader', 'follower'])(
  'on Kafka 2.4, a new %s that dies before it has its tasks is replaced',
  async (role) => {
    const pair = new Pair(secured.plaintext, old.brokers);
    const { source, target, topic } = pair;
    await pair.createSource({ partitions: 2 });
    const first = drover.start(pair.args());
    await eventually(() => assertCopied(source, target, topic));
    const startHeld = async () => {
      const proxy = await startProxy(pair.to);
      const [join, sync] = [proxy.holdRequests(JoinGroup), proxy.holdRequests(SyncGroup)];
      const child = drover.start(pair.args('--target', proxy.brokers.join()).toSpliced(3, 2));
      await join.reached;
      return { proxy, join, sync, child };
    };
    const arrivals = await Promise.all([startHeld(), startHeld()]);
    // Both get into one generation, since the group waits for the first process.
    await first.stop('SIGKILL');
    for (const { join } of arrivals) join.release();
    const syncs = await Promise.all(arrivals.map(({ sync }) => sync.reached));
    const leader = syncs.findIndex(({ request }) => request.assignments.length === 2);
    expect(leader).not.toBe(-1);
    const [killed, survivor] = (leader === 0) === (role === 'leader') ? arrivals : arrivals.toReversed();

    await killed.child.stop('SIGKILL');
    await killed.proxy.close();
    survivor.sync.release();

    await writeTransactions(source, { topic, partitions: 2 });
    await eventually(() => assertCopied(source, target, topic), { timeoutMs: 75_000 });
  },
);

test('messages of the old formats are copied as records', async () => {
  for (const version of ['0.9.0', '0.10.2']) {
    const pair = new Pair(old.brokers, secured.plaintext);
    await pair.createSource({ configs: { 'message.format.version': version } });
    for (const compressionType of ['none', 'gzip'] as const) {
      const producer = pair.source.producer({ compressionType, enableIdempotence: false });
      await producer.sendAll(range(0, 5).map((index) => ({ topic: pair.topic, key: 'k', value: String(index) })));
      expect(await pair.copy()).toMatchObject({ records: 5 });
    }
    await assertCopied(pair.source, pair.target, pair.topic);
  }
});

test('a topic that is remade on Kafka 2.4, which has no topic ids, stops the copy', async () => {
  const pair = new Pair(old.brokers, secured.plaintext);
  await pair.createSource();
  await pair.write(['old']);
  await pair.copy();
  await pair.source.admin().deleteTopics([pair.topic]);
  await pair.createSource();
  await pair.write(['new', 'newer']);
  await expect(pair.copy()).rejects.toMatchObject({ code: 'MIRROR_TOPIC_REMADE' });
});

test('three clusters with one id, as container images start them, are neither one cluster nor a loop', async () => {
  const [second, third] = await Promise.all([startKafka(), startKafka()]);
  onTestFinished(async () => {
    await Promise.all([second.close(), third.close()]);
  });
  const chain = [secured.plaintext, second.brokers, third.brokers, secured.plaintext];
  const [first, next, back] = range(0, 3).map((index) => new Pair(chain[index], chain[index + 1]));
  const options = { include: [first.topic] };
  const idOf = async ({ source }: Pair) => (await source.admin().describeCluster()).clusterId;
  expect(new Set(await Promise.all([first, next, back].map(idOf))).size).toBe(1);
  await first.createSource();
  await first.write(['a']);

  await first.copy();
  await next.copy(options);

  await assertCopied(first.source, next.target, first.topic);
  await expect(back.copy(options)).rejects.toMatchObject({ code: 'MIRROR_LOOP' });
  await expect(
    drover.run(
      between('a secured cluster to Kafka 2.4')
        .args('--until-end')
        .map((word) => (word === old.brokers.join() ? secured.plaintext.join() : word)),
    ),
  ).resolves.toMatchObject({ stderr: expect.stringContaining('same cluster') });
});

test.each([
  { side: 'source', direction: 'a secured cluster to Kafka 2.4' },
  { side: 'target', direction: 'Kafka 2.4 to a secured cluster' },
])('the rights that the manual lists for the $side are enough', async ({ side, direction }) => {
  const { pair, args } = between(direction, ['guest', 'guest-s3cret']);
  const { topic } = pair;
  const groupId = uniqueName('group');
  await createTopic({ name: topic, brokers: pair.from });
  await pair.write(['a', 'b']);
  await pair.source.admin().alterConsumerGroupOffsets(groupId, [{ topic, partition: 0, offset: 1n }]);
  const allow = (resourceType, resourceName, operations: string) =>
    operations.split(' ').map((operation) => ({
      resourceType,
      resourceName,
      patternType: 'prefixed',
      principal: 'User:guest',
      operation,
      permissionType: 'allow',
    }));
  const acls =
    side === 'source'
      ? [allow('topic', topic, 'read describeConfigs'), allow('group', groupId, 'describe')]
      : [
          allow('topic', topic, 'create read write alter describeConfigs'),
          allow('topic', '__drover-mirror-', 'create read write describeConfigs'),
          allow('group', groupId, 'read'),
          allow('group', 'drover-mirror-', 'read'),
          allow('transactionalId', 'drover-mirror-', 'write'),
        ];
  await newKafka({ brokers: secured.plaintext }).admin().createAcls(acls.flat());

  expect(await drover.run(args('--until-end', '--groups', groupId))).toMatchObject({ exitCode: 0, stderr: '' });
  await assertTranslated(pair.source, pair.target, topic, [groupId]);
});
