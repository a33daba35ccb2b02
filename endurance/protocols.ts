import type { ConsumerOptions } from 'drover-kafka';

/** Cooperative, eager and KIP-848. A classic member learns of a rebalance by its heartbeat, so that is frequent. */
export const PROTOCOLS: readonly ConsumerOptions[] = [
  { partitionAssignmentStrategy: ['cooperative-sticky'], heartbeatIntervalMs: 50 },
  { partitionAssignmentStrategy: ['range'], heartbeatIntervalMs: 50 },
  { groupProtocol: 'consumer' },
];
