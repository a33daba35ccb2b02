import { randomInt } from 'node:crypto';
import { now } from '../base/clock.js';
import { isRetriable } from '../base/errors.js';
import { MetadataWatcher } from '../cluster/metadata-watcher.js';
import type { PipelineContext } from './context.js';
import { StickyPartitioner } from './partitioning/partitioner.js';

/** Java's `metadata.max.idle.ms`. Asking about a topic for ever would also create it again after its deletion. */
const FORGET_AFTER_MS = 300_000;

/** A topic that the producer writes to. */
export interface UsedTopic {
  readonly topic: string;
  readonly sticky: StickyPartitioner;
  /** How often the cluster has answered about it. At 0, what the metadata holds may be of any age. */
  answers: number;
  usedAt: number;
}

/** Keeps the metadata of the topics in use fresh. */
export class Topics {
  /** Why the last refresh failed, if it did. */
  lastError: unknown;
  readonly #context: PipelineContext;
  readonly #busyTopics: () => Set<string>;
  readonly #used = new Map<string, UsedTopic>();
  #asked: UsedTopic[] = [];
  #watcher: MetadataWatcher | undefined;

  /** `busyTopics` gives those that have records under way. */
  constructor(context: PipelineContext, busyTopics: () => Set<string>) {
    this.#context = context;
    this.#busyTopics = busyTopics;
  }

  use(topic: string, time: number): UsedTopic {
    let used = this.#used.get(topic);
    if (!used) {
      const sticky = new StickyPartitioner(this.#context.settings.batchSize, randomInt(2 ** 30));
      used = { topic, sticky, answers: 0, usedAt: time };
      this.#used.set(topic, used);
      this.#watching().refreshNow();
    }
    used.usedAt = time;
    return used;
  }

  refreshSoon(): void {
    if (!this.#context.cluster.closed.aborted) this.#watching().refreshSoon();
  }

  /** Until the next `use`. */
  stop(): void {
    this.#watcher?.stop();
    this.#watcher = undefined;
    this.#used.clear();
  }

  #watching(): MetadataWatcher {
    return (this.#watcher ??= new MetadataWatcher(this.#context.cluster, {
      allowAutoCreate: this.#context.settings.allowAutoCreateTopics ?? true,
      topics: () => this.#choose(),
      onUpdate: () => {
        this.lastError = undefined;
        for (const used of this.#asked) used.answers++;
        this.#context.wake();
      },
      onError: (error) => {
        this.lastError = error;
        if (!isRetriable(error)) this.#context.onFatal(error);
        // An idle producer does not go on knocking at a cluster that is down.
        if (this.#busyTopics().size === 0) this.stop();
        else this.#context.wake();
      },
    }));
  }

  #choose(): string[] {
    const busy = this.#busyTopics();
    const time = now();
    for (const { topic, usedAt } of this.#used.values())
      if (time - usedAt >= FORGET_AFTER_MS && !busy.has(topic)) this.#used.delete(topic);
    this.#asked = [...this.#used.values()];
    return [...this.#used.keys()];
  }
}
