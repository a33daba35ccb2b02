/**
 * What a mirror keeps on the target. A task has one partition of the progress topic and one of the map's topic.
 *
 * A process writes for all of its tasks under one transactional id, which is never used again. To claim a task, it
 *
 * 1. takes the task's own transactional id, which fences an earlier process that is still claiming it;
 * 2. reads which id the task was last claimed for, and fences that. Its open transaction is aborted by this;
 * 3. reads the rest of the progress, which can no longer change;
 * 4. stores its own id, in a transaction under the task's.
 *
 * So whoever claims a task next finds an id to fence before any record is written under it. The group only deals the
 * tasks out: nothing here depends on its generations, or on a process knowing that it has lost them.
 */
import { groupBy, partitionName, type TopicPartition } from '../../base/partitions.js';
import type { Cluster } from '../../cluster/cluster.js';
import { restartError } from '../errors.js';
import type { Flow } from '../flow.js';
import { bounds, LogTail, readLog, settledEnds } from '../logs.js';
import { extendMap, OffsetMap, type MapHead } from '../map/offset-map.js';
import type { Run } from '../map/runs.js';
import { encodeFields, FieldReader, unreadableStateError } from './fields.js';
import { encodeProgress, readProgress, type Progress } from './progress.js';
import { Writer, type Entry, type Transaction } from './writer.js';

const OWNER = 'owner';
const PROGRESS = 'progress:';
const TRANSLATED = 'group:';
const PAGE_FETCH_BYTES = 4_096;

/** A group's offset, and its metadata. */
export interface Commit {
  readonly offset: bigint;
  readonly metadata: string;
}

/** The last commit that the mirror made for a group. Null forgets it. */
export interface Translated {
  readonly groupId: string;
  readonly source: TopicPartition;
  readonly commit: Commit | null;
}

/** New progress for a partition of the source, and the runs to add to its map. */
export interface Update {
  readonly source: TopicPartition;
  readonly progress: Progress;
  readonly runs?: readonly Run[];
}

export class Store {
  readonly #cluster: Cluster;
  readonly #flow: Flow;
  readonly #tails = new Map<number, LogTail>();
  readonly #owners = new Map<number, string>();
  /** By key. */
  readonly #progress = new Map<string, Progress>();
  /** By the target's partition, then by group. */
  readonly #translated = new Map<string, Map<string, Commit>>();

  constructor(target: Cluster, flow: Flow) {
    this.#cluster = target;
    this.#flow = flow;
  }

  /** As last read or committed. Like all that follows, it takes a partition of the source. */
  progressOf(source: TopicPartition): Progress | undefined {
    return this.#progress.get(PROGRESS + this.#nameOf(source));
  }

