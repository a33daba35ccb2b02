import type { Check } from '../check.js';
import { PROTOCOLS } from '../protocols.js';
import { Sampler } from '../sampler.js';
import { until } from '../until.js';
import { atLeast, exactly } from '../verdict.js';

const PARTITIONS = 4;

/** In a group of each protocol, one member stays while another joins and leaves, and records keep coming. */
export const rebalances: Check = {
  prepare: (kafka, { name }) => kafka.admin().createTopics([{ topic: name, partitions: PARTITIONS }]),

  async exercise(kafka, { name, cycles }) {
    const sampler = new Sampler();
    const producer = kafka.producer({ lingerMs: 0 });
    let handled = 0;
    const member = (index: number) => {
      const options = { groupId: `${name}-${index}`, autoOffsetReset: 'earliest', fetchMaxWaitMs: 50 } as const;
      const consumer = kafka.consumer({ ...options, ...PROTOCOLS[index], topics: [name] });
      void consumer.run(() => handled++, { concurrency: PARTITIONS });
      return consumer;
    };
    const staying = PROTOCOLS.map((_, index) => member(index));
    const visiting = PROTOCOLS.map((_, index) => member(index));

    for (let cycle = 0; cycle < cycles; cycle++) {
      const isShared = cycle % 2 === 0;
      for (const consumer of visiting) {
        if (isShared) consumer.subscribe([name]);
        else await consumer.unsubscribe();
      }
      await producer.sendAll(
        Array.from({ length: PARTITIONS }, (_, partition) => ({ topic: name, partition, value: 'x' })),
      );
      const share = isShared ? PARTITIONS / 2 : 0;
      await until(
        `rebalance ${cycle + 1} is over and its records are handled`,
        () =>
          visiting.every((consumer) => consumer.assignment().length === share) &&
          staying.every((consumer) => consumer.assignment().length === PARTITIONS - share) &&
          handled >= (cycle + 1) * PARTITIONS * PROTOCOLS.length,
      );
      await sampler.reached((cycle + 1) / cycles);
    }
    const fewest = Math.min(...staying.map((consumer) => consumer.metrics().rebalanceTotal));
    return [
      ...sampler.verdict(),
      atLeast('Rebalances in each group', fewest, cycles),
      exactly('Records handled', handled, cycles * PARTITIONS * PROTOCOLS.length),
    ];
  },
};
