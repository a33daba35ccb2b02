/** These wait out real locks: as short as the broker allows, which is 15 seconds on its defaults. */
import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { brokers, newKafka } from '../../support/kafka.js';
import { nodeScript } from '../../support/process.js';
import { counted } from '../../support/records.js';
import { acceptCount, deliveryOf, failuresOf, leftIn, pollSome, queueOf, worker } from '../../support/share.js';

async function shortLocks(count: number, more: Record<string, string> = {}) {
  const queue = await queueOf(counted(count), { configs: more });
  const lockFor = async (lockMs: number, set = {}) => {
    const changes = {
      type: 'group',
      name: queue.groupId,
      set: { 'share.record.lock.duration.ms': lockMs, ...set },
    } as const;
    await newKafka().admin().incrementalAlterConfigs([changes]);
    return lockMs;
  };
  const shortSession = { 'share.session.timeout.ms': 4_000, 'share.heartbeat.interval.ms': 500 };
  return { queue, lockMs: await lockFor(3_000, shortSession).catch(() => lockFor(15_000)) };
}

test('locks are renewed while a handler runs and while a retry waits', async () => {
  const { queue, lockMs } = await shortLocks(2);
  const consumer = worker(queue);
  const failures = failuresOf(consumer);
  const finished: string[] = [];

  await consumer.run(
    async (record, { attempt, stop }) => {
      if (record.offset === 0n) await delay(lockMs * 1.5);
      else if (attempt === 1) throw new Error('Later.');
      if (finished.push(deliveryOf(record)) === 2) stop();
    },
    { concurrency: 4, retry: { attempts: 2, delayMs: lockMs * 1.5 } },
  );

  expect(finished.sort()).toEqual(['0#1', '1#1']);
  expect(failures).toEqual([]);
  expect(await leftIn(queue)).toEqual([]);
});

test('a member whose event loop is blocked keeps its locks and its place', async () => {
  const { queue, lockMs } = await shortLocks(3);
  const program = nodeScript(`
    import { Kafka } from 'drover-kafka';
    const [brokers, queue, blockMs] = JSON.parse(process.argv[1]);
    const kafka = new Kafka({ brokers });
    const worker = kafka.shareConsumer(queue);
    await worker.run(({ offset, deliveryCount }, { stop }) => {
      console.log(offset + '#' + deliveryCount);
      if (offset === 1n) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, blockMs);
      if (offset === 2n) stop();
    }, { concurrency: 3 });
    console.log('done');
    process.stdin.resume().on('end', () => kafka.close());`);
  const child = program.start([JSON.stringify([brokers, queue, lockMs * 2])]);
  const admin = newKafka().admin();
  await child.line('1#1');

  while (!child.lines.includes('done') && child.process.exitCode === null) {
    expect(await admin.listGroups()).toContainEqual(
      expect.objectContaining({ groupId: queue.groupId, state: 'Stable' }),
    );
    await delay(200);
  }

  child.process.stdin.end();
  expect(await child.exited).toMatchObject({ lines: ['0#1', '1#1', '2#1', 'done'], stderr: '', exitCode: 0 });
  expect(await leftIn(queue)).toEqual([]);
});

test('in a group that forbids renewal, a lock that runs out is reported, and is not acknowledged', async () => {
  const { queue } = await shortLocks(1, { 'share.renew.acknowledge.enable': 'false' });
  const consumer = worker(queue);
  const records = await pollSome(consumer);

  expect((await acceptCount(worker(queue), 1)).map(deliveryOf)).toEqual(['0#2']);

  for (const record of records) consumer.acknowledge(record);
  await expect(consumer.commit()).rejects.toThrow('share.renew.acknowledge.enable=false');
});
