import { listOffsets } from '../admin/log-offsets.js';
import { byTopic, topicPartition } from '../base/partitions.js';
import type { Coordinator } from '../cluster/coordinator.js';
import { AlterShareGroupOffsets } from '../protocol/apis/share/alter-share-group-offsets.js';
import { ErrorCode } from '../protocol/error-codes.js';
import type { ShareSettings } from './settings.js';

/**
 * The reset of a group that began at the end. Under `latest`, it would also skip the first records of a topic that is made
 * later. Fifty years reach all of them, like `earliest`, and yet members can tell such a group from one that began there.
 */
export const LATER_TOPICS_WHOLE = 'by_duration:P18250D';

/**
 * Stores the present ends of the topics as a new group's start. Left to itself, a leader looks the end up at the first
 * fetch, and stores nothing until a record is acknowledged. Its successor would look again, and skip what came between.
 * Returns false if another member was quicker, and has stored a start of its own.
 */
export async function storeStartAtEnd(
  coordinator: Coordinator,
  { groupId, topics, isolationLevel }: ShareSettings,
): Promise<boolean> {
  const { cluster } = coordinator;
  const partitions = (await cluster.refresh(topics)).flatMap((topic) => topic.partitions);
  if (partitions.length === 0) return true;
  const specs = partitions.map((partition) => ({ ...topicPartition(partition), timestamp: 'latest' as const }));
  const ends = byTopic(await listOffsets(cluster, specs, { isolationLevel }), (topicName, ofTopic) => ({
    topicName,
    partitions: ofTopic.map(({ partition, offset }) => ({ partitionIndex: partition, startOffset: offset ?? 0n })),
  }));
  const response = await coordinator.send(AlterShareGroupOffsets, { groupId, topics: ends });
  if (response.errorCode === ErrorCode.NON_EMPTY_GROUP) return false;
  for (const { errorCode, errorMessage } of [response, ...response.responses.flatMap((topic) => topic.partitions)])
    coordinator.check(errorCode, `store where share group '${groupId}' starts`, errorMessage);
  return true;
}
