import type { AcknowledgementFailedEvent, Kafka, ShareConsumer, ShareConsumerOptions, ShareRecord } from 'drover-kafka';
import { ShareAcknowledge } from '../../src/protocol/apis/share/share-acknowledge.js';
import { ShareFetch } from '../../src/protocol/apis/share/share-fetch.js';
import { needs } from './features.js';
import { newKafka, uniqueName } from './kafka.js';
import type { KafkaProxy } from './proxy/proxy.js';
import { range, topicWith, type Entry } from './records.js';

type AnyRecord = ShareRecord<unknown, unknown>;

export interface Queue {
  readonly groupId: string;
  readonly topics: [string];
  readonly autoOffsetReset: 'earliest';
  readonly fetchMaxWaitMs: number;
}

/** Options for the members of a new share group, on a new topic with these records. */
export async function queueOf(
  entries: readonly Entry[],
  { partitions = 1, configs = {} }: { partitions?: number; configs?: Record<string, string | number> } = {},
): Promise<Queue> {
  needs('share groups');
  const { topic } = await topicWith(entries, partitions);
  const groupId = uniqueName('queue');
  // Otherwise a member waits a second for its partitions.
  const set = { 'share.assignment.interval.ms': 0, ...configs };
  await newKafka()
    .admin()
    .incrementalAlterConfigs([{ type: 'group', name: groupId, set }]);
  return { groupId, topics: [topic], autoOffsetReset: 'earliest', fetchMaxWaitMs: 50 };
}

export function worker<Key = Buffer, Value = Buffer | null>(
  options: ShareConsumerOptions<Key, Value>,
  kafka: Kafka = newKafka(),
) {
  return kafka.shareConsumer<Key, Value>(options);
}

/** Such as `4#2`: the offset and the delivery. */
export function deliveryOf({ offset, deliveryCount }: AnyRecord): string {
  return `${offset}#${deliveryCount}`;
}

export function deliveries(offsets: number | readonly number[], deliveryCount = 1): string[] {
  return (typeof offsets === 'number' ? range(0, offsets) : offsets).map((offset) => `${offset}#${deliveryCount}`);
}

/** Polls until some records come. They are left for the caller to acknowledge. */
export async function pollSome<R extends AnyRecord>(consumer: ShareConsumer<R>): Promise<R[]> {
  for (;;) {
    const records = await consumer.poll();
    if (records.length > 0) return records;
  }
}

/** Accepts records until it has had `count`. Returns them by offset. */
export async function acceptCount<R extends AnyRecord>(consumer: ShareConsumer<R>, count: number): Promise<R[]> {
  const all: R[] = [];
  while (all.length < count) {
    for (const record of await consumer.poll()) {
      all.push(record);
      consumer.acknowledge(record);
    }
  }
  await consumer.commit();
  return all.sort((a, b) => Number(a.offset - b.offset));
}

/** What the group still has to deliver, up to a record that is written now. Nobody else may be reading. */
export async function leftIn(queue: Queue): Promise<string[]> {
  const [topic] = queue.topics;
  const kafka = newKafka();
  await kafka.producer().send({ topic, partition: 0, value: 'the end' });
  await using consumer = worker(queue, kafka);
  const left: ShareRecord[] = [];
  while (!left.some(({ value }) => String(value) === 'the end')) left.push(...(await acceptCount(consumer, 1)));
  return left.filter(({ value }) => String(value) !== 'the end').map(deliveryOf);
}

export function failuresOf(consumer: ShareConsumer<AnyRecord>): AcknowledgementFailedEvent[] {
  const events: AcknowledgementFailedEvent[] = [];
  consumer.on('acknowledgementFailed', (event) => events.push(event));
  return events;
}

const TYPES = ['gap', 'accept', 'release', 'reject', 'renew'];

/** Such as `accept 4`: one for each offset that a request through the proxy has named, in order. */
export function acknowledgementsAt(proxy: KafkaProxy): string[] {
  const isShare = ({ api }: { api: { key: number } }) => api.key === ShareFetch.key || api.key === ShareAcknowledge.key;
  const requests = proxy.exchanges<typeof ShareFetch>().filter(isShare);
  return requests
    .flatMap(({ request }) => request.topics.flatMap(({ partitions }) => partitions))
    .flatMap(({ acknowledgementBatches }) => acknowledgementBatches)
    .flatMap(({ firstOffset, lastOffset, acknowledgeTypes: [type = 0] }) =>
      range(Number(firstOffset), Number(lastOffset) + 1).map((offset) => `${TYPES[type]} ${offset}`),
    );
}
