/**
 * The work on some tasks, from their claim until they are taken away or anything fails. Nothing is mended in place: the
 * next worker fences this one, and starts from what is committed.
 */
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { now } from '../base/clock.js';
import { codeOf, isRetriable, messageOf } from '../base/errors.js';
import {
  partitionName,
  partitionNames,
  topicPartition,
  type PartitionOffset,
  type TopicPartition,
} from '../base/partitions.js';
import { onAbort, sharedAbortController, sleep } from '../base/wait.js';
import { throwWorst } from '../cluster/leaders.js';
import type { TopicMetadata } from '../cluster/metadata.js';
import { isStalled, stallReason } from '../fetch/context.js';
import { Copier } from './copying/copier.js';
import { Resuming } from './copying/resuming.js';
import { sweepDeletedTopics } from './deleted-topics.js';
import { MirrorError } from './errors.js';
import { TASK_COUNT, type Clusters, type Flow } from './flow.js';
import { GroupSync, type SyncResult } from './groups/group-sync.js';
import { bounds, partitionsIn } from './logs.js';
import { LoopGuard } from './loops.js';
import { Store, type Update } from './state/store.js';
import { Writer } from './state/writer.js';
import type { CopiedTotals, GroupStatus, PartitionStatus } from './status.js';
import { missingOf, prepareCopies, syncConfigs } from './target-topics.js';

/** How often a process that has reached its own ends asks how far the others are. */
const OTHERS_INTERVAL_MS = 200;

export interface WorkerParts {
  readonly flow: Flow;
  readonly clusters: Clusters;
  readonly tasks: readonly number[];
  readonly totals: CopiedTotals;
  /** For `untilEnd`, by partition name. */
  readonly ends: ReadonlyMap<string, PartitionOffset> | undefined;
}

export class Worker implements AsyncDisposable {
  groups: readonly GroupStatus[] = [];
  readonly #parts: WorkerParts;
  readonly #writer: Writer;
  readonly #store: Store;
  readonly #copier: Copier;
  readonly #resuming: Resuming;
  readonly #loops: LoopGuard;
  readonly #groupSync: GroupSync;
  /** The source's log starts that the maps were last trimmed to. */
  readonly #trimmedTo = new WeakMap<TopicPartition, bigint>();
  #topics: readonly TopicMetadata[] = [];

  constructor(parts: WorkerParts) {
    const { flow, clusters, totals } = parts;
    this.#parts = parts;
    const writer = (this.#writer = new Writer(
      clusters.target,
      `${flow.groupId}-${randomUUID()}`,
      flow.settings.transactionTimeoutMs,
    ));
    const store = (this.#store = new Store(clusters.target, flow));
    this.#copier = new Copier({ flow, source: clusters.source, store, writer, totals });
    this.#resuming = new Resuming(flow, clusters);
    this.#loops = new LoopGuard(flow, clusters, writer);
    this.#groupSync = new GroupSync(flow, clusters, store);
  }

