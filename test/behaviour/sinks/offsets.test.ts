import { registerMetrics } from 'drover-kafka';
import { Registry } from 'prom-client';
import { describe, expect, test } from 'vitest';
import { deferred } from '../../../src/base/wait.js';
import { brokerHas, needs } from '../../support/features.js';
import { createTopic, newKafka, uniqueName, warningsOf } from '../../support/kafka.js';
import { range, write } from '../../support/records.js';
import { commitOf } from '../../support/running.js';
import { numbered, numberedTopic, QUICK_CONSUMER } from '../../support/sinks.js';
import { MemorySink } from './memory-sink.js';

const outage = () => Object.assign(new Error('The table is away.'), { retriable: true });

describe('offsets', () => {
  test("come from the table alone, and go to Kafka so that the group's lag shows", async () => {
    const topic = await numberedTopic(10);
    const sink = new MemorySink(topic);
    const moveGroup = (offset) =>
      newKafka()
        .consumer({ groupId: sink.groupId })
        .commit([{ topic, partition: 0, offset }]);
    await moveGroup(7n);
    await sink.land();
    await moveGroup(2n);
    await write(topic, numbered(10, 15));
    expect(await sink.land()).toMatchObject({ rowsWrittenTotal: 5, commitTotal: 1 });
    expect(sink.ids).toEqual(range(0, 15));
    expect(await commitOf(sink.groupId, { topic, partition: 0 })).toMatchObject({ offset: 15n });
  });

  test('pass markers and aborted records, so that lag reaches 0', async () => {
    needs('offsets in transactions');
    const topic = await createTopic();
    const sink = new MemorySink(topic);
    void sink.start();
    const producer = newKafka().producer({ transactionalId: uniqueName('writer') });
    await producer.transaction((transaction) => transaction.send({ topic, value: '{"id":0}' }));
    const aborted = producer.transaction(async (transaction) => {
      await transaction.send({ topic, value: '{"id":1}' });
      await producer.flush();
      throw new Error('No.');
    });
    await expect(aborted).rejects.toThrow();
    await expect.poll(() => commitOf(sink.groupId, { topic, partition: 0 })).toMatchObject({ offset: 4n });
    expect(sink.ids).toEqual([0]);
  });

  test('of records that expired unread stop the sink, until it is told to go on', async () => {
    const topic = await numberedTopic(3);
    const [sink, kafka] = [new MemorySink(topic), newKafka()];
    await sink.land();
    await write(topic, numbered(3, 10));
    await kafka.admin().deleteRecords([{ topic, partition: 0, offset: 8n }]);
    await expect(sink.land()).rejects.toThrow(/Offsets 3 to 7 .* were deleted/);
    await sink.land({ skipExpired: true }, kafka);
    expect(sink.ids).toEqual([0, 1, 2, 8, 9]);
    expect(warningsOf(kafka)).toEqual([expect.stringMatching(/Offsets 3 to 7/)]);
  });

  test('of a second group on the same topic are refused', async () => {
    const sink = new MemorySink(await numberedTopic(3));
    await sink.land();
    await expect(sink.land({ groupId: uniqueName('other') })).rejects.toThrow(`The group '${sink.groupId}' writes`);
    expect(sink.ids).toEqual(range(0, 3));
  });

  test.each(['stopped', 'running'])('notice a topic that is remade while the sink is %s', async (state) => {
    const topic = await numberedTopic(5);
    const sink = new MemorySink(topic);
    const first = (state === 'running' ? sink.start() : sink.land()).catch((error) => error);
    await expect.poll(() => sink.ids).toEqual(range(0, 5));
    if (state === 'stopped') await first;
    await newKafka().admin().deleteTopics([topic]);
    await createTopic({ name: topic });
    // Without ids, only an offset past the end tells.
    const count = brokerHas('topic ids in fetches') ? 8 : 2;
    await write(topic, numbered(5, 5 + count));
    const error = await (state === 'running' ? first : sink.land().catch((thrown) => thrown));
    expect(error).toMatchObject({ code: 'SINK_OFFSETS_INVALID', message: expect.stringMatching(/made anew/) });
    expect(sink.ids).toEqual(range(0, 5));

    needs('topic ids');
    await sink.land({ groupId: uniqueName('new') });
    expect(sink.ids).toEqual(range(0, 5 + count));
  });

  test("fence a former owner, which then goes on from the table's", async () => {
    const topic = await numberedTopic(10);
    const sink = new MemorySink(topic);
    const [reached, released] = [deferred(), deferred()];
    sink.beforeCommit = () => (reached.resolve(), released.promise);
    const running = sink.land();
    await reached.promise;
    const { topicId } = (await newKafka().admin().describeTopics([topic]))[0];
    sink.offsets.set([topic, topicId, 0].join(), { topic, topicId, partition: 0, groupId: sink.groupId, offset: 6n });
    released.resolve();
    expect(await running).toMatchObject({ fencedCommitTotal: 1, rowsWrittenTotal: 4 });
    expect(sink.ids).toEqual(range(6, 10));
  });

  test.each(['classic', 'consumer'])(
    'are handed over in a rebalance of a %s group, with nothing read twice',
    async (groupProtocol) => {
      if (groupProtocol === 'consumer') needs('the consumer protocol');
      const topic = await numberedTopic(40, 4);
      const sink = new MemorySink(topic);
      const stop = new AbortController();
      const consumer = groupProtocol === 'classic' ? QUICK_CONSUMER : { groupProtocol, fetchMaxWaitMs: 20 };
      const start = () => sink.start({ flushIntervalMs: 600_000, consumer, signal: stop.signal });
      const read = (...all) => all.reduce((sum, each) => sum + each.metrics().consumer.recordsConsumedTotal, 0);
      const first = start();
      await expect.poll(() => read(first)).toBe(40);
      expect(sink.rows).toEqual([]);
      const second = start();
      await expect.poll(() => second.metrics().consumer.assignedPartitions).toBe(2);
      await write(topic, numbered(40, 80, 4));
      await expect.poll(() => read(first, second)).toBe(80);
      stop.abort();
      expect(await Promise.all([first, second])).toMatchObject([{ rowsWrittenTotal: 60 }, { rowsWrittenTotal: 20 }]);
      expect(sink.ids).toEqual(range(0, 80));
    },
  );
});

