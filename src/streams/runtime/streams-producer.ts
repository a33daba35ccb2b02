import { randomUUID } from 'node:crypto';
import { now } from '../../base/clock.js';
import { closedError, codeOf } from '../../base/errors.js';
import { abortable, sharedAbortController } from '../../base/wait.js';
import { CommitFailedError } from '../../group/errors.js';
import type { OffsetToCommit } from '../../offsets/commits.js';
import { participantOf } from '../../offsets/transaction-offsets.js';
import type { ProducerCore } from '../../producer/core.js';
import type { ProducerOptions } from '../../producer/options.js';
import { sizeOf, type Outgoing } from '../record.js';
import { outputPartitioner } from '../topics/partitioning/output-partitioner.js';
import { sendChangelogs, type ChangelogPart, type Ends } from './changelog-writer.js';
import { startTransactions } from './guarantee.js';
import type { InstanceParts } from './parts.js';

/** With the producer's spare batches and one record's results, output then takes 16 MiB. */
const MAX_OUTPUT_BYTES = 12 * 1024 * 1024;
/** Output goes into the producer's batches this soon, so that its objects die young. */
const MAX_UNSENT_BYTES = 256 * 1024;
/** What a record takes in a batch, less what it takes on the heap. */
const BATCHED_SAVING_BYTES = 170;

/** What one commit holds besides output. */
export interface CommitContent {
  readonly changelogs: readonly ChangelogPart[];
  readonly offsets: readonly OffsetToCommit[];
  /** Whether a task in it has been taken away. */
  isLost(): boolean;
}

/**
 * Gets output, changelogs and offsets to Kafka. At least once, output leaves as it comes, and a commit goes in that order.
 * Exactly once, output waits in the producer's batches for the commit, which is one short transaction: nobody could read it sooner anyway.
 */
export class StreamsProducer {
  /** What the last commit wrote to changelogs. */
  changelogBytes = 0;
  readonly #parts: InstanceParts;
  readonly #isExactlyOnce: boolean;
  /** Aborts when the program has halted. */
  readonly #closed = sharedAbortController();
  readonly #options: ProducerOptions;
  #current: ProducerCore | undefined;
  #unsent: Outgoing[] = [];
  /** Of the output that has not been acknowledged. */
  #bytes = { unsent: 0, sent: 0 };
  #sent: Promise<unknown> = Promise.resolve();
  #failure: { error: unknown } | undefined;

  constructor(parts: InstanceParts) {
    const { settings, topology, directory } = parts;
    const { isExactlyOnce, applicationId } = settings;
    const transactionalId = isExactlyOnce ? `${applicationId}-${directory?.processId ?? randomUUID()}` : undefined;
    this.#parts = parts;
    this.#isExactlyOnce = isExactlyOnce;
    this.#options = { ...settings.producer, partitioner: outputPartitioner(settings, topology), transactionalId };
  }

  get #producer(): ProducerCore {
    return (this.#current ??= this.#parts.kafka.producer(this.#options, { isForwarding: true }));
  }

  get hasOutput(): boolean {
    return this.#bytes.unsent + this.#bytes.sent > 0;
  }

  get hasBatchWorth(): boolean {
    return this.#bytes.unsent > MAX_UNSENT_BYTES;
  }

  get isFull(): boolean {
    return this.#bytes.unsent + this.#bytes.sent > MAX_OUTPUT_BYTES || this.#current?.needsMemory === true;
  }

