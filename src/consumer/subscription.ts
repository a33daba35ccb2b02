import { now } from '../base/clock.js';
import { isRetriable, messageOf } from '../base/errors.js';
import { FAILURES_BEFORE_WARNING } from '../base/logger.js';
import type { TopicPartition } from '../base/partitions.js';
import type { Cluster } from '../cluster/cluster.js';
import { MetadataWatcher } from '../cluster/metadata-watcher.js';
import { BrokerError, ErrorCode } from '../protocol/error-codes.js';
import { FirstSightings } from './first-sightings.js';
import type { Lifecycle } from './lifecycle.js';
import type { ConsumerSettings } from './settings.js';

/** A topic that is being created appears within this many refreshes. Joining without it would cost a rebalance. */
const REFRESHES_FOR_MISSING_TOPICS = 4;

export type Wanted =
  | { readonly kind: 'nothing' }
  | { readonly kind: 'topics'; readonly topics: readonly string[] }
  | { readonly kind: 'pattern'; readonly pattern: RegExp }
  | { readonly kind: 'partitions'; readonly partitions: readonly TopicPartition[] };

export interface SubscriptionParts {
  readonly cluster: Cluster;
  readonly settings: ConsumerSettings;
  readonly lifecycle: Lifecycle;
  /** Other topics whose metadata must stay fresh. */
  otherTopics(): readonly string[];
  onMetadata(): void;
}

/** What the user wants to read, and which topics that comes to in the cluster as it is now. */
export class Subscription {
  readonly sightings: FirstSightings;
  readonly #parts: SubscriptionParts;
  readonly #watcher: MetadataWatcher;
  #wanted: Wanted = { kind: 'nothing' };
  /** What the refresh in flight was asked for. */
  #asked: Wanted | undefined;
  #topics: readonly string[] | undefined;
  #refreshesWithMissing = 0;
  #startedAt: number | undefined;
  #trouble: { failures: number; error: unknown } | undefined;

  constructor(parts: SubscriptionParts) {
    this.#parts = parts;
    this.sightings = new FirstSightings(parts.cluster.metadata);
    this.#watcher = new MetadataWatcher(parts.cluster, {
      allowAutoCreate: parts.settings.allowAutoCreateTopics,
      topics: () => {
        this.#asked = this.#wanted;
        return this.#wanted.kind === 'pattern' ? null : [...this.#named, ...parts.otherTopics()];
      },
      onUpdate: () => this.#updated(),
      onError: (error) => this.#failed(error),
    });
  }

  get wanted(): Wanted {
    return this.#wanted;
  }

  get isGroup(): boolean {
    return this.#wanted.kind === 'topics' || this.#wanted.kind === 'pattern';
  }

  /** Sorted. Undefined until the cluster has been asked about what is wanted now. */
  get topics(): readonly string[] | undefined {
    return this.#topics;
  }

  get stallReason(): string | undefined {
    const trouble = this.#trouble;
    const isLasting = trouble && (trouble.failures >= FAILURES_BEFORE_WARNING || !this.#parts.cluster.wasReached);
    return isLasting ? messageOf(trouble.error) : undefined;
  }

  want(wanted: Wanted): void {
    this.#wanted = wanted;
    this.#topics = undefined;
    this.#refreshesWithMissing = 0;
    if (this.#startedAt !== undefined) this.#watcher.refreshNow();
  }

  start(): void {
    this.#startedAt = now();
    this.#watcher.refreshNow();
  }

  refreshSoon(): void {
    if (this.#startedAt !== undefined) this.#watcher.refreshSoon();
  }

  stop(): void {
    this.#watcher.stop();
  }

  includes(topic: string): boolean {
    return this.#wanted.kind === 'pattern' ? topic.search(this.#wanted.pattern) >= 0 : this.#named.includes(topic);
  }

  get #named(): readonly string[] {
    const wanted = this.#wanted;
    if (wanted.kind === 'partitions') return wanted.partitions.map(({ topic }) => topic);
    return wanted.kind === 'topics' ? wanted.topics : [];
  }

  #updated(): void {
    this.#trouble = undefined;
    if (this.#asked === this.#wanted) {
      const topics = [
        ...new Set(this.#wanted.kind === 'pattern' ? this.#matching(this.#wanted.pattern) : this.#named),
      ].sort();
      if (this.#checkTopics(topics) || this.#topics) this.#topics = topics;
      this.sightings.update(topics, (topic) => this.includes(topic));
    }
    this.#parts.onMetadata();
  }

  #matching(pattern: RegExp): string[] {
    const { cluster, settings } = this.#parts;
    return (
      cluster.metadata.topics
        .filter(({ isInternal }) => !(isInternal && settings.excludeInternalTopics))
        .map(({ topic }) => topic)
        // Unlike `test`, this keeps no state in a global or sticky pattern.
        .filter((topic) => topic.search(pattern) >= 0)
    );
  }

  /** Whether there is no point in waiting for more of them. */
  #checkTopics(topics: readonly string[]): boolean {
    const { cluster, lifecycle } = this.#parts;
    const errors = topics.flatMap((topic) => {
      const errorCode = cluster.metadata.topic(topic)?.errorCode ?? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
      return errorCode === ErrorCode.NONE ? [] : [new BrokerError(errorCode, `read topic '${topic}'`)];
    });
    this.#refreshesWithMissing = errors.length === 0 ? 0 : this.#refreshesWithMissing + 1;
    if (errors.length === 0) return true;
    this.#watcher.refreshSoon();
    const isLasting = this.#refreshesWithMissing >= REFRESHES_FOR_MISSING_TOPICS;
    for (const error of errors) {
      if (!error.retriable) lifecycle.report(error);
      else if (isLasting) cluster.warnings.warn(`${error.message} Waiting for it.`);
    }
    return isLasting;
  }

  /** An outage is waited out. A cluster that has never answered is more likely a wrong address. */
  #failed(error: unknown): void {
    const { cluster, lifecycle } = this.#parts;
    const isHopeless = !cluster.wasReached && now() - (this.#startedAt ?? 0) >= cluster.settings.defaultApiTimeoutMs;
    if (isHopeless || !isRetriable(error)) return lifecycle.fail(error);
    this.#trouble = { failures: (this.#trouble?.failures ?? 0) + 1, error };
    const { stallReason } = this;
    if (stallReason) cluster.warnings.warn(`${stallReason} Still trying.`, 'metadata');
  }
}
