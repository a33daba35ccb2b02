import { codeOf, isRetriable, messageOf } from '../../base/errors.js';
import type { TopicPartition } from '../../base/partitions.js';
import type { Cluster } from '../../cluster/cluster.js';
import { NO_HEADERS } from '../../producer/batching/batch.js';
import type { WrittenPart } from '../../producer/batching/encoded-batch.js';
import { producerSettings } from '../../producer/options.js';
import { mayPass, TransactionError } from '../../producer/transactions/errors.js';
import type { OpenTransaction } from '../../producer/transactions/open-transaction.js';
import { Transactions } from '../../producer/transactions/transactions.js';
import { encodeBatches } from '../copying/encoding.js';
import { restartError } from '../errors.js';

const STATE_BATCH_BYTES = 256 * 1024;
const CLOSE_TIMEOUT_MS = 5_000;

/** A record of one of the mirror's own topics. Null deletes the key. */
export type Entry = readonly [key: string, value: Buffer | null];

export interface Transaction {
  /** Aborts once it can no longer commit. */
  readonly failed: AbortSignal;
  send(to: TopicPartition, batch: Buffer): Promise<WrittenPart[]>;
  /** Resolves to the offset of the first. */
  put(to: TopicPartition, entries: readonly Entry[]): Promise<bigint>;
}

/** A transactional producer of encoded batches. After one failure it writes no more, since what is committed is then in doubt. */
export class Writer implements AsyncDisposable {
  readonly transactionalId: string;
  readonly #cluster: Cluster;
  readonly #transactions: Transactions;
  #hasCommitted = false;
  #failure: { readonly error: unknown } | undefined;

  constructor(cluster: Cluster, transactionalId: string, transactionTimeoutMs: number) {
    const settings = producerSettings({ transactionalId, transactionTimeoutMs }, cluster.settings.requestTimeoutMs);
    this.transactionalId = transactionalId;
    this.#cluster = cluster;
    this.#transactions = new Transactions(cluster, { ...settings, allowAutoCreateTopics: false }, transactionalId);
  }

  /** Fences whoever had this id. Once it resolves, that producer's transaction has its markers. */
  async init(signal: AbortSignal): Promise<void> {
    await this.#transactions.init(signal).catch((error: unknown) => this.#fail(error));
  }

  /** Transactions take turns. */
  async transaction<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    const result = await this.#transactions
      .run({ work: (open) => work(this.#handleOf(open)) })
      .catch((error: unknown) => this.#fail(error));
    this.#hasCommitted = true;
    return result;
  }

  /** Gives a transaction that is open a few seconds to end, and then aborts it. */
  async [Symbol.asyncDispose](): Promise<void> {
    await this.#transactions.close({ timeoutMs: CLOSE_TIMEOUT_MS });
    this.#transactions.pipeline.stop();
  }

  #handleOf(open: OpenTransaction): Transaction {
    if (this.#failure) throw this.#failure.error;
    const { pipeline } = this.#transactions;
    const options = { acks: -1, compressionType: 'none', timeoutMs: this.#cluster.settings.requestTimeoutMs } as const;
    const send: Transaction['send'] = (to, batch) => open.send(() => pipeline.submitEncoded(to, batch, options));
    return {
      failed: open.failed,
      send,
      async put(to, entries) {
        const records = entries.map(([key, value]) => ({ key, value, headers: NO_HEADERS, timestamp: Date.now() }));
        const [first] = await Promise.all(
          encodeBatches(records, 'none', STATE_BATCH_BYTES).map((batch) => send(to, batch)),
        );
        return first?.[0]?.offset ?? -1n;
      },
    };
  }

  #fail(error: unknown): never {
    const cause = error instanceof TransactionError ? error.cause : error;
    // Before Kafka 2.5, only a new producer can go on after a request that got no answer.
    const needsNewProducer = codeOf(cause) === 'UNSUPPORTED_VERSION' && this.#hasCommitted;
    const mayRestart = !isRetriable(cause) && (mayPass(cause) || needsNewProducer);
    const message =
      codeOf(cause) === 'PRODUCER_FENCED'
        ? 'Another process has taken over, or a transaction timed out.'
        : messageOf(cause);
    this.#failure ??= { error: mayRestart ? restartError(message, cause) : cause };
    throw this.#failure.error;
  }
}
