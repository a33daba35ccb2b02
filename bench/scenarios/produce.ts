import { Kafka } from '../../dist/lib/index.mjs';
import { checkedRead } from '../checked-read.js';
import { contenders, NODE_PEERS, type Contender, type ContenderName } from '../contenders.js';
import { CheckError, interleave, throughputOf } from '../interleave.js';
import type { Written } from '../readers/writing.js';
import { formatNumber } from '../report.js';
import type { Figures } from '../results.js';
import { runContender } from '../runs.js';
import type { Comparison } from '../scenario.js';
import { scratchTopic } from '../scratch-topic.js';
import { small } from '../workloads.js';

const { partitions, valueBytes } = small;
const WARM_UP_SECONDS = 2;
const OWN_TITLES: Partial<Record<ContenderName, string>> = {
  limit: 'The limit of one thread, 16 KB batches',
  drover: 'Drover, sendAll()',
};

/** One idempotent producer writes small records with keys, and all replicas acknowledge them. */
export const produce: Comparison = async ({ brokers }, settings) => {
  const { records = small.records, seconds } = settings;
  await checkedWrite('drover', brokers, records, WARM_UP_SECONDS);
  const entries = (['limit', 'drover', ...NODE_PEERS] as const).map((reader) => {
    const { title }: Contender = contenders[reader];
    return {
      reader,
      // A reader's title may end with the API that it reads through.
      title: OWN_TITLES[reader] ?? title.replace(/,.*/, ''),
      run: () => checkedWrite(reader, brokers, records, seconds),
    };
  });
  const description =
    `Writing up to ${formatNumber(records)} keyed records of ${valueBytes} bytes to ${partitions} partitions, ` +
    'idempotent, with `acks=all` on the one broker.';
  return { description, rows: await interleave(entries, settings) };
};

/** Writes to a fresh topic, which must then hold exactly what was acknowledged. */
export async function checkedWrite(
  writer: ContenderName,
  brokers: string[],
  most: number,
  seconds: number,
): Promise<Figures> {
  await using scratch = await scratchTopic(brokers, partitions);
  const topic = scratch.name;
  const job = { brokers, topic, partitions, groupId: '', records: most, seconds };
  const written = runContender(`${writer}-writer`, job) as Written;
  const { records, checksum } = written;

  const held = await recordsIn(brokers, topic);
  if (held !== records) throw new CheckError(`the topic held ${held} of the ${records} records that it wrote`);
  await checkedRead('drover', { brokers, topic, partitions, records, checksumOf: () => checksum });
  return throughputOf(written);
}

async function recordsIn(brokers: string[], topic: string): Promise<number> {
  await using kafka = new Kafka({ brokers });
  const all = Array.from({ length: partitions }, (_, partition) => ({
    topic,
    partition,
    timestamp: 'latest' as const,
  }));
  const ends = await kafka.admin().listOffsets(all);
  return ends.reduce((sum, { offset }) => sum + Number(offset), 0);
}
