import { Consumer } from '@platformatic/kafka';
import { measureEither } from './latencies.js';
import { EVENT_HEADER } from './orders.js';
import { COMMIT_INTERVAL_MS } from './tally.js';

const EVENT_NAME = Buffer.from(EVENT_HEADER);

/** Its headers' names are Buffers. A deserializer would make a string of each, and this makes none. */
function eventOf(headers: Map<Buffer, Buffer>): Buffer | undefined {
  for (const [name, value] of headers) if (name.length === EVENT_NAME.length && name.equals(EVENT_NAME)) return value;
  return undefined;
}

await measureEither(
  async ({ brokers, topic, groupId, partitions, readsHeader, fetchBytes = 128 * 1024 }, sink, isLive) => {
    const consumer = new Consumer({ clientId: 'bench', bootstrapBrokers: brokers, groupId });
    const stream = await consumer.consume({
      topics: [topic],
      mode: isLive ? 'latest' : 'earliest',
      // As often as the others. By default it commits after every fetch.
      autocommit: COMMIT_INTERVAL_MS,
      // It decodes a whole response at once, and on its default of 50 MB is several times slower.
      maxBytesPerPartition: fetchBytes,
      maxBytes: fetchBytes * partitions,
    });
    // Events cost less than its async iterator.
    stream.on('data', (message) =>
      sink.touch(message.partition, message.value, readsHeader && eventOf(message.headers)),
    );
    await sink.finished;
    await stream.close();
    await consumer.close(true);
  },
);
