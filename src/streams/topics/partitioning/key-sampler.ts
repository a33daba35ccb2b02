import { TimeoutError } from '../../../base/errors.js';
import { partitionName, type PartitionOffset } from '../../../base/partitions.js';
import { scoped } from '../../../base/wait.js';
import type { KafkaCore } from '../../../client/core.js';
import { EARLIEST, LATEST } from '../../../cluster/list-offsets.js';
import type { ConsumerCore } from '../../../consumer/core.js';
import { logEnds } from '../../../consumer/lookups.js';
import type { ConsumerRecord } from '../../../records/record.js';
import type { StreamsSettings } from '../../options.js';
import { readStretches, stretchReader } from '../log-offsets.js';
import { partitionsOf, type Counts } from '../partition-counts.js';

/** One look reads at most about this many records of a topic, shared among its partitions. */
export const SAMPLE_RECORDS = 5_000;
const PREFETCH_BYTES = 4 * 2 ** 20;

/** Reads the latest records of all partitions of a topic, also of those that other instances process. */
export class KeySampler {
  readonly #consumer: ConsumerCore;
  readonly #partitionCounts: Counts;
  /** By the names of partitions, where the last look ended. */
  readonly #seenUpTo = new Map<string, bigint>();

  constructor(kafka: KafkaCore, settings: StreamsSettings, partitionCounts: Counts) {
    const { isolationLevel, checkCrcs, clientRack, maxInflatedBatchBytes } = settings;
    this.#partitionCounts = partitionCounts;
    const own = { isolationLevel, checkCrcs, clientRack, maxInflatedBatchBytes, prefetchMaxBytes: PREFETCH_BYTES };
    this.#consumer = stretchReader(kafka, own);
  }

  /** Gives `take` the latest of the records that have been written since the last look. */
  look(topics: readonly string[], take: (record: ConsumerRecord) => void): Promise<void> {
    const { cluster, settings } = this.#consumer;
    const timeoutMs = cluster.settings.defaultApiTimeoutMs;
    const onTimeout = (): Error =>
      new TimeoutError(`Could not read the keys of ${topics.join(', ')} in ${timeoutMs} ms.`);
    return scoped({ timeoutMs, onTimeout }, async (signal) => {
      const partitions = topics.flatMap((topic) => partitionsOf(topic, this.#partitionCounts));
      const all = await logEnds(cluster, settings, partitions, LATEST, signal);
      const ends = all.filter((end) => end.offset > (this.#seenUpTo.get(partitionName(end)) ?? 0n));
      if (ends.length > 0) await this.#readUpTo(ends, take, signal);
    });
  }

  close(): Promise<void> {
    return this.#consumer.close();
  }

  async #readUpTo(ends: PartitionOffset[], take: (record: ConsumerRecord) => void, signal: AbortSignal): Promise<void> {
    const consumer = this.#consumer;
    const beginnings = await logEnds(consumer.cluster, consumer.settings, ends, EARLIEST, signal);
    const stretches = ends.map(({ topic, partition, offset: end }, index) => {
      const share = BigInt(Math.ceil(SAMPLE_RECORDS / (this.#partitionCounts.get(topic) ?? 1)));
      const starts = [beginnings[index]?.offset ?? 0n, this.#seenUpTo.get(partitionName({ topic, partition })) ?? 0n];
      return { topic, partition, from: starts.reduce((a, b) => (a > b ? a : b), end - share), end };
    });
    try {
      await readStretches(consumer, stretches, take, signal);
      for (const end of ends) this.#seenUpTo.set(partitionName(end), end.offset);
    } finally {
      if (!consumer.lifecycle.isClosing) consumer.assign([]);
    }
  }
}
