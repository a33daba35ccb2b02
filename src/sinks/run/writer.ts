/**
 * Reads records into one open table. One batch fills while the one before it commits.
 *
 * - A commit takes its rows and its offsets in one tick, so the two agree. Its dead letters are acknowledged first.
 * - The next commit starts only once this one has landed, and expects the offsets that this one stored.
 * - After a commit that has not surely landed, the writer is of no more use. The next starts from the table's offsets.
 */
import { now } from '../../base/clock.js';
import { codeOf } from '../../base/errors.js';
import { partitionName } from '../../base/partitions.js';
import { sharedAbortController } from '../../base/wait.js';
import type { ConsumerCore } from '../../consumer/core.js';
import { isFatal } from '../../reading/errors.js';
import type { ValueType } from '../../schema-registry/format.js';
import { RowsRefusedError, unusable } from '../errors.js';
import type { Counters } from '../metrics.js';
import type { SinkSettings } from '../options.js';
import type { Column } from '../schema/columns.js';
import { additions } from '../schema/evolution.js';
import { columnsOfSchema } from '../schema/registry.js';
import type { OffsetChange, SinkTable, StoredOffset } from '../sink.js';
import type { Calls } from './calls.js';
import type { Keying } from './keys.js';
import type { Misfits } from './misfits.js';
import { Pending } from './pending.js';
import { Progress } from './progress.js';
import type { SinkReader } from './reader.js';
import type { Records } from './records.js';
import { Rows } from './rows.js';
import { remadeError } from './starts.js';

/** The longest sleep, after which positions and Kafka's offsets are looked at again. */
const IDLE_MS = 1_000;

export interface WriterParts {
  readonly consumer: ConsumerCore;
  readonly reader: SinkReader;
  readonly settings: SinkSettings;
  readonly calls: Calls;
  readonly misfits: Misfits;
  readonly counters: Counters;
  readonly keying: Keying;
  /** The registry's schemas that the table has been given the columns of. */
  readonly knownTypes: WeakSet<ValueType>;
  /** The commit that has had no answer. It matters only to the counters. */
  readonly unanswered: { commit?: { readonly changes: readonly OffsetChange[]; readonly rows: number } };
  /** Aborts when it is time to commit what has been read, and end. */
  readonly stopping: AbortSignal;
}

/** Why the table has to be opened again. */
export interface Reopening {
  /** A record has this schema, and the table lacks these columns of it. */
  readonly change?: { readonly type: ValueType; readonly add: readonly Column[] };
  /** Trying again at once might only spin. */
  readonly isSetback?: boolean;
}

export type Ending = 'done' | Reopening;

export class Writer {
  readonly #parts: WriterParts;
  readonly #table: SinkTable;
  readonly #rows: Rows;
  readonly #progress: Progress;
  readonly #closed = sharedAbortController();
  #filling: Pending;
  #committing: { readonly pending: Pending; readonly settled: Promise<void> } | undefined;
  /** Why no more can be committed. */
  #broken: Ending | { readonly error: unknown } | undefined;
  #dueAt = Infinity;
  #hasNewAssignment = true;
  readonly #handOvers: (() => void)[] = [];

  constructor(table: SinkTable, parts: WriterParts) {
    this.#parts = parts;
    this.#table = table;
    this.#rows = new Rows(table, parts.settings, parts.keying);
    this.#progress = new Progress(parts.consumer, parts.settings);
    this.#filling = new Pending(table.batch());
  }

  get bytes(): number {
    return this.#filling.bytes + (this.#committing?.pending.bytes ?? 0);
  }

