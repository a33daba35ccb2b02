import type { AcknowledgeType, ShareConsumerOptions } from 'drover-kafka';
import { expect } from 'vitest';
import { needs } from './features.js';
import { bootstrap } from './groups.js';
import { createTopic, eventually, newKafka, uniqueName } from './kafka.js';
import { drover } from './process.js';
import { range, write, type Entry } from './records.js';

export function shareGroups(...args: string[]) {
  return drover.run(['share-groups', ...bootstrap, ...args]);
}

/** A member that has its partitions, and has acquired nothing. */
export async function joinShareGroup(groupId: string, topics: string[], options: Partial<ShareConsumerOptions> = {}) {
  const consumer = newKafka().shareConsumer({ groupId, topics, ...options, isolationLevel: 'read_uncommitted' });
  await consumer.ready();
  /** Acquires so many records, and answers for each as `typeOf` says. */
  const answer = async (count: number, typeOf: (offset: number) => AcknowledgeType) => {
    let left = count;
    await eventually(async () => {
      for (const record of await consumer.poll()) {
        consumer.acknowledge(record, typeOf(Number(record.offset)));
        left--;
      }
      expect(left).toBe(0);
    });
    await consumer.commit();
  };
  return { consumer, answer };
}

/** A topic with ten records in each partition, and a share group without members that starts at these offsets. */
export async function idleShareGroup(starts: number[], { entries, name }: { entries?: Entry[]; name?: string } = {}) {
  needs('share groups');
  const [topic, groupId] = [await createTopic({ partitions: starts.length }), uniqueName(name ?? 'share')];
  const tens = starts.flatMap((_, partition) => range(0, 10).map((index) => ({ partition, value: `v${index}` })));
  await write(topic, entries ?? tens);
  const admin = newKafka().admin();
  const offsets = starts.map((offset, partition) => ({ topic, partition, offset: BigInt(offset) }));
  await admin.alterShareGroupOffsets(groupId, offsets);
  const places = async () =>
    (await admin.listShareGroupOffsets(groupId)).map(({ startOffset, lag }) => `${startOffset}+${lag}`);
  const lags = async () => (await admin.listShareGroupOffsets(groupId)).map(({ lag }) => Number(lag));
  await eventually(async () => {
    const stored = await admin.listShareGroupOffsets(groupId);
    expect(stored.map(({ startOffset, lag }) => lag !== null && Number(startOffset))).toEqual(starts);
  });
  return { topic, groupId, admin, places, lags };
}
