/** What members of a classic group tell each other, inside JoinGroup and SyncGroup. */
import { ifReadable } from '../base/errors.js';
import { byTopic, type TopicPartition } from '../base/partitions.js';
import { versionedCodec } from './api.js';
import type { Codec } from './codec.js';
import { malformed, Reader } from './reader.js';
import { array, bytes, int32, optionalString, string, structs } from './schema.js';
import { Writer } from './writer.js';

export const CONSUMER_PROTOCOL_TYPE = 'consumer';
export const CONSUMER_PROTOCOL_VERSION = 3;

export const topicPartitions = structs({ topic: string, partitions: array(int32) });

export const ConsumerProtocolSubscription = {
  topics: array(string),
  userData: bytes.nullable().default(null),
  ownedPartitions: topicPartitions.since(1),
  generationId: int32.default(-1).since(2),
  rackId: optionalString.since(3),
};

export const ConsumerProtocolAssignment = {
  assignedPartitions: topicPartitions,
  userData: bytes.nullable().default(null),
};

const subscriptionCodec = versionedCodec(ConsumerProtocolSubscription);
const assignmentCodec = versionedCodec(ConsumerProtocolAssignment);

/** What a member asks for when it joins. */
export interface Subscription {
  readonly topics: readonly string[];
  readonly userData: Buffer | null;
  /** What it still reads. Empty under the eager protocol. */
  readonly ownedPartitions: readonly TopicPartition[];
  /** The generation in which it got those partitions, or -1. */
  readonly generationId: number;
  readonly rackId: string | null;
}

/** What the group's leader gives a member. */
export interface Assignment {
  readonly partitions: readonly TopicPartition[];
  readonly userData?: Buffer | null;
}

export function encodeSubscription(subscription: Subscription): Buffer {
  return encode(subscriptionCodec, { ...subscription, ownedPartitions: nestPartitions(subscription.ownedPartitions) });
}

export function decodeSubscription(encoded: Buffer): Subscription {
  const subscription = decode(subscriptionCodec, encoded);
  return { ...subscription, ownedPartitions: flattenPartitions(subscription.ownedPartitions) };
}

/** Only the fields that every version has. KafkaJS's assignors write no others, whatever version they name. */
export function decodeFirstFields(encoded: Buffer): Pick<Subscription, 'topics' | 'userData'> {
  return decode(() => subscriptionCodec(0), encoded);
}

export function encodeAssignment({ partitions, userData }: Assignment): Buffer {
  return encode(assignmentCodec, { assignedPartitions: nestPartitions(partitions), userData });
}

export function decodeAssignment(encoded: Buffer): Required<Assignment> {
  // The coordinator sends no bytes to a member that the leader left out.
  if (encoded.length === 0) return { partitions: [], userData: null };
  const { assignedPartitions, userData } = decode(assignmentCodec, encoded);
  return { partitions: flattenPartitions(assignedPartitions), userData };
}

export function nestPartitions(partitions: readonly TopicPartition[]): { topic: string; partitions: number[] }[] {
  return byTopic(partitions, (topic, ofTopic) => ({ topic, partitions: ofTopic.map(({ partition }) => partition) }));
}

export function flattenPartitions(
  nested: readonly { topic: string; partitions: readonly number[] }[],
): TopicPartition[] {
  return nested.flatMap(({ topic, partitions }) => partitions.map((partition) => ({ topic, partition })));
}

/** A member's data starts with its version, as does the user data of Drover's own assignors. */
export function withVersion(version: number, write: (writer: Writer) => void): Buffer {
  const writer = new Writer();
  writer.int16(version);
  write(writer);
  return writer.finish();
}

/** Undefined for unreadable bytes: throwing would stop the whole group for one member's sake. */
export function readUserData<T>(userData: Buffer | null, read: (reader: Reader) => T): T | undefined {
  return userData === null ? undefined : ifReadable(() => read(new Reader(userData)));
}

function encode<T>(codec: (version: number) => Codec<unknown, T>, value: T): Buffer {
  return withVersion(CONSUMER_PROTOCOL_VERSION, (writer) => codec(CONSUMER_PROTOCOL_VERSION).write(writer, value));
}

function decode<T>(codec: (version: number) => Pick<Codec<T>, 'read'>, encoded: Buffer): T {
  const reader = new Reader(encoded);
  const version = reader.int16();
  if (version < 0) throw malformed(`a group member's data has version ${version}`);
  // Later versions only add fields at the end.
  return codec(Math.min(version, CONSUMER_PROTOCOL_VERSION)).read(reader);
}
