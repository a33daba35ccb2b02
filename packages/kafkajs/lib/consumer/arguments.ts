/** Checks what a consumer's methods are given. As in KafkaJS, a number may come as text, and an offset as a number. */
import { inspect, types } from 'node:util';
import { isObject } from '../../../../src/base/options.js';
import type { PartitionOffset } from '../../../../src/base/partitions.js';
import { EARLIEST } from '../../../../src/cluster/list-offsets.js';
import type { OffsetToCommit } from '../../../../src/offsets/commits.js';
import { KafkaJSNonRetriableError } from '../errors/classes.js';

const MAX_OFFSET = 2n ** 63n - 1n;

/** Without `partitions`, it means the whole topic. */
export interface Selection {
  readonly topic: string;
  readonly partitions?: readonly number[];
}

export function invalid(name: string, expected: string, value: unknown): KafkaJSNonRetriableError {
  return new KafkaJSNonRetriableError(`${name} must be ${expected}, not ${inspect(value)}.`);
}

export function offsetOf(given: unknown, least = 0n): bigint {
  const text = String(given);
  if (!/^-?\d+$/.test(text) || BigInt(text) > MAX_OFFSET)
    throw invalid('An offset', 'a whole number of 64 bits', given);
  if (BigInt(text) < least) throw invalid('An offset', `${least} or more`, given);
  return BigInt(text);
}

/** Its offset may also be -2 for the start, or -1 for the end. */
export function seekTarget(given: unknown): PartitionOffset {
  return placeIn(given, BigInt(EARLIEST));
}

export function offsetToCommit(given: unknown): OffsetToCommit {
  const place = placeIn(given, 0n);
  const { metadata = null } = fieldsOf(given);
  if (metadata !== null && typeof metadata !== 'string')
    throw invalid("An offset's metadata", 'a string or null', metadata);
  return { ...place, metadata: metadata ?? undefined };
}

export function selectionOf(given: unknown): Selection {
  const { topic, partitions } = fieldsOf(given);
  const name = topicOf(topic);
  if (partitions !== undefined && !Array.isArray(partitions)) throw invalid('partitions', 'an array', partitions);
  return { topic: name, partitions: partitions?.map(partitionOf) };
}

export function subscriptionsIn(given: unknown): (string | RegExp)[] {
  const { topic, topics } = fieldsOf(given);
  const list = topics ?? (topic ? [topic] : undefined);
  if (!Array.isArray(list)) throw invalid('topics', 'an array', topics);
  return list.map((entry: unknown) => {
    if (typeof entry === 'string' || types.isRegExp(entry)) return entry;
    throw invalid('A topic', 'a string or a RegExp', entry);
  });
}

function placeIn(given: unknown, leastOffset: bigint): PartitionOffset {
  const { topic, partition, offset } = fieldsOf(given);
  return { topic: topicOf(topic), partition: partitionOf(partition), offset: offsetOf(offset, leastOffset) };
}

function fieldsOf(given: unknown): Record<string, unknown> {
  return isObject(given) ? given : {};
}

function topicOf(given: unknown): string {
  if (typeof given === 'string' && given !== '') return given;
  throw invalid('A topic', 'a name', given);
}

function partitionOf(given: unknown): number {
  if (/^\d+$/.test(String(given))) return Number(given);
  throw invalid('A partition', 'a whole number from 0', given);
}
