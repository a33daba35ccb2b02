/** Where to read a partition from. Only the table decides that: the group's offsets in Kafka are for show. */
import { KafkaError } from '../../base/errors.js';
import { partitionName, type TopicPartition } from '../../base/partitions.js';
import type { StoredOffset } from '../sink.js';

/** A partition as the brokers have it now. */
export interface PartitionLog extends TopicPartition {
  readonly topicId: string | null;
  readonly first: bigint;
  readonly end: bigint;
}

export interface Start {
  readonly offset: bigint;
  /** Null if the table has none. */
  readonly stored: bigint | null;
  /** The id under which the table keeps the offset. One from before the broker had ids goes on without. */
  readonly topicId: string | null;
}

/** `ofTopic` are all the offsets that the table has for the topic's name. */
export function startOf(
  log: PartitionLog,
  ofTopic: readonly StoredOffset[],
  { groupId, skipExpired }: { readonly groupId: string; readonly skipExpired: boolean },
): Start {
  const { topic, topicId, first, end } = log;
  const isOfThisLog = (stored: StoredOffset): boolean =>
    stored.topicId === topicId || stored.topicId === null || topicId === null;
  for (const stored of ofTopic) {
    if (stored.groupId === groupId && !isOfThisLog(stored)) throw remadeError(topic);
    if (stored.groupId !== groupId && isOfThisLog(stored)) {
      throw invalid(
        `The group '${stored.groupId}' writes '${topic}' to this table, and a second group would write each record ` +
          'again. Use that group id, or another table.',
      );
    }
  }
  const stored = ofTopic.find((each) => each.groupId === groupId && each.partition === log.partition);
  if (!stored) return { offset: first, stored: null, topicId };
  const { offset } = stored;
  if (offset > end) {
    throw invalid(
      `The table has ${partitionName(log)} up to offset ${offset}, but that partition ends at ${end}. The topic was ` +
        'made anew or has lost records, or this is another cluster. Write it to a new table.',
    );
  }
  if (offset < first && !skipExpired)
    throw invalid(`${expiredText(log, offset)} To go on without them, set skipExpired (--skip-expired).`);
  return { offset: offset < first ? first : offset, stored: offset, topicId: stored.topicId };
}

export function expiredText(log: PartitionLog, stored: bigint): string {
  return `Offsets ${stored} to ${log.first - 1n} of ${partitionName(log)} were deleted from the topic before the table had them.`;
}

export function remadeError(topic: string): KafkaError {
  return invalid(
    `The topic '${topic}' was deleted and made anew, or this is another cluster, so the table's offsets do not hold ` +
      "for it. To add the new topic's records to the table, use a new group id.",
  );
}

function invalid(message: string): KafkaError {
  return new KafkaError('SINK_OFFSETS_INVALID', message);
}
