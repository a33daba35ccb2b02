import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import type { Topic } from '../broker.js';
import { NODE_PEERS } from '../contenders.js';
import { interleave } from '../interleave.js';
import { ORDERS } from '../orders.js';
import { peerReadings, reading, warmed } from '../readings.js';
import { formatNumber } from '../report.js';
import type { Comparison } from '../scenario.js';

/** For platformatic: the size with which it does best on `events-lz4`. */
const FETCH_KBS = [128];
const REGISTRY_TIMEOUT_MS = 60_000;

export const orders: Comparison = async (broker, settings) => {
  const options = { seconds: settings.seconds, codec: ORDERS.codec, isParsed: true, readsHeader: true } as const;
  const topic = await warmed(await broker.ordersIn('json', settings.records), options, 'drover-orders');
  const entries = [
    { ...reading('drover', topic, options, 'drover-orders'), title: 'Drover, serde.json()' },
    ...NODE_PEERS.flatMap((reader) => peerReadings(reader, topic, options, FETCH_KBS)),
  ];
  const sizes = `${ORDERS.minBytes} to ${formatNumber(ORDERS.maxBytes)} bytes`;
  const format = `as nested JSON of ${sizes}, with arrays, optional fields and non-ASCII text`;
  return { description: describe(topic, format), rows: await interleave(entries, settings) };
};

export const ordersInAvro: Comparison = async (broker, settings) => {
  const topic = await broker.ordersIn('avro', settings.records);
  const child = fork(join(import.meta.dirname, '../registry-process.ts'), [topic.topic]);
  try {
    const signal = AbortSignal.timeout(REGISTRY_TIMEOUT_MS);
    const [registry] = (await once(child, 'message', { signal })) as [string];
    const options = { seconds: settings.seconds, codec: ORDERS.codec, isParsed: true, registry };
    await warmed(topic, options, 'drover-orders');
    const entries = [
      { ...reading('drover', topic, options, 'drover-orders'), title: 'Drover, registry.avro()' },
      reading('kafkajs-avro', topic, options),
    ];
    const description = describe(topic, 'in Avro with a Schema Registry');
    return { description, rows: await interleave(entries, settings) };
  } finally {
    child.kill();
  }
};

function describe({ records, partitions }: Topic, format: string): string {
  return (
    `${formatNumber(records)} orders in ${partitions} partitions, ${format}, in ${ORDERS.codec}. ` +
    'Every reader decodes each value, and looks at one of its 3 headers.'
  );
}
