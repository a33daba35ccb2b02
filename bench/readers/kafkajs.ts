import { readBatches } from './kafkajs-consumer.js';
import { measureEither } from './latencies.js';
import { EVENT_HEADER } from './orders.js';

await measureEither((job, sink, isLive) =>
  readBatches(job, sink, isLive, ({ partition, messages }) => {
    for (const message of messages)
      sink.touch(partition, message.value, job.readsHeader && message.headers?.[EVENT_HEADER]);
  }),
);