  /** Aborts what an earlier process with this state folder left open, which would hold up restoring. */
  async start(signal: AbortSignal): Promise<void> {
    // It is made now, since a client that is closing makes no more.
    const producer = this.#producer;
    if (this.#isExactlyOnce) await startTransactions(producer, this.#parts, signal);
  }

  add(record: Outgoing): void {
    this.#unsent.push(record);
    this.#bytes.unsent += sizeOf(record);
  }

  /** Sends what may leave before the commit. Throws if earlier output has failed. */
  release(): void {
    if (this.#failure) throw this.#failure.error;
    if (!this.#isExactlyOnce) this.forward();
  }

  /** Writes the output so far into the producer's batches. */
  forward(): void {
    if (this.#unsent.length === 0) return;
    const bytes = this.#bytes;
    const size = bytes.unsent - this.#unsent.length * BATCHED_SAVING_BYTES;
    bytes.sent += size;
    bytes.unsent = 0;
    const sent = this.#send(this.#unsent.splice(0)).then(
      () => (bytes.sent -= size),
      (error: unknown) =>
        bytes === this.#bytes &&
        (this.#failure ??= { error: this.#isExactlyOnce ? error : this.#parts.timestamps.explain(error) }),
    );
    this.#sent = this.#sent.then(() => sent);
  }

  /** Waits until all output has been acknowledged. Exactly once, that takes an open transaction. */
  async drain(): Promise<void> {
    this.forward();
    await Promise.all([this.#sent, this.#producer.flush()]);
    this.release();
  }

  async commit(content: CommitContent): Promise<Ends> {
    await this.#verifyPartitioning();
    const ends = await (this.#isExactlyOnce ? this.#transact(content) : this.#commitInOrder(content));
    this.#parts.timestamps.forgetSent();
    this.changelogBytes = content.changelogs.reduce((sum, { changes }) => sum + changes.bytes, 0);
    return ends;
  }

  /** Forgets the output of work that will be done again. */
  async discard(cause: unknown): Promise<void> {
    this.#unsent = [];
    this.#bytes = { unsent: 0, sent: 0 };
    this.#failure = undefined;
    this.#parts.timestamps.forgetSent();
    if (this.#isExactlyOnce) this.#current?.discardForwarded(cause);
    if (!isFenced(cause)) return;
    await this.#current?.close({ timeoutMs: 0 });
    this.#current = undefined;
  }

  async close(): Promise<void> {
    this.#closed.abort(closedError('program'));
    await this.#current?.close({ timeoutMs: 0 });
  }

  /** A method of its own, so that no closure keeps the records alive beside their batches. */
  async #send(records: readonly Outgoing[]): Promise<unknown> {
    const bytes = this.#bytes;
    if (this.#parts.partitioning.isNeeded && !this.#isExactlyOnce) await this.#verifyPartitioning();
    return bytes === this.#bytes ? this.#producer.forward(this.#parts.timestamps.fit(records)) : undefined;
  }

  async #verifyPartitioning(): Promise<void> {
    const { partitioning } = this.#parts;
    if (partitioning.isNeeded) await abortable(partitioning.verify(), this.#closed.signal);
  }

  async #transact(content: CommitContent): Promise<Ends> {
    const group = this.#parts.consumer.requireGroup('Streams');
    const take = () => (this.#checkOwned(content), group.commits.prepare(content.offsets));
    // Tasks are rewound by opening them anew.
    const participate = () => participantOf(group, take, () => undefined);
    const transaction = this.#producer.transaction(
      async (tx) => {
        this.forward();
        const { ends } = await sendChangelogs(this.#producer, content.changelogs, tx.send);
        await this.drain();
        return ends;
      },
      { participate },
    );
    return transaction.catch((error: unknown) => Promise.reject(this.#parts.timestamps.explain(error)));
  }

  async #commitInOrder(content: CommitContent): Promise<Ends> {
    const producer = this.#producer;
    // State that says a result was emitted must not get ahead of that result.
    await this.drain();
    this.#checkOwned(content);
    const { ends } = await sendChangelogs(producer, content.changelogs, (record) => producer.send(record));
    await Promise.all([ends, producer.flush()]);
    this.#checkOwned(content);
    await this.#parts.consumer.commit(content.offsets);
    return ends;
  }

  #checkOwned(content: CommitContent): void {
    // After a long pause of this process, the membership has yet to notice that its session is over.
    this.#parts.consumer.requireGroup('Streams').member.catchUp(now());
    if (content.isLost()) throw new CommitFailedError("This instance's tasks have gone to another.");
  }
}

/** A broker does this to a transaction that outlived its time-out, as after a pause of the process. */
export function isFenced(error: unknown): boolean {
  return codeOf(error) === 'PRODUCER_FENCED' || (error instanceof Error && isFenced(error.cause));
}
