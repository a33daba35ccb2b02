import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Kafka } from '../dist/lib/index.mjs';
import { javaArguments } from '../scripts/kafka/jvm.js';
import { run } from '../scripts/run.js';
import { checksumFile } from './checksums.js';
import { orderRecords, ORDERS } from './orders.js';
import type { OrderFormat } from './readers/orders.js';
import { javaSource } from './runs.js';
import { scratchFolder } from './scratch-folder.js';

const LINES_AT_ONCE = 10_000;

export interface OrdersJob {
  readonly brokers: string[];
  readonly topic: string;
  readonly records: number;
  /** The folder for each partition's checksums. */
  readonly checksums: string;
}

/** Java's producer writes them, as it does the other workloads, so that no reader meets its own client's batches. */
export async function writeOrders(
  format: OrderFormat,
  { brokers, topic, records, checksums }: OrdersJob,
): Promise<void> {
  await using kafka = new Kafka({ brokers });
  const admin = kafka.admin();
  // What an interrupted run has left.
  if ((await admin.listTopics()).includes(topic)) await admin.deleteTopics([topic]);
  await admin.createTopics([{ topic, partitions: ORDERS.partitions }]);

  using scratch = scratchFolder();
  const file = join(scratch.path, 'orders');
  const terms = Array.from({ length: ORDERS.partitions }, (): number[] => []);
  const lines: string[] = [];
  for (const { partition, key, value, headers, term } of orderRecords(format, records)) {
    terms[partition]?.push(term);
    const line = `${[partition, key, value.toString('base64'), ...Object.entries(headers).flat()].join(' ')}\n`;
    if (lines.push(line) === LINES_AT_ONCE) appendFileSync(file, lines.splice(0).join(''));
  }
  appendFileSync(file, lines.join(''));
  run('java', javaArguments(javaSource('Replay'), [brokers.join(), topic, ORDERS.codec, file], 'full'));
  for (const [partition, own] of terms.entries()) writeFileSync(join(checksums, String(partition)), checksumFile(own));
}
