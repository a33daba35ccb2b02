/**
 * The group drops a record that is not accepted on its last delivery, and the record may be what ended the process on
 * the earlier ones. So no reader gets it until it is safe: either `onFailure` has passed it, or it is in the group's own
 * dead-letter topic. Only after that copy does it join the queue, for a last try.
 */
import { createTopics } from '../admin/topic-changes.js';
import { ignoring, messageOf } from '../base/errors.js';
import { partitionName } from '../base/partitions.js';
import type { Cluster } from '../cluster/cluster.js';
import type { FailedRecord } from '../processing/dead-letters.js';
import type { FailureResolver, Policy } from '../processing/failure-policy.js';
import { deserializeAgain } from '../reading/record-slice.js';
import type { Resolution } from '../reading/record-source.js';
import type { Acquisition } from './acquisition.js';
import { DeliveryLimitError } from './errors.js';
import { placeOfLock } from './locks.js';
import type { Delivery, RecordQueue } from './queue.js';
import type { ShareSettings } from './settings.js';

const SUFFIX = '.dlq';
const MAX_TOPIC_LENGTH = 249;
/** A letter is larger than its record, and may have no key. */
const TOPIC_CONFIGS = { 'cleanup.policy': 'delete', 'max.message.bytes': 8 * 2 ** 20 };

interface Parts {
  readonly cluster: Cluster;
  readonly settings: ShareSettings;
  readonly queue: RecordQueue;
}

export class LastDeliveries {
  readonly #parts: Parts;
  readonly #resolver: FailureResolver;
  readonly #topic: string;
  #saving = 0;
  #creating: Promise<void> | undefined;

  constructor(parts: Parts, resolver: FailureResolver) {
    this.#parts = parts;
    this.#resolver = resolver;
    this.#topic = parts.settings.groupId.replace(/[^\w.-]/g, '_').slice(0, MAX_TOPIC_LENGTH - SUFFIX.length) + SUFFIX;
  }

  /** No record is handed out meanwhile, since it might end the process. */
  get isSaving(): boolean {
    return this.#saving > 0;
  }

  /** Adds the records to the queue, those on their last delivery once they are safe. */
  admit(acquisition: Acquisition, onFailure: Policy = 'stop'): void {
    const { queue } = this.#parts;
    const { partition, records, locks } = acquisition;
    if (!locks.some(({ isLast }) => isLast)) return queue.add(acquisition);
    queue.add({
      ...acquisition,
      records: records.filter((_, index) => !locks[index]?.isLast),
      locks: locks.filter(({ isLast }) => !isLast),
    });
    for (const [index, lock] of locks.entries()) {
      const record = records[index];
      if (!record || !lock.isLast) continue;
      const why = 'The earlier ones ended without an answer, as when a process dies or a run stops.';
      queue.resolve(
        'onFailure',
        (error, delivery) => this.#save(delivery, error, onFailure),
        new DeliveryLimitError(placeOfLock(lock), why),
        { record, lock },
        () => queue.add({ partition, records: [record], locks: [lock] }),
      );
    }
  }

  async #save(delivery: Delivery, error: unknown, onFailure: Policy): Promise<Resolution> {
    const { cluster, settings } = this.#parts;
    const { record, lock } = delivery;
    const failure = { record, error, attempts: lock.deliveryCount - 1 };
    let resolution: Resolution = 'stop';
    this.#saving++;
    try {
      if (typeof onFailure === 'function') {
        Object.assign(record, { key: record.rawKey, value: record.rawValue });
        await deserializeAgain(cluster, settings.serdesOf(record.topic), record);
      }
      // 'skip' is for records that have failed, and this one may never have been started.
      if (typeof onFailure !== 'string') resolution = await this.#resolver.resolve(onFailure, failure);
      return resolution;
    } finally {
      if (resolution === 'stop') await this.#copy(delivery, failure);
      this.#saving--;
    }
  }

  /** Never rejects: without a copy, the last try is all that the record has. */
  async #copy({ lock }: Delivery, failure: FailedRecord): Promise<void> {
    const place = placeOfLock(lock);
    const { logger } = this.#parts.cluster;
    const subject = `Offset ${place.offset} of ${partitionName(place)} is on its last delivery`;
    try {
      await (this.#creating ??= this.#createTopic());
      const announce = await this.#resolver.resolve({ deadLetter: this.#topic }, failure);
      lock.keptIn = this.#topic;
      if (announce !== 'stop') announce();
      logger.warn(`${subject}, so it was copied to the topic '${this.#topic}' before its last try.`, place);
    } catch (error) {
      this.#creating = undefined;
      const risk = `could not be copied to the topic '${this.#topic}'. Unless this try succeeds, the group drops it`;
      logger.warn(`${subject}, and ${risk}. ${messageOf(error)}`, { ...place, error });
    }
  }

  /** A principal that may not create the topic may still find it there. */
  async #createTopic(): Promise<void> {
    const topic = { topic: this.#topic, partitions: 1, configs: TOPIC_CONFIGS };
    await createTopics(this.#parts.cluster, [topic], { ifNotExists: true }).catch(
      ignoring('TOPIC_AUTHORIZATION_FAILED', 'POLICY_VIOLATION'),
    );
  }
}
