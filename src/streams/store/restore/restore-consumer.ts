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
  // A broker gets one fetch at a time, so one that waits at the end of a log would hold up the next partition.
  fetchMaxWaitMs: 10,
} as const;
/** After a poll that gave nothing. A poll itself must not wait, since the other partitions' polls wait for it. */
const PAUSE_MS = 2;

/** Gives the next records of one partition. Transaction markers move `nextOffset` without giving a record. */
export type Poll = () => Promise<{ polled: ConsumerRecord[]; nextOffset: bigint }>;

/**
 * The one consumer that reads changelogs, for all stores. It has connections only while it has partitions. All of them
 * are fetched together, but a poll delivers only the one that is asked for, so each error goes to its own restore.
 */
export class RestoreConsumer {
  readonly #kafka: KafkaCore;
  readonly #polls = new Semaphore();
  #consumer: ConsumerCore | undefined;

  constructor(kafka: KafkaCore) {
    this.#kafka = kafka;
  }

  /** Has the partition assigned while `work` runs. It is on hold except during its own polls. */
  async read(from: PartitionOffset, signal: AbortSignal, work: (poll: Poll) => Promise<void>): Promise<void> {
    const consumer = (this.#consumer ??= this.#kafka.consumer(OPTIONS, { isTraced: false }));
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
        if (polled.length === 0) await sleep(PAUSE_MS, signal);
        return { polled, nextOffset: await consumer.position(topicPartition(from), { signal }) };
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
