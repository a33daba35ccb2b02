import { serde } from 'drover-kafka';
import type { Check } from '../check.js';
import { CODECS } from '../codecs.js';
import { Sampler } from '../sampler.js';
import { until } from '../until.js';
import { exactly, MIN_SAMPLES } from '../verdict.js';

const PARTITIONS = 6;
const CHUNK = 5_000;
const RECORDS = 100_000;
const SUM_OF_IDS = (RECORDS * (RECORDS - 1)) / 2;

/** One consumer under `run` and one under `batches` read a topic of all codecs again and again. */
export const fullSpeed: Check = {
  async prepare(kafka, { name }) {
    await kafka.admin().createTopics([{ topic: name, partitions: PARTITIONS }]);
    const producers = CODECS.map((compressionType) => kafka.producer({ compressionType }));
    for (let first = 0; first < RECORDS; first += CHUNK) {
      const records = Array.from({ length: CHUNK }, (_, index) => ({
        topic: name,
        key: `customer-${(first + index) % 10_000}`,
        value: JSON.stringify({ id: first + index, note: 'x'.repeat(80) }),
        headers: { source: 'endurance' },
      }));
      await producers[(first / CHUNK) % producers.length]?.sendAll(records);
    }
  },

  async exercise(kafka, { name, seconds }) {
    const sampler = new Sampler();
    const value = serde.json<{ id: number }>();
    const member = (groupId: string) => kafka.consumer({ groupId, topics: [name], autoOffsetReset: 'earliest', value });
    const [parallel, plain] = [member(`${name}-run`), member(`${name}-batches`)];
    let [read, sum, laps, wrongLaps] = [0, 0, 0, 0];
    const count = (id: number): void => {
      read++;
      sum += id;
    };
    void parallel.run((record) => Promise.resolve(record.value.id).then(count), { concurrency: 64 });
    void (async () => {
      for await (const records of plain.batches()) for (const record of records) count(record.value.id);
    })();

    const startedAt = performance.now();
    for (let share = 0; share < 1;) {
      laps++;
      await until(`lap ${laps} is read`, () => read >= laps * 2 * RECORDS);
      if (sum !== 2 * SUM_OF_IDS) wrongLaps++;
      sum = 0;
      share = Math.min((performance.now() - startedAt) / (seconds * 1000), laps / MIN_SAMPLES);
      // Between laps nothing is prefetched, so that a few kilobytes show.
      await sampler.reached(share);
      if (share < 1) for (const consumer of [parallel, plain]) consumer.seekToBeginning();
    }
    return [
      ...sampler.verdict(),
      exactly('Records read', read, laps * 2 * RECORDS),
      exactly('Laps with a wrong checksum', wrongLaps, 0),
    ];
  },
};
