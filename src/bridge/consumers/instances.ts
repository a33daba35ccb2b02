import { now } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import { withDefaults } from '../../base/options.js';
import type { Kafka, ParsedOptions } from '../../index.js';
import { Refusal } from '../http/refusal.js';
import type { BridgeSettings } from '../options.js';
import type { FormatName } from '../records/formats.js';
import { Instance } from './instance.js';

const MEASURE_EVERY_MS = 250;

export interface InstanceId {
  readonly groupid: string;
  readonly name: string;
}

/** All consumers of the bridge, within its limits. */
export class Instances {
  readonly #kafka: Kafka;
  readonly #settings: BridgeSettings;
  readonly #open = new Map<string, Instance>();
  /** These still hold memory and sockets. */
  readonly #closing = new Set<Promise<void>>();
  #measured = { at: -Infinity, bytes: 0 };
  #isStopping = false;

  constructor(kafka: Kafka, settings: BridgeSettings) {
    this.#kafka = kafka;
    this.#settings = settings;
  }

  /** `asked` wins over the bridge's properties. */
  create(id: InstanceId, format: FormatName, asked: ParsedOptions['consumer']): void {
    const settings = this.#settings;
    const { maxConsumers, consumerMemory } = settings;
    this.#requireRunning();
    if (this.#open.has(keyOf(id))) throw new Refusal(409, 'This group has a consumer of that name already.');
    if (this.#open.size + this.#closing.size >= maxConsumers)
      throw new Refusal(429, `The bridge has its ${maxConsumers} consumers (--max-consumers). Delete one.`);
    this.#requireRoom();
    // Half of a consumer's share is for prefetching. The rest is for one poll's records, and for their JSON.
    const prefetchMaxBytes = Math.ceil(consumerMemory / maxConsumers / 2);
    const options = withDefaults(asked, withDefaults(settings.consumer ?? {}, { enableAutoCommit: true }));
    const consumer = this.#kafka.consumer({
      ...options,
      groupId: id.groupid,
      groupInstanceId: undefined,
      prefetchMaxBytes,
      maxPartitionFetchBytes: Math.ceil(prefetchMaxBytes / 4),
    });
    const instance = new Instance({
      consumer,
      format,
      settings,
      commitsAutomatically: options.enableAutoCommit,
      requireRoom: () => this.#requireRoom(),
      onExpired: () => void this.#close(keyOf(id), instance, false),
    });
    this.#open.set(keyOf(id), instance);
    settings.onConsumer?.(consumer, id.name);
  }

  get(id: InstanceId): Instance {
    this.#requireRunning();
    const instance = this.#open.get(keyOf(id));
    if (!instance) throw new Refusal(404, 'This bridge has no such consumer. It may have expired: make it again.');
    instance.touch();
    return instance;
  }

  delete(id: InstanceId): Promise<void> {
    return this.#close(keyOf(id), this.get(id), true);
  }

  /** Each closes once the calls that it has are through. */
  async close(): Promise<void> {
    this.#isStopping = true;
    for (const [key, instance] of this.#open) void this.#close(key, instance, false);
    await Promise.all(this.#closing);
  }

  #close(key: string, instance: Instance, isAskedFor: boolean): Promise<void> {
    this.#open.delete(key);
    const closing = instance
      .close({ isAskedFor })
      .catch((error: unknown) => this.#settings.logger.warn(`A consumer did not close well: ${messageOf(error)}`))
      .finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
    return closing;
  }

  #requireRunning(): void {
    if (this.#isStopping) throw new Refusal(503, 'The bridge is stopping.');
  }

  /** Kafka hands out whole batches, and one may be larger than a consumer's share. So the total is measured too. */
  #requireRoom(): void {
    if (now() - this.#measured.at >= MEASURE_EVERY_MS) {
      const bytes = [...this.#open.values()].reduce((sum, { consumer }) => sum + consumer.metrics().prefetchBytes, 0);
      this.#measured = { at: now(), bytes };
    }
    if (this.#measured.bytes >= this.#settings.consumerMemory)
      throw new Refusal(429, 'The consumers hold all the memory that they may (--consumer-memory). Try again.');
  }
}

function keyOf({ groupid, name }: InstanceId): string {
  return JSON.stringify([groupid, name]);
}
