/**
 * Which letters have been re-driven: a compacted topic with a receipt for each, written in the transaction that sends
 * the record. A group's offsets would not do, since a filter leaves gaps, and they expire while letters are still kept.
 * Receipts are stored data: docs/internals/formats.md describes them.
 */
import { createHash } from 'node:crypto';
import { ignoring } from '../base/errors.js';
import { MAX_TOPIC_LENGTH } from '../base/partitions.js';
import type { Kafka } from '../client/kafka.js';
import type { ProducerRecord } from '../producer/record.js';
import type { Letter } from './letter.js';
import { readTopic } from './read.js';

const SUFFIX = '.redriven';
const DIGEST_LENGTH = 22;

export function receiptsTopicOf(topic: string): string {
  if (topic.length + SUFFIX.length <= MAX_TOPIC_LENGTH) return topic + SUFFIX;
  return topic.slice(0, MAX_TOPIC_LENGTH - SUFFIX.length - DIGEST_LENGTH) + digestOf(topic) + SUFFIX;
}

export class Receipts {
  readonly #topic: string;
  readonly #keys = new Set<string>();

  private constructor(topic: string) {
    this.#topic = topic;
  }

  /** Those of a dead-letter topic. There are none before its first re-drive. */
  static async read(kafka: Kafka, deadLetterTopic: string, signal: AbortSignal | undefined): Promise<Receipts> {
    const topic = receiptsTopicOf(deadLetterTopic);
    await using admin = kafka.admin();
    const found = await admin.describeTopics([topic], { signal }).catch(ignoring('UNKNOWN_TOPIC_OR_PARTITION'));
    return found ? await Receipts.readExisting(kafka, topic, signal) : new Receipts(topic);
  }

  static async readExisting(kafka: Kafka, topic: string, signal: AbortSignal | undefined): Promise<Receipts> {
    const receipts = new Receipts(topic);
    for await (const records of readTopic(kafka, { topic, signal })) {
      for (const { key } of records) receipts.#keys.add(String(key));
    }
    return receipts;
  }

  has(letter: Letter): boolean {
    const key = keyOf(letter);
    return this.#keys.has(key) || this.#keys.has(`${key}:${letter.groupId}`);
  }

  /** A record that is back in its topic reaches every group, so its receipt also covers other groups' letters of it. */
  add(letter: Letter, destination: string): ProducerRecord {
    const key = destination === letter.source.topic ? keyOf(letter) : `${keyOf(letter)}:${letter.groupId}`;
    this.#keys.add(key);
    return { topic: this.#topic, partition: 0, key, value: destination };
  }
}

/** Names the original record, so that a letter which a crash repeated counts once. A topic made anew reuses offsets. */
function keyOf({ source, timestamp = -1, isDerived, record }: Letter): string {
  const { key, value } = record;
  const place = [source.topic, source.partition, source.offset, timestamp, key?.length ?? -1, value?.length ?? -1];
  // A step may make several equal records of one.
  if (isDerived) place.push(record.partition, record.offset);
  return `1:${digestOf(`${place.join()}\n`, key ?? '', value ?? '')}`;
}

function digestOf(...parts: (string | Buffer)[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(part);
  return hash.digest('base64url').slice(0, DIGEST_LENGTH);
}
