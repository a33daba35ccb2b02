import { groupBy, partitionName, type TopicPartition } from '../../base/partitions.js';
import type { LagSettings } from '../options.js';
import type { GroupLag, LagFigures, LagMember, PartitionLag, TopicLag } from '../report.js';
import { partitionsOfGroup, type SampledGroup, type SampledOffset } from '../sampling/groups.js';
import type { LogOffsets } from '../sampling/logs.js';
import type { Backlog } from '../sampling/backlog.js';
import type { Sample } from '../sampling/sampler.js';
import type { EndHistory } from './end-history.js';
import { GroupChronicle } from './group-chronicle.js';
import { openTransactionsIn } from './open-transactions.js';
import { PartitionWatch } from './partition-watch.js';
import { staleFigures, totalOf, unknownFigures } from './totals.js';

/** A thousand groups that each read a few partitions of one wide topic would otherwise make a million empty rows. */
const MAX_UNREAD_ROWS = 64;
const UNDESCRIBED = 'The brokers do not describe it: it was deleted, or this client has no right to see its topic.';

interface Watched {
  readonly topicId: string;
  readonly watch: PartitionWatch;
  readonly row: PartitionLag;
}

interface TopicRows {
  readonly lag: TopicLag;
  /** Those that its figures come from, which may be one more than it lists. */
  readonly rows: readonly PartitionLag[];
}

interface Context {
  readonly group: SampledGroup;
  readonly sample: Sample;
  readonly commits: ReadonlyMap<string, SampledOffset>;
  readonly hasCommits: boolean;
  readonly owners: ReadonlyMap<string, LagMember>;
  readonly earlier: ReadonlyMap<string, Watched>;
}

/** Follows one group from sample to sample. */
export class GroupWatch {
  readonly chronicle: GroupChronicle;
  lag: GroupLag;
  readonly #windowMs: number;
  readonly #endsOf: (partition: string) => EndHistory | undefined;
  #partitions = new Map<string, Watched>();

  constructor(
    groupId: string,
    time: number,
    settings: LagSettings,
    endsOf: (partition: string) => EndHistory | undefined,
  ) {
    this.#windowMs = settings.windowMs;
    this.#endsOf = endsOf;
    this.chronicle = new GroupChronicle(settings.historySamples);
    const nothing = { type: 'unknown', state: 'Unknown', members: [], unknownPartitions: 0, topics: [] } as const;
    this.lag = { groupId, ...nothing, openTransactions: [], ...unknownFigures('It could not be read.', time) };
  }

  see(group: SampledGroup, sample: Sample): void {
    const members = group.members.map(({ memberId, clientId, host, groupInstanceId, assignment }) => ({
      member: { memberId, clientId, host, groupInstanceId },
      assignment,
    }));
    const context = {
      group,
      sample,
      commits: new Map(group.offsets.map((commit) => [partitionName(commit), commit])),
      hasCommits: group.offsets.some(({ offset }) => offset !== null),
      owners: new Map(
        members.flatMap(({ member, assignment }) => assignment.map((owned) => [partitionName(owned), member] as const)),
      ),
      earlier: this.#partitions,
    };
    this.#partitions = new Map();
    const found = [...groupBy(partitionsOfGroup(group), ({ topic }) => topic)]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([topic, read]) => this.#topicRows(topic, read, context))
      .filter(({ rows }) => rows.length > 0);
    const topics = found.map(({ lag }) => lag);
    const rows = found.flatMap((topic) => topic.rows);
    const { groupId, type, state } = group;
    this.lag = {
      groupId,
      type,
      state,
      ...totalOf(rows, sample.time),
      members: members.map(({ member, assignment }) => ({ ...member, assignment })),
      unknownPartitions: topics.reduce((all, { unknownPartitions }) => all + unknownPartitions, 0),
      openTransactions: openTransactionsIn(rows, sample.transactions),
      topics,
    };
    this.chronicle.add(sample.time, this.lag);
  }

