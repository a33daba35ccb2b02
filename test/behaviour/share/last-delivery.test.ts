import { DeliveryLimitError, serde } from 'drover-kafka';
import { describe, expect, test } from 'vitest';
import { ShareFetch } from '../../../src/protocol/apis/share/share-fetch.js';
import { brokers, createTopic, newKafka, warningsOf } from '../../support/kafka.js';
import { nodeScript } from '../../support/process.js';
import { assigned, counted, range, readToEnd, throughProxy, type Entry } from '../../support/records.js';
import { Gates } from '../../support/running.js';
import { deliveryOf, leftIn, pollSome, queueOf, worker, type Queue } from '../../support/share.js';

const TWO_DELIVERIES = { configs: { 'share.delivery.count.limit': 2 } };

/** One record, whose next delivery is its last. */
async function nearlySpent(entries: readonly Entry[] = counted(1)): Promise<Queue> {
  const queue = await queueOf(entries, TWO_DELIVERIES);
  await using consumer = worker(queue);
  await pollSome(consumer);
  return queue;
}

async function lettersOf({ groupId }: Queue): Promise<string[]> {
  return (await readToEnd(assigned({ topic: `${groupId}.dlq`, partition: 0 }))).map(({ value }) => String(value));
}

test('by default, neither a record that kills the process nor those that run beside it vanish', async () => {
  const queue = await queueOf(counted(12), { configs: { 'share.delivery.count.limit': 3 } });
  const program = nodeScript(`
    import { writeSync } from 'node:fs';
    import { setTimeout as sleep } from 'node:timers/promises';
    import { Kafka } from 'drover-kafka';
    const [brokers, queue] = JSON.parse(process.argv[1]);
    const kafka = new Kafka({ brokers });
    await kafka.shareConsumer(queue).run(async ({ offset }, { stop }) => {
      await sleep(offset === 2n ? 2 : 20);
      if (offset === 2n) process.kill(process.pid, 'SIGKILL');
      writeSync(1, offset + '\\n');
      if (offset === 11n) stop();
    }, { concurrency: 6 });
    await kafka.close();`);
  const handled = new Set<number>();
  let outcome;

  do {
    outcome = await program.run([JSON.stringify([brokers, queue])]);
    for (const line of outcome.lines) handled.add(Number(line));
  } while (outcome.signal === 'SIGKILL');

  const kept = (await lettersOf(queue)).map(Number);
  expect(kept).toContain(2);
  expect(new Set([...handled, ...kept])).toEqual(new Set(range(0, 12)));
});

test('a record that kills the process ends as a dead letter, and the records around it are handled', async () => {
  const [queue, deadLetter] = await Promise.all([
    queueOf(counted(40), { configs: { 'share.delivery.count.limit': 4 } }),
    createTopic(),
  ]);
  const program = nodeScript(`
    import { writeSync } from 'node:fs';
    import { Kafka } from 'drover-kafka';
    const [brokers, queue, deadLetter] = JSON.parse(process.argv[1]);
    const kafka = new Kafka({ brokers });
    await kafka.shareConsumer(queue).run(({ offset }, { stop }) => {
      if (offset === 20n) process.kill(process.pid, 'SIGKILL');
      writeSync(1, offset + '\\n');
      if (offset === 39n) stop();
    }, { onFailure: { deadLetter } });
    await kafka.close();`);
  const handled = new Set<number>();
  let outcome;

  do {
    outcome = await program.run([JSON.stringify([brokers, queue, deadLetter])]);
    for (const line of outcome.lines) handled.add(Number(line));
  } while (outcome.signal === 'SIGKILL');

  expect(outcome).toMatchObject({ exitCode: 0, stderr: '' });
  const letters = await readToEnd(assigned({ topic: deadLetter, partition: 0 }));
  const poison = letters.find(({ value }) => String(value) === '20');
  expect(String(poison?.headers.get('drover.dlq.error.class'))).toBe('DeliveryLimitError');
  for (const { value } of letters) handled.add(Number(String(value)));
  expect([...handled].sort((a, b) => a - b)).toEqual(range(0, 40));
});