  /** All progress that has been read, but for that of another source cluster or prefix. */
  stored(): Update[] {
    const { sourceId, settings } = this.#flow;
    return [...this.#progress].flatMap(([key, progress]) => {
      const source = { topic: progress.sourceTopic, partition: Number(key.slice(key.lastIndexOf('-') + 1)) };
      const isOfFlow =
        progress.sourceCluster === sourceId && key === PROGRESS + settings.prefix + partitionName(source);
      return isOfFlow ? { source, progress } : [];
    });
  }

  /** By group. */
  translatedOf(source: TopicPartition): ReadonlyMap<string, Commit> {
    return this.#translated.get(this.#nameOf(source)) ?? new Map();
  }

  mapOf(source: TopicPartition, head: MapHead, signal: AbortSignal): OffsetMap {
    const pages = this.#pagesOf(source);
    return new OffsetMap(head, async ({ number, offset }) => {
      // Only committed progress links to a page, though the page's own marker may still be on its way.
      const range = { ...pages, from: offset, to: offset + 1n, fetchBytes: PAGE_FETCH_BYTES };
      const { value: record } = await readLog(
        this.#cluster,
        { ...range, isolationLevel: 'read_uncommitted' },
        signal,
      ).next();
      const key = this.#pageKey(source, number);
      if (record?.rawValue && String(record.rawKey) === key) return new FieldReader(record.rawValue, pages.topic);
      if (number < (this.progressOf(source)?.map.firstPage ?? 0))
        throw restartError('The map was trimmed while it was read.');
      throw unreadableStateError(pages.topic, `the page '${key}' is not at offset ${offset}`);
    });
  }

  /** Catches up with what these tasks have committed, as far as the first open transaction. */
  async read(tasks: readonly number[], signal: AbortSignal, endsOf = stableEnds): Promise<void> {
    const logs = tasks.map((task) => this.#logOf(task));
    const endOf = await endsOf(this.#cluster, logs, signal);
    await Promise.all(
      logs.map((log) => {
        const tail = this.#tails.get(log.partition) ?? new LogTail(this.#cluster, log);
        this.#tails.set(log.partition, tail);
        return tail.readTo(endOf(log), (key, value) => this.#apply(log.partition, key, value), signal);
      }),
    );
  }

  async claim(tasks: readonly number[], writer: Writer, signal: AbortSignal): Promise<void> {
    const { groupId, settings } = this.#flow;
    const newWriter = (id: string): Writer => new Writer(this.#cluster, id, settings.transactionTimeoutMs);
    const locks = tasks.map((task) => ({ task, lock: newWriter(`${groupId}-task-${task}`) }));
    const fenced = new Set<string>();
    try {
      await Promise.all([writer, ...locks.map(({ lock }) => lock)].map((each) => each.init(signal)));
      await this.read(tasks, signal);
      do {
        for (const owner of this.#owners.values()) {
          if (fenced.has(owner)) continue;
          await using former = newWriter(owner);
          await former.init(signal);
          fenced.add(owner);
        }
        await this.read(tasks, signal, settledEnds);
      } while ([...this.#owners.values()].some((owner) => !fenced.has(owner)));
      await Promise.all(locks.map(({ task, lock }) => lock.transaction((tx) => this.#putOwner(tx, task, writer))));
    } finally {
      await Promise.all(locks.map(({ lock }) => lock[Symbol.asyncDispose]()));
    }
  }

  /** Rejects if the writer has been fenced, in which case what it has seen may be its successor's doing. */
  async confirm(task: number, writer: Writer): Promise<void> {
    await writer.transaction((tx) => this.#putOwner(tx, task, writer));
  }

  /** One transaction: all that `work` sends, the progress that it returns, and the pages of the map. */
  async commit(writer: Writer, work: (tx: Transaction) => Promise<readonly Update[]>): Promise<void> {
    const stored = await writer.transaction(async (tx) => {
      const extended = await Promise.all((await work(tx)).map((update) => this.#withRuns(tx, update)));
      await this.#put(tx, extended, ({ source, progress }) => [
        PROGRESS + this.#nameOf(source),
        encodeProgress(progress),
      ]);
      return extended;
    });
    for (const { source, progress } of stored) this.#progress.set(PROGRESS + this.#nameOf(source), progress);
  }

  /** Deletes the progress of partitions whose maps are empty. */
  async forget(writer: Writer, sources: readonly TopicPartition[]): Promise<void> {
    if (sources.length === 0) return;
    const items = sources.map((source) => ({ source, key: PROGRESS + this.#nameOf(source) }));
    await writer.transaction((tx) => this.#put(tx, items, ({ key }) => [key, null]));
    for (const { key } of items) this.#progress.delete(key);
  }

  async noteTranslated(writer: Writer, changes: readonly Translated[]): Promise<void> {
    if (changes.length === 0) return;
    await writer.transaction((tx) =>
      this.#put(tx, changes, ({ source, groupId, commit }) => [
        `${TRANSLATED}${this.#nameOf(source)}:${groupId}`,
        commit && encodeFields([commit.offset, commit.metadata]),
      ]),
    );
    for (const { source, groupId, commit } of changes) this.#setTranslated(this.#nameOf(source), groupId, commit);
  }

  async #withRuns(tx: Transaction, { source, progress, runs = [] }: Update): Promise<Update> {
    const pages = this.#pagesOf(source);
    const deleted: Entry[] = [];
    for (let page = this.progressOf(source)?.map.firstPage ?? 1; page < progress.map.firstPage; page++)
      deleted.push([this.#pageKey(source, page), null]);
    await tx.put(pages, deleted);
    const map = await extendMap(progress.map, runs, async (number, value) => {
      const offset = await tx.put(pages, [[this.#pageKey(source, number), value]]);
      if (offset < 0n) throw restartError('The target did not say where it wrote a page of the map.');
      return offset;
    });
    return { source, progress: { ...progress, map } };
  }

  async #put<T extends { source: TopicPartition }>(
    tx: Transaction,
    items: readonly T[],
    entryOf: (item: T) => Entry,
  ): Promise<void> {
    const byTask = groupBy(items, ({ source }) => this.#flow.taskOf(source));
    await Promise.all(Array.from(byTask, ([task, ofTask]) => tx.put(this.#logOf(task), ofTask.map(entryOf))));
  }

  #putOwner(tx: Transaction, task: number, { transactionalId }: Writer): Promise<unknown> {
    return tx.put(this.#logOf(task), [[OWNER, encodeFields([transactionalId])]]);
  }

  /** A key of another kind is a newer version's, and is passed over. */
  #apply(task: number, key: string, value: Buffer | null): void {
    const fields = value && new FieldReader(value, this.#flow.progressTopic);
    if (key === OWNER && fields) {
      this.#owners.set(task, fields.text());
    } else if (key.startsWith(PROGRESS)) {
      if (fields) this.#progress.set(key, readProgress(fields));
      else this.#progress.delete(key);
    } else if (key.startsWith(TRANSLATED)) {
      const [, name = '', ...groupId] = key.split(':');
      this.#setTranslated(name, groupId.join(':'), fields && { offset: fields.bigint(), metadata: fields.text() });
    }
  }

  #setTranslated(name: string, groupId: string, commit: Commit | null): void {
    const byGroup = this.#translated.get(name) ?? new Map<string, Commit>();
    this.#translated.set(name, byGroup);
    if (commit) byGroup.set(groupId, commit);
    else byGroup.delete(groupId);
  }

  #nameOf(source: TopicPartition): string {
    return partitionName(this.#flow.targetOf(source));
  }

  #pageKey(source: TopicPartition, number: number): string {
    return `${this.#nameOf(source)}:${number}`;
  }

  #logOf(task: number): TopicPartition {
    return { topic: this.#flow.progressTopic, partition: task };
  }

  #pagesOf(source: TopicPartition): TopicPartition {
    return { topic: this.#flow.mapTopic, partition: this.#flow.taskOf(source) };
  }
}

const stableEnds: typeof settledEnds = (cluster, logs, signal) => bounds(cluster, logs, 'stable', signal);
