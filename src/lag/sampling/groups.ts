import type { GroupResult } from '../../admin/groups/coordinators.js';
import { describeGroups, type GroupDescription } from '../../admin/groups/descriptions.js';
import { listGroupsAt, type GroupListing } from '../../admin/groups/listing.js';
import { listOffsetsOfGroups } from '../../admin/groups/offsets.js';
import { listOffsetsOfShareGroups, type ShareGroupOffset } from '../../admin/groups/share-groups.js';
import { codeOf, KafkaError, messageOf } from '../../base/errors.js';
import type { TopicPartition } from '../../base/partitions.js';
import type { Cluster } from '../../cluster/cluster.js';
import type { CommittedOffset } from '../../cluster/committed-offsets.js';
import { CONSUMER_PROTOCOL_TYPE } from '../../protocol/consumer-protocol.js';
import { isExcluded, type LagSettings } from '../options.js';

const NO_SHARE_LAG = "The broker does not give this share group's lag. That needs Kafka 4.2 or later.";
const READERS: readonly string[] = [CONSUMER_PROTOCOL_TYPE, 'share'];
const OFFSETS_TOPIC = '__consumer_offsets';

/** A commit, or a share group's start offset. */
export interface SampledOffset extends CommittedOffset {
  /** Only of a share group: its lag by the broker's count, or why there is none. */
  readonly shareLag?: bigint | string;
}

export interface SampledGroup extends Pick<GroupDescription, 'groupId' | 'type' | 'state' | 'members'> {
  /** False where the broker would not say who reads what, as for a group of Kafka Streams' own protocol. */
  readonly knowsMembers: boolean;
  /** It had members and they have left, as opposed to a group that only stores offsets. */
  readonly isDeserted: boolean;
  readonly offsets: readonly SampledOffset[];
}

export interface GroupsSample {
  readonly found: readonly SampledGroup[];
  /** Why a group could not be read. */
  readonly failed: ReadonlyMap<string, string>;
  /** Those that the brokers say do not exist, and those that read only topics that are left out. */
  readonly missing: readonly string[];
  /** Why some groups may not have been listed. */
  readonly error: string | null;
}

/** `known` are asked about even if no broker lists them: a group whose coordinator is down has not been deleted. */
export async function sampleGroups(
  cluster: Cluster,
  { groups: wanted, excludeGroups, excludeTopics }: LagSettings,
  known: Iterable<string>,
  signal: AbortSignal,
): Promise<GroupsSample> {
  const isNamed = wanted !== undefined && !(wanted instanceof RegExp);
  const { listings, error } = isNamed ? { listings: [], error: null } : await listConsumerGroups(cluster, signal);
  const listed = new Map(listings.map((listing) => [listing.groupId, listing]));
  const matching = [...listed.keys()].filter((id) => !(wanted instanceof RegExp) || id.search(wanted) >= 0);
  const ids = [...new Set(isNamed ? wanted : [...matching, ...known])].filter((id) => !isExcluded(id, excludeGroups));
  const sample = { found: [] as SampledGroup[], failed: new Map<string, string>(), missing: [] as string[], error };
  const descriptions = (await describeGroups(cluster, ids, { signal })).filter(({ groupId, error }) => {
    if (isFailure(error)) sample.failed.set(groupId, error.message);
    return !isFailure(error);
  });
  // Only now, or the commits would grow old while we wait for a coordinator that is down.
  const commits = await sampleOffsets(cluster, descriptions, signal);

  for (const description of descriptions) {
    const { groupId } = description;
    const commit = commits.get(groupId);
    if (!commit) continue;
    const offsets = commit.error ? [] : commit.offsets;
    if (isFailure(commit.error)) sample.failed.set(groupId, commit.error.message);
    else if (!description.error)
      sample.found.push({
        ...description,
        knowsMembers: hasConsumers(description),
        isDeserted: isDeserted(description),
        offsets,
      });
    else if (offsets.length === 0) sample.missing.push(groupId);
    else {
      const { type = 'unknown', state = 'Unknown' } = listed.get(groupId) ?? {};
      const isEmpty = state === 'Empty';
      sample.found.push({ groupId, type, state, members: [], knowsMembers: isEmpty, isDeserted: isEmpty, offsets });
    }
  }
  if (excludeTopics === undefined) return sample;
  const found = sample.found.flatMap((group) => {
    const rest = withoutTopics(group, excludeTopics);
    if (isNamed || partitionsOfGroup(rest).length > 0 || partitionsOfGroup(group).length === 0) return rest;
    sample.missing.push(group.groupId);
    return [];
  });
  return { ...sample, found };
}

