import { expect, test } from 'vitest';
import { TASK_COUNT } from '../../../src/mirror/flow.js';
import { DescribeConfigs } from '../../../src/protocol/apis/admin/describe-configs.js';
import { EndTxn } from '../../../src/protocol/apis/end-txn.js';
import { Metadata } from '../../../src/protocol/apis/metadata.js';
import { Produce } from '../../../src/protocol/apis/produce.js';
import { ErrorCode } from '../../../src/protocol/error-codes.js';
import { eventually, newKafka, warningsOf } from '../../support/kafka.js';
import { assertCopied, writeTransactions } from '../../support/mirror/evidence.js';
import { newPair } from '../../support/mirror/mirrors.js';
import { drover } from '../../support/process.js';
import { startProxy } from '../../support/proxy/proxy.js';

const isOfRecords = ({ request }) => !request.transactionalId.includes('-task-');

/** A mirror that has copied a first round, and reaches the target through a proxy. */
async function behindProxy() {
  const pair = await newPair('target', { partitions: 3 });
  const write = () => writeTransactions(pair.source, { topic: pair.topic, partitions: 3, rounds: 3 });
  const copied = () => eventually(() => assertCopied(pair.source, pair.target, pair.topic));
  await write();
  await pair.copy();
  return { pair, write, copied, proxy: await startProxy(pair.to) };
}

test('processes share the partitions, and each that ends has seen all of them copied', async () => {
  const pair = await newPair('target', { partitions: TASK_COUNT });
  const { source, target, topic } = pair;
  const [first, second] = [pair.start(), pair.start()];
  await expect.poll(() => [first, second].map(({ mirror }) => mirror.status().partitions.length)).toEqual([6, 6]);
  const writing = writeTransactions(source, { topic, partitions: TASK_COUNT, rounds: 30 });
  await expect.poll(() => second.mirror.status().records).toBeGreaterThan(0);
  await second.mirror.close();
  await writing;

  await pair.copy();

  await assertCopied(source, target, topic);
  await first.mirror.close();
  expect([await first.ended, await second.ended]).toEqual([undefined, undefined]);
});

test.each([
  { api: Produce, name: 'a write' },
  { api: EndTxn, name: 'a commit' },
])('nothing is repeated when the answer to $name is lost', async ({ api }) => {
  const { pair, write, copied, proxy } = await behindProxy();
  const { mirror } = pair.start({}, { target: newKafka({ brokers: proxy.brokers }) });
  await expect.poll(() => mirror.status().problem).toBeNull();
  proxy.onResponse(api, () => 'cut', { times: 2 });
  await write();
  await copied();
  await write();
  await copied();
  expect(await mirror.verify()).toMatchObject({ difference: null });
});

test("a killed process's open transaction is aborted by the next, and is no foreign write", async () => {
  const { pair, write, proxy } = await behindProxy();
  await write();
  const commit = proxy.holdRequests(EndTxn, { when: isOfRecords });
  const killed = drover.start(pair.args('--target', proxy.brokers.join()).toSpliced(3, 2));
  await commit.reached;
  await killed.stop('SIGKILL');
  await proxy.close();

  expect(await pair.command('--until-end')).toMatchObject({ exitCode: 0, stderr: '' });
  await assertCopied(pair.source, pair.target, pair.topic);
});

test('a commit that arrives once another process has claimed the task fails, though that has written nothing', async () => {
  const { pair, write, copied, proxy } = await behindProxy();
  await write();
  const commit = proxy.holdRequests(EndTxn, { when: isOfRecords });
  const zombie = drover.start(pair.args('--target', proxy.brokers.join()).toSpliced(3, 2));
  const held = await commit.reached;
  zombie.process.kill('SIGSTOP');

  const other = await startProxy(pair.to);
  const firstWrite = other.holdRequests(Produce, { when: isOfRecords });
  drover.start(pair.args('--target', other.brokers.join()).toSpliced(3, 2));
  await firstWrite.reached;
  commit.release();
  await expect.poll(() => held.response?.errorCode).toBeGreaterThan(0);
  zombie.process.kill('SIGCONT');
  firstWrite.release();

  await write();
  await copied();
  expect(await zombie.stop()).toMatchObject({ exitCode: 0 });
});

test('it waits for topics that another process is just making', async () => {
  const { pair, write, copied, proxy } = await behindProxy();
  await write();
  proxy.onResponse(
    Metadata,
    ({ response }) => {
      for (const topic of response.topics)
        Object.assign(topic, { errorCode: ErrorCode.LEADER_NOT_AVAILABLE, partitions: [] });
    },
    { when: ({ response }) => response.topics.some(({ name }) => name.endsWith(pair.id)), times: 3 },
  );
  proxy.onResponse(
    DescribeConfigs,
    ({ response }) => {
      for (const result of response.results) result.errorCode = ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
    },
    { times: 1 },
  );

  await pair.mirror({}, { target: newKafka({ brokers: proxy.brokers }) }).run({ untilEnd: true });

  await copied();
});

test('a partition of the source that has no leader holds up no other', async () => {
  const pair = await newPair('target', { partitions: 2 });
  const { source, target, topic } = pair;
  await writeTransactions(source, { topic, partitions: 2, rounds: 1 });
  const proxy = await startProxy(pair.from);
  const mend = proxy.onResponse(Metadata, ({ response }) => {
    for (const partition of response.topics.flatMap(({ partitions }) => partitions))
      if (partition.partitionIndex === 1) partition.leaderId = -1;
  });
  const degraded = newKafka({ brokers: proxy.brokers });
  const { mirror } = pair.start({}, { source: degraded });

  await expect.poll(() => mirror.status().records).toBe(20);
  expect(warningsOf(degraded).join()).toContain(`a leader of the source's ${topic}-1`);
  mend();
  await eventually(() => assertCopied(source, target, topic));
});

test('closing the client stops the mirror in good order', async () => {
  const pair = await newPair();
  await pair.write(['a']);
  const { mirror, ended } = pair.start();
  await expect.poll(() => mirror.status().records).toBe(1);
  await pair.target.close();
  expect(await ended).toBeUndefined();
  expect(warningsOf(pair.target)).toEqual([]);
});
