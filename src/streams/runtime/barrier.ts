import { partitionName, topicPartition, type PartitionOffset } from '../../base/partitions.js';
import { Notifier } from '../../base/wait.js';
import type { IsolationLevel } from '../../cluster/list-offsets.js';
import { retryForever } from '../../cluster/retry-forever.js';
import { endsOfTopics } from '../topics/log-offsets.js';
import { inputTopics } from '../topics/partition-counts.js';
import type { Input } from './inputs/input.js';
import type { InstanceParts } from './parts.js';
import type { ProgressWatcher } from './progress-watcher.js';

/** Other instances do not tell us when they commit. */
const ASK_EVERY_MS = 200;

/**
 * Finds out when the whole group, whichever instance runs what, has processed all that the inputs held at some moment.
 * It follows those records through each repartition topic. `untilEnd` stops there, and time-outs go by it.
 */
export class Barrier {
  /** Notify it after each commit. */
  readonly committed = new Notifier();
  readonly #parts: InstanceParts;
  readonly #progress: ProgressWatcher;
  readonly #awaited = new Set<readonly PartitionOffset[]>();

  constructor(parts: InstanceParts, progress: ProgressWatcher) {
    this.#parts = parts;
    this.#progress = progress;
  }

  async pass(ends: readonly PartitionOffset[], signal: AbortSignal): Promise<void> {
    await this.#reach(ends, signal);
    // The high watermark, since a transaction's offsets may become visible before its records do.
    for (const { topic } of this.#parts.topology.plan.repartitions) {
      await this.#reach(await endsOf(this.#parts, [topic], 'read_uncommitted', signal), signal);
      // Time also reaches the tasks that got no record, and closes their windows.
      await this.#progress.untilClocksCatchUp(topic, signal);
    }
  }

  /** Whether this instance has done its part, and only has to commit it. */
  wantsCommit(inputOf: (partition: PartitionOffset) => Input | undefined): boolean {
    return [...this.#awaited].some((ends) => {
      const behind = ends.flatMap((end) => {
        const input = inputOf(end);
        return input && (input.committed ?? -1n) < end.offset ? { input, end: end.offset } : [];
      });
      return behind.length > 0 && behind.every(({ input, end }) => input.isRunning && (input.offset ?? -1n) >= end);
    });
  }

  async #reach(ends: readonly PartitionOffset[], signal: AbortSignal): Promise<void> {
    const { consumer } = this.#parts;
    const wanted = new Map(ends.filter(({ offset }) => offset > 0n).map((end) => [partitionName(end), end]));
    this.#awaited.add(ends);
    try {
      while (wanted.size > 0) {
        const ask = () => consumer.committed([...wanted.values()].map(topicPartition), { signal });
        for (const committed of await retryForever(consumer.cluster, signal, ask)) {
          const name = partitionName(committed);
          if ((committed.offset ?? -1n) >= (wanted.get(name)?.offset ?? 0n)) wanted.delete(name);
        }
        if (wanted.size > 0) await this.committed.wait({ signal, timeoutMs: ASK_EVERY_MS });
      }
    } finally {
      this.#awaited.delete(ends);
    }
  }
}

export function endsOfInputs(parts: InstanceParts, signal: AbortSignal): Promise<PartitionOffset[]> {
  return endsOf(parts, inputTopics(parts.topology.plan), parts.consumer.settings.isolationLevel, signal);
}

function endsOf({ admin, consumer }: InstanceParts, topics: string[], level: IsolationLevel, signal: AbortSignal) {
  return retryForever(consumer.cluster, signal, () => endsOfTopics(admin, topics, { isolationLevel: level, signal }));
}
