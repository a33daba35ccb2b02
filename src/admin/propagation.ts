/** The controller answers before the brokers have heard of a change. These wait until they have. */

import { KafkaError } from '../base/errors.js';
import { groupBy, partitionName } from '../base/partitions.js';
import type { WaitOptions } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import { LATEST, listOffsetsAt } from '../cluster/list-offsets.js';
import { isOtherTopic, type PartitionInfo } from '../cluster/metadata.js';
import { CreateTopics } from '../protocol/apis/admin/create-topics.js';
import { ErrorCode, throwIfError } from '../protocol/error-codes.js';
import { ZERO_UUID } from '../protocol/schema.js';
import { topicNames } from './controller.js';

/**
 * About ten seconds. A running producer can have a deleted topic made anew at once, and without topic ids that
 * looks like one that never left. The controller has agreed to the deletion either way.
 */
const TRIES_FOR_DELETION = 13;

/** Brokers usually hear of a change within milliseconds. One that is down must not hold up a call that has succeeded. */
const PATIENCE_FOR_BROKERS_MS = 2_000;

interface ChangedTopic {
  readonly topic: string;
  /** `ZERO_UUID` where the controller did not say. */
  readonly topicId: string;
}

interface ExpectedTopic extends ChangedTopic {
  readonly partitions: number;
}

export async function untilServed(
  cluster: Cluster,
  topics: readonly ExpectedTopic[],
  limits: WaitOptions,
): Promise<void> {
  if (topics.length === 0) return;
  await cluster.retry(`see the new partitions of ${topicNames(topics)} served`, limits, async (signal) => {
    await refresh(cluster, topics, signal);
    const partitions = topics.flatMap((topic) => listedPartitions(cluster, topic));
    const byLeader = groupBy(partitions, ({ leader }) => leader);
    await Promise.all(Array.from(byLeader, ([leader, led]) => probe(cluster, leader, led, signal)));
  });
}

export async function untilGone(cluster: Cluster, topics: readonly ChangedTopic[], limits: WaitOptions): Promise<void> {
  if (topics.length === 0) return;
  await cluster.retry(`see the deletion of ${topicNames(topics)} take effect`, limits, async (signal, failures) => {
    if (failures >= TRIES_FOR_DELETION) return;
    await refresh(cluster, topics, signal);
    for (const { topic, topicId } of topics) {
      const known = cluster.metadata.topic(topic);
      if (known?.errorCode === ErrorCode.NONE && !isOtherTopic(topicId, known.topicId))
        throw notYet(`The brokers still list topic '${topic}'.`);
    }
    const withoutId = topics.filter(({ topicId }) => topicId === ZERO_UUID);
    if (withoutId.length > 0) await checkNamesAreFree(cluster, withoutId, signal);
  });
}

/** Waits a short while until every broker shows a change. The change is made either way, so only an abort is an error. */
export async function untilBrokersShow(
  cluster: Cluster,
  { signal }: WaitOptions,
  isShownBy: (nodeId: number, signal: AbortSignal) => Promise<boolean>,
): Promise<void> {
  const limits = { signal, timeoutMs: PATIENCE_FOR_BROKERS_MS };
  const waits = cluster.metadata.nodes.map(({ nodeId }) =>
    cluster.retry('see the change', limits, async (signal) => {
      if (!(await isShownBy(nodeId, signal))) throw notYet(`Broker ${nodeId} does not show it yet.`);
    }),
  );
  await Promise.allSettled(waits);
  signal?.throwIfAborted();
}

/** With ZooKeeper, a name stays taken for a while after its topic has left the metadata. Only a dry run shows that. */
async function checkNamesAreFree(cluster: Cluster, names: readonly ChangedTopic[], signal: AbortSignal): Promise<void> {
  const topics = names.map(({ topic: name }) => ({
    name,
    numPartitions: 1,
    replicationFactor: 1,
    assignments: [],
    configs: [],
  }));
  const request = { topics, timeoutMs: cluster.settings.requestTimeoutMs, validateOnly: true };
  const response = await cluster.send(cluster.metadata.controllerId, CreateTopics, request, { signal });
  const taken = response.topics.find(({ errorCode }) => errorCode === ErrorCode.TOPIC_ALREADY_EXISTS);
  if (taken) throw notYet(`Topic '${taken.name}' is still being deleted.`);
}

async function refresh(cluster: Cluster, topics: readonly ChangedTopic[], signal: AbortSignal): Promise<void> {
  const names = topics.map(({ topic }) => topic);
  await cluster.refresh(names, { signal });
}

function listedPartitions(
  { metadata }: Cluster,
  { topic, topicId, partitions }: ExpectedTopic,
): readonly PartitionInfo[] {
  const known = metadata.topic(topic);
  // The right to create a topic does not bring the right to look at it.
  if (known?.errorCode === ErrorCode.TOPIC_AUTHORIZATION_FAILED) return [];
  if (known && known.partitions.length >= partitions && !isOtherTopic(topicId, known.topicId)) return known.partitions;
  throw notYet(`The brokers do not list ${partitions} partitions of topic '${topic}' yet.`);
}

/** A broker is named as leader a moment before it has opened the log. */
async function probe(
  cluster: Cluster,
  leader: number | null,
  led: PartitionInfo[],
  signal: AbortSignal,
): Promise<void> {
  if (leader === null) throw notYet(`${led.length} partitions have no leader yet.`);
  const queries = led.map(({ topic, partition }) => ({ topic, partition, timestamp: LATEST }));
  for (const answer of await listOffsetsAt(cluster, leader, queries, { isolationLevel: 'read_uncommitted', signal }))
    throwIfError(answer.errorCode, `reach the leader of ${partitionName(answer)}`);
}

function notYet(message: string): KafkaError {
  return new KafkaError('LEADER_NOT_AVAILABLE', message, { retriable: true });
}
