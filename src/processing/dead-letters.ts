import { classOf, isError, KafkaError, messageOf } from '../base/errors.js';
import { partitionName, type PartitionOffset } from '../base/partitions.js';
import { Cluster } from '../cluster/cluster.js';
import { TRIES_FOR_UNKNOWN } from '../cluster/leaders.js';
import { ProducerCore } from '../producer/core.js';
import type { ProducerRecord } from '../producer/record.js';
import { ErrorCode, throwIfError } from '../protocol/error-codes.js';
import type { FetchedRecord } from '../records/record.js';
import type { Telemetry } from '../tracing/telemetry.js';
import { messageWithoutAdvice } from './errors.js';

/** The headers are stored data: docs/processing.md describes them. */
export const HEADER_PREFIX = 'drover.dlq.';
export const HEADER_VERSION = '1';
const MAX_MESSAGE_LENGTH = 1_000;
const MAX_CAUSES = 5;
/** A record that could be read must not be refused on our side; the topic's own limit decides. */
export const MAX_RECORD_BYTES = 128 * 1024 * 1024;

export interface FailedRecord {
  readonly record: FetchedRecord;
  readonly error: unknown;
  /** Of the handler; 1 for a record that could not be deserialized. */
  readonly attempts: number;
}

export type DeadLetter = ProducerRecord<Uint8Array, Uint8Array>;

/** Writes dead letters, with a producer of its own that is made when the first one is due. */
export class DeadLetters {
  readonly #cluster: Cluster;
  readonly #groupId: string;
  readonly #telemetry: Telemetry | undefined;
  readonly #checks = new Map<string, Promise<void>>();
  #producer: ProducerCore<Uint8Array, Uint8Array> | undefined;

  constructor(cluster: Cluster, groupId: string | undefined, telemetry?: Telemetry) {
    this.#cluster = cluster;
    this.#groupId = groupId ?? '';
    this.#telemetry = telemetry;
  }

  /** The record's bytes as they were read, and then where it came from and why. */
  letter(topic: string, { record, error, attempts }: FailedRecord): DeadLetter {
    const headers = [...record.headers, ...deadLetterHeaders(this.#groupId, record, error, attempts)];
    return { topic, key: record.rawKey, value: record.rawValue, headers };
  }

  /** A mistyped name must not become a topic that nobody watches. */
  async requireTopic(topic: string): Promise<void> {
    const check = this.#checks.get(topic) ?? this.#check(topic);
    this.#checks.set(topic, check);
    try {
      await check;
    } catch (error) {
      this.#checks.delete(topic);
      throw error;
    }
  }

  /** Resolves once every in-sync replica has it. */
  async write(topic: string, failure: FailedRecord): Promise<void> {
    const { record } = failure;
    try {
      await this.requireTopic(topic);
      this.#cluster.closed.throwIfAborted();
      await (this.#producer ??= this.#newProducer()).send(this.letter(topic, failure));
    } catch (cause) {
      const subject = `Offset ${record.offset} of ${partitionName(record)} failed, and could not be written to '${topic}'`;
      throw new KafkaError('DEAD_LETTER_FAILED', `${subject}, so it stays unfinished. ${messageOf(cause)}`, { cause });
    }
  }

  /** By now, a letter that is still on its way belongs to a record that stays unfinished. */
  async close(): Promise<void> {
    await this.#producer?.close({ timeoutMs: 0 });
  }

  #newProducer(): ProducerCore<Uint8Array, Uint8Array> {
    const { settings, logger } = this.#cluster;
    const options = { lingerMs: 0, maxRequestSize: MAX_RECORD_BYTES, bufferMemory: MAX_RECORD_BYTES };
    return new ProducerCore<Uint8Array, Uint8Array>(new Cluster(settings, logger), options, {
      telemetry: this.#telemetry,
      isForwarding: true,
    });
  }

  #check(topic: string): Promise<void> {
    const action = `find the dead-letter topic '${topic}'`;
    return this.#cluster.retry(action, {}, async (signal, failures) => {
      const [found] = await this.#cluster.refresh([topic], { signal });
      const errorCode = found?.errorCode ?? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
      if (errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION && failures >= TRIES_FOR_UNKNOWN) {
        throw new KafkaError(
          'UNKNOWN_TOPIC_OR_PARTITION',
          `The dead-letter topic '${topic}' does not exist. Create it first.`,
        );
      }
      throwIfError(errorCode, action);
    });
  }
}

/** Where a dead letter came from, and why. */
export function deadLetterHeaders(
  group: string,
  record: PartitionOffset & { readonly timestamp: number },
  error: unknown,
  attempts: number,
): [name: string, value: string][] {
  const added = {
    version: HEADER_VERSION,
    topic: record.topic,
    partition: String(record.partition),
    offset: String(record.offset),
    group,
    attempts: String(attempts),
    // The letter's own timestamp is that of the write, or retention might delete it at once.
    timestamp: String(record.timestamp),
    ...errorHeaders(error),
  };
  return Object.entries(added).map(([name, value]) => [HEADER_PREFIX + name, value]);
}

/** `error.class` and `error.message`, then the same under `error.cause`, `error.cause.cause`, and so on. */
function errorHeaders(error: unknown): Record<string, string> {
  const chain = [error];
  let last = error;
  while (chain.length <= MAX_CAUSES && isError(last)) {
    last = last.cause;
    if (last === undefined || chain.includes(last)) break;
    chain.push(last);
  }
  return Object.fromEntries(
    chain.flatMap((each, depth) => {
      const name = `error${'.cause'.repeat(depth)}`;
      return [
        [`${name}.class`, classOf(each)],
        [`${name}.message`, messageWithoutAdvice(each).slice(0, MAX_MESSAGE_LENGTH)],
      ];
    }),
  );
}
