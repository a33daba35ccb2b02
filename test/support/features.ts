import { inject, TestRunner } from 'vitest';
import { isAtLeast, NEWEST } from '../../scripts/kafka/releases.js';

/** The first Kafka that has each. */
const SINCE = {
  'offsets in transactions': '2.5', // KIP-447
  'new producer epochs': '2.5', // KIP-360
  'heartbeats between join and sync': '2.7', // KAFKA-10134
  'topic ids': '2.8', // KIP-516
  'tagged fields in every API': '2.8', // KIP-482
  'describing transactions': '3.0', // KIP-664
  'many groups in a request': '3.0', // KIP-699, KIP-709
  'topic ids in fetches': '3.1', // KIP-516
  'reasons for joining': '3.2', // KIP-800
  'message.timestamp.after.max.ms': '3.6', // KIP-937
  'leader hints': '3.7', // KIP-951
  'eligible leaders': '3.8', // KIP-966
  'the consumer protocol': '4.0', // KIP-848
  'configs of groups': '4.0', // KIP-848
  'an epoch for each transaction': '4.0', // KIP-890
  'share groups': '4.2', // KIP-932
} as const;

export type Feature = keyof typeof SINCE;

/** The embedded broker has them all. */
export function brokerHas(feature: Feature): boolean {
  return isAtLeast(inject('release') ?? NEWEST, SINCE[feature]);
}

/** Ends the running test as skipped if the broker lacks the feature. old-brokers.test.ts shows what a user then gets. */
export function needs(feature: Feature): void {
  if (brokerHas(feature)) return;
  const test = TestRunner.getCurrentTest();
  if (!test) throw new Error('Call needs() in a test, or in beforeEach.');
  test.context.skip(`needs Kafka ${SINCE[feature]}: ${feature}`);
}

/** `needs`, for what these options of a consumer or of Streams ask for. */
export function needsWhatIsChosen(options: { groupProtocol?: string; processingGuarantee?: string }): void {
  if (options.groupProtocol === 'consumer') needs('the consumer protocol');
  if (options.processingGuarantee === 'exactly_once_v2') needs('offsets in transactions');
}