test("a restart loop under 'stop' ends in an error that names the topic that keeps the record", async () => {
  const queue = await queueOf(counted(200));
  const cause = new Error('Poison.');
  const handled = new Set<bigint>();
  const run = async () => {
    await using consumer = worker(queue);
    return await consumer
      .run(({ offset }, { stop }) =>
        offset === 100n ? Promise.reject(cause) : handled.add(offset).size === 199 && stop(),
      )
      .catch((error: unknown) => error);
  };

  expect([await run(), await run(), await run(), await run()]).toEqual([cause, cause, cause, cause]);
  expect(await newKafka().admin().listTopics()).not.toContain(`${queue.groupId}.dlq`);
  const last = await run();

  expect(last).toBeInstanceOf(DeliveryLimitError);
  expect(last).toMatchObject({
    offset: 100n,
    deliveryCount: 5,
    cause,
    message: expect.stringContaining(`kept in the topic '${queue.groupId}.dlq'`),
  });
  expect(await run()).toBeUndefined();
  expect(await lettersOf(queue)).toEqual(['100']);
});

describe('on its last delivery, a record', () => {
  test('goes to a policy first, and to the handler if that says to stop', async () => {
    const calls: string[] = [];
    const onFailure = (error: unknown) => {
      calls.push((error as DeliveryLimitError).code);
      return 'stop' as const;
    };

    await worker(await nearlySpent()).run((record, { stop }) => calls.push(deliveryOf(record)) && stop(), {
      onFailure,
    });

    expect(calls).toEqual(['DELIVERY_LIMIT_REACHED', '0#2']);
  });

  test('that cannot be deserialized is kept', async () => {
    const queue = await nearlySpent(['{']);

    const running = worker({ ...queue, value: serde.json() }).run(() => undefined);

    await expect(running).rejects.toMatchObject({ deliveryCount: 2, cause: { code: 'DESERIALIZATION_FAILED' } });
    expect(await lettersOf(queue)).toEqual(['{']);
  });

  test('is kept if its policy throws', async () => {
    const [queue, cause] = [await nearlySpent(), new Error('A slip.')];

    const running = worker(queue).run(() => undefined, { onFailure: () => Promise.reject(cause) });

    await expect(running).rejects.toMatchObject({ code: 'DELIVERY_LIMIT_REACHED', cause });
    expect(await lettersOf(queue)).toEqual(['0']);
  });

  test('is kept if it arrives after the run was told to stop', async () => {
    const queue = await nearlySpent();
    const { proxy, kafka } = await throughProxy();
    const hold = proxy.holdResponses(ShareFetch, {
      when: ({ response }) => response.responses.some(({ partitions }) => partitions[0]?.acquiredRecords.length),
    });
    const stop = new AbortController();
    const seen: string[] = [];
    const running = worker(queue, kafka).run((record) => seen.push(deliveryOf(record)), { signal: stop.signal });
    await hold.reached;

    stop.abort();
    hold.release();

    await expect(running).rejects.toBeInstanceOf(DeliveryLimitError);
    expect(seen).toEqual([]);
    expect(await lettersOf(queue)).toEqual(['0']);
  });

  test('keeps its handler when the lock is lost', async () => {
    const queue = await nearlySpent();
    const { proxy, kafka } = await throughProxy();
    const gates = new Gates(({ offset }) => String(offset));
    const consumer = worker(queue, kafka);
    void consumer.run(gates.handler, { concurrency: 2 });
    await expect.poll(() => gates.running).toEqual(['0']);

    proxy.cutConnections();

    await expect.poll(() => consumer.metrics().acknowledgementsErrorTotal).toBe(1);
    expect(gates.aborted).toEqual([]);
    gates.open();
  });

  test('that a caller of poll releases is kept, and named in a warning', async () => {
    const queue = await nearlySpent();
    const kafka = newKafka();
    const consumer = worker(queue, kafka);

    for (const record of await pollSome(consumer)) consumer.acknowledge(record, 'release');
    await consumer.commit();

    expect(warningsOf(kafka)).toEqual([
      expect.stringMatching(/Offset 0 of .* was copied/),
      expect.stringMatching(/Offset 0 of .* has had its last delivery/),
    ]);
    expect(await lettersOf(queue)).toEqual(['0']);
    expect(await leftIn(queue)).toEqual([]);
  });
});
