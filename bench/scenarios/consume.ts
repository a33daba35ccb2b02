import type { Topic } from '../broker.js';
import { checkedRead, type ReadOptions } from '../checked-read.js';
import { NODE_PEERS } from '../contenders.js';
import { interleave, type Entry } from '../interleave.js';
import { peerReadings, reading, warmed } from '../readings.js';
import { formatNumber } from '../report.js';
import type { Comparison } from '../scenario.js';
import { events, small, spread, type Codec, type Workload } from '../workloads.js';

/** Handlers that wait finish out of order, so only a whole topic can be checked. This one takes them a few seconds. */
const KEYED_RECORDS = 2_000_000;
const WIDER = [60, 600];
/** For platformatic. It is slower at half the smaller and at twice the larger. */
const SMALL_FETCH_KBS = [64, 32];
const EVENTS_FETCH_KBS = [256, 128];

/** One member of a group reads small records and touches every value. */
export const consume: Comparison = async (broker, settings) => {
  const topic = await warmed(broker.topicOf(small, settings.records));
  const shorter = await warmed(broker.topicOf(small, Math.min(topic.records, KEYED_RECORDS)));
  const whole = ['limit', 'drover-columns', 'drover', 'drover-run', 'drover-keyed', 'java'] as const;
  const { seconds } = settings;
  const peers = ['platformatic', 'kafkajs', 'kafkajs-each', 'crab', 'confluent'] as const;
  const entries = [
    ...whole.map((reader) => reading(reader, reader === 'drover-keyed' ? shorter : topic)),
    ...peers.flatMap((reader) => peerReadings(reader, topic, { seconds }, SMALL_FETCH_KBS)),
  ];
  const keyed = `In key order, each handler waits for a turn of the event loop, and there are ${formatNumber(shorter.records)} records.`;
  return { description: `${describe(small, topic)}. ${keyed}`, rows: await interleave(entries, settings) };
};

export const json: Comparison = async (broker, settings) => {
  const topic = await warmed(broker.topicOf(small, settings.records));
  const options = { seconds: settings.seconds, isParsed: true };
  const entries = [
    { ...reading('drover', topic, options, 'drover-json'), title: 'Drover, serde.json()' },
    ...NODE_PEERS.flatMap((reader) => peerReadings(reader, topic, options, SMALL_FETCH_KBS)),
  ];
  return { description: `${describe(small, topic)}, each parsed as JSON.`, rows: await interleave(entries, settings) };
};

export function compressed(codec: Codec): Comparison {
  return async (broker, settings) => {
    const workload = events(codec);
    const topic = await warmed(broker.topicOf(workload, settings.records));
    // Not timed. A CRC covers only the compressed bytes, and the checksum a few of each value: parsing sees them all.
    await checkedRead('drover', topic, { isParsed: true });
    const options = { seconds: settings.seconds, codec };
    const entries = [
      reading('drover', topic, options),
      reading('java', topic),
      ...NODE_PEERS.flatMap((reader) => peerReadings(reader, topic, options, EVENTS_FETCH_KBS)).map((entry) => ({
        ...entry,
        obstacle: entry.reader === 'crab' && codec === 'zstd' ? 'its librdkafka is built without zstd' : undefined,
      })),
    ];
    const description = `${describe(workload, topic)}, in ${codec}. Each has 2 headers, which no reader looks at; Drover parses them only on use.`;
    return { description, rows: await interleave(entries, settings) };
  };
}

/** The limit shows how much of a change is the broker's. */
export const partitions: Comparison = async (broker, settings) => {
  const entries: Entry[] = [];
  for (const workload of [small, ...WIDER.map(spread)]) {
    const topic = await warmed(broker.topicOf(workload, settings.records));
    entries.push(...besideTheLimit(`${workload.partitions} partitions`, topic));
  }
  return { description: 'The records of `consume`, in more partitions.', rows: await interleave(entries, settings) };
};

export const tls: Comparison = async (broker, settings) => {
  const topic = await warmed(broker.topicOf(small, settings.records), broker.secured);
  const entries = [...besideTheLimit('plaintext', topic), ...besideTheLimit('TLS', topic, broker.secured)];
  const description = 'The records of `consume` over TLS, which the broker encrypts on the same cores.';
  return { description, rows: await interleave(entries, settings) };
};

function besideTheLimit(variant: string, topic: Topic, options?: ReadOptions): Entry[] {
  return (['limit', 'drover'] as const).map((reader) => ({ ...reading(reader, topic, options), variant }));
}

function describe({ valueBytes }: Workload, { records, partitions }: Topic): string {
  return `${formatNumber(records)} records of ${formatNumber(valueBytes)} bytes in ${partitions} partitions`;
}
