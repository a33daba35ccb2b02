import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import type { RequestOf, ResponseOf } from '../../src/protocol/api.js';
import { IncrementalAlterConfigs } from '../../src/protocol/apis/admin/incremental-alter-configs.js';
import { ShareAcknowledge } from '../../src/protocol/apis/share/share-acknowledge.js';
import { ShareAcquireMode, ShareFetch } from '../../src/protocol/apis/share/share-fetch.js';
import { ShareGroupHeartbeat } from '../../src/protocol/apis/share/share-group-heartbeat.js';
import { eventually } from '../support/eventually.js';
import type { TestTopic } from './requests.js';
import { errorOf, only, type Wire } from './wire.js';

export const GROUP = 32;

/** The first offset, the last, and one type or one for each. */
export type Answer = readonly [first: number, last: number, ...types: number[]];

/** Such as `0-4#1` for the first delivery of offsets 0 to 4. Neighbours with the same count are joined. */
export function rangesOf({ responses }: ResponseOf<typeof ShareFetch>): string[] {
  const ranges: { firstOffset: bigint; lastOffset: bigint; deliveryCount: number }[] = [];
  for (const range of responses.flatMap(({ partitions }) => partitions).flatMap((each) => each.acquiredRecords)) {
    const last = ranges.at(-1);
    if (last?.lastOffset === range.firstOffset - 1n && last.deliveryCount === range.deliveryCount)
      last.lastOffset = range.lastOffset;
    else ranges.push({ ...range });
  }
  return ranges.map(({ firstOffset, lastOffset, deliveryCount }) => `${firstOffset}-${lastOffset}#${deliveryCount}`);
}

/** A member of a share group, driven by hand. It reads partition 0. */
export class ShareMember {
  readonly memberId = randomUUID();
  readonly groupId: string;
  readonly topic: TestTopic;
  wire: Wire;
  memberEpoch = 0;
  sessionEpoch = 0;
  partitions: number[] = [];

  constructor(wire: Wire, groupId: string, topic: TestTopic) {
    this.wire = wire;
    this.groupId = groupId;
    this.topic = topic;
  }

  async beat(request: Partial<RequestOf<typeof ShareGroupHeartbeat>> = {}) {
    const { groupId, memberId, memberEpoch } = this;
    const subscribedTopicNames = memberEpoch === 0 ? [this.topic.name] : null;
    const full = { groupId, memberId, memberEpoch, subscribedTopicNames, ...request };
    const response = await this.wire.ask(ShareGroupHeartbeat, full);
    if (response.errorCode === 0) this.memberEpoch = response.memberEpoch;
    this.partitions = response.assignment?.topicPartitions.flatMap((each) => each.partitions).sort() ?? this.partitions;
    return response;
  }

  /** Kafka first makes the group's state for each partition, so this takes any number of heartbeats. */
  async beatUntilAssigned(count = 1) {
    await eventually(async () => {
      expect(errorOf(await this.beat())).toBe('NONE');
      expect(this.partitions).toHaveLength(count);
    });
  }

  leave() {
    return this.beat({ memberEpoch: -1 });
  }

  fetch(request: Partial<RequestOf<typeof ShareFetch>> = {}, answers: readonly Answer[] = [], version?: number) {
    const limits = { maxWaitMs: 200, minBytes: 1, maxRecords: 500, batchSize: 500 };
    const full = { ...limits, shareAcquireMode: ShareAcquireMode.RECORD_LIMIT, forgottenTopicsData: [], ...request };
    return this.wire.ask(ShareFetch, { ...this.#inSession(answers, request), ...full }, version);
  }

  /** Fetches until it has acquired something. */
  take(request: Partial<RequestOf<typeof ShareFetch>> = {}) {
    return eventually(async () => {
      const ranges = rangesOf(await this.fetch(request));
      expect(ranges).not.toEqual([]);
      return ranges;
    });
  }

  /** The error of the request, or else that of the partition. */
  async acknowledge(answers: readonly Answer[], request: Partial<RequestOf<typeof ShareAcknowledge>> = {}) {
    const response = await this.wire.ask(ShareAcknowledge, { ...this.#inSession(answers, request), ...request });
    return errorOf(response.responses[0]?.partitions[0] ?? response);
  }

  #inSession(answers: readonly Answer[], given: { shareSessionEpoch?: number }) {
    const { groupId, memberId, topic } = this;
    const acknowledgementBatches = answers.map(([first, last, ...acknowledgeTypes]) => ({
      firstOffset: BigInt(first),
      lastOffset: BigInt(last),
      acknowledgeTypes,
    }));
    const topics = [{ topicId: topic.topicId, partitions: [{ partitionIndex: 0, acknowledgementBatches }] }];
    return { groupId, memberId, topics, shareSessionEpoch: given.shareSessionEpoch ?? this.sessionEpoch++ };
  }
}

export async function alterGroupConfigs(wire: Wire, groupId: string, configs: Record<string, string>) {
  const entries = Object.entries(configs).map(([name, value]) => ({ name, value, configOperation: 0 }));
  const resources = [{ resourceType: GROUP, resourceName: groupId, configs: entries }];
  return errorOf(only((await wire.ask(IncrementalAlterConfigs, { resources, validateOnly: false })).responses));
}
