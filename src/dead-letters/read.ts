import { callback, text, waitRules, type Rules } from '../base/options.js';
import { topicPartition } from '../base/partitions.js';
import type { WaitOptions } from '../base/wait.js';
import type { Kafka } from '../client/kafka.js';
import type { ConsumerRecord } from '../records/record.js';

/** Which dead letters to look at. */
export interface DeadLetterOptions extends WaitOptions {
  /** The dead-letter topic. */
  readonly topic: string;
  /** Gets each letter as that topic has it, with its `drover.dlq.` headers. Default: all letters. */
  readonly filter?: (letter: ConsumerRecord) => boolean | PromiseLike<boolean>;
  /** Called now and then, with how many records of the topic have been read. */
  readonly onProgress?: (count: number) => void;
}

export const deadLetterRules: Rules<DeadLetterOptions> = {
  ...waitRules,
  topic: text,
  filter: callback,
  onProgress: callback,
};

/** The committed records that the topic has now. What fails again meanwhile is left for the next time. */
export async function* readTopic(
  kafka: Kafka,
  { topic, filter, onProgress, signal }: DeadLetterOptions,
): AsyncGenerator<ConsumerRecord[]> {
  await using admin = kafka.admin();
  const described = await admin.describeTopics([topic], { signal });
  await using consumer = kafka.consumer({ autoOffsetReset: 'earliest', isolationLevel: 'read_committed' });
  consumer.assign(described.flatMap(({ partitions }) => partitions.map(topicPartition)));
  let count = 0;
  for await (const records of consumer.batches({ untilEnd: true, signal })) {
    const chosen = [];
    for (const record of records) if (!filter || (await filter(record))) chosen.push(record);
    yield chosen;
    count += records.length;
    onProgress?.(count);
  }
  // An abort ends the loop quietly, and half a topic must not pass for all of it.
  signal?.throwIfAborted();
}
