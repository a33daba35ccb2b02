import { BroadcastChannel, setEnvironmentData } from 'node:worker_threads';
import { Kafka } from '../../dist/lib/index.mjs';
import type * as Handler from './computing-handler.js';
import { COMMIT_INTERVAL_MS, measure } from './tally.js';

const module = new URL('computing-handler.js', import.meta.url);
const shared = (length: number): Int32Array => new Int32Array(new SharedArrayBuffer(4 * length));

await measure(async ({ brokers, topic, groupId, records, partitions, rounds = 0, threads }, tally) => {
  const [started, finished, counts, sums] = [shared(1), shared(1), shared(partitions), shared(partitions)];
  setEnvironmentData('computing', { rounds, records, started, finished, counts, sums } satisfies Handler.Computing);
  new BroadcastChannel('computing').onmessage = (message) => {
    tally.begin();
    if ((message as { data: unknown }).data !== 'last') return;
    for (const [partition, count] of counts.entries()) tally.add(partition, sums[partition] ?? 0, count);
  };
  const kafka = new Kafka({ brokers });
  const consumer = kafka.consumer({
    groupId,
    topics: [topic],
    autoCommitIntervalMs: COMMIT_INTERVAL_MS,
    autoOffsetReset: 'earliest',
  });
  const running = threads
    ? consumer.runInThreads(module, { threads })
    : consumer.run(((await import(module.href)) as typeof Handler).default);
  await Promise.race([tally.finished, running]);
  await kafka.close();
});
