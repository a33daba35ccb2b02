import { partitionName } from '../../base/partitions.js';
import type { GroupLag, LagFigures, LagMember, LagPoint, LagStatus, PartitionLag } from '../../lag.js';
import { behindText, catchUpText, lagText, offsetText, rateText, sparkline, totalLagText } from './figures.js';
import type { Column, Style } from './layout.js';

const TREND_SAMPLES = 16;
export const STATUS_WIDTH = 'UNKNOWN'.length;

const COLOURS: Readonly<Record<LagStatus, Style>> = {
  OK: 'green',
  UNKNOWN: 'dim',
  WARN: 'yellow',
  REWIND: 'magenta',
  STALL: 'red',
  STOP: 'red',
};

export type HistoryOf = (groupId: string) => readonly LagPoint[];

/** An old status must not pass for the present one. */
export function statusOf({ status, lag, error }: LagFigures): LagStatus | 'STALE' {
  return error === null || lag === null ? status : 'STALE';
}

const colourOf = (row: LagFigures): Style => (row.error === null ? COLOURS[row.status] : 'yellow');
const status: Column<LagFigures> = { title: 'STATUS'.padEnd(STATUS_WIDTH), of: statusOf, style: colourOf };

function figure<Row extends LagFigures>(title: string, of: (row: Row) => string, spare?: number): Column<Row> {
  return { title, of, spare, kind: 'figure', style: ({ error }) => (error === null ? undefined : 'dim') };
}

export function groupColumns(hasRates: boolean, historyOf: HistoryOf | undefined): Column<GroupLag>[] {
  const rates = [
    figure('IN/s', ({ inRate }) => rateText(inRate), 2),
    figure('OUT/s', ({ outRate }) => rateText(outRate), 3),
    figure('CATCH-UP', catchUpText, 4),
  ];
  const trend = (of: HistoryOf): Column<GroupLag> => ({
    title: 'TREND',
    of: ({ groupId }) => sparkline(of(groupId), TREND_SAMPLES),
    spare: 1,
    style: colourOf,
  });
  const members = ({ members, state }: GroupLag): string => (state === 'Unknown' ? '?' : String(members.length));
  return [
    status,
    { title: 'GROUP', of: ({ groupId }) => groupId, kind: 'name', style: () => 'bold' },
    figure('LAG', totalLagText),
    figure('BEHIND', behindText),
    ...(hasRates ? rates : []),
    figure('MEMBERS', members, 5),
    ...(historyOf ? [trend(historyOf)] : []),
  ];
}

/** The rarer figures have a column only where there is some. */
export function partitionColumns(rows: readonly PartitionLag[], { type }: GroupLag): Column<PartitionLag>[] {
  const beside = (
    title: string,
    key: 'lost' | 'finishedAhead' | 'waitingForRetry' | 'inOpenTransaction',
  ): Column<PartitionLag>[] =>
    rows.some((row) => row[key] > 0) ? [figure(title, (row) => (row[key] > 0 ? String(row[key]) : '-'), 2)] : [];
  return [
    { title: 'PARTITION', of: partitionName, kind: 'name' },
    { ...status, title: 'STATUS' },
    figure(type === 'share' ? 'START' : 'COMMITTED', ({ committedOffset }) => offsetText(committedOffset), 3),
    figure('END', ({ endOffset }) => offsetText(endOffset), 4),
    figure('LAG', lagText),
    figure('BEHIND', behindText),
    ...beside('LOST', 'lost'),
    ...beside('FINISHED', 'finishedAhead'),
    ...beside('RETRYING', 'waitingForRetry'),
    ...beside('OPEN', 'inOpenTransaction'),
    {
      title: 'OWNER',
      of: ({ owner }) => (owner ? memberText(owner) : '-'),
      kind: 'name',
      spare: 1,
    },
  ];
}

/** Members often share a client id and a host, so the end of the member id tells them apart. */
function memberText({ groupInstanceId, clientId, memberId, host }: LagMember): string {
  return `${groupInstanceId ?? `${clientId} #${memberId.slice(-4)}`} ${host}`;
}
