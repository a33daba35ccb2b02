import { storeOffsets } from '../../admin/groups/changes.js';
import { listGroups } from '../../admin/groups/listing.js';
import { listOffsetsOfGroups } from '../../admin/groups/offsets.js';
import { now } from '../../base/clock.js';
import { codeOf, KafkaError, TimeoutError } from '../../base/errors.js';
import { groupBy, partitionName, type TopicPartition } from '../../base/partitions.js';
import { scoped } from '../../base/wait.js';
import { fetchCommittedOffsets } from '../../cluster/committed-offsets.js';
import { Coordinator } from '../../cluster/coordinator.js';
import { isOtherTopic } from '../../cluster/metadata.js';
import type { Clusters, Flow } from '../flow.js';
import { bounds } from '../logs.js';
import type { Commit, Store, Translated } from '../state/store.js';
import type { GroupStatus } from '../status.js';
import { translateCommit } from './translation.js';

/** A coordinator refuses an outsider's commit with these while the group has members. */
const HAS_MEMBERS = new Set(['UNKNOWN_MEMBER_ID', 'REBALANCE_IN_PROGRESS', 'ILLEGAL_GENERATION', 'STALE_MEMBER_EPOCH']);
/** What was read of a group on the target is not acted on after this long, as by a process that was paused. */
const FRESH_FOR_MS = 5_000;

/** A group's commit for one partition of the source. */
interface Wanted {
  readonly groupId: string;
  readonly source: TopicPartition;
  readonly from: Commit;
  /** While the group is ahead of the copy, this is for an earlier commit, if any. */
  to?: Commit | undefined;
  isAhead?: boolean;
}

export interface SyncResult {
  readonly groups: GroupStatus[];
  /** For the store, so that a later round knows the mirror's own commits from a group's. */
  readonly changes: Translated[];
  /** Of the groups that failed. The others were still translated. */
  readonly errors: unknown[];
}

/** Carries groups' offsets over to the target. */
export class GroupSync {
  readonly #flow: Flow;
  readonly #clusters: Clusters;
  readonly #store: Store;
  /** Commits that were ahead of the copy. A busy group's latest may always be, so these are kept until it reaches them. */
  #ahead = new Map<string, Commit>();

  constructor(flow: Flow, clusters: Clusters, store: Store) {
    this.#flow = flow;
    this.#clusters = clusters;
    this.#store = store;
  }