/** By group id. */
async function sampleOffsets(
  cluster: Cluster,
  groups: readonly GroupResult<GroupDescription>[],
  signal: AbortSignal,
): Promise<Map<string, GroupResult<Pick<SampledGroup, 'groupId' | 'offsets'>>>> {
  const idsOf = (isShare: boolean): string[] =>
    groups.filter((group) => (!group.error && group.type === 'share') === isShare).map(({ groupId }) => groupId);
  // Their state lies with coordinators of its own, whose silence must neither hide the other groups nor age their commits.
  const shared = await listOffsetsOfShareGroups(cluster, idsOf(true), { signal }).catch((error: unknown) => {
    if (signal.aborted || !(error instanceof KafkaError)) throw error;
    return idsOf(true).map((groupId) => ({ groupId, error }));
  });
  const committed = await listOffsetsOfGroups(cluster, idsOf(false), { signal });
  const started = shared.map((group) => (group.error ? group : { ...group, offsets: group.offsets.map(asCommit) }));
  return new Map([...committed, ...started].map((group) => [group.groupId, group]));
}

function asCommit({ topic, partition, startOffset: offset, leaderEpoch, lag, error }: ShareGroupOffset): SampledOffset {
  const shareLag = error?.message ?? (offset === null ? undefined : (lag ?? NO_SHARE_LAG));
  return { topic, partition, offset, leaderEpoch, metadata: '', shareLag };
}

function withoutTopics(group: SampledGroup, excluded: LagSettings['excludeTopics']): SampledGroup {
  const isKept = ({ topic }: TopicPartition): boolean => !isExcluded(topic, excluded);
  const members = group.members.map((member) => ({ ...member, assignment: member.assignment.filter(isKept) }));
  return { ...group, members, offsets: group.offsets.filter(isKept) };
}

/** Those that it has a commit for, or a member on. Some may come twice. */
export function partitionsOfGroup({ offsets, members }: SampledGroup): TopicPartition[] {
  return [...offsets, ...members.flatMap(({ assignment }) => assignment)];
}

function isFailure(error: Error | null | undefined): error is Error {
  return error instanceof Error && codeOf(error) !== 'GROUP_ID_NOT_FOUND';
}

/** One broker that is down must not hide the groups of the others. */
async function listConsumerGroups(
  cluster: Cluster,
  signal: AbortSignal,
): Promise<{ listings: GroupListing[]; error: string | null }> {
  const outcomes = await Promise.allSettled(
    cluster.metadata.nodes.map(({ nodeId }) =>
      cluster.retry(`list the groups of broker ${nodeId}`, { signal }, (scope) => listGroupsAt(cluster, nodeId, scope)),
    ),
  );
  signal.throwIfAborted();
  const errors = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? messageOf(outcome.reason) : []));
  if (cluster.metadata.topic(OFFSETS_TOPIC)?.partitions.some(({ leader }) => leader === null))
    errors.push(`Some groups cannot be listed, since a partition of ${OFFSETS_TOPIC} has no leader.`);
  return {
    listings: outcomes
      .flatMap((outcome) => (outcome.status === 'fulfilled' ? outcome.value : []))
      .filter((listing) => hasConsumers(listing) || listing.type === 'streams'),
    error: errors[0] ?? null,
  };
}

/** Kafka Connect's workers commit no offsets here. */
function hasConsumers({ protocolType }: GroupListing): boolean {
  return READERS.includes(protocolType) || protocolType === '';
}

function isDeserted({ protocolType, state }: GroupListing): boolean {
  return READERS.includes(protocolType) && state === 'Empty';
}
