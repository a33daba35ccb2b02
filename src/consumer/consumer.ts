import { messageOf } from '../base/errors.js';
import { callback as callbackRule, checkOptions, checkValue, limitRules, text } from '../base/options.js';
import type { PartitionOffset, TopicPartition } from '../base/partitions.js';
import { abortable, type WaitOptions } from '../base/wait.js';
import type { CommittedOffset } from '../cluster/committed-offsets.js';
import { EARLIEST, LATEST, type PartitionTimestamp } from '../cluster/list-offsets.js';
import type { PartitionInfo } from '../cluster/metadata.js';
import { TransactionalConsumer } from '../cluster/transaction-participant.js';
import type { OffsetToCommit } from '../offsets/commits.js';
import type {
  BatchContext,
  HandlerContext,
  RunBatchesOptions,
  RunOptions,
  ThreadsOptions,
  TransactionalContext,
  TransactionalRunOptions,
} from '../processing/options.js';
import type { ColumnBatch } from '../reading/column-batch.js';
import type { ConsumerHealth } from '../reading/health.js';
import {
  columnsRules,
  readRules,
  type ColumnsOptions,
  type PollOptions,
  type ReadOptions,
} from '../reading/options.js';
import type { ConsumerRecord } from '../records/record.js';
import type { ConsumerCore } from './core.js';
import type { ConsumerEvents } from './events.js';
import { listTopics, logEnds, offsetsForTimes, partitionsFor, type OffsetForTime, type TopicInfo } from './lookups.js';
import type { ConsumerMetrics } from './metrics.js';
import type { RebalanceListener } from './options.js';
import * as check from './arguments.js';

/** Who a member is to its group. Before it has joined, the id is empty and the generation is -1. */
export interface GroupMetadata {
  readonly groupId: string;
  readonly generationId: number;
  readonly memberId: string;
  readonly groupInstanceId: string | null;
}

/** @internal */
export let newConsumer: <R extends ConsumerRecord<unknown, unknown>>(core: ConsumerCore<R>) => Consumer<R>;