  /** Resolves once all that has been read is committed, or the writer has ended. New partitions are started next. */
  rebalanced(): Promise<void> {
    this.#hasNewAssignment = true;
    this.#parts.consumer.lifecycle.changed.notify();
    return new Promise((resolve) => this.#handOvers.push(resolve));
  }

  async run(): Promise<Ending> {
    let outcome = await this.#read().catch((error: unknown) => ({ error }));
    // Whatever has ended the reading, what came before it is good.
    await this.#commitAll();
    if (!this.#broken) await this.#progress.show();
    outcome = this.#broken ?? outcome;
    if (typeof outcome === 'object' && 'error' in outcome) throw outcome.error;
    return outcome;
  }

  /** Also gives up on a call that is under way. */
  close(): void {
    this.#closed.abort(unusable('The sink was closed before its last commit had ended.'));
    for (const resolve of this.#handOvers.splice(0)) resolve();
  }

  async #read(): Promise<Ending> {
    const { consumer, reader, settings, stopping, calls } = this.#parts;
    while (!this.#broken && !stopping.aborted) {
      if (this.#hasNewAssignment) await this.#followAssignment();
      else if (this.#isFull || (now() >= this.#dueAt && !this.#committing)) await this.#commit();
      else {
        const records = reader.next();
        const change = records && this.#fill(records);
        if (change) return { change };
        if (!records && reader.hasRunDry) this.#followIdle();
        if (!records && reader.hasRunDry && consumer.source.isAtEnd && this.#progress.waiting.length === 0) break;
        // After an outage, the first commit is what shows that it is over.
        const intervalMs = calls.failures > 0 ? Math.min(settings.flushIntervalMs, IDLE_MS) : settings.flushIntervalMs;
        if (this.#dueAt === Infinity && (records ?? this.#progress.hasUnsent)) this.#dueAt = now() + intervalMs;
        if (!records) await reader.wait(this.#committing ? IDLE_MS : Math.min(this.#dueAt - now(), IDLE_MS));
      }
    }
    return 'done';
  }

  get #isFull(): boolean {
    return this.#filling.bytes >= this.#parts.settings.bufferMemory / 2 && this.#dueAt !== Infinity;
  }

  /** Takes records until the batch is full. Stops before one whose schema has new columns, and gives those. */
  #fill(records: Records): Reopening['change'] {
    const { settings, misfits, knownTypes } = this.#parts;
    const { partition } = records;
    if (this.#progress.isRemade(partition)) throw remadeError(partition.topic);
    const pending = this.#filling;
    const refused = misfits.refusedIn(partition);
    const followsSchemas = !settings.toRow && !settings.ignoreUnknownFields;
    let index = records.first;
    try {
      do {
        const type = followsSchemas ? records.typeOf(index) : undefined;
        if (type && !knownTypes.has(type)) {
          const add = additions(this.#table.columns, columnsOfSchema(type) ?? []);
          if (add.length > 0) return { type, add };
          knownTypes.add(type);
        }
        const offset = records.offset(index);
        try {
          const refusal = refused?.get(offset);
          if (refusal) throw refusal;
          if (this.#rows.add(pending.batch, records, index)) pending.noteRow(partition, offset);
        } catch (error) {
          if (isFatal(error) || codeOf(error) === 'SINK_UNUSABLE') throw error;
          const record = records.raw(index);
          const letter = misfits.handle(record, offset, error);
          if (!(letter instanceof Promise)) throw letter;
          pending.noteLetter(letter, record.keyLength + record.valueLength);
        }
      } while (++index < records.end && pending.bytes < settings.bufferMemory / 2);
      return undefined;
    } finally {
      records.take(index);
      this.#progress.follow(partition);
    }
  }

  /** Positions also move over markers and aborted records, with nothing to read. */
  #followIdle(): void {
    const { consumer, calls } = this.#parts;
    for (const partition of consumer.assignment.all) {
      if (this.#progress.isRemade(partition)) throw remadeError(partition.topic);
      this.#progress.follow(partition);
    }
    if (this.#committing || this.#progress.hasUnsent) return;
    if (consumer.assignment.all.every(({ state }) => state.lag === 0n || state.isHeldFor('end'))) calls.noteUpToDate();
  }

  async #followAssignment(): Promise<void> {
    const { calls, misfits, stopping } = this.#parts;
    this.#hasNewAssignment = false;
    const handOvers = this.#handOvers.length;
    await this.#commitAll();
    for (const resolve of this.#handOvers.splice(0, handOvers)) resolve();
    const { waiting } = this.#progress;
    if (this.#broken || waiting.length === 0) return;
    const offsets = await calls.make(stopping, (signal) => this.#table.offsets({ signal }));
    this.#countIfLanded(offsets);
    await this.#progress.start(waiting, offsets, stopping);
    misfits.forgetBefore(offsets.filter(({ groupId }) => groupId === this.#parts.settings.groupId));
    void this.#progress.show();
  }

  #countIfLanded(offsets: readonly StoredOffset[]): void {
    const { counters, unanswered } = this.#parts;
    const { commit } = unanswered;
    unanswered.commit = undefined;
    const textOf = (stored: StoredOffset): string => `${partitionName(stored)} ${stored.offset}`;
    const stored = new Set(offsets.map(textOf));
    if (!commit?.changes.every((change) => stored.has(textOf(change)))) return;
    counters.commitTotal++;
    counters.rowsWrittenTotal += commit.rows;
  }

  async #commitAll(): Promise<void> {
    await this.#commit();
    await this.#committing?.settled;
  }

  /** Resolves once the commit has begun. */
  async #commit(): Promise<void> {
    await this.#committing?.settled;
    if (this.#broken) return;
    this.#dueAt = Infinity;
    const sent = this.#progress.send();
    if (sent.changes.length === 0) return;
    const pending = this.#filling;
    this.#filling = new Pending(this.#table.batch());
    const settled = this.#land(pending, sent)
      .catch((error: unknown) => void (this.#broken = this.#failureOf(pending, error)))
      .then(() => {
        this.#committing = undefined;
        this.#parts.consumer.lifecycle.changed.notify();
      });
    this.#committing = { pending, settled };
  }

  async #land(pending: Pending, { changes, landed }: ReturnType<Progress['send']>): Promise<void> {
    const { calls, counters, misfits, unanswered } = this.#parts;
    await Promise.all(pending.letters);
    const startedAt = now();
    unanswered.commit = { changes, rows: pending.rows };
    const hasLanded = await calls.make(this.#closed.signal, (signal) => pending.batch.commit(changes, { signal }));
    unanswered.commit = undefined;
    if (!hasLanded) {
      counters.fencedCommitTotal++;
      this.#broken = { isSetback: true };
      return;
    }
    landed();
    counters.commitTotal++;
    counters.commitLatencyTotal += now() - startedAt;
    counters.rowsWrittenTotal += pending.rows;
    calls.noteUpToDate();
    misfits.forgetBefore(changes);
    void this.#progress.show();
  }

  #failureOf(pending: Pending, error: unknown): Ending | { error: unknown } {
    if (!(error instanceof RowsRefusedError)) return { error };
    let [index, found] = [0, 0];
    for (const [partition, offset] of pending.origins()) {
      const refusal = error.rows.get(index++);
      if (refusal) this.#parts.misfits.noteRefused(partition, offset, refusal);
      if (refusal) found++;
    }
    return found > 0 ? {} : { error };
  }
}
