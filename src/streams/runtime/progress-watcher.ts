import { isDeepStrictEqual } from 'node:util';
import { now } from '../../base/clock.js';
import { groupBy, partitionName, type TopicPartition } from '../../base/partitions.js';
import { Notifier, sleep } from '../../base/wait.js';
import { fetchCommittedOffsets } from '../../cluster/committed-offsets.js';
import { LATEST, type IsolationLevel } from '../../cluster/list-offsets.js';
import { retryForever } from '../../cluster/retry-forever.js';
import { logEnds } from '../../consumer/lookups.js';
import { decodeProgress } from '../time/commit-progress.js';
import { unlessFuture } from '../time/partition-time.js';
import { greatest, watermarksOf, type GroupProgress, type Watermark } from '../time/watermarks.js';
import type { InstanceParts } from './parts.js';
import type { PatternWatcher } from './patterns.js';

/** Other instances do not tell us when they commit. The pause doubles while nothing changes. */
const Pause = { LEAST_MS: 10, FIRST_MS: 50, MOST_MS: 400 } as const;

/** How far the whole group has got, at one moment. */
export interface GroupSnapshot {
  readonly startedAt: number;
  readonly group: GroupProgress;
  /** By the names of partitions. */
  readonly ends: ReadonlyMap<string, bigint>;
  /** By repartition topic. */
  readonly watermarks: ReadonlyMap<string, Watermark>;
}

/** Gives where the group will stop reading its inputs, by the names of partitions, if that is known. */
type StopsAt = () => ReadonlyMap<string, bigint> | undefined;

/**
 * Keeps reading the group's commits, which carry each task's clocks, and the ends of the logs. Both are in Kafka, so
 * they hold whichever instance runs a task, and while none does.
 */
export class ProgressWatcher {
  readonly #parts: InstanceParts;
  readonly #patterns: PatternWatcher | undefined;
  readonly #taken = new Notifier();
  readonly #wanted = new Notifier();
  /** By the names of partitions: the last end, and since when it has been that. */
  readonly #ends = new Map<string, { end: bigint; since: number }>();
  #last: GroupSnapshot | undefined;
  #isWanted = false;

  constructor(parts: InstanceParts, patterns: PatternWatcher | undefined) {
    this.#parts = parts;
    this.#patterns = patterns;
  }

  /** Ends only by the signal or an error, unless the program reads no repartition topic in order. */
  async watch(stopsAt: StopsAt, onSnapshot: (snapshot: GroupSnapshot) => void, signal: AbortSignal): Promise<void> {
    if (this.#parts.topology.timePlan.ordered.size === 0) return;
    const { cluster } = this.#parts.consumer;
    for (let pauseMs: number = Pause.FIRST_MS; ;) {
      this.#isWanted = false;
      const snapshot = await retryForever(cluster, signal, () => this.#takeSnapshot(stopsAt, signal));
      const isSame = isDeepStrictEqual(snapshot.group, this.#last?.group);
      // A sender that seems to be idle may have a new topic to read.
      if (!isSame) await this.#patterns?.confirmGroup(signal);
      pauseMs = isSame ? Math.min(2 * pauseMs, Pause.MOST_MS) : Pause.FIRST_MS;
      onSnapshot((this.#last = snapshot));
      this.#taken.notify();
      await sleep(Pause.LEAST_MS, signal);
      await this.#wanted.until(() => this.#isWanted, { signal, timeoutMs: pauseMs - Pause.LEAST_MS });
    }
  }

  /** All that the program reads. An input may have grown since the start. */
  get partitions(): TopicPartition[] {
    const { metadata } = this.#parts.consumer.cluster;
    return [...this.#parts.topology.sources.keys()].flatMap((topic) => {
      const length = Math.max(
        this.#parts.partitionCounts.get(topic) ?? 0,
        metadata.topic(topic)?.partitions.length ?? 0,
      );
      return Array.from({ length }, (_, partition) => ({ topic, partition }));
    });
  }

  refreshSoon(): void {
    this.#isWanted = true;
    this.#wanted.notify();
  }

  /** Waits until the tasks that read the topic have committed the time that its fastest sender has now. */
  async untilClocksCatchUp(topic: string, signal: AbortSignal): Promise<void> {
    const { timePlan } = this.#parts.topology;
    const feeders = timePlan.ordered.get(topic);
    if (!feeders) return;
    const calledAt = now();
    this.refreshSoon();
    await this.#taken.until(() => (this.#last?.startedAt ?? -Infinity) >= calledAt, { signal });
    const senders = this.#last?.watermarks.get(topic)?.senders ?? [];
    // A sender has no clock in its commit until it has run under this program, and then takes up its inputs' times.
    const inputs = feeders.flatMap(({ timing }) => timing.topics.flatMap((name) => this.#last?.group.get(name) ?? []));
    const time = greatest([...senders.map(({ time }) => time), ...inputs.map(({ time }) => unlessFuture(time))]);
    const ids = timePlan.clocksOn([topic]).map(({ id }) => id);
    const haveCaughtUp = (): boolean =>
      (this.#last?.group.get(topic) ?? []).every(({ clocks }) => ids.every((id) => (clocks.get(id) ?? -1) >= time));
    await this.#taken.until(haveCaughtUp, { signal });
  }

  /**
   * Commits first: whatever a sender wrote before its commit then lies below the ends. Inputs last: an input that counts
   * as caught up was still so when the newest listed record of a repartition topic had been written.
   */
  async #takeSnapshot(stopsAt: StopsAt, signal: AbortSignal): Promise<GroupSnapshot> {
    const { sources, timePlan } = this.#parts.topology;
    const { cluster, settings } = this.#parts.consumer;
    const startedAt = now();
    const isInternal = (topic: string): boolean => sources.get(topic)?.kind === 'repartition';
    const partitions = this.partitions;
    const { coordinator } = this.#parts.consumer.requireGroup('Streams');
    const committed = await fetchCommittedOffsets(coordinator, partitions, { requireStable: false, signal });
    const list = (internal: boolean, isolationLevel: IsolationLevel) => {
      const some = partitions.filter(({ topic }) => isInternal(topic) === internal);
      return logEnds(cluster, { isolationLevel }, some, LATEST, signal);
    };
    // The high watermark, since a transaction's offsets may become visible before its records do.
    const listed = [await list(true, 'read_uncommitted'), await list(false, settings.isolationLevel)];

    const ends = new Map(listed.flat().map((end) => [partitionName(end), end.offset]));
    for (const [name, stop] of stopsAt() ?? []) if (stop < (ends.get(name) ?? 0n)) ends.set(name, stop);
    const progress = committed.map((commit) => {
      const name = partitionName(commit);
      const end = ends.get(name) ?? 0n;
      const isQuiet = isInternal(commit.topic) || this.#isQuiet(name, end);
      const isCaughtUp = isQuiet && (commit.offset ?? 0n) >= end;
      return { topic: commit.topic, end, isCaughtUp, ...decodeProgress(commit.metadata, commit.offset) };
    });
    const group = groupBy(progress, ({ topic }) => topic);
    return { startedAt, group, ends, watermarks: watermarksOf(timePlan, group) };
  }

  /** An input partition holds time back until its end has not moved for `maxTaskIdleMs`. */
  #isQuiet(name: string, end: bigint): boolean {
    const known = this.#ends.get(name);
    const since = known?.end === end ? known.since : now();
    this.#ends.set(name, { end, since });
    return since + this.#parts.settings.maxTaskIdleMs <= now();
  }
}
