/** Topics and partitions as a KIP-848 group sees them: by id, so that a topic made anew is another topic. */
import { RE2JS } from 're2js';
import { messageOf } from '../../base/errors.js';
import { groupBy, type TopicPartition } from '../../base/partitions.js';
import type { TopicIdPartitions } from '../../protocol/apis/consumer-group-heartbeat.js';
import { Refusal } from '../refusal.js';

export interface KnownTopic {
  readonly name: string;
  readonly id: string;
  readonly partitions: readonly TopicPartition[];
}

export interface TopicCatalog {
  readonly all: readonly KnownTopic[];
  find(ref: { readonly name: string | null; readonly topicId?: string }): KnownTopic | undefined;
}

export interface TopicIdPartition {
  readonly topicId: string;
  readonly partition: number;
}

export function keyOf({ topicId, partition }: TopicIdPartition): string {
  return `${topicId}:${partition}`;
}

export function among(partitions: readonly TopicIdPartition[]): (partition: TopicIdPartition) => boolean {
  const keys = new Set(partitions.map(keyOf));
  return (partition) => keys.has(keyOf(partition));
}

export function nested(partitions: readonly TopicIdPartition[]): TopicIdPartitions[] {
  return Array.from(
    groupBy(partitions, ({ topicId }) => topicId),
    ([topicId, ofTopic]) => ({ topicId, partitions: ofTopic.map(({ partition }) => partition).sort((a, b) => a - b) }),
  );
}

/** As a group's description has it. Leaves out deleted topics. */
export function namedAssignment(partitions: readonly TopicIdPartition[], topics: TopicCatalog) {
  return {
    topicPartitions: nested(partitions).flatMap((entry) => {
      const topic = topics.find({ name: null, topicId: entry.topicId });
      return topic ? [{ ...entry, topicName: topic.name }] : [];
    }),
  };
}

export function flattened(topics: readonly TopicIdPartitions[]): TopicIdPartition[] {
  return topics.flatMap(({ topicId, partitions }) => partitions.map((partition) => ({ topicId, partition })));
}

/** Leaves out those of unknown topics. */
export function withIds(partitions: readonly TopicPartition[], topics: TopicCatalog): TopicIdPartition[] {
  return partitions.flatMap(({ topic, partition }) => {
    const known = topics.find({ name: topic });
    return known ? [{ topicId: known.id, partition }] : [];
  });
}

/** Leaves out those of deleted topics. */
export function withNames(partitions: readonly TopicIdPartition[], topics: TopicCatalog): TopicPartition[] {
  return partitions.flatMap(({ topicId, partition }) => {
    const known = topics.find({ name: null, topicId });
    return known ? [{ topic: known.name, partition }] : [];
  });
}

/** Kafka reads patterns as RE2 does, which refuses much that JavaScript takes. An empty one is no pattern. */
export function compilePattern(source: string): RE2JS | null {
  try {
    return source === '' ? null : RE2JS.compile(source);
  } catch (error) {
    throw new Refusal('INVALID_REGULAR_EXPRESSION', `'${source}' is not an RE2 expression: ${messageOf(error)}`);
  }
}