describe('a commit', () => {
  test('begins when half of the memory is full, and reading stops when all of it is', async () => {
    const sink = new MemorySink(await numberedTopic(1_000, 3));
    const released = deferred();
    sink.beforeCommit = () => released.promise;
    const running = sink.land({ bufferMemory: 2_000_000 });
    await expect.poll(() => running.metrics().bufferBytes).toBeGreaterThanOrEqual(2_000_000);
    expect(running.metrics().consumer.recordsConsumedTotal).toBe(200);
    released.resolve();
    await running;
    expect(sink.commits).toEqual(Array(10).fill(100));
    expect(sink.ids).toEqual(range(0, 1_000));
  });

  test('is made of what has been read when its Kafka closes', async () => {
    const [sink, kafka] = [new MemorySink(await numberedTopic(5)), newKafka()];
    const running = sink.start({ flushIntervalMs: 600_000 }, kafka);
    await expect.poll(() => running.metrics().consumer.recordsConsumedTotal).toBe(5);
    await kafka.close();
    expect([sink.ids, running.isClosed, running.health().state]).toEqual([range(0, 5), true, 'closed']);
  });

  test.each(['beforeCommit', 'afterCommit'])(
    'that fails at %s shows in health() and the metrics until the table is up to date',
    async (hook) => {
      const sink = new MemorySink(await numberedTopic(100, 2));
      const released = deferred();
      let failures = 1;
      sink[hook] = () => (failures-- > 0 ? Promise.reject(outage()) : undefined);
      const open = sink.open.bind(sink);
      sink.open = (request) => (failures > 0 ? open(request) : released.promise.then(() => open(request)));
      const [running, registry] = [sink.start(), new Registry()];
      registerMetrics(registry, running);
      await expect
        .poll(() => running.health())
        .toMatchObject({ live: true, ready: false, reason: 'The table is away.' });
      released.resolve();
      await expect.poll(() => running.health()).toMatchObject({ live: true, ready: true, reason: null });
      await expect
        .poll(() => registry.metrics())
        .toContain(`drover_sink_rows_total{consumergroup="${sink.groupId}"} 100`);
      expect(await registry.metrics()).toContain(`drover_sink_failures_total{consumergroup="${sink.groupId}"} 1`);
      expect(sink.ids).toEqual(range(0, 100));
    },
  );

  test('that fails for good stops the sink', async () => {
    const sink = new MemorySink(await numberedTopic(1));
    sink.beforeCommit = () => Promise.reject(new Error('No rights.'));
    const running = sink.start();
    await expect(running).rejects.toThrow('No rights.');
    expect(running.health()).toMatchObject({ live: false, state: 'failed', reason: 'No rights.' });
  });
});

test('a sink that is to end gives up on a destination that has never answered', async () => {
  const sink = new MemorySink(await numberedTopic(1));
  sink.open = () => Promise.reject(outage());
  await expect(sink.land({ consumer: { defaultApiTimeoutMs: 200 } })).rejects.toThrow('The table is away.');
});

test('a sink that is to end refuses a topic that does not exist, and creates no table', async () => {
  const sink = new MemorySink(uniqueName('mistyped'));
  await expect(sink.land()).rejects.toMatchObject({ code: 'UNKNOWN_TOPIC_OR_PARTITION' });
  expect(sink.columns).toBeUndefined();
});
