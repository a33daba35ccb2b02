import { KafkaClient, type Message } from 'kafka-crab-js';
import { measureEither } from './latencies.js';
import { EVENT_HEADER } from './orders.js';
import { COMMIT_INTERVAL_MS } from './tally.js';

await measureEither(async ({ brokers, topic, groupId, readsHeader }, sink, isLive) => {
  // Diagnostics would publish an event for every batch.
  const client = new KafkaClient({ brokers: brokers.join(), logLevel: 'error', diagnostics: false });
  const { consumer, stream } = client.createWebStreamConsumer({
    groupId,
    enableAutoCommit: true,
    // Smaller batches cost more CPU, and at 4,096 it is slower. It waits to fill one, so latency gets
    // the shortest wait and the size of the pacer's bursts, which beats `recv()` too.
    batchSize: isLive ? 10 : 1024,
    batchTimeout: isLive ? 1 : 2,
    configuration: {
      'auto.offset.reset': isLive ? 'latest' : 'earliest',
      'auto.commit.interval.ms': COMMIT_INTERVAL_MS,
      // How long librdkafka stops fetching when its queue is full.
      'fetch.queue.backoff.ms': 5,
    },
  });
  await consumer.subscribe(topic);
  const last: Message[] = [];
  for await (const messages of stream.values({ preventCancel: true })) {
    for (const message of messages) {
      sink.touch(message.partition, message.payload, readsHeader && message.headers?.[EVENT_HEADER]);
      last[message.partition] = message;
    }
    if (sink.done) break;
  }
  // Its disconnect does not wait for a last commit.
  for (const message of Object.values(last)) await consumer.commitMessage(message, 'Sync');
  await consumer.disconnect();
});
