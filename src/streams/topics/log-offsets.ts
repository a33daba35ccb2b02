import type { Admin } from '../../admin/admin.js';
import { now } from '../../base/clock.js';
import { TimeoutError } from '../../base/errors.js';
import { partitionNames, topicPartition, type PartitionOffset, type TopicPartition } from '../../base/partitions.js';
import { KafkaCore } from '../../client/core.js';
import { ConsumerCore } from '../../consumer/core.js';
import type { ConsumerOptions } from '../../consumer/options.js';
import type { ConsumerRecord } from '../../records/record.js';

type Options = Parameters<Admin['listOffsets']>[1];

/** Transaction markers move the position without ending a poll, and a fetch that waits would hold up the next read. */
const POLL_MS = 10;

export interface Stretch extends TopicPartition {
  readonly from: bigint;
  readonly end: bigint;
}

/** Where the logs start or end, in the order of `partitions`. */
export async function offsetsAt(
  admin: Admin,
  partitions: readonly TopicPartition[],
  timestamp: 'earliest' | 'latest',
  options: Options,
): Promise<PartitionOffset[]> {
  const specs = partitions.map((partition) => ({ ...topicPartition(partition), timestamp }));
  const found = await admin.listOffsets(specs, options);
  return found.map(({ topic, partition, offset }) => ({ topic, partition, offset: offset ?? 0n }));
}

export async function endsOfTopics(admin: Admin, topics: string[], options: Options): Promise<PartitionOffset[]> {
  const described = await admin.describeTopics(topics, { signal: options?.signal });
  const partitions = described.flatMap((topic) => topic.partitions);
  return offsetsAt(admin, partitions, 'latest', options);
}

/** A consumer for `readStretches`. */
export function stretchReader(kafka: KafkaCore, options: ConsumerOptions = {}): ConsumerCore {
  return kafka.consumer({ ...options, autoOffsetReset: 'earliest', fetchMaxWaitMs: POLL_MS }, { isTraced: false });
}

/** Gives `take` the records of these stretches, and perhaps some that follow them. */
export async function readStretches(
  consumer: ConsumerCore,
  stretches: readonly Stretch[],
  take: (record: ConsumerRecord) => void,
  signal: AbortSignal,
): Promise<void> {
  const timeoutMs = consumer.cluster.settings.defaultApiTimeoutMs;
  const unread = new Set(stretches);
  consumer.assign(stretches);
  for (const { topic, partition, from } of stretches) consumer.seek({ topic, partition, offset: from });
  for (let movedAt = now(); unread.size > 0;) {
    if (now() - movedAt >= timeoutMs)
      throw new TimeoutError(`Could not read the end of ${partitionNames([...unread])} within ${timeoutMs} ms.`);
    const records = await consumer.poll({ timeoutMs: POLL_MS, signal });
    for (const record of records) take(record);
    if (records.length > 0) movedAt = now();
    for (const stretch of unread) {
      if ((await consumer.position(stretch, { signal })) < stretch.end) continue;
      unread.delete(stretch);
      consumer.pause([stretch]);
    }
  }
}
