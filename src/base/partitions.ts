/** One partition of a topic. */
export interface TopicPartition {
  readonly topic: string;
  readonly partition: number;
}

/** A place in a partition. The offset is always that of the next record to read. */
export interface PartitionOffset extends TopicPartition {
  readonly offset: bigint;
}

/** Kafka's spelling, `orders-3`. It is unique, so it also serves as a map key. */
export function partitionName({ topic, partition }: TopicPartition): string {
  return `${topic}-${partition}`;
}

/** Names a few partitions for a message, and counts the rest. */
export function partitionNames(partitions: readonly TopicPartition[]): string {
  const shown = partitions.slice(0, 8).map(partitionName).join(', ');
  return partitions.length > 8 ? `${shown} and ${partitions.length - 8} more` : shown;
}

/** A copy that holds nothing but the topic and the partition. */
export function topicPartition({ topic, partition }: TopicPartition): TopicPartition {
  return { topic, partition };
}

/** The same, with the offset. */
export function placeOf({ topic, partition, offset }: PartitionOffset): PartitionOffset {
  return { topic, partition, offset };
}

export function comparePartitions(a: TopicPartition, b: TopicPartition): number {
  if (a.topic === b.topic) return a.partition - b.partition;
  return a.topic < b.topic ? -1 : 1;
}

export function withoutPartitions<T extends TopicPartition>(
  all: readonly T[],
  removed: readonly TopicPartition[],
): T[] {
  const names = new Set(removed.map(partitionName));
  return all.filter((partition) => !names.has(partitionName(partition)));
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Nests partitions under their topics, as nearly every request does. */
export function byTopic<T extends { readonly topic: string }, Entry>(
  partitions: Iterable<T>,
  entry: (topic: string, partitions: T[]) => Entry,
): Entry[] {
  return Array.from(
    groupBy(partitions, ({ topic }) => topic),
    ([topic, ofTopic]) => entry(topic, ofTopic),
  );
}

/** The usual form of that: `{ name, partitions }`, with an entry for each partition. */
export function toTopics<T extends TopicPartition, Entry>(
  partitions: Iterable<T>,
  entry: (partition: T) => Entry,
): { name: string; partitions: Entry[] }[] {
  return byTopic(partitions, (name, ofTopic) => ({ name, partitions: ofTopic.map(entry) }));
}

/** The reverse, for a response. */
export function fromTopics<Entry extends { readonly partitionIndex: number }>(
  topics: readonly { readonly name: string; readonly partitions: readonly Entry[] }[],
): (TopicPartition & Omit<Entry, 'partitionIndex'>)[] {
  return topics.flatMap(({ name: topic, partitions }) =>
    partitions.map(({ partitionIndex: partition, ...rest }) => ({ topic, partition, ...rest })),
  );
}

export const MAX_TOPIC_LENGTH = 249;

export function isLegalTopicName(name: string): boolean {
  return name.length <= MAX_TOPIC_LENGTH && /^(?!\.\.?$)[\w.-]+$/.test(name);
}