  /** One round, for these partitions of the source. If the signal aborts once it writes, it resolves to what it has done. */
  async sync(sources: readonly TopicPartition[], signal: AbortSignal): Promise<SyncResult> {
    const { wanted, failures } = await this.#readSource(sources, signal);
    const byPartition = groupBy(wanted, ({ source }) => partitionName(source));
    await this.#translate([...byPartition.values()], signal);

    const changes: Translated[] = sources.flatMap((source) => {
      const present = new Set(byPartition.get(partitionName(source))?.map(({ groupId }) => groupId));
      const isGone = (groupId: string): boolean => !present.has(groupId) && !failures.has(groupId);
      const gone = [...this.#store.translatedOf(source).keys()].filter(isGone);
      return gone.map((groupId) => ({ groupId, source, commit: null }));
    });
    const groups: GroupStatus[] = [];
    for (const [groupId, ofGroup] of groupBy(wanted, (each) => each.groupId)) {
      try {
        groups.push({ groupId, state: await this.#write(groupId, ofGroup, changes, signal) });
      } catch (error) {
        if (signal.aborted) break;
        failures.set(groupId, error);
      }
    }
    for (const groupId of failures.keys()) groups.push({ groupId, state: 'failed' });
    return { groups, changes, errors: [...failures.values()] };
  }

  async #readSource(
    sources: readonly TopicPartition[],
    signal: AbortSignal,
  ): Promise<{ wanted: Wanted[]; failures: Map<string, unknown> }> {
    const failures = new Map<string, unknown>();
    const { source: cluster } = this.#clusters;
    const { groups } = this.#flow.settings;
    if (groups === undefined || sources.length === 0) return { wanted: [], failures };
    const listed = groups instanceof RegExp ? await listGroups(cluster, { signal }) : undefined;
    const known =
      listed?.flatMap(({ groupId, type }) => (type === 'share' ? [] : groupId)) ?? (groups as readonly string[]);
    const groupIds = [...new Set(known)].filter((groupId) => this.#flow.translates(groupId));
    const byName = new Map(sources.map((source) => [partitionName(source), source]));
    const wanted = (await listOffsetsOfGroups(cluster, groupIds, { signal })).flatMap((group) => {
      if (group.error && group.error.code !== 'GROUP_ID_NOT_FOUND') failures.set(group.groupId, group.error);
      if (group.error) return [];
      return group.offsets.flatMap(({ offset, metadata, ...partition }) => {
        const source = byName.get(partitionName(partition));
        return source && offset !== null ? { groupId: group.groupId, source, from: { offset, metadata } } : [];
      });
    });
    return { wanted, failures };
  }

  async #translate(byPartition: readonly Wanted[][], signal: AbortSignal): Promise<void> {
    const { source: cluster, target: targetCluster } = this.#clusters;
    const sources = byPartition.flatMap(([first]) => first?.source ?? []);
    const targets = sources.map((source) => this.#flow.targetOf(source));
    // Taken first, so that the target's end is not older than the progress.
    const stored = sources.map((source) => this.#store.progressOf(source));
    const [startOf, targetStartOf, targetEndOf] = await Promise.all([
      bounds(cluster, sources, 'start', signal),
      bounds(targetCluster, targets, 'start', signal),
      bounds(targetCluster, targets, 'end', signal),
      // The offsets that were just read must not be those of a topic that is newer than the map.
      sources.length > 0 &&
        cluster.refresh(
          sources.map(({ topic }) => topic),
          { signal },
        ),
    ]);
    const earlier = this.#ahead;
    this.#ahead = new Map();
    for (const [index, source] of sources.entries()) {
      const progress = stored[index];
      if (!progress || progress.isSourceDeleted) continue;
      if (isOtherTopic(progress.sourceTopicId, cluster.metadata.topicId(source.topic))) continue;
      const target = this.#flow.targetOf(source);
      // Behind the last marker a group shows no lag, but that marker may be yet to come.
      const targetEnd = progress.targetEnd < targetEndOf(target) ? progress.targetEnd : targetEndOf(target);
      const map = this.#store.mapOf(source, progress.map, signal);
      const copied = { map, start: startOf(source), position: progress.position, targetEnd };
      for (const wanted of byPartition[index] ?? []) {
        wanted.to = await translateCommit(wanted.from, copied);
        if (!wanted.to) {
          const key = `${progress.sourceTopicId} ${partitionName(source)} ${wanted.groupId}`;
          const kept = earlier.get(key);
          const isOfUse = kept !== undefined && kept.offset <= wanted.from.offset;
          wanted.isAhead = true;
          wanted.to = isOfUse ? await translateCommit(kept, copied) : undefined;
          this.#ahead.set(key, isOfUse && !wanted.to ? kept : wanted.from);
        }
        if (!wanted.to || wanted.to.offset >= targetStartOf(target)) continue;
        const message = `The target has deleted records of ${partitionName(target)} that group '${wanted.groupId}' has not read. It will go on with the oldest that is left.`;
        targetCluster.warnings.warn(message, { ...target, groupId: wanted.groupId });
        wanted.to = { offset: targetStartOf(target), metadata: '' };
      }
    }
  }

  async #write(
    groupId: string,
    wanted: readonly Wanted[],
    changes: Translated[],
    signal: AbortSignal,
  ): Promise<GroupStatus['state']> {
    const coordinator = new Coordinator(this.#clusters.target, groupId);
    const stored = await fetchCommittedOffsets(coordinator, null, { requireStable: false, signal });
    const readAt = now();
    const present = new Map(stored.map((commit) => [partitionName(commit), commit]));
    const further: TopicPartition[] = [];
    const due = wanted.flatMap(({ source, to }) => {
      const { offset = null, metadata = '' } = present.get(partitionName(this.#flow.targetOf(source))) ?? {};
      const isThere = (commit?: Commit): boolean => commit?.offset === offset && commit.metadata === metadata;
      if (!to || isThere(to)) return [];
      // A reset on the source is followed backwards only over the mirror's own commit.
      const mayWrite = offset === null || to.offset > offset || isThere(this.#store.translatedOf(source).get(groupId));
      if (!mayWrite) further.push(source);
      return mayWrite ? { groupId, source, commit: to } : [];
    });
    const offsets = due.map(({ source, commit }) => ({ ...this.#flow.targetOf(source), ...commit }));
    const onTimeout = (): KafkaError => new TimeoutError(`Could not set the offsets of group '${groupId}' in time.`);
    if (now() - readAt > FRESH_FOR_MS) throw onTimeout();
    try {
      // A stop waits for the answer, or this commit would later be taken for the group's own.
      await scoped({ timeoutMs: FRESH_FOR_MS, onTimeout }, (signal) => storeOffsets(coordinator, offsets, { signal }));
    } catch (error) {
      if (HAS_MEMBERS.has(codeOf(error) ?? '')) return 'active';
      throw error;
    }
    changes.push(...due);
    if (wanted.some(({ to, isAhead = false }) => isAhead || !to)) return 'waiting';
    return further.length > 0 ? 'moved' : 'translated';
  }
}
