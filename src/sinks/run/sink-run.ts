/** The life of a sink: it joins its group, and gives the table to one `Writer` after another until it is done. */
import { exponentialBackoff } from '../../base/backoff.js';
import { after, now } from '../../base/clock.js';
import { codeOf, isRetriable, messageOf } from '../../base/errors.js';
import type { TopicPartition } from '../../base/partitions.js';
import { abortable, onAbort, sharedAbortController, sleep, type Limits } from '../../base/wait.js';
import type { KafkaCore } from '../../client/core.js';
import { LATEST } from '../../cluster/list-offsets.js';
import type { ConsumerCore } from '../../consumer/core.js';
import { logEnds } from '../../consumer/lookups.js';
import type { ConsumerHealth } from '../../reading/health.js';
import { unusable } from '../errors.js';
import { newCounters, type SinkMetrics, type SinkTotals } from '../metrics.js';
import type { SinkSettings } from '../options.js';
import { missingFrom, SOURCE_COLUMNS, type Column } from '../schema/columns.js';
import { parseSchema } from '../schema/text.js';
import type { Sink, SinkTable } from '../sink.js';
import { Calls } from './calls.js';
import { serdesFor } from './decoding.js';
import { Misfits } from './misfits.js';
import { SinkReader } from './reader.js';
import { Rows } from './rows.js';
import { readSample, sampledColumns } from './sample.js';
import { Writer, type Ending, type Reopening, type WriterParts } from './writer.js';

const backoff = exponentialBackoff(100, 5_000);
const FIRST_RECORD_POLL_MS = 1_000;

export class SinkRun {
  readonly done: Promise<SinkTotals>;
  isClosed = false;
  readonly #kafka: KafkaCore;
  readonly #sink: Sink;
  readonly #settings: SinkSettings;
  readonly #schema: readonly Column[] | undefined;
  readonly #consumer: ConsumerCore;
  readonly #calls: Calls;
  readonly #counters = newCounters();
  readonly #stopping = sharedAbortController();
  readonly #startedAt = now();
  #reader: SinkReader | undefined;
  #writer: Writer | undefined;
  #wasOpened = false;
  #hasEnds = false;
  #failure: { readonly error: unknown } | undefined;

