import { MAX_DELAY_MS } from '../../../../src/base/clock.js';
import type { ConsumerRecord } from '../../../../src/records/record.js';
import type { EachMessageHandler } from '../../types/index.js';
import { RetryCount } from '../client/retry.js';
import { KafkaJSNonRetriableError } from '../errors/classes.js';
import { logFailure, type HandlerParts } from './handlers.js';
import { messageOf } from './messages.js';

/**
 * `eachMessage` under `messagesConsumedConcurrently`: Drover's own `run`, in key order, with its own commits. It ends once the
 * signal has aborted and every handler has returned.
 */
export function runInKeyOrder(parts: HandlerParts, handler: EachMessageHandler): Promise<void> {
  const { core, client, run, pauses, heartbeats, signal } = parts;
  // A running handler is waited for in a rebalance, so there is nothing to tell it.
  const heartbeat = (): Promise<void> => {
    heartbeats.tell();
    return Promise.resolve();
  };

  async function handle(record: ConsumerRecord, { attempt }: { attempt: number }): Promise<void> {
    const { topic, partition } = record;
    try {
      await handler({ topic, partition, message: messageOf(record), heartbeat, pause: pauses.pauserOf(record) });
      heartbeats.tell();
    } catch (error) {
      logFailure(parts, { topic, partition, offset: String(record.offset) }, error);
      // If no retry is to follow, this throws the error that the consumer crashes with.
      Object.assign(new RetryCount(client.retry), { retryCount: attempt - 1 }).failed(error);
      throw new Error('eachMessage has failed.', { cause: error });
    }
  }

  return core.run('run', handle, {
    signal,
    concurrency: run.messageConcurrency,
    timeoutMs: Infinity,
    drainTimeoutMs: MAX_DELAY_MS,
    retry: {
      attempts: Infinity,
      backoffMs: client.retry.initialRetryTime,
      maxBackoffMs: client.retry.maxRetryTime,
      retryIf: (error) => !(error instanceof KafkaJSNonRetriableError),
    },
  });
}
