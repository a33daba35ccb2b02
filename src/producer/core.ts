import type { Writable } from 'node:stream';
import { closedError, InvalidOptionError, KafkaError } from '../base/errors.js';
import { checkOptions, waitRules } from '../base/options.js';
import type { Limits, WaitOptions } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import type { OffsetProvider, Participant } from '../cluster/transaction-participant.js';
import type { Telemetry } from '../tracing/telemetry.js';
import { Tracer, type SendParent } from '../tracing/tracer.js';
import { producerSettings, type ProducerOptions } from './options.js';
import { Pipeline, type Submission } from './pipeline.js';
import type { PreparedRecord, ProducerRecord, RecordMetadata } from './record.js';
import { toOutgoing, type ForwardedRecord } from './serializing/forwarded.js';
import { headersOf, Serializer, toPrepared, type Serialized } from './serializing/serializer.js';
import { serializeTraced } from './traced-sends.js';
import type { OpenTransaction } from './transactions/open-transaction.js';
import type { Transaction } from './transactions/transaction.js';
import { Transactions } from './transactions/transactions.js';
import { RecordWritable } from './writable.js';

export interface ProducerCoreOptions {
  readonly telemetry?: Telemetry;
  /**
   * For a producer that sends on others' behalf: it only continues the traces that its records' headers name, and
   * never refuses a send as one too many, since its owner bounds what it sends.
   */
  readonly isForwarding?: boolean;
}

/** What stands under the public `Producer`. Transactional runs, dead letters and Streams use it directly. */
export class ProducerCore<Key = string | Uint8Array, Value = string | Uint8Array> {
  readonly #cluster: Cluster;
  readonly #serializer: Serializer<Key, Value>;
  readonly #bytesSerializer: Serializer<string | Uint8Array, string | Uint8Array>;
  readonly #pipeline: Pipeline;
  readonly #transactions: Transactions | undefined;
  readonly #tracer: Tracer | undefined;
  readonly #sendParent: SendParent;
  #isClosing = false;

  constructor(
    cluster: Cluster,
    options: ProducerOptions<Key, Value>,
    { telemetry, isForwarding }: ProducerCoreOptions = {},
  ) {
    const settings = producerSettings(options, cluster.settings.requestTimeoutMs);
    this.#cluster = cluster;
    this.#sendParent = isForwarding ? 'forwarded' : 'active';
    this.#serializer = new Serializer(options.key, options.value, settings);
    this.#bytesSerializer = new Serializer(undefined, undefined, settings);
    this.#tracer = telemetry && new Tracer(telemetry, cluster.settings.clientId);
    const { transactionalId } = settings;
    if (transactionalId !== undefined) this.#transactions = new Transactions(cluster, settings, transactionalId);
    this.#pipeline = this.#transactions?.pipeline ?? new Pipeline(cluster, settings);
  }

  get isTransactional(): boolean {
    return this.#transactions !== undefined;
  }

  /** A record waits for room in `bufferMemory`. */
  get needsMemory(): boolean {
    return this.#pipeline.intake.needsMemory;
  }

