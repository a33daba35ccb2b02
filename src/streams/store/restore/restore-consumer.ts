import { topicPartition, type PartitionOffset } from '../../../base/partitions.js';
import { Semaphore } from '../../../base/semaphore.js';
import { sleep } from '../../../base/wait.js';
import type { KafkaCore } from '../../../client/core.js';
import type { ConsumerCore } from '../../../consumer/core.js';
import type { ConsumerRecord } from '../../../records/record.js';

const OPTIONS = {
  isolationLevel: 'read_committed',
  autoOffsetReset: 'none',
  maxPollRecords: 2_000,
} as const;

export interface Pace {
  /** A broker gets one fetch at a time, so one that waits at the end of a log holds up the next partition. */
  readonly fetchMaxWaitMs: number;
  /** After a poll that gave nothing. A poll itself must not wait, since the other partitions' polls wait for it. */
  readonly pauseMs: number;
}

export const RESTORING: Pace = { fetchMaxWaitMs: 10, pauseMs: 2 };
/** For standbys at the end of their changelogs, which may be quiet for days. */
export const FOLLOWING: Pace = { fetchMaxWaitMs: 500, pauseMs: 50 };

/**
 * Gives the next records of one partition. Transaction markers move `nextOffset` without giving a record.
 * `endOffset` is as of the last fetch.
 */
export type Poll = () => Promise<{ polled: ConsumerRecord[]; nextOffset: bigint; endOffset: bigint | null }>;

/**
 * A consumer that reads changelogs, for all stores. It has connections only while it has partitions. All of them
 * are fetched together, but a poll delivers only the one that is asked for, so each error goes to its own restore.
 */
export class RestoreConsumer {
  readonly #kafka: KafkaCore;
  readonly #pace: Pace;
  readonly #polls = new Semaphore();
  #consumer: ConsumerCore | undefined;

  constructor(kafka: KafkaCore, pace: Pace) {
    this.#pace = pace;
    this.#kafka = kafka;
  }

  /** Has the partition assigned while `work` runs. It is on hold except during its own polls. */
  async read(from: PartitionOffset, signal: AbortSignal, work: (poll: Poll) => Promise<void>): Promise<void> {
    const { fetchMaxWaitMs, pauseMs } = this.#pace;
    const consumer = (this.#consumer ??= this.#kafka.consumer({ ...OPTIONS, fetchMaxWaitMs }, { isTraced: false }));
    consumer.assign([...consumer.assignment.partitions, from]);
    const partition = consumer.assignment.require(from);
    partition.hold('back-pressure');
    consumer.seek(from);
    try {
      await work(async () => {
        const polled = await this.#polls.take(() => {
          partition.release('back-pressure');
          return consumer.poll({ timeoutMs: 0, signal }).finally(() => partition.hold('back-pressure'));
        }, signal);
        if (polled.length === 0) await sleep(pauseMs, signal);
        const nextOffset = await consumer.position(topicPartition(from), { signal });
        return { polled, nextOffset, endOffset: partition.state.endOffset };
      });
    } finally {
      consumer.assignment.remove(consumer.assignment.findAll([from]));
      if (consumer.assignment.size === 0) {
        this.#consumer = undefined;
        await consumer.close();
      }
    }
  }
}
