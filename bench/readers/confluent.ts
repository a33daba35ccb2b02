import { once } from 'node:events';
import { promisify } from 'node:util';
import confluent, { type Message } from '@confluentinc/kafka-javascript';
import { measureEither } from './latencies.js';

/** From 200 to 5,000 it makes little difference. */
const RECORDS_AT_ONCE = 1_000;

// Its callback API, which takes a third of the CPU of the one that resembles kafkajs.
await measureEither(async ({ brokers, topic, groupId }, sink, isLive) => {
  const consumer = new confluent.KafkaConsumer(
    {
      'bootstrap.servers': brokers.join(),
      'group.id': groupId,
      // By default librdkafka stops fetching for a second whenever its queue is full.
      'fetch.queue.backoff.ms': 5,
    },
    { 'auto.offset.reset': isLive ? 'latest' : 'earliest' },
  );
  // Hands over what has come, and does not wait to fill the array. Its types leave this method out.
  (consumer as unknown as Waiting).setDefaultIsTimeoutOnlyForFirstMessage(true);
  await once(consumer.connect(), 'ready');
  consumer.subscribe([topic]);
  const consume = promisify<number, Message[]>((count, callback) => consumer.consume(count, callback));
  while (!sink.done) {
    for (const message of await consume(RECORDS_AT_ONCE)) sink.touch(message.partition, message.value);
  }
  await once(consumer.disconnect(), 'disconnected');
});

interface Waiting {
  setDefaultIsTimeoutOnlyForFirstMessage(isSo: boolean): void;
}