  /** The figures stay as they were, with their time. */
  miss(error: string, time: number): void {
    const topics = this.lag.topics.map((topic) => ({
      ...staleFigures(topic, error),
      partitions: topic.partitions.map((row) => staleFigures(row, error)),
    }));
    this.lag = { ...staleFigures(this.lag, error), topics };
    for (const [name, watched] of this.#partitions)
      this.#partitions.set(name, { ...watched, row: staleFigures(watched.row, error) });
    this.chronicle.add(time, this.lag);
  }

  #topicRows(topic: string, read: readonly TopicPartition[], context: Context): TopicRows {
    const { sample, owners } = context;
    const { topicId = '', partitions: all = [] } = sample.topics.get(topic) ?? {};
    // Offsets may outlive their topic by a moment, but a partition that a member reads counts even if it is hidden.
    const counted = sample.topics.has(topic) ? read : read.filter((partition) => owners.has(partitionName(partition)));
    const numbers = new Set(counted.map(({ partition }) => partition));
    const isWide = all.length > 2 * numbers.size + MAX_UNREAD_ROWS;
    const listed = new Set(isWide ? numbers : [...all.keys(), ...numbers]);
    const rowOf = (partition: number): PartitionLag => this.#partitionLag({ topic, partition }, topicId, context);
    const partitions = [...listed].sort((a, b) => a - b).map(rowOf);
    // One unlisted partition that holds records is enough to keep the topic from being OK.
    const unlisted = all.find(
      (each) => !listed.has(each.partition) && holdsRecords(sample.logs.get(partitionName(each))),
    );
    const rows = unlisted ? [...partitions, rowOf(unlisted.partition)] : partitions;
    const unknownPartitions = Math.max(all.length, listed.size) - partitions.filter(({ lag }) => lag !== null).length;
    return { lag: { topic, ...totalOf(rows, sample.time), unknownPartitions, partitions }, rows };
  }

  #partitionLag(
    { topic, partition }: TopicPartition,
    topicId: string,
    { group, sample, commits, hasCommits, owners, earlier }: Context,
  ): PartitionLag {
    const name = partitionName({ topic, partition });
    const [commit, owner = null, log = UNDESCRIBED] = [commits.get(name), owners.get(name), sample.logs.get(name)];
    const before = earlier.get(name)?.topicId === topicId ? earlier.get(name) : undefined;
    const watch = before?.watch ?? new PartitionWatch(this.#windowMs);
    if (before?.row.error !== null) watch.interrupt();
    const backlog = commit && sample.backlogs.get(commit);
    const committedOffset = commit?.offset ?? null;
    const [startOffset, endOffset] = typeof log === 'string' ? [null, null] : [log.start, log.end];
    const oldestUnreadOffset = backlog ? oldestUnreadOf(backlog) : null;
    const place = { topic, partition, committedOffset, oldestUnreadOffset, startOffset, endOffset, owner };
    // Two spreads would take many times as long.
    const rowOf = (figures: LagFigures): PartitionLag => Object.assign(figures, place);
    let row;
    if (typeof log === 'string') {
      row = staleFigures(before?.row ?? rowOf(unknownFigures('Its end offset could not be read.', sample.time)), log);
    } else if (typeof commit?.shareLag === 'string') {
      row = staleFigures(
        before?.row ?? rowOf(unknownFigures('Its lag could not be read.', sample.time)),
        commit.shareLag,
      );
    } else if (committedOffset === null || !backlog) {
      // In the middle of a rebalance, a broker names no owners.
      const isOwned = owner !== null || (group.members.length > 0 && group.state !== 'Stable');
      row = rowOf(watch.seeUncommitted({ time: sample.time, log, isOwned, hasCommits }));
    } else {
      const isUnattended = group.knowsMembers && !owner && (group.members.length === 0 || group.state === 'Stable');
      const [ends, retention] = [this.#endsOf(name), sample.retentionOf(topic)];
      row = rowOf(
        watch.see({
          time: sample.time,
          committed: committedOffset,
          log,
          backlog,
          isUnattended,
          isDeserted: group.isDeserted,
          ends,
          retention,
        }),
      );
    }
    this.#partitions.set(name, { topicId, watch, row });
    return row;
  }
}

/** Of a share group it is known only while nothing beyond the start offset is finished. */
function oldestUnreadOf({ head, share }: Backlog): bigint | null {
  return share && share.earliest !== head ? null : (head.first?.offset ?? null);
}

function holdsRecords(log: LogOffsets | string | undefined): boolean {
  return typeof log === 'object' && log.start < log.end;
}
