import type { TopicOffsets } from './common.js';
import type { InstrumentationEvent, NetworkEvents } from './events.js';
import type { NetworkEventTypes } from './helpers.js';

export interface IMemberAssignment {
  [topic: string]: number[];
}

type Member = { groupId: string; memberId: string };

export interface IBatchProcessEvent extends Record<
  'topic' | 'firstOffset' | 'lastOffset' | 'highWatermark' | 'offsetLag' | 'offsetLagLow',
  string
> {
  partition: number;
  batchSize: number;
}

export type ConsumerGroupJoinEvent = InstrumentationEvent<
  Member & {
    leaderId: string;
    isLeader: boolean;
    groupProtocol: string;
    memberAssignment: IMemberAssignment;
    duration: number;
  }
>;
export type ConsumerRebalancingEvent = InstrumentationEvent<Member>;
export type ConsumerHeartbeatEvent = InstrumentationEvent<Member & { groupGenerationId: number }>;
export type ConsumerCommitOffsetsEvent = InstrumentationEvent<
  Member & { groupGenerationId: number; topics: TopicOffsets[] }
>;
export type ConsumerFetchStartEvent = InstrumentationEvent<{ nodeId: number }>;
export type ConsumerFetchEvent = InstrumentationEvent<Record<'nodeId' | 'numberOfBatches' | 'duration', number>>;
export type ConsumerStartBatchProcessEvent = InstrumentationEvent<IBatchProcessEvent>;
export type ConsumerEndBatchProcessEvent = InstrumentationEvent<IBatchProcessEvent & { duration: number }>;
export type ConsumerCrashEvent = InstrumentationEvent<{ groupId: string; error: Error; restart: boolean }>;
/** Spelt as in KafkaJS. */
export type ConsumerReceivedUnsubcribedTopicsEvent = InstrumentationEvent<
  Member & Record<'assignedTopics' | 'topicsSubscribed' | 'topicsNotSubscribed', string[]> & { generationId: number }
>;

/** What a consumer's listeners get, by the key in its `events`. */
export interface ConsumerEventsByName extends NetworkEvents {
  GROUP_JOIN: ConsumerGroupJoinEvent;
  REBALANCING: ConsumerRebalancingEvent;
  HEARTBEAT: ConsumerHeartbeatEvent;
  COMMIT_OFFSETS: ConsumerCommitOffsetsEvent;
  FETCH_START: ConsumerFetchStartEvent;
  FETCH: ConsumerFetchEvent;
  START_BATCH_PROCESS: ConsumerStartBatchProcessEvent;
  END_BATCH_PROCESS: ConsumerEndBatchProcessEvent;
  STOP: InstrumentationEvent<null>;
  CRASH: ConsumerCrashEvent;
  RECEIVED_UNSUBSCRIBED_TOPICS: ConsumerReceivedUnsubcribedTopicsEvent;
}

export type ConsumerEvents = NetworkEventTypes<'consumer'> & {
  [Name in Exclude<keyof ConsumerEventsByName, keyof NetworkEvents>]: `consumer.${Lowercase<Name>}`;
};

export {};