  send(record: ProducerRecord<Key, Value>, options?: WaitOptions): Promise<RecordMetadata> {
    // Not `async`, which would cost every send two more promises.
    try {
      this.#checkMaySendAlone('send');
      return this.#submitOne(record, options);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  sendAll(records: Iterable<ProducerRecord<Key, Value>>, options?: WaitOptions): Promise<RecordMetadata[]> {
    try {
      this.#checkMaySendAlone('sendAll');
      return this.#submitAll(records, options);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /**
   * Writes records that the caller has serialized and checked straight into batches, with no result for each. Those of a
   * transactional producer wait there for its next transaction, whose callback must await this.
   */
  forward(records: readonly ForwardedRecord[]): Promise<unknown> {
    // Not `async`, which would keep the records alive beside their batches.
    try {
      if (this.#isClosing) throw closedError('producer');
      const tracer = this.#tracer;
      const submit = (): Promise<unknown> =>
        tracer ? this.#forwardTraced(records, tracer) : this.#pipeline.forward(records.map(toOutgoing));
      // A transaction that has failed lets no batch leave, so it must refuse them.
      return this.#transactions?.open?.send(submit) ?? submit();
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** Keeps what was forwarded out of the next transaction. */
  discardForwarded(cause: unknown): void {
    this.#pipeline.failAll(cause);
  }

  writable(): Writable {
    this.#checkMaySendAlone('sendAll');
    return new RecordWritable<ProducerRecord<Key, Value>>(this.#pipeline, (records) => {
      if (this.#isClosing) throw closedError('producer');
      return this.#serialize(records, 'headers');
    });
  }

  async transaction<T>(
    work: (tx: Transaction<Key, Value>) => T | PromiseLike<T>,
    offsets: OffsetProvider | undefined,
    signal?: AbortSignal,
  ): Promise<T> {
    const transactions = this.#transactional();
    const participate = offsets && (() => offsets.participate());
    const unlock = offsets?.lockReads?.(() => transactions.isInCallback);
    try {
      return await transactions.runCallback({ work: (open) => work(this.#handleOf(open)), participate, signal });
    } finally {
      unlock?.();
    }
  }

  /** Fences earlier producers with this id, and aborts what they left open. */
  async initTransactions(signal?: AbortSignal): Promise<void> {
    await this.#transactional().init(signal);
  }

  /** `initTransactions`, but it rejects if the brokers cannot take a consumer's offsets in a transaction. */
  async initExactlyOnce(signal: AbortSignal, timeoutMs?: number): Promise<void> {
    await this.#transactional().init(signal, timeoutMs);
    this.#transactional().session.requireOffsets();
  }

  /** Serializes and copies a record, for a later `commitPrepared`. */
  prepare(record: ProducerRecord<Key, Value>): PreparedRecord | Promise<PreparedRecord> {
    const tracer = this.#tracer;
    const serialized = this.#serializer.serialize([record], tracer && (() => tracer.keepActive(headersOf(record))));
    return serialized.pending?.then(() => toPrepared(serialized)) ?? toPrepared(serialized);
  }

  prepareBytes(record: ProducerRecord<Uint8Array, Uint8Array>): PreparedRecord {
    return toPrepared(this.#bytesSerializer.serialize([record]));
  }

  /** One whole transaction. */
  async commitPrepared(records: readonly PreparedRecord[], participant: Participant): Promise<void> {
    const tracer = this.#tracer;
    const given = () => records.map(({ size, index, ...record }) => record);
    const submit = () => (tracer ? this.#forwardTraced(given(), tracer) : this.#pipeline.forward(records));
    await this.#transactional().run({ work: (open) => void open.send(submit), participate: () => participant });
  }

  flush(limits: Limits = {}): Promise<void> {
    return this.#pipeline.flush(limits);
  }

  async close(options: Limits = {}): Promise<void> {
    this.#isClosing = true;
    try {
      await (this.#transactions?.close(options) ?? this.#pipeline.flush(options));
    } finally {
      this.#pipeline.stop();
      this.#cluster.close('producer');
    }
  }

  #checkMaySendAlone(call: string): void {
    if (this.#isClosing) throw closedError('producer');
    if (this.#transactions) throw transactionRequired(call);
  }

  #submitOne(record: ProducerRecord<Key, Value>, options: WaitOptions | undefined): Promise<RecordMetadata> {
    const submission = this.#admit('send', options);
    return this.#pipeline.submitOne(this.#serialize([record], this.#sendParent), submission);
  }

  #submitAll(
    records: Iterable<ProducerRecord<Key, Value>>,
    options: WaitOptions | undefined,
  ): Promise<RecordMetadata[]> {
    if (!(Symbol.iterator in Object(records)))
      throw new InvalidOptionError('sendAll takes an array of records. For one record, use send.');
    const submission = this.#admit('sendAll', options);
    return this.#pipeline.submit(this.#serialize(records, this.#sendParent), submission);
  }

  /** Throws if the call is refused, before any work goes into its records. */
  #admit(call: string, options: WaitOptions | undefined): Submission {
    if (options !== undefined) checkOptions(call, options, waitRules);
    options?.signal?.throwIfAborted();
    this.#pipeline.backlog.requireRoom();
    return { signal: options?.signal, isCounted: this.#sendParent !== 'forwarded' };
  }

  #serialize(records: Iterable<ProducerRecord<Key, Value>>, parent: SendParent): Serialized {
    const tracer = this.#tracer;
    return tracer ? serializeTraced(this.#serializer, records, tracer, parent) : this.#serializer.serialize(records);
  }

  /** Spans start only now, since what a failed attempt prepared is never sent. */
  #forwardTraced(records: readonly ProducerRecord[], tracer: Tracer): Promise<unknown> {
    return this.#pipeline.submit(serializeTraced(this.#bytesSerializer, records, tracer, 'forwarded'));
  }

  #transactional(): Transactions {
    if (this.#transactions) return this.#transactions;
    throw new InvalidOptionError('Transactions need a producer with a transactionalId.');
  }

  #handleOf(open: OpenTransaction): Transaction<Key, Value> {
    return {
      send: (record, options) => open.send(() => this.#submitOne(record, options)),
      sendAll: (records, options) => open.send(() => this.#submitAll(records, options)),
    };
  }
}

function transactionRequired(call: string): KafkaError {
  return new KafkaError(
    'TRANSACTION_REQUIRED',
    `A producer with a transactionalId writes only in transactions. Use producer.transaction((tx) => tx.${call}(...)).`,
  );
}
