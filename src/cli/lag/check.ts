/** `--max-lag` and `--max-lag-seconds`. What cannot be measured does not pass. */
import { groupBy, partitionName } from '../../base/partitions.js';
import type { GroupLag, LagReport, PartitionLog } from '../../lag.js';
import { counted, formatCount } from '../board.js';
import type { LagFlags } from './flags.js';

const OVER_THE_LIMIT = 2;
const CANNOT_TELL = 3;
const MAX_FINDINGS = 5;

type Limits = Pick<LagFlags, 'maxLag' | 'maxLagSeconds'>;

/** Undefined if every group is known to be within the limits. */
export function check(report: LagReport, limits: Limits): { exitCode: number; message: string } | undefined {
  const fresh = report.groups.filter(({ error }) => error === null);
  const filled = groupBy(report.partitions.filter(mayHoldRecords), ({ topic }) => topic);
  const excesses = fresh.flatMap((group) => excessesOf(group, limits));
  const doubts = [...gapsOf(report), ...fresh.flatMap((group) => doubtOf(group, limits, filled) ?? [])];
  if (report.groups.length + doubts.length === 0) doubts.push('There is no consumer group to check.');
  if (excesses.length + doubts.length === 0) return undefined;
  return { exitCode: excesses.length > 0 ? OVER_THE_LIMIT : CANNOT_TELL, message: summaryOf([...excesses, ...doubts]) };
}

/** What was asked for and could not be read. */
export function gapsOf({ error, missingGroups, groups }: LagReport): string[] {
  return [
    ...(error === null ? [] : [error]),
    ...missingGroups.map((groupId) => `The group '${groupId}' does not exist.`),
    ...groups.flatMap(({ groupId, error }) => (error === null ? [] : `Cannot read the lag of '${groupId}': ${error}`)),
  ];
}

export function summaryOf(findings: readonly string[]): string {
  const more = findings.length - MAX_FINDINGS;
  return [...findings.slice(0, MAX_FINDINGS), ...(more > 0 ? [`And ${formatCount(more)} more.`] : [])].join(' ');
}

function excessesOf(group: GroupLag, { maxLag = Infinity, maxLagSeconds = Infinity }: Limits): string[] {
  const { groupId, lag, lagSeconds, lost } = group;
  const excesses = [];
  if (lag !== null && lag > maxLag)
    excesses.push(
      `${group.lagBasis === 'counted' ? '' : 'up to '}${counted(lag, 'record')} behind, over the limit of ${formatCount(maxLag)}`,
    );
  if (lagSeconds !== null && lagSeconds > maxLagSeconds)
    excesses.push(
      `${group.isEstimate ? 'about ' : ''}${counted(lagSeconds, 'second')} behind, over the limit of ${formatCount(maxLagSeconds)}`,
    );
  // Deleted records have left the lag, but the group will never read them: no limit allows for that.
  const losses =
    lost > 0 ? [`The group '${groupId}' lost ${counted(lost, 'record')}, deleted before it read them.`] : [];
  return [...losses, ...excesses.map((excess) => `The group '${groupId}' is ${excess}.`)];
}

function doubtOf(
  { groupId, lag, topics }: GroupLag,
  { maxLagSeconds }: Limits,
  filled: ReadonlyMap<string, readonly PartitionLog[]>,
): string | undefined {
  if (lag === null) return `The lag of '${groupId}' is unknown: it has no commit.`;
  for (const { topic, partitions } of topics) {
    const known = partitions.filter((row) => row.lag !== null);
    const numbers = new Set(known.map(({ partition }) => partition));
    const uncommitted = filled.get(topic)?.find(({ partition }) => !numbers.has(partition));
    if (uncommitted) return `The lag of '${groupId}' is unknown: it has no commit for ${partitionName(uncommitted)}.`;
    const beyond = known.find(({ committedOffset, endOffset }) => (committedOffset ?? 0n) > (endOffset ?? 0n));
    if (beyond) return `The lag of '${groupId}' is unknown: its commit is beyond the end of ${partitionName(beyond)}.`;
    if (maxLagSeconds === undefined) continue;
    const ageless = known.find(
      ({ lagSeconds, isEstimate, lagSecondsAtMost = Infinity }) =>
        (lagSeconds === null || isEstimate) && lagSecondsAtMost > maxLagSeconds,
    );
    if (!ageless) continue;
    const why =
      ageless.lagSecondsAtMost === undefined
        ? 'cannot be read, or has no usable timestamp'
        : `is not named by the broker, and may be ${counted(ageless.lagSecondsAtMost, 'second')} old`;
    return `The lag of '${groupId}' in seconds is unknown: the oldest unread record of ${partitionName(ageless)} ${why}.`;
  }
  return undefined;
}

/** Many clients commit nothing for an empty partition, and nobody can be behind on one. */
function mayHoldRecords({ startOffset, endOffset }: PartitionLog): boolean {
  return endOffset === null || startOffset !== endOffset;
}
