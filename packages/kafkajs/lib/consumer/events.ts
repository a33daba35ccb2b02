import type { Client } from '../client/client.js';
import { commonEvents } from '../client/instrumentation.js';

export const consumerEvents = {
  ...commonEvents('consumer'),
  GROUP_JOIN: 'consumer.group_join',
  REBALANCING: 'consumer.rebalancing',
  HEARTBEAT: 'consumer.heartbeat',
  RECEIVED_UNSUBSCRIBED_TOPICS: 'consumer.received_unsubscribed_topics',
  FETCH_START: 'consumer.fetch_start',
  FETCH: 'consumer.fetch',
  START_BATCH_PROCESS: 'consumer.start_batch_process',
  END_BATCH_PROCESS: 'consumer.end_batch_process',
  COMMIT_OFFSETS: 'consumer.commit_offsets',
  STOP: 'consumer.stop',
  CRASH: 'consumer.crash',
} as const;

export type ConsumerClient = Client<keyof typeof consumerEvents>;
