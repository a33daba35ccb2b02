import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Check } from '../check.js';
import { retained, SAMPLES } from '../sampler.js';
import { until } from '../until.js';
import { atLeast, atMost, exactly, MIB } from '../verdict.js';

const PARTITIONS = 12;
const RECORDS_PER_MB = 20;
const RECORD_BYTES = 1e6 / RECORDS_PER_MB;
/** The default. */
const PREFETCH_MAX_BYTES = 32 * MIB.size;
/** A broker applies a fetch's limit to the records, and not to the fields around them. */
const FRAMING_BYTES = 16 * 1024;
/** Far below the default, so that it cannot hide what prefetching holds. */
const MAX_PENDING_BYTES = 4 * MIB.size;
/** Compiled code, connections and the like. */
const FIXED_BYTES = 4 * MIB.size;

/** Handlers that take 20 ms, 16 at a time, work through a backlog that the broker could deliver far faster. */
export const backlog: Check = {
  async prepare(kafka, { name, backlogMb }) {
    await kafka.admin().createTopics([{ topic: name, partitions: PARTITIONS }]);
    const producer = kafka.producer({ batchSize: 512 * 1024 });
    const value = randomBytes(RECORD_BYTES);
    const inFlight: Promise<unknown>[] = [];
    for (let index = 0; index < backlogMb * RECORDS_PER_MB; index++) {
      inFlight.push(producer.send({ topic: name, partition: index % PARTITIONS, key: String(index), value }));
      if (inFlight.length === 240) await Promise.all(inFlight.splice(0));
    }
    await Promise.all(inFlight);
  },

  async exercise(kafka, { name, backlogMb }) {
    const records = backlogMb * RECORDS_PER_MB;
    const inUse = async (): Promise<number> => {
      const { heapBytes, externalBytes } = await retained();
      return heapBytes + externalBytes;
    };
    const consumer = kafka.consumer({ groupId: name, topics: [name], autoOffsetReset: 'earliest' });
    const before = await inUse();
    let [handled, mostPrefetched, mostInUse] = [0, 0, 0];
    const handle = async (): Promise<void> => {
      mostPrefetched = Math.max(mostPrefetched, consumer.metrics().prefetchBytes);
      await sleep(20);
      handled++;
    };
    void consumer.run(handle, { concurrency: 16, maxPendingBytes: MAX_PENDING_BYTES });

    for (let step = 1; step <= SAMPLES; step++) {
      await until(`part ${step} of the backlog is handled`, () => handled >= (records * step) / SAMPLES);
      mostInUse = Math.max(mostInUse, (await inUse()) - before);
    }
    return [
      atMost('Most prefetched', mostPrefetched, PREFETCH_MAX_BYTES + FRAMING_BYTES, MIB),
      // The consumer's own count could be wrong; this is not.
      atMost(
        'Most heap and external memory gained',
        mostInUse,
        PREFETCH_MAX_BYTES + MAX_PENDING_BYTES + FIXED_BYTES,
        MIB,
      ),
      atLeast('The same, as proof that fetching ran ahead', mostInUse, PREFETCH_MAX_BYTES / 2, MIB),
      exactly('Records handled', handled, records),
    ];
  },
};
