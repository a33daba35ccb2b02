/** The same three programs on npm's KafkaJS and on the drop-in. */
import { join } from 'node:path';
import { compare } from '../compare.js';
import { interleave } from '../interleave.js';
import { reading, warmed } from '../readings.js';
import { RESULTS_FILE } from '../results.js';
import type { Comparison, Scenario } from '../scenario.js';
import { small } from '../workloads.js';
import { checkedWrite } from './produce.js';

const read: Comparison = async (broker, settings) => {
  const topic = await warmed(broker.topicOf(small, settings.records));
  const readers = ['drop-in', 'kafkajs', 'drop-in-each', 'kafkajs-each'] as const;
  const entries = readers.map((reader) => reading(reader, topic, { seconds: settings.seconds }));
  return { description: 'The records of `consume`.', rows: await interleave(entries, settings) };
};

const send: Comparison = async ({ brokers }, settings) => {
  const { records = small.records, seconds } = settings;
  await checkedWrite('drop-in', brokers, records, seconds);
  const entries = (['drop-in', 'kafkajs'] as const).map((reader) => ({
    reader,
    title: `${reader}, send`,
    run: () => checkedWrite(reader, brokers, records, seconds),
  }));
  return { description: 'The records of `produce`.', rows: await interleave(entries, settings) };
};

export const kafkajs: Scenario = (settings) =>
  compare(
    Object.entries({ 'kafkajs-read': read, 'kafkajs-send': send }),
    settings,
    join(RESULTS_FILE, '../bench-kafkajs.json'),
  );
