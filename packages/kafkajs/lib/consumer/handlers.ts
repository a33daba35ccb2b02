/** What the two ways of calling handlers have alike. */
import { isError } from '../../../../src/base/errors.js';
import { isObject } from '../../../../src/base/options.js';
import type { ConsumerCore } from '../../../../src/consumer/core.js';
import { partitionName } from '../../../../src/base/partitions.js';
import { toKafkaJSError } from '../errors/translate.js';
import { BrokerError, ErrorCode } from '../../../../src/protocol/error-codes.js';
import type { AssignedPartition } from '../../../../src/reading/assignment.js';
import { KafkaJSError } from '../errors/classes.js';
import type { ConsumerClient } from './events.js';
import type { Heartbeats } from './heartbeats.js';
import type { Offsets } from './offsets.js';
import type { Pauses } from './pauses.js';
import type { RunSettings } from './settings.js';

const REBALANCING = 'REBALANCE_IN_PROGRESS';

export interface HandlerParts {
  readonly core: ConsumerCore;
  readonly client: ConsumerClient;
  readonly run: RunSettings;
  readonly offsets: Offsets;
  readonly pauses: Pauses;
  readonly heartbeats: Heartbeats;
  /** Aborts when the consumer is to stop. */
  readonly signal: AbortSignal;
}

export function isGoing(partition: AssignedPartition): boolean {
  return !partition.isOwned || partition.state.isHeldFor('rebalance');
}

/** A handler learns from its `heartbeat` that the group is waiting for it, or has gone on without it. */
export function throwIfGoing(partition: AssignedPartition): void {
  if (!isGoing(partition)) return;
  throw toKafkaJSError(new BrokerError(ErrorCode[REBALANCING], `keep ${partitionName(partition)}`));
}

export function isRebalancing(error: unknown): boolean {
  return isObject(error) && error.type === REBALANCING;
}

export function logFailure({ client, run }: HandlerParts, place: object, error: unknown): void {
  if (error instanceof KafkaJSError && isRebalancing(error)) return;
  const stack = isError(error) ? error.stack : undefined;
  client.logger.error(`${run.eachMessage ? 'eachMessage' : 'eachBatch'} has failed`, { ...place, stack, error });
}
