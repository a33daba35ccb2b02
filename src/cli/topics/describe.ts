import { ignoring } from '../../base/errors.js';
import { partitionName, type TopicPartition } from '../../base/partitions.js';
import type {
  Admin,
  ConfigEntry,
  EligibleLeaders,
  PartitionInfo,
  PartitionReassignment,
  TopicDescription,
} from '../../index.js';
import { FILTERS, type Filter, type TopicsFlags } from './flags.js';

export interface DescribedPartition extends PartitionInfo {
  readonly hasLiveLeader: boolean;
  /** Undefined unless it is moving. */
  readonly reassignment?: PartitionReassignment;
  /** Undefined where the brokers are too old to say. */
  readonly eligible?: EligibleLeaders;
}

export interface DescribedTopic extends TopicDescription {
  readonly partitionCount: number;
  readonly replicationFactor: number;
  readonly configs: readonly ConfigEntry[];
  readonly partitions: readonly DescribedPartition[];
}

const PICKS: Record<Filter, (partition: DescribedPartition, minIsr: number) => boolean> = {
  underReplicatedPartitions: (partition) => partition.inSyncReplicas.length < replicationFactorOf(partition),
  underMinIsrPartitions: ({ leader, inSyncReplicas }, minIsr) => leader === null || inSyncReplicas.length < minIsr,
  atMinIsrPartitions: ({ inSyncReplicas }, minIsr) => inSyncReplicas.length === minIsr,
  unavailablePartitions: ({ hasLiveLeader }) => !hasLiveLeader,
};

export async function describe(admin: Admin, topics: readonly TopicDescription[]): Promise<DescribedTopic[]> {
  const names = topics.map(({ topic }) => topic);
  const [configs, { nodes }, reassignments, eligible] = await Promise.all([
    // Some services have no DescribeConfigs.
    admin.describeTopicConfigs(names).catch(ignoring('UNSUPPORTED_VERSION')),
    admin.describeCluster(),
    ifOffered(admin.listPartitionReassignments()),
    ifOffered(admin.listEligibleLeaders(names)),
  ]);
  return topics.map((description, index) => {
    const partitions = description.partitions.map((partition) => ({
      ...partition,
      hasLiveLeader: nodes.some(({ nodeId }) => nodeId === partition.leader),
      reassignment: reassignments.get(partitionName(partition)),
      eligible: eligible.get(partitionName(partition)),
    }));
    return {
      ...description,
      partitionCount: partitions.length,
      replicationFactor: partitions[0] ? replicationFactorOf(partitions[0]) : 0,
      configs: configs?.[index]?.configs ?? [],
      partitions,
    };
  });
}

/** Keeps the topics and partitions that the filters ask for. */
export function select(topics: readonly DescribedTopic[], flags: TopicsFlags): readonly DescribedTopic[] {
  if (flags.topicsWithOverrides) return topics.filter(({ configs }) => configs.some(isSet));
  const picks = FILTERS.filter((filter) => flags[filter]).map((filter) => PICKS[filter]);
  if (picks.length === 0) return topics;
  return topics.flatMap((topic) => {
    const minIsr = Number(topic.configs.find(({ name }) => name === 'min.insync.replicas')?.value ?? 1);
    const partitions = topic.partitions.filter((partition) => picks.some((pick) => pick(partition, minIsr)));
    return partitions.length === 0 ? [] : [{ ...topic, partitions }];
  });
}

/** On the topic or on the brokers. */
export function isSet({ source }: ConfigEntry): boolean {
  return source !== 'default';
}

/** A replica that is being added is not yet expected to be in sync. */
function replicationFactorOf({ replicas, reassignment }: DescribedPartition): number {
  return replicas.filter((nodeId) => !reassignment?.addingReplicas.includes(nodeId)).length;
}

/** Old brokers lack these calls, and the right to describe a topic does not bring the right to make them. */
async function ifOffered<T extends TopicPartition>(call: Promise<T[]>): Promise<Map<string, T>> {
  const entries = await call.catch(ignoring('UNSUPPORTED_VERSION', 'CLUSTER_AUTHORIZATION_FAILED'));
  return new Map(entries?.map((entry) => [partitionName(entry), entry]));
}
