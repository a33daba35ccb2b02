import { serde } from 'drover-kafka';
import { createTopic } from './kafka.js';
import { assigned, range, readToEnd, write } from './records.js';

/** A seek waits for the long poll in flight, and a rebalance for the next heartbeat. */
export const QUICK_CONSUMER = { heartbeatIntervalMs: 100, sessionTimeoutMs: 10_000, fetchMaxWaitMs: 20 };

/** Records whose `id` counts on, spread over the partitions. */
export function numbered(from: number, to: number, partitions = 1) {
  return range(from, to).map((id) => ({ partition: id % partitions, key: String(id), value: JSON.stringify({ id }) }));
}

export async function numberedTopic(count: number, partitions = 1): Promise<string> {
  const topic = await createTopic({ partitions });
  await write(topic, numbered(0, count, partitions));
  return topic;
}

/** Each letter's source offset and error. */
export async function lettersIn(topic: string): Promise<[number, string][]> {
  const letters = await readToEnd(assigned([{ topic, partition: 0 }], { key: serde.bytes }));
  return letters.map(({ headers }) => [
    Number(headers.get('drover.dlq.offset')?.toString()),
    String(headers.get('drover.dlq.error.message')?.toString()),
  ]);
}
