/** kafka_exporter's names, labels and raw values, for the dashboards and alerts that were made for it. */
import { formatAddress } from '../../network/address.js';
import type { GroupLag, LagReport, PartitionLag, PartitionLog, TopicLag } from '../report.js';
import { cluster, gauge, groups, level, type Family, type Level } from './family.js';

/** Its offset, and its lag, for a partition without a commit. */
const NO_COMMIT = -1n;

const brokers: Level<unknown> = (report, visit) =>
  report.brokers.forEach((broker) => visit(broker, { address: formatAddress(broker), id: broker.nodeId }));
const topicSizes: Level<number> = (report, visit) =>
  partitionCounts(report).forEach((count, topic) => visit(count, { topic }));
const logs = level<PartitionLog>((report, visit) => {
  for (const log of report.partitions) visit(log, { topic: log.topic, partition: log.partition });
});

/** It knows no share groups, for which the end less the start offset is not the lag. */
const consumerGroups = level<GroupLag>((report, visit) =>
  groups(report, (group, labels) => {
    if (group.type !== 'share') visit(group, labels);
  }),
);

/** It leaves out a topic for which the group has no commit at all. */
const consumedTopics = level<TopicLag>((report, visit) =>
  consumerGroups(report, ({ topics }, labels) => {
    for (const row of topics)
      if (row.partitions.some(({ committedOffset }) => committedOffset !== null))
        visit(row, { ...labels, topic: row.topic });
  }),
);

const consumedPartitions = level<PartitionLag>((report, visit) =>
  consumedTopics(report, ({ topic, partitions }, { consumergroup = '' }) => {
    for (const row of partitions) visit(row, { consumergroup, topic, partition: row.partition });
  }),
);

export const kafkaExporterFamilies: readonly Family[] = [
  gauge('kafka_brokers', 'Brokers in the cluster.', cluster, ({ brokers }) => brokers.length),
  gauge('kafka_broker_info', 'Always 1, for each broker.', brokers, () => 1),
  gauge('kafka_topic_partitions', 'Partitions of the topic.', topicSizes, (count) => count),
  gauge('kafka_topic_partition_current_offset', 'The high watermark.', logs, (log) => log.endOffset),
  gauge('kafka_topic_partition_oldest_offset', 'The start of the log.', logs, (log) => log.startOffset),
  gauge('kafka_topic_partition_leader', "The leader's node id.", logs, (log) => log.leader),
  gauge(
    'kafka_topic_partition_leader_is_preferred',
    '1 if the first replica leads.',
    logs,
    ({ leader, replicas }) => leader === replicas[0],
  ),
  gauge('kafka_topic_partition_replicas', 'Replicas of the partition.', logs, (log) => log.replicas.length),
  gauge('kafka_topic_partition_in_sync_replica', 'Replicas in sync.', logs, (log) => log.inSyncReplicas.length),
  gauge(
    'kafka_topic_partition_under_replicated_partition',
    '1 if a replica is out of sync.',
    logs,
    ({ replicas, inSyncReplicas }) => inSyncReplicas.length < replicas.length,
  ),
  gauge('kafka_consumergroup_members', 'Members of the group.', consumerGroups, ({ members, state, error }) =>
    state === 'Unknown' && error !== null ? null : members.length,
  ),
  gauge(
    'kafka_consumergroup_current_offset',
    'The committed offset, or -1 without one.',
    consumedPartitions,
    ({ committedOffset }) => committedOffset ?? NO_COMMIT,
  ),
  {
    name: 'kafka_consumergroup_current_offset_sum',
    help: "The sum of the topic's committed offsets, with -1 for each partition without one.",
    read(report, emit) {
      const counts = partitionCounts(report);
      consumedTopics(report, ({ topic, partitions }, labels) => {
        const unlisted = Math.max(0, (counts.get(topic) ?? 0) - partitions.length);
        const listed = partitions.reduce((sum, row) => sum + (row.committedOffset ?? NO_COMMIT), 0n);
        emit(labels, listed + BigInt(unlisted) * NO_COMMIT);
      });
    },
  },
  gauge(
    'kafka_consumergroup_lag',
    'The high watermark less the committed offset, uncorrected, or -1 without a commit.',
    consumedPartitions,
    (row) => (row.endOffset === null ? null : (differenceOf(row) ?? NO_COMMIT)),
  ),
  gauge('kafka_consumergroup_lag_sum', "The sum of the topic's uncorrected lags.", consumedTopics, ({ partitions }) => {
    const known = partitions.map(differenceOf).filter((lag) => lag !== null);
    return known.length === 0 ? null : known.reduce((sum, lag) => sum + lag);
  }),
];

function differenceOf({ committedOffset, endOffset }: PartitionLag): bigint | null {
  return committedOffset === null || endOffset === null ? null : endOffset - committedOffset;
}

function partitionCounts({ partitions }: LagReport): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { topic } of partitions) counts.set(topic, (counts.get(topic) ?? 0) + 1);
  return counts;
}
