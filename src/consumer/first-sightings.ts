import type { TopicPartition } from '../base/partitions.js';
import { isOtherTopic, type ClusterMetadata } from '../cluster/metadata.js';
import type { Novelty } from '../fetch/offset-reset.js';

/** A pattern may match any number of short-lived topics. */
const MAX_DELETED_TOPICS = 1_000;

/** How each topic looked when the consumer began to read it, and so which partitions have come since. */
export class FirstSightings {
  readonly #metadata: ClusterMetadata;
  readonly #topics = new Map<string, { readonly topicId: string; readonly partitionCount: number }>();

  constructor(metadata: ClusterMetadata) {
    this.#metadata = metadata;
  }

  /** `topics` are those that the subscription now comes to. One that `isWanted` but not among them was deleted. */
  update(topics: readonly string[], isWanted: (topic: string) => boolean): void {
    const present = new Set(topics);
    for (const topic of this.#topics.keys()) {
      if (present.has(topic)) continue;
      if (!isWanted(topic) || this.#topics.size > present.size + MAX_DELETED_TOPICS) this.#topics.delete(topic);
    }
    for (const topic of topics) {
      const known = this.#metadata.topic(topic);
      if (known && known.partitions.length > 0 && !this.#topics.has(topic))
        this.#topics.set(topic, { topicId: known.topicId, partitionCount: known.partitions.length });
    }
  }

  noveltyOf({ topic, partition }: TopicPartition): Novelty | undefined {
    const first = this.#topics.get(topic);
    if (!first) return undefined;
    if (isOtherTopic(first.topicId, this.#metadata.topicId(topic))) return 'topic-recreated';
    return partition >= first.partitionCount ? 'new-partition' : undefined;
  }
}