  constructor(kafka: KafkaCore, sink: Sink, settings: SinkSettings) {
    const { groupId, topics, signal } = settings;
    this.#kafka = kafka;
    this.#sink = sink;
    this.#settings = settings;
    this.#schema = sink.schema === undefined ? undefined : parseSchema(sink.schema);
    this.#calls = new Calls(settings.commitTimeoutMs);
    const options = { ...settings.consumer, ...serdesFor(settings), groupId, enableAutoCommit: false };
    this.#consumer = kafka.consumer(
      { ...options, autoOffsetReset: 'none' },
      { staysWhileBusy: true, isListenerBounded: true },
    );
    this.#consumer.subscribe(topics, {
      onAssigned: (partitions) => this.#onAssigned(partitions),
      onRevoked: () => this.#writer?.rebalanced(),
      onLost: () => void this.#writer?.rebalanced(),
    });
    const forget = [kafka.closeFirst(this), onAbort(signal, () => this.#stop())];
    if (signal?.aborted) this.#stop();
    this.done = this.#run().finally(() => forget.forEach((each) => each()));
  }

  /** Its failure goes to whoever awaits `done`. */
  async close({ timeoutMs = Infinity, signal }: Limits): Promise<void> {
    this.#stop();
    const giveUp = (): void => this.#writer?.close();
    const [timer, unwatch] = [after(timeoutMs, giveUp), onAbort(signal, giveUp)];
    await this.done.catch(() => undefined);
    timer.cancel();
    unwatch();
  }

  health(): ConsumerHealth {
    const health = this.#consumer.health();
    if (this.#failure)
      return { ...health, live: false, ready: false, state: 'failed', reason: messageOf(this.#failure.error) };
    if (!health.live) return health;
    const { trouble } = this.#calls;
    const state = health.state === 'idle' ? 'joining' : health.state;
    return { ...health, state, ready: health.ready && trouble === undefined, reason: trouble ?? health.reason };
  }

  metrics(): SinkMetrics {
    return { ...this.#counters, bufferBytes: this.#writer?.bytes ?? 0, consumer: this.#consumer.metrics() };
  }

  #stop(): void {
    this.#stopping.abort();
    this.#consumer.lifecycle.changed.notify();
  }

  #onAssigned(partitions: TopicPartition[]): void {
    this.#consumer.pause(partitions);
    // Any position keeps the consumer from looking for the group's. The writer seeks before it resumes.
    for (const partition of partitions) this.#consumer.seek({ ...partition, offset: 0n });
    if (partitions.length > 0) void this.#writer?.rebalanced();
  }

  async #run(): Promise<SinkTotals> {
    try {
      await this.#writeAll();
    } catch (error) {
      this.#failure = { error };
      throw error;
    } finally {
      this.#reader?.end();
      // The table has all that counts.
      await this.#consumer.close().catch(() => undefined);
      this.isClosed = true;
    }
    return { ...this.#counters };
  }

  async #writeAll(): Promise<void> {
    const [consumer, settings, calls, counters] = [this.#consumer, this.#settings, this.#calls, this.#counters];
    const stopping = this.#stopping.signal;
    const misfits = new Misfits(consumer.deadLetters, settings, counters);
    const learned = { unanswered: {}, knownTypes: new WeakSet(), keying: { hasOtherKeys: false } };
    const parts = { consumer, settings, calls, counters, stopping, misfits, ...learned };
    let change: Reopening['change'];
    for (let setbacks = 0; !stopping.aborted;) {
      const commits = counters.commitTotal;
      let ending: Ending;
      try {
        await abortable(misfits.requireTopic(), stopping);
        if (settings.untilEnd && !this.#wasOpened) await this.#requireTopics();
        const table = await this.#open(change?.add ?? []);
        if (change) parts.knownTypes.add(change.type);
        ending = await this.#write(table, parts);
      } catch (error) {
        if (error === stopping.reason) return;
        this.#noteFailure(error);
        ending = { isSetback: true };
      }
      if (ending === 'done') return;
      ({ change } = ending);
      setbacks = (counters.commitTotal > commits ? 0 : setbacks) + Number(ending.isSetback ?? false);
      if (ending.isSetback) await sleep(backoff(setbacks), stopping).catch(() => undefined);
    }
  }

  /** Throws unless it is worth trying again. */
  #noteFailure(error: unknown): void {
    const { cluster, lifecycle } = this.#consumer;
    // The table's offsets say what that means.
    if (codeOf(error) === 'OFFSET_OUT_OF_RANGE') return;
    // A job that is meant to end does not wait for ever at an address that has never answered.
    const isHopeless =
      this.#settings.untilEnd && !this.#wasOpened && now() - this.#startedAt > cluster.settings.defaultApiTimeoutMs;
    if (!isRetriable(error) || isHopeless || lifecycle.fatal) throw error;
    this.#counters.failureTotal++;
    this.#calls.noteOutage(error);
    const next = this.#stopping.signal.aborted
      ? "The next start goes on from the table's offsets."
      : 'The sink tries again.';
    cluster.warnings.warn(`${messageOf(error)} ${next}`, { error });
  }

  /** A mistyped topic would otherwise be at its end at once, and the job would seem to have succeeded. */
  async #requireTopics(): Promise<void> {
    const { topics } = this.#settings;
    if (topics instanceof RegExp) return;
    const firsts = topics.map((topic) => ({ topic, partition: 0 }));
    await logEnds(
      this.#consumer.cluster,
      { isolationLevel: 'read_uncommitted' },
      firsts,
      LATEST,
      this.#stopping.signal,
    );
  }

  /** Only the first opening creates the table: one that is dropped under a running sink is not brought back. */
  async #open(gained: readonly Column[]): Promise<SinkTable> {
    const stopping = this.#stopping.signal;
    const { logger } = this.#consumer.cluster;
    const add = this.#wasOpened ? gained : (this.#schema ?? []).filter(({ nullable }) => nullable);
    for (let columns = this.#wasOpened ? undefined : this.#schema; ;) {
      const create = columns && [...columns, ...missingFrom(columns, SOURCE_COLUMNS)];
      const table = await this.#calls.make(stopping, async (signal) => {
        const opened = await this.#sink.open({ create, add, logger, signal });
        if (signal.aborted) await opened?.close();
        return opened;
      });
      if (table) return table;
      if (this.#wasOpened)
        throw unusable('The table is gone. Start the sink again to create it, and fill it from the beginning.');
      if (create) throw unusable('The sink was given columns to create its table with, and gave no table.');
      columns = await sampledColumns(this.#kafka, this.#settings, stopping);
      if (!columns) await sleep(FIRST_RECORD_POLL_MS, stopping);
    }
  }

  /** The first record to be read may be a tombstone, as it is after the sink has stopped at one. */
  async #learnKeying(table: SinkTable, { settings, keying, stopping }: Omit<WriterParts, 'reader'>): Promise<void> {
    const rows = new Rows(table, settings, keying);
    await readSample(this.#kafka, settings, stopping, (records, index) => rows.compareKeys(records, index));
  }

  async #write(table: SinkTable, parts: Omit<WriterParts, 'reader'>): Promise<Ending> {
    const { consumer, settings, stopping } = parts;
    this.#wasOpened = true;
    try {
      if (table.key && !this.#reader) await this.#learnKeying(table, parts);
      const reader = (this.#reader ??= new SinkReader(consumer));
      if (settings.untilEnd && !this.#hasEnds) await consumer.source.stopAtEnd(stopping);
      this.#hasEnds = true;
      return await (this.#writer = new Writer(table, { ...parts, reader })).run();
    } finally {
      this.#writer?.close();
      this.#writer = undefined;
      for (const partition of consumer.assignment.all) partition.hold('paused');
      await table.close();
    }
  }
}
