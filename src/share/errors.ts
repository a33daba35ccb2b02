import { KafkaError, messageOf } from '../base/errors.js';
import { partitionName, type PartitionOffset } from '../base/partitions.js';
import { placeOfLock, type Lock } from './locks.js';

/** A record has had the last delivery that its share group allows, and was not handled. */
export class DeliveryLimitError extends KafkaError {
  override readonly name = 'DeliveryLimitError';
  readonly topic: string;
  readonly partition: number;
  readonly offset: bigint;
  readonly deliveryCount: number;

  /** @internal */
  constructor(record: PartitionOffset & { readonly deliveryCount: number }, outcome: string, cause?: unknown) {
    const subject = `Offset ${record.offset} of ${partitionName(record)} has had its last delivery (${record.deliveryCount})`;
    super('DELIVERY_LIMIT_REACHED', `${subject}. ${outcome}`, { cause });
    this.topic = record.topic;
    this.partition = record.partition;
    this.offset = record.offset;
    this.deliveryCount = record.deliveryCount;
  }
}

/** For a last delivery that ends without the record being handled. */
export function givenUpError(lock: Lock, cause?: unknown): DeliveryLimitError {
  const place = placeOfLock(lock);
  const { topic, partition, offset } = place;
  const where =
    lock.keptIn === undefined
      ? `It is still in its topic: drover consume --topic ${topic} --partition ${partition} --offset ${offset} --max-messages 1`
      : `It is kept in the topic '${lock.keptIn}': drover dead-letters --topic ${lock.keptIn} --list`;
  return new DeliveryLimitError(place, `It was not handled, and the group does not deliver it again. ${where}`, cause);
}

export function lockLostError(why: string, cause?: unknown): KafkaError {
  return new KafkaError('LOCK_LOST', `The lock was lost: ${why}.`, { cause });
}

export function unsupportedError(cause: unknown): KafkaError {
  const message = `A share consumer needs Kafka 4.2 or later, with the feature share.version enabled. ${messageOf(cause)}`;
  return new KafkaError('UNSUPPORTED_VERSION', message, { cause });
}