  get partitions(): PartitionStatus[] {
    return this.#copier.copies.map(({ source, target }) => {
      const position = this.#store.progressOf(source)?.position ?? 0n;
      const end = source.highWatermark;
      const lag = end === null ? null : end > position ? end - position : 0n;
      return { ...topicPartition(source), targetTopic: target.topic, position, lag };
    });
  }

  get problem(): string | undefined {
    const stalled = this.#copier.copies.find(({ source }) => isStalled(source));
    return stalled && `The source's ${stallReason(stalled.source)}`;
  }

  /** Resolves when all partitions have reached their ends. Rejects with the reason of `stop`, after a last commit. */
  async run(stop: AbortSignal, onStarted: () => void): Promise<void> {
    const [task] = this.#parts.tasks;
    await this.#store.claim(this.#parts.tasks, this.#writer, stop);
    try {
      await this.#refresh(stop);
      onStarted();
      await this.#copyAndTranslate(stop);
      await this.#finish(stop);
    } catch (error) {
      // To a process that was paused, its successor's records look like a stranger's.
      if (error instanceof MirrorError && task !== undefined) await this.#store.confirm(task, this.#writer);
      throw error;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#copier[Symbol.dispose]();
    await this.#writer[Symbol.asyncDispose]();
  }

  /** Translating has a loop of its own, so that many groups never hold up the records. Either's end ends both. */
  async #copyAndTranslate(stop: AbortSignal): Promise<void> {
    const ended = sharedAbortController();
    const unwatch = onAbort(stop, () => ended.abort(stop.reason));
    const translating = this.#keepTranslating(ended.signal).catch((error: unknown) => ended.abort(error));
    try {
      stop.throwIfAborted();
      await this.#keepCopying(ended.signal);
    } finally {
      unwatch();
      ended.abort();
      await translating;
    }
  }

  async #keepCopying(signal: AbortSignal): Promise<void> {
    const { refreshIntervalMs } = this.#parts.flow.settings;
    for (let refreshAt = now() + refreshIntervalMs; ;) {
      signal.throwIfAborted();
      if (now() >= refreshAt || this.#copier.displaced.length > 0) {
        await this.#refresh(signal);
        refreshAt = now() + refreshIntervalMs;
      }
      const hasReachedEnds = this.#hasTakenAll();
      if (hasReachedEnds && (await this.#haveOthersEnded(signal))) return;
      await this.#copier.copy(hasReachedEnds ? OTHERS_INTERVAL_MS : refreshAt - now(), signal, () =>
        this.#hasTakenAll(),
      );
    }
  }

  async #keepTranslating(signal: AbortSignal): Promise<void> {
    const { groups, refreshIntervalMs } = this.#parts.flow.settings;
    if (groups === undefined) return;
    for (;;) {
      const sources = this.#copier.copies
        .map(({ source }) => topicPartition(source))
        .filter((source) => this.#isServed(source));
      const result = await this.#groupSync.sync(sources, signal).catch((error: unknown): SyncResult => {
        if (signal.aborted || !isRetriable(error)) throw error;
        return {
          groups: this.groups.map(({ groupId }) => ({ groupId, state: 'failed' })),
          changes: [],
          errors: [error],
        };
      });
      await this.#noteSynced(result, signal);
      for (const error of result.errors)
        this.#parts.clusters.target.warnings.warn(
          `${messageOf(error)} Records are still copied, and it is tried again.`,
          { error },
        );
      await sleep(refreshIntervalMs, signal);
    }
  }

  async #noteSynced({ groups, changes }: SyncResult, signal: AbortSignal): Promise<void> {
    await this.#store.noteTranslated(
      this.#writer,
      changes.filter(({ source }) => this.#owns(source)),
    );
    signal.throwIfAborted();
    this.groups = groups;
  }

  /** It translates for the others too, so that one process's success means that all is done. */
  async #finish(signal: AbortSignal): Promise<void> {
    await this.#refresh(signal);
    const result = await this.#groupSync.sync(partitionsIn(this.#topics), signal);
    await this.#noteSynced(result, signal);
    throwWorst(result.errors);
  }

  /** Between two transactions: follows the source's topics, and looks for what must stop the copy. */
  async #refresh(signal: AbortSignal): Promise<void> {
    const { flow, clusters } = this.#parts;
    const topics = (this.#topics = await flow.topicsIn(clusters.source, signal));
    const own = topics.filter(({ partitions }) => partitions.some((source) => this.#owns(source)));
    await this.#loops.check(own, signal);
    const truncated = await this.#dropDoubtful(new Set(partitionsIn(own).map(partitionName)), signal);
    const isDue = (source: TopicPartition): boolean =>
      this.#owns(source) && !this.#copier.has(source) && this.#isServed(source);
    const due = own.filter(({ partitions }) => partitions.some(isDue));
    if (due.length > 0) {
      const limits = await prepareCopies(clusters, flow, due, signal);
      const candidates = due.flatMap((topic) =>
        partitionsIn([topic])
          .filter(isDue)
          .map((source) => ({
            source,
            progress: this.#store.progressOf(source),
            isAdded: source.partition >= this.#loops.firstPartitionsOf(topic),
            isTruncated: truncated.has(partitionName(source)),
          })),
      );
      await this.#save(await this.#resuming.resume(candidates, signal));
      for (const { source } of candidates) this.#copier.add(source, limits.get(source.topic) ?? Infinity);
    }
    await this.#loops.announce(own);
    if (flow.settings.syncTopicConfigs)
      await syncConfigs(
        clusters,
        flow,
        own.filter(({ topic }) => this.#owns({ topic, partition: 0 })),
        signal,
      );
    await this.#trim(signal);
    const owns = (source: TopicPartition): boolean => this.#owns(source);
    await sweepDeletedTopics(
      { flow, clusters, store: this.#store, writer: this.#writer, loops: this.#loops, owns },
      topics,
      signal,
    );
    this.#warnOfWaits();
  }

  /** Stops copying the partitions that are gone, or must be resumed afresh. Returns those that a new leader has cut. */
  async #dropDoubtful(existing: ReadonlySet<string>, signal: AbortSignal): Promise<Set<string>> {
    const { source: cluster, target } = this.#parts.clusters;
    const copier = this.#copier;
    const truncated = copier.displaced.filter(({ source }) => codeOf(source.failure?.error) === 'LOG_TRUNCATION');
    const names = new Set(truncated.map(({ source }) => partitionName(source)));
    for (const copy of copier.displaced) copier.remove(copy);
    const deleted = new Set(
      await missingOf(
        target,
        copier.copies.map((copy) => copy.target.topic),
        signal,
      ),
    );
    for (const copy of copier.copies) {
      const { topic } = copy.source;
      const exists = existing.has(partitionName(copy.source));
      if (!exists)
        cluster.warnings.warn(`The source no longer lists topic '${topic}'. Its copy stays as it is.`, { topic });
      if (!exists || deleted.has(copy.target.topic)) copier.remove(copy);
    }
    const disturbed = new Set(await this.#resuming.disturbed(this.#copied(), signal));
    for (const copy of copier.copies) if (disturbed.has(copy.source)) copier.remove(copy);
    return names;
  }

  async #trim(signal: AbortSignal): Promise<void> {
    const copied = this.#copied().filter(({ source }) => this.#isServed(source));
    const startOf = await bounds(
      this.#parts.clusters.source,
      copied.map(({ source }) => source),
      'start',
      signal,
    );
    const updates = [];
    for (const { source, progress } of copied) {
      const start = startOf(source);
      if (start === (this.#trimmedTo.get(source) ?? 0n)) continue;
      updates.push({
        source,
        progress: { ...progress, map: await this.#store.mapOf(source, progress.map, signal).trimmed(start) },
      });
      this.#trimmedTo.set(source, start);
    }
    await this.#save(updates);
  }

  async #save(updates: readonly Update[]): Promise<void> {
    const changed = updates.filter(
      ({ source, progress }) => !isDeepStrictEqual(progress, this.#store.progressOf(source)),
    );
    if (changed.length > 0) await this.#store.commit(this.#writer, () => Promise.resolve(changed));
  }

  #warnOfWaits(): void {
    const { ends, clusters } = this.#parts;
    if (this.#topics.length === 0) clusters.source.warnings.warn('No topic of the source matches yet.');
    const offline = partitionsIn(this.#topics).filter((source) => this.#owns(source) && !this.#isServed(source));
    if (offline.length > 0)
      clusters.source.warnings.warn(`The mirror waits for a leader of the source's ${partitionNames(offline)}.`);
    for (const { source } of this.#copier.copies) {
      const { position, endOffset: stable } = source;
      if (stable === null || position?.offset !== stable || stable >= (ends?.get(partitionName(source))?.offset ?? 0n))
        continue;
      const message = `The mirror waits for a transaction that is open in the source's ${partitionName(source)}, from offset ${stable}.`;
      clusters.source.warnings.warn(message, topicPartition(source));
    }
  }

  /** Between transactions, what is taken is also committed. */
  #hasTakenAll(): boolean {
    const { ends } = this.#parts;
    if (!ends) return false;
    return this.#copier.copies.every(
      ({ source }) => (source.position?.offset ?? -1n) >= (ends.get(partitionName(source))?.offset ?? 0n),
    );
  }

  async #haveOthersEnded(signal: AbortSignal): Promise<boolean> {
    const { tasks, ends } = this.#parts;
    const others = Array.from({ length: TASK_COUNT }, (_, task) => task).filter((task) => !tasks.includes(task));
    await this.#store.read(others, signal);
    return partitionsIn(this.#topics).every((source) => {
      const end = ends?.get(partitionName(source));
      return !end || (this.#store.progressOf(source)?.position ?? -1n) >= end.offset;
    });
  }

  #copied(): Update[] {
    return this.#copier.copies.flatMap(({ source }) => {
      const progress = this.#store.progressOf(source);
      return progress ? { source, progress } : [];
    });
  }

  /** A partition of the source that has no leader must not hold up the others. */
  #isServed(source: TopicPartition): boolean {
    return (this.#parts.clusters.source.metadata.partition(source)?.leader ?? null) !== null;
  }

  #owns(source: TopicPartition): boolean {
    return this.#parts.tasks.includes(this.#parts.flow.taskOf(source));
  }
}
