import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { javaClass } from '../support/java/java.js';
import { brokers } from '../support/kafka.js';
import { counted, range, write } from '../support/records.js';
import { failuresOf, queueOf, worker } from '../support/share.js';

test("a group shared with Java's consumer finishes each record once, with work for both", async () => {
  const queue = await queueOf(counted(1));
  const [topic] = queue.topics;
  const consumer = worker(queue);
  const failures = failuresOf(consumer);
  await consumer.ready();
  const java = javaClass('ShareMember').start([brokers.join(), queue.groupId, topic]);
  await java.line('0:0');
  const ours: string[] = [];
  void consumer.run(async ({ partition, offset }) => ours.push(await delay(1, `${partition}:${offset}`)), {
    concurrency: 4,
  });

  await write(topic, counted(2_000));

  await expect.poll(() => ours.length + java.lines.length).toBeGreaterThanOrEqual(2_001);
  expect([...ours, ...java.lines].sort()).toEqual(
    range(0, 2_001)
      .map((offset) => `0:${offset}`)
      .sort(),
  );
  expect(Math.min(ours.length, java.lines.length)).toBeGreaterThan(1);
  expect(failures).toEqual([]);
});
