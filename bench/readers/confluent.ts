import { once } from 'node:events';
import { promisify } from 'node:util';
import confluent, { type Message } from '@confluentinc/kafka-javascript';
import { measureEither } from './latencies.js';
import { EVENT_HEADER } from './orders.js';
import { COMMIT_INTERVAL_MS } from './tally.js';

/** From 200 to 5,000 it makes little difference. */
const RECORDS_AT_ONCE = 1_000;

// Its callback API, which takes a third of the CPU of the one that resembles kafkajs.
await measureEither(async ({ brokers, topic, groupId, readsHeader }, sink, isLive) => {
  const consumer = new confluent.KafkaConsumer(
    {
      'bootstrap.servers': brokers.join(),
      'group.id': groupId,
      'auto.commit.interval.ms': COMMIT_INTERVAL_MS,
      // By default librdkafka stops fetching for a second whenever its queue is full.
      'fetch.queue.backoff.ms': 5,
    },
    { 'auto.offset.reset': isLive ? 'latest' : 'earliest' },
  );
  // Then it waits only a millisecond for each further record. Its types leave this method out.
  (consumer as unknown as Waiting).setDefaultIsTimeoutOnlyForFirstMessage(true);
  await once(consumer.connect(), 'ready');
  consumer.subscribe([topic]);
  if (isLive) {
    // Its flowing mode holds no record back. Nothing needs the last commit, and disconnecting from this mode may hang.
    consumer.on('data', (message) => sink.touch(message.partition, message.value)).consume();
    return sink.finished;
  }
  const consume = promisify<number, Message[]>((count, callback) => consumer.consume(count, callback));
  while (!sink.done) {
    for (const message of await consume(RECORDS_AT_ONCE))
      sink.touch(message.partition, message.value, readsHeader && eventOf(message));
  }
  await once(consumer.disconnect(), 'disconnected');
});

function eventOf({ headers }: Message): Buffer | string | undefined {
  return headers?.find((header) => EVENT_HEADER in header)?.[EVENT_HEADER];
}

interface Waiting {
  setDefaultIsTimeoutOnlyForFirstMessage(isSo: boolean): void;
}
