import { byTopic, comparePartitions, type TopicPartition } from '../../base/partitions.js';
import type { TopicIdPartitions } from '../../protocol/apis/consumer-group-heartbeat.js';

/** The coordinator's assignment, which names topics by id, in the names that the rest of the consumer uses. */
export class TargetAssignment {
  readonly #topicName: (topicId: string) => string | undefined;
  #assignment: readonly TopicIdPartitions[] = [];
  /** Kept for as long as a topic is assigned or owned, since metadata forgets one that is deleted. */
  readonly #ids = new Map<string, string>();

  constructor(topicName: (topicId: string) => string | undefined) {
    this.#topicName = topicName;
  }

  set(assignment: readonly TopicIdPartitions[]): void {
    this.#assignment = assignment;
  }

  /** A topic that metadata does not know yet stays pending: the coordinator will not offer it again. */
  resolve(owned: readonly TopicPartition[]): { partitions: TopicPartition[]; isComplete: boolean } {
    const known = new Map(Array.from(this.#ids, ([topic, topicId]) => [topicId, topic]));
    const partitions: TopicPartition[] = [];
    let isComplete = true;
    for (const { topicId, partitions: numbers } of this.#assignment) {
      const topic = known.get(topicId) ?? this.#topicName(topicId);
      if (topic === undefined) {
        isComplete = false;
        continue;
      }
      this.#ids.set(topic, topicId);
      for (const partition of numbers) partitions.push({ topic, partition });
    }
    const inUse = new Set([...partitions, ...owned].map(({ topic }) => topic));
    for (const topic of this.#ids.keys()) if (!inUse.has(topic)) this.#ids.delete(topic);
    return { partitions: partitions.sort(comparePartitions), isComplete };
  }

  byId(owned: readonly TopicPartition[]): TopicIdPartitions[] {
    return byTopic(owned, (topic, ofTopic) => {
      const topicId = this.#ids.get(topic);
      return topicId === undefined ? [] : [{ topicId, partitions: ofTopic.map(({ partition }) => partition) }];
    }).flat();
  }
}
