import type { Check } from '../check.js';
import { retained } from '../sampler.js';
import { until } from '../until.js';
import { atMost, exactly, MIB } from '../verdict.js';

const ROUNDS = 5;
const MAX_BYTES_PER_PARTITION = 16 * 1024;

/** One member with default options reads from every partition of a wide topic, and commits them all. */
export const manyPartitions: Check = {
  prepare: (kafka, { name, partitions }) =>
    kafka
      .admin({ defaultApiTimeoutMs: 600_000, requestTimeoutMs: 600_000 })
      .createTopics([{ topic: name, partitions }]),

  async exercise(kafka, { name, partitions }) {
    const all = Array.from({ length: partitions }, (_, partition) => ({ topic: name, partition }));
    const consumer = kafka.consumer({ groupId: name, topics: [name], autoOffsetReset: 'earliest' });
    const before = await retained();
    let handled = 0;
    void consumer.run(() => handled++, { concurrency: 64 });
    await consumer.ready();

    const producer = kafka.producer({ batchSize: 1024 });
    for (let round = 1; round <= ROUNDS; round++) {
      await producer.sendAll(all.map((partition) => ({ ...partition, value: 'x' })));
      await until(`round ${round} is handled`, () => handled >= round * partitions);
    }
    await producer.close();
    await consumer.commit();
    const committed = await consumer.committed(all);
    const after = await retained();
    const gained = after.heapBytes + after.externalBytes - before.heapBytes - before.externalBytes;
    return [
      exactly('Partitions assigned', consumer.assignment().length, partitions),
      exactly('Records handled', handled, ROUNDS * partitions),
      exactly(
        'Partitions committed to their end',
        committed.filter(({ offset }) => offset === BigInt(ROUNDS)).length,
        partitions,
      ),
      exactly('Rebalances', consumer.metrics().rebalanceTotal, 1),
      atMost('Heap and external memory gained', gained, 4 * MIB.size + partitions * MAX_BYTES_PER_PARTITION, MIB),
    ];
  },
};