/** Reads records, as a member of a group or by itself. Get one from `kafka.consumer()`. */
export class Consumer<R extends ConsumerRecord<unknown, unknown> = ConsumerRecord>
  extends TransactionalConsumer
  implements AsyncDisposable
{
  readonly #core: ConsumerCore<R>;

  static {
    newConsumer = (core) => new Consumer(core);
  }

  private constructor(core: ConsumerCore<R>) {
    super(core.offsetProvider);
    this.#core = core;
  }

  get groupId(): string | undefined {
    return this.#core.settings.groupId;
  }

  /** True once `close()` has released its connections. */
  get isClosed(): boolean {
    return this.#core.cluster.closed.aborted;
  }

  /** As `run` without a transaction, but what the handler sends is committed with its record's offset, exactly once. */
  run<Key, Value>(
    handler: (record: R, context: TransactionalContext<Key, Value>) => unknown,
    options: TransactionalRunOptions<R, Key, Value>,
  ): Promise<void>;
  /**
   * Calls the handler for each record. A record is finished when its handler has resolved.
   * Resolves after an abort, a close or the end; rejects when a record fails and `onFailure` says to stop.
   */
  run(handler: (record: R, context: HandlerContext) => unknown, options?: RunOptions<R>): Promise<void>;
  run(handler: (record: R, context: never) => unknown, options: RunOptions<R> = {}): Promise<void> {
    return this.#core.run('run', handler, options);
  }

  /**
   * As `run`, on worker threads. The module's default export is the handler, and its exports `key` and `value` are the
   * serdes. Functions among the options stay on this thread, and see a record's key and value as bytes.
   */
  runInThreads<Key, Value>(
    module: URL | string,
    options: ThreadsOptions & (RunOptions<R> | TransactionalRunOptions<R, Key, Value>) = {},
  ): Promise<void> {
    return this.#core.runInThreads(module, options);
  }

  /** As `run`, with arrays of records: in offset order, and one batch at a time for each partition. */
  runBatches(
    handler: (records: R[], context: BatchContext<R>) => unknown,
    options?: RunBatchesOptions<R> & { readonly orderBy?: 'partition' },
  ): Promise<void>;
  /** As `run`, with arrays of records. In any other order than the partition's, a batch has no `offsets`. */
  runBatches(
    handler: (records: R[], context: BatchContext<R, undefined>) => unknown,
    options: RunBatchesOptions<R>,
  ): Promise<void>;
  runBatches(handler: (records: R[], context: never) => unknown, options: RunBatchesOptions<R> = {}): Promise<void> {
    return this.#core.run('runBatches', handler, options);
  }

  /**
   * A record is finished when the loop asks for the next, so one that breaks or throws sees its last record again.
   * A stream asks ahead of its work, so feeding one is refused unless `enableAutoCommit` is false.
   */
  records(options: ReadOptions = {}): AsyncGenerator<R, undefined, undefined> {
    checkOptions('records', options, readRules);
    return this.#core.records(options);
  }

  /** As `records`, in arrays of up to `maxPollRecords`. */
  batches(options: ReadOptions = {}): AsyncGenerator<R[], undefined, undefined> {
    checkOptions('batches', options, readRules);
    return this.#core.batches(options);
  }

  /** As `batches`, with one partition's records as bytes and typed arrays. The fastest way to read. */
  columns(
    options: ColumnsOptions = {},
  ): AsyncGenerator<R extends unknown ? ColumnBatch<R> : never, undefined, undefined> {
    checkOptions('columns', options, columnsRules);
    // The type has a batch for each topic, so that it narrows on `topic` as a record does.
    return this.#core.columns(options) as never;
  }

  /** Up to `maxPollRecords` records, or none when the time is up. They are finished by the next call. */
  async poll(options: PollOptions = {}): Promise<R[]> {
    checkOptions('poll', options, limitRules);
    return this.#core.poll(options);
  }

  /** For a record from `poll` or an iterator: calls `work` in the record's trace, as `run` would. With tracing off, it just calls it. */
  async trace<T>(record: R, work: () => T | PromiseLike<T>): Promise<T> {
    checkValue('The work given to trace()', work, callbackRule);
    const span = this.#core.tracer?.process(record);
    return span ? span.cover(work) : work();
  }

  /** Resolves once the member has joined and its positions are fixed. Default time-out: `defaultApiTimeoutMs`. */
  async ready(options: WaitOptions & { readonly timeoutMs?: number } = {}): Promise<void> {
    checkOptions('ready', options, limitRules);
    await this.#core.ready(options);
  }

  /** Replaces the subscription. A pattern may match anywhere in a name; new topics are found every `metadataMaxAgeMs`. */
  subscribe(topics: readonly string[] | RegExp, listener: RebalanceListener = {}): void {
    this.#open.requireGroup('subscribe()');
    check.checkSubscription(topics, listener);
    this.#core.subscribe(topics, listener);
  }

  /** Gives up all partitions, subscribed or assigned, and leaves the group. */
  async unsubscribe(options: WaitOptions = {}): Promise<void> {
    await this.#open.unsubscribe(check.signalOf('unsubscribe', options));
  }

  /** The subscribed topics; for a pattern, those that it has matched. */
  subscription(): string[] {
    return this.#core.topics;
  }

  /** Reads exactly these partitions, without joining a group. */
  assign(partitions: readonly TopicPartition[]): void {
    check.checkPartitions('assign()', partitions);
    this.#core.assign(partitions);
  }

  assignment(): TopicPartition[] {
    return this.#core.assignment.partitions;
  }

  /**
   * Without offsets, commits all that `poll` or an iterator has handed out; under `run`, all that is finished.
   * An aborted signal ends the wait, not the commit.
   */
  async commit(offsets?: readonly OffsetToCommit[], options: WaitOptions = {}): Promise<void> {
    const signal = check.signalOf('commit', options);
    if (offsets !== undefined) check.checkOffsetsToCommit('commit()', offsets);
    signal?.throwIfAborted();
    await abortable(this.#core.commit(offsets), signal);
  }

  /** As `commit`, without waiting. A failure goes to the callback, or else to the logger. */
  commitAsync(offsets?: readonly OffsetToCommit[], callback?: (error: Error | null) => unknown): void {
    const { events, cluster } = this.#usable;
    this.#core.requireGroup('commitAsync()');
    if (offsets !== undefined) check.checkOffsetsToCommit('commitAsync()', offsets);
    if (callback !== undefined) checkValue('The callback given to commitAsync()', callback, callbackRule);
    const done = (error: unknown): void => {
      if (callback) events.observe('The callback of commitAsync()', () => callback(error as Error | null));
      else if (error !== null) cluster.warnings.warn(messageOf(error), { error });
    };
    this.#core.commit(offsets).then(() => done(null), done);
  }

  /** What the group has stored, in the order asked. */
  async committed(partitions: readonly TopicPartition[], options: WaitOptions = {}): Promise<CommittedOffset[]> {
    check.checkPartitions('committed()', partitions);
    return this.#core.committed(partitions, { signal: check.signalOf('committed', options) });
  }

  /** The next record delivered from the partition is the one at `offset`, or the first after it. */
  seek(to: PartitionOffset & { readonly leaderEpoch?: number | null }): void {
    check.checkOffset('seek()', to);
    this.#core.seek(to);
  }

  /** Default: all assigned partitions. The offset is looked up in the background; `position` waits for it. */
  seekToBeginning(partitions?: readonly TopicPartition[]): void {
    check.checkPartitionsIfGiven('seekToBeginning()', partitions);
    this.#core.seekToTime(partitions, EARLIEST);
  }

  /** As `seekToBeginning`. Under `read_committed`, the end is the last stable offset. */
  seekToEnd(partitions?: readonly TopicPartition[]): void {
    check.checkPartitionsIfGiven('seekToEnd()', partitions);
    this.#core.seekToTime(partitions, LATEST);
  }

  /** The offset of the next record to deliver. */
  async position(partition: TopicPartition, options: WaitOptions = {}): Promise<bigint> {
    check.checkPartition('position()', partition);
    return this.#core.position(partition, { signal: check.signalOf('position', options) });
  }

  /** Stops delivery from these partitions (default: all) until `resume`, or until they are revoked. */
  pause(partitions?: readonly TopicPartition[]): void {
    check.checkPartitionsIfGiven('pause()', partitions);
    this.#core.pause(partitions);
  }

  resume(partitions?: readonly TopicPartition[]): void {
    check.checkPartitionsIfGiven('resume()', partitions);
    this.#core.resume(partitions);
  }

  paused(): TopicPartition[] {
    const { assignment } = this.#core;
    return assignment.partitions.filter((partition) => assignment.require(partition).isPaused);
  }

  /** How far the position is behind the end, as of the last fetch. Null before the first. */
  currentLag(partition: TopicPartition): bigint | null {
    check.checkPartition('currentLag()', partition);
    return this.#core.assignment.require(partition).state.lag;
  }

  async beginningOffsets(partitions: readonly TopicPartition[], options: WaitOptions = {}): Promise<PartitionOffset[]> {
    check.checkPartitions('beginningOffsets()', partitions);
    const { cluster, settings } = this.#usable;
    return logEnds(cluster, settings, partitions, EARLIEST, check.signalOf('beginningOffsets', options));
  }

  /** Under `read_committed`, the last stable offsets. */
  async endOffsets(partitions: readonly TopicPartition[], options: WaitOptions = {}): Promise<PartitionOffset[]> {
    check.checkPartitions('endOffsets()', partitions);
    const { cluster, settings } = this.#usable;
    return logEnds(cluster, settings, partitions, LATEST, check.signalOf('endOffsets', options));
  }

  /** The first record of each partition at or after its timestamp. */
  async offsetsForTimes(queries: readonly PartitionTimestamp[], options: WaitOptions = {}): Promise<OffsetForTime[]> {
    check.checkTimestamps('offsetsForTimes()', queries);
    const { cluster, settings } = this.#usable;
    return offsetsForTimes(cluster, settings, queries, check.signalOf('offsetsForTimes', options));
  }

  /** Empty for a topic that does not exist. */
  async partitionsFor(topic: string, options: WaitOptions = {}): Promise<PartitionInfo[]> {
    checkValue('The topic given to partitionsFor()', topic, text);
    return partitionsFor(this.#usable.cluster, topic, check.signalOf('partitionsFor', options));
  }

  async listTopics(options: WaitOptions = {}): Promise<TopicInfo[]> {
    return listTopics(this.#usable.cluster, check.signalOf('listTopics', options));
  }

  groupMetadata(): GroupMetadata {
    const { settings, member } = this.#core.requireGroup('groupMetadata()');
    return { groupId: settings.groupId, ...member.identity, groupInstanceId: settings.groupInstanceId };
  }

  /** Joins the group again, which runs its assignor. The reason shows in the broker's log. */
  enforceRebalance(reason = 'rebalance enforced by the application'): void {
    checkValue('The reason given to enforceRebalance()', reason, text);
    this.#open.requireGroup('enforceRebalance()').member.dispatch({ type: 'rejoin', reason: 'enforced', why: reason });
  }

  on<Name extends keyof ConsumerEvents>(name: Name, listener: (event: ConsumerEvents[Name]) => unknown): this {
    this.#core.events.add(name, listener);
    return this;
  }

  off<Name extends keyof ConsumerEvents>(name: Name, listener: (event: ConsumerEvents[Name]) => unknown): this {
    this.#core.events.listeners(name).delete(listener);
    return this;
  }

  health(): ConsumerHealth {
    return this.#core.health();
  }

  metrics(): ConsumerMetrics {
    return this.#core.metrics();
  }

  /**
   * Lets running handlers or a loop's body finish, commits, leaves the group and releases the sockets. Default time-out: 30,000.
   * Awaited in a handler or a loop's body, it resolves once all other work is committed, and goes on when that code has ended.
   */
  async close(options: WaitOptions & { readonly timeoutMs?: number } = {}): Promise<void> {
    checkOptions('close', options, limitRules);
    await this.#core.close(options);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  get #open(): ConsumerCore<R> {
    this.#core.lifecycle.throwIfEnded();
    return this.#core;
  }

  get #usable(): ConsumerCore<R> {
    this.#core.lifecycle.throwIfUnusable();
    return this.#core;
  }
}
