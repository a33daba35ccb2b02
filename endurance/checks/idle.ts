import { setTimeout as sleep } from 'node:timers/promises';
import type { Check } from '../check.js';
import { Sampler, SAMPLES } from '../sampler.js';
import { until } from '../until.js';
import { atMost, exactly, PERCENT } from '../verdict.js';

/** A member with default options waits on a topic that nobody writes to. */
export const idle: Check = {
  prepare: (kafka, { name }) => kafka.admin().createTopics([{ topic: name, partitions: 12 }]),

  async exercise(kafka, { name, seconds }) {
    const sampler = new Sampler();
    const consumer = kafka.consumer({ groupId: name, topics: [name] });
    let handled = 0;
    void consumer.run(() => handled++);
    await consumer.ready();

    let [cpuMs, waitedMs] = [0, 0];
    for (let index = 0; index < SAMPLES; index++) {
      // Only between samples, whose garbage collections are not the consumer's work.
      const [startedAt, before] = [performance.now(), process.cpuUsage()];
      await sleep((seconds * 1000) / SAMPLES);
      const { user, system } = process.cpuUsage(before);
      cpuMs += (user + system) / 1000;
      waitedMs += performance.now() - startedAt;
      await sampler.take();
    }

    await kafka.producer().send({ topic: name, value: 'Anybody there?' });
    await until('a record arrives', () => handled > 0);
    return [
      ...sampler.verdict(),
      atMost('Share of a core', cpuMs / waitedMs, 0.01, PERCENT),
      exactly('Records handled afterwards', handled, 1),
    ];
  },
};
