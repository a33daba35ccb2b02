import { createHash, randomBytes } from 'node:crypto';
import type { Check } from '../check.js';
import { CODECS } from '../codecs.js';
import { exactly } from '../verdict.js';

const RECORD_BYTES = 20_000_000;
const MAX_BYTES = 25_000_000;

const digestOf = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex');

/** Under each codec, 20 MB that do not compress reach a consumer with default options. */
export const largeRecord: Check = {
  async prepare(kafka, { name }) {
    await kafka.admin().createTopics([{ topic: name, partitions: 1, configs: { 'max.message.bytes': MAX_BYTES } }]);
    for (const compressionType of CODECS) {
      const value = randomBytes(RECORD_BYTES);
      await kafka
        .producer({ compressionType, maxRequestSize: MAX_BYTES })
        .send({ topic: name, key: digestOf(value), value });
    }
  },

  async exercise(kafka, { name }) {
    const consumer = kafka.consumer({ groupId: name, topics: [name], autoOffsetReset: 'earliest' });
    let intact = 0;
    await consumer.run(
      ({ key, value }) => {
        if (value?.length === RECORD_BYTES && digestOf(value) === key?.toString()) intact++;
      },
      { untilEnd: true },
    );
    return [exactly('Records of 20 MB intact', intact, CODECS.length)];
  },
};
