import { partitionName } from '../../src/base/partitions.js';
import { Analysis } from '../../src/lag/analysis/analysis.js';
import { lagSettings, type LagOptions } from '../../src/lag/options.js';
import type { GroupLag } from '../../src/lag/report.js';
import type { Sample } from '../../src/lag/sampling/sampler.js';
import { Scan } from '../../src/lag/sampling/scan.js';

type OverTime<T> = (second: number) => T;

/** One group on one partition. The defaults are those of a healthy consumer. */
export interface Story {
  /** Records that are there at the start, written over the hour before. */
  readonly backlog?: number;
  /** Records a second. */
  readonly writes?: OverTime<number>;
  readonly reads?: OverTime<number>;
  readonly commitsEvery?: number;
  /** Who is there: a member with the partition, members in a rebalance, or nobody. */
  readonly state?: OverTime<'Stable' | 'PreparingRebalance' | 'Empty'>;
  readonly isDown?: OverTime<boolean>;
  readonly rewind?: { readonly at: number; readonly by: number };
  /** The offset that a parallel consumer never finishes. */
  readonly stuckAt?: number;
  /** That record fails at once whenever it is tried, with this pause between attempts. */
  readonly retriesEvery?: number;
  /** It joins no group. */
  readonly usesAssign?: boolean;
  /** Each transaction stays open for this many seconds. */
  readonly transactionsEvery?: number;
  readonly isUnreadable?: boolean;
  readonly retentionSeconds?: number;
  readonly retentionRecords?: number;
  readonly seconds?: number;
  readonly options?: LagOptions;
}

const PARTITION = { topic: 'orders', partition: 0 };
/** Stories start a day in, since Kafka has no time before 1970. */
const DAY = 86_400;

export function between(from: number, to: number): OverTime<boolean> {
  return (second) => second >= from && second < to;
}

/** Plays the story a second at a time. Rates, commits and samples all have jitter. */
export function simulate(story: Story, seed: number) {
  const { backlog = 0, writes = () => 100, reads = () => 1000, commitsEvery = 5, transactionsEvery = 1 } = story;
  const settings = lagSettings(story.options ?? {});
  const [analysis, seen] = [new Analysis(settings), [] as (GroupLag & { second: number })[]];
  let noise = seed * 7919;
  const jitter = (value: number) => value * (0.8 + (0.4 * (noise = (noise * 48_271) % 2_147_483_647)) / 2_147_483_647);
  const ends: number[] = [];
  const writtenAt = (offset: number) =>
    offset < backlog ? 3600 * (offset / backlog - 1) : ends.findIndex((end) => end > offset);
  let [end, stable, position, committed, commitAt, sampleAt] = [backlog, backlog, 0, 0, jitter(commitsEvery), 0];
  for (let second = 0; second < (story.seconds ?? 600); second++) {
    if (second === story.rewind?.at) committed = position -= story.rewind.by;
    const start = Math.max(0, end - (story.retentionRecords ?? Infinity));
    position = Math.min(stable, Math.max(position, start) + Math.round(jitter(reads(second))));
    if (second >= commitAt && reads(second) > 0) [committed, commitAt] = [position, second + jitter(commitsEvery)];
    ends.push((end += Math.round(jitter(writes(second)))));
    if (second % transactionsEvery === 0) stable = end;
    if (second < sampleAt) continue;
    sampleAt += jitter(settings.intervalMs / 1000);
    if (story.isDown?.(second)) analysis.miss('The cluster is down.', (DAY + second) * 1000);
    else analysis.see(sampleOf(story, { second, committed, start, stable, end }, writtenAt), 0);
    seen.push(...(analysis.report?.groups.map((group) => ({ ...group, second })) ?? []));
  }
  return { analysis, seen };
}

function sampleOf(
  story: Story,
  { second, committed, start, stable, end }: Record<'second' | 'committed' | 'start' | 'stable' | 'end', number>,
  writtenAt: (offset: number) => number,
): Sample {
  const scan = (from: number) => {
    const made = new Scan({ ...PARTITION, offset: BigInt(from) }, BigInt(Math.max(from, stable)));
    if (story.isUnreadable || from >= stable) return Object.assign(made, { isRefused: from < stable });
    const first = { offset: BigInt(from), timestamp: (DAY + writtenAt(from)) * 1000 };
    return Object.assign(made, { first, count: 1, next: first.offset + 1n });
  };
  const offset = Math.min(committed, story.stuckAt ?? Infinity);
  const unfinished = offset < committed ? 1 : 0;
  const pause = (story.retriesEvery ?? 0) * 1000;
  // The commit that tells of an attempt comes a few seconds after it.
  const attempts = Math.max(1, Math.ceil(((second - 5) * 1000) / pause));
  const retry = { offset: BigInt(offset), attempts, dueAt: DAY * 1000 + attempts * pause, delayMs: pause };
  const backlog = {
    retry: pause > 0 && unfinished > 0 ? retry : undefined,
    waitingForRetry: 0,
    lost: Math.max(0, start - offset),
    unfinished,
    finishedAhead: committed - offset - unfinished,
    head: scan(Math.max(start, offset)),
    tail: scan(Math.max(start, committed)),
  };
  const commit = { ...PARTITION, offset: BigInt(offset), leaderEpoch: null, metadata: '' };
  const state = story.usesAssign ? 'Empty' : (story.state?.(second) ?? 'Stable');
  const member = { memberId: `member-${second >> 4}`, assignment: state === 'Stable' ? [PARTITION] : [] };
  const group = { groupId: 'billing', state, members: state === 'Empty' ? [] : [member], offsets: [commit] };
  const isDeserted = state === 'Empty' && !story.usesAssign;
  return {
    time: (DAY + second) * 1000,
    brokers: [],
    topics: new Map([[PARTITION.topic, { topic: PARTITION.topic, topicId: 'id', partitions: [PARTITION] }]]),
    groups: { found: [{ ...group, knowsMembers: true, isDeserted }], failed: new Map(), missing: [], error: null },
    logs: new Map([[partitionName(PARTITION), { start: BigInt(start), stable: BigInt(stable), end: BigInt(end) }]]),
    backlogs: new Map([[commit, backlog]]),
    transactions: new Map(),
    retentionOf: () => ({ seconds: story.retentionSeconds ?? Infinity, isBySize: 'retentionRecords' in story }),
  } as unknown as Sample;
}
