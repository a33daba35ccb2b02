import { LagMonitor, serveLag, type LagOptions, type LagServerOptions } from 'drover-kafka/lag';
import { startBroker } from 'drover-kafka/testing';
import { onTestFinished } from 'vitest';
import { OffsetCommit } from '../../src/protocol/apis/offset-commit.js';
import { fill } from '../support/group.js';
import { newKafka } from '../support/kafka.js';
import { startProxy } from '../support/proxy/proxy.js';

/** A broker of its own, with ten records in each of two partitions, and a server whose monitor has yet to sample. */
export async function served(options: LagOptions = {}, serverOptions: LagServerOptions = {}) {
  const broker = await startBroker({ topics: { orders: 2 } });
  onTestFinished(() => broker.close());
  const kafka = newKafka({ brokers: broker.brokers });
  await fill('orders', 2, 10, kafka);
  const admin = kafka.admin();
  // With so short a window, a group without members is stopped at first sight.
  const monitor = new LagMonitor(kafka, { windowMs: 1, ...options });
  const server = await serveLag(monitor, { port: 0, ...serverOptions });
  onTestFinished(() => server.close());
  /** One offset for each partition, from the first. */
  const commit = (groupId: string, ...offsets: bigint[]) =>
    admin.alterConsumerGroupOffsets(
      groupId,
      offsets.map((offset, partition) => ({ topic: 'orders', partition, offset })),
    );
  /** Brokers take the empty id, which Drover's own client refuses to send. */
  const commitAs = async (groupId: string, offset: bigint) => {
    const proxy = await startProxy(broker.brokers);
    proxy.onRequest(OffsetCommit, ({ request }) => void Object.assign(request, { groupId }));
    const offsets = [{ topic: 'orders', partition: 0, offset }];
    await newKafka({ brokers: proxy.brokers }).admin().alterConsumerGroupOffsets('renamed', offsets);
  };
  return { commitAs, broker, kafka, admin, monitor, server, commit };
}
