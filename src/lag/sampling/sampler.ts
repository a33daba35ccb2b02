import { listOffsetsOfGroups } from '../../admin/groups/offsets.js';
import { partitionName, type PartitionOffset, type TopicPartition } from '../../base/partitions.js';
import type { Cluster } from '../../cluster/cluster.js';
import type { CommittedOffset } from '../../cluster/committed-offsets.js';
import type { BrokerNode, TopicMetadata } from '../../cluster/metadata.js';
import { decodeCommitMetadata } from '../../offsets/commit-metadata.js';
import { isExcluded, type LagSettings } from '../options.js';
import type { Backlog } from './backlog.js';
import { partitionsOfGroup, sampleGroups, type GroupsSample, type SampledGroup } from './groups.js';
import { sampleLogs, type LogOffsets } from './logs.js';
import { Probe } from './probe.js';
import { retentionsIn, type Retention } from './retention.js';
import type { Scan } from './scan.js';
import { shareBacklogOf } from './share-backlog.js';
import { sampleTransactions, type Blocker } from './transactions.js';

/** What the brokers said at one time. */
export interface Sample {
  readonly time: number;
  readonly brokers: readonly BrokerNode[];
  readonly topics: ReadonlyMap<string, TopicMetadata>;
  readonly groups: GroupsSample;
  /** By the names of partitions: their offsets, or why there are none. */
  readonly logs: ReadonlyMap<string, LogOffsets | string>;
  readonly backlogs: ReadonlyMap<CommittedOffset, Backlog>;
  /** By the names of the partitions that have one open. */
  readonly transactions: ReadonlyMap<string, Blocker>;
  retentionOf(topic: string): Retention;
}

/** Asks a cluster all that lag is made of, with a few requests a broker however many groups there are. */
export function samplerOf(cluster: Cluster, settings: LagSettings) {
  const probe = new Probe(cluster, settings);
  const retentions = retentionsIn(cluster);

  async function sample(knownGroups: Iterable<string>, signal: AbortSignal): Promise<Sample> {
    const all = await cluster.retry("read the cluster's metadata", { signal }, (scope) =>
      cluster.refresh(null, { signal: scope }),
    );
    // Commits first and end offsets second, or a fast group would seem to be ahead of the log.
    const groups = await sampleGroups(cluster, settings, knownGroups, signal);
    // Now, since a broker that is slow with its offsets must not age the records of the others.
    const time = Date.now();
    const read = new Set(groups.found.flatMap(partitionsOfGroup).map(({ topic }) => topic));
    const topics = all.filter(
      ({ topic }) => read.has(topic) || (settings.allTopics && !isExcluded(topic, settings.excludeTopics)),
    );
    const partitions = topics.flatMap((topic) => topic.partitions);
    const [logs] = await Promise.all([sampleLogs(cluster, partitions, signal), retentions.renew([...read], signal)]);
    const backlogs = new Map<CommittedOffset, Backlog>();
    const newer = await recheck(groups.found, logs, signal);
    for (const { groupId, offsets } of groups.found) {
      for (const commit of offsets) {
        const log = logs.get(partitionName(commit));
        if (commit.offset === null || typeof log !== 'object') continue;
        const { shareLag } = commit;
        if (typeof shareLag === 'bigint')
          backlogs.set(commit, shareBacklogOf(commit.offset, shareLag, log, scanner(commit, log)));
        if (shareLag !== undefined) continue;
        const confirmed = newer.get(groupId)?.get(partitionName(commit)) ?? commit.offset;
        backlogs.set(commit, backlogOf(commit, commit.offset, confirmed, log, time));
      }
    }
    const held = partitions.filter(({ topic }) => read.has(topic)).flatMap((each) => stableOffsetOf(each, logs) ?? []);
    const [transactions] = await Promise.all([sampleTransactions(cluster, held, signal), probe.read(signal)]);
    return {
      time,
      brokers: cluster.metadata.nodes.map((node) => ({ ...node })).sort((a, b) => a.nodeId - b.nodeId),
      topics: new Map(topics.map((topic) => [topic.topic, topic])),
      groups,
      logs,
      backlogs,
      transactions,
      retentionOf: retentions.of,
    };
  }

  function scanner({ topic, partition }: TopicPartition, log: LogOffsets): (from: bigint) => Scan {
    const end = settings.isolationLevel === 'read_committed' ? log.stable : log.end;
    return (from) => probe.want({ topic, partition, offset: from }, from < end ? end : from);
  }

  function backlogOf(
    { topic, partition, metadata }: CommittedOffset,
    offset: bigint,
    confirmed: bigint,
    log: LogOffsets,
    time: number,
  ): Backlog {
    const within = (from: bigint): bigint => (from < log.start ? log.start : from);
    const scan = scanner({ topic, partition }, log);
    const map = decodeCommitMetadata(metadata, offset);
    const kept = map?.unfinished.filter((unfinished) => unfinished >= log.start) ?? [];
    const rest = map?.end ?? offset;
    const gone = (map?.unfinished.length ?? 0) - kept.length + Number(within(rest) - rest);
    const tail = scan(within(rest));
    return {
      lost: confirmed > offset ? Math.min(gone, Number(within(confirmed) - confirmed)) : gone,
      unfinished: kept.length,
      finishedAhead: map ? Number(map.end - offset) - map.unfinished.length : 0,
      waitingForRetry: map?.retries.filter((retry) => retry.offset >= log.start && retry.dueAt > time).length ?? 0,
      retry: kept[0] === undefined ? undefined : map?.retryOf(kept[0]),
      head: kept[0] === undefined ? tail : scan(kept[0]),
      tail,
    };
  }

  /** A group may purge what it has committed since we asked, as Streams does. Those records are not lost. */
  async function recheck(
    groups: readonly SampledGroup[],
    logs: Sample['logs'],
    signal: AbortSignal,
  ): Promise<Map<string, Map<string, bigint | null>>> {
    const isGone = (commit: CommittedOffset): boolean => {
      const log = logs.get(partitionName(commit));
      return typeof log === 'object' && commit.offset !== null && commit.offset < log.start;
    };
    const ids = groups
      .filter(({ type, offsets }) => type !== 'share' && offsets.some(isGone))
      .map(({ groupId }) => groupId);
    const results = ids.length === 0 ? [] : await listOffsetsOfGroups(cluster, ids, { signal });
    return new Map(
      results.map((result) => [
        result.groupId,
        new Map(result.error ? [] : result.offsets.map((commit) => [partitionName(commit), commit.offset])),
      ]),
    );
  }

  return { cluster, sample };
}

/** Undefined unless a transaction is open. */
function stableOffsetOf({ topic, partition }: TopicPartition, logs: Sample['logs']): PartitionOffset | undefined {
  const log = logs.get(partitionName({ topic, partition }));
  return typeof log === 'object' && log.stable < log.end ? { topic, partition, offset: log.stable } : undefined;
}
