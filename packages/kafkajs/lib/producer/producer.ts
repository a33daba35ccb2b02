import type { Producer, ProducerBatch, ProducerConfig, RecordMetadata, Transaction } from '../../types/index.js';
import { Client, type Shared } from '../client/client.js';
import { commonEvents } from '../client/instrumentation.js';
import { KafkaJSError, KafkaJSNonRetriableError } from '../errors/classes.js';
import { checkedCall } from './messages.js';
import { Partitioners } from './partitioners.js';
import { beginTransaction } from './transaction.js';
import { Writer } from './writer.js';

const events = commonEvents('producer');

export function newProducer(shared: Shared, config: ProducerConfig): Producer {
  const { idempotent = false, createPartitioner, metadataMaxAge } = config;
  const client = new Client(shared, 'Producer', events, { retry: config.retry, metadataMaxAge });
  if (idempotent && client.retry.retries < 1)
    throw new KafkaJSNonRetriableError(
      `An idempotent producer needs retries, and retry.retries is ${client.retry.retries}.`,
    );
  const partitioner = (createPartitioner ?? Partitioners.DefaultPartitioner)();
  let writer: Writer | undefined;
  let disconnecting: Promise<void> | undefined;
  /** The writer on which a transaction is open. */
  let transacting: Writer | undefined;

  function connected(): Writer {
    if (disconnecting) throw new KafkaJSNonRetriableError('The producer is disconnecting, and takes no more messages.');
    if (!writer) throw new KafkaJSError('The producer is disconnected. Call connect() first.');
    return writer;
  }

  async function write(batch: ProducerBatch): Promise<RecordMetadata[]> {
    const call = checkedCall(batch, idempotent);
    return connected().send(call);
  }

  async function connect(): Promise<void> {
    if (disconnecting) await disconnecting;
    const core = await client.connect();
    // A `disconnect` may have come meanwhile.
    if (!disconnecting && client.core === core) writer ??= new Writer(core, config, client.retry, partitioner);
    client.events.emit('CONNECT');
  }

  async function close(): Promise<void> {
    await writer?.close();
    writer = undefined;
    await client.disconnect();
  }

  async function transaction(): Promise<Transaction> {
    if (!config.transactionalId)
      throw new KafkaJSNonRetriableError('A transaction needs a producer with a transactionalId.');
    const own = connected();
    const { transactions } = own;
    if (!transactions || transacting === own)
      throw new KafkaJSNonRetriableError('This producer has a transaction open. Commit or abort that one first.');
    transacting = own;
    const onEnding = (): void => {
      if (transacting === own) transacting = undefined;
    };
    try {
      return await beginTransaction({ writer: own, transactions, shared, requireConnected: connected, onEnding });
    } catch (error) {
      onEnding();
      throw error;
    }
  }

  return {
    connect,
    async disconnect() {
      await (disconnecting ??= close().finally(() => (disconnecting = undefined)));
      client.events.emit('DISCONNECT');
    },
    isIdempotent: () => idempotent,
    events,
    on: client.events.on,
    send: async ({ topic, messages, acks, compression, timeout }) =>
      write({ topicMessages: [{ topic, messages }], acks, compression, timeout }),
    sendBatch: write,
    transaction,
    logger: () => client.logger,
  };
}
