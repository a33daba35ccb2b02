/** A report as lines of text. */
import { toJsonValue } from '../../base/errors.js';
import { groupBy, partitionNames } from '../../base/partitions.js';
import {
  worstFirst,
  type GroupLag,
  type LagFigures,
  type LagReport,
  type OpenTransaction,
  type PartitionLag,
} from '../../lag.js';
import { counted, paint } from '../board.js';
import { jsonText } from '../terminal.js';
import { groupColumns, partitionColumns, STATUS_WIDTH, statusOf, type HistoryOf } from './columns.js';
import { legendOf, timeText } from './figures.js';
import { showsPartitions, type LagFlags } from './flags.js';
import { table, wrapped, type Style } from './layout.js';

const MAX_TRANSACTIONS = 3;
const INDENT = ' '.repeat(STATUS_WIDTH + 2);

/** On a screen that is too short, the lines of the lowest rank stay. */
const Rank = { frame: 0, trouble: 1, group: 2, troubledPartition: 3, detail: 4 } as const;

interface Line {
  readonly text: string;
  readonly rank: number;
}

interface Look {
  readonly flags: LagFlags;
  readonly textWidth: number;
  readonly tableWidth: number;
  readonly historyOf?: HistoryOf;
}

/** All of it, to be printed once: no name is cut. */
export function printed(report: LagReport, flags: LagFlags): string {
  if (flags.json) return `${jsonText(toJsonValue(report))}\n`;
  const textWidth = (process.stdout.isTTY && process.stdout.columns) || Infinity;
  const lines = linesOf(report, { flags, textWidth, tableWidth: Infinity }).map(({ text }) => `${text}\n`);
  return flags.watch ? `${new Date().toISOString()}\n${lines.join('')}\n` : lines.join('');
}

/** As much of it as a screen holds, trouble first. */
export function screenOf(
  report: LagReport,
  flags: LagFlags,
  { width, height, historyOf }: { width: number; height: number; historyOf: HistoryOf },
): string[] {
  const groups = report.groups.toSorted((a, b) => Number(isWell(a)) - Number(isWell(b))).slice(0, height);
  const lines = linesOf({ ...report, groups }, { flags, textWidth: width, tableWidth: width, historyOf });
  const summary = `${tallyOf(report.groups)} · sampled ${ageText(report)} ago`;
  const fits = lines.length + wrapped(summary, width).length <= height;
  const footer = wrapped(fits ? summary : `${summary} · more than fits`, width).map((line) => paint('dim', line));
  const kept = new Set(lines.toSorted((a, b) => a.rank - b.rank).slice(0, Math.max(1, height - footer.length)));
  return [...lines.filter((line) => kept.has(line)).map(({ text }) => text), ...footer];
}

function linesOf(report: LagReport, look: Look): Line[] {
  const { groups, missingGroups, error } = report;
  const { flags, textWidth, tableWidth, historyOf } = look;
  const framing = (style: Style, text: string): Line[] =>
    text === '' ? [] : wrapped(text, textWidth).map((line) => ({ text: paint(style, line), rank: Rank.frame }));
  // Without --watch, these go to standard error.
  const gaps = [...(error === null ? [] : [error]), ...missingGroups.map((id) => `The group '${id}' does not exist.`)];
  const top = flags.watch
    ? [...gaps.flatMap((gap) => framing('yellow', gap)), ...framing('dim', changeText(report))]
    : [];
  if (groups.length === 0) return gaps.length > 0 ? top : [...top, ...framing('dim', 'There are no consumer groups.')];

  const [header = '', ...rows] = table(groups, groupColumns(flags.watch ?? false, historyOf), tableWidth);
  const blocks = groups.flatMap((group, index) => {
    const rank = isWell(group) ? Rank.group : Rank.trouble;
    const notes = notesOf(group, report).flatMap(([style, note]) =>
      wrapped(note, textWidth - INDENT.length).map((text) => ({
        text: INDENT + paint(style, text),
        rank: isWell(group) ? Rank.detail : rank,
      })),
    );
    return [
      { text: rows[index] ?? '', rank },
      ...notes,
      ...(showsPartitions(flags) ? partitionLines(group, look) : []),
    ];
  });
  const isUnjudged = !flags.watch && groups.some(({ status, lag }) => status !== 'STOP' && (lag ?? 0) > 0);
  const bottom = [
    ...framing('dim', legendOf(showsPartitions(flags) ? [...groups, ...groups.flatMap(partitionsOf)] : groups)),
    ...framing('dim', isUnjudged ? 'One sample shows no stall and no trend: --watch does.' : ''),
  ];
  const space = bottom.length > 0 && blocks.at(-1)?.text !== '' ? [{ text: '', rank: Rank.detail }] : [];
  return [...top, { text: paint('bold', header), rank: Rank.frame }, ...blocks, ...space, ...bottom];
}

function partitionLines(group: GroupLag, { tableWidth }: Look): Line[] {
  const partitions = partitionsOf(group).sort(worstFirst);
  if (partitions.length === 0) return [];
  const [header = '', ...rows] = table(partitions, partitionColumns(partitions, group), tableWidth - INDENT.length);
  const isTroubled = (row: PartitionLag): boolean =>
    row.error !== null || (!isWell(row) && (row.lag !== null || row.startOffset !== row.endOffset));
  const rankOf = (troubled: boolean): number => (troubled ? Rank.troubledPartition : Rank.detail);
  return [
    { text: INDENT + paint('dim', header), rank: rankOf(partitions.some(isTroubled)) },
    ...partitions.map((row, index) => ({ text: INDENT + (rows[index] ?? ''), rank: rankOf(isTroubled(row)) })),
    { text: '', rank: Rank.detail },
  ];
}

/** What the figures alone do not say. The whole cluster's error is told once, above the table. */
function notesOf(group: GroupLag, { error: clusterError, isolationLevel }: LagReport): (readonly [Style, string])[] {
  const { lag, status, reason, error, lost, finishedAhead, inOpenTransaction, unknownPartitions } = group;
  if (error !== null) {
    const then = status === 'UNKNOWN' ? '' : `, when it was ${status}`;
    const age = lag === null ? [] : [`As it was ${ageText(group)} ago${then}.`];
    const note = [...age, ...(error === clusterError ? [] : [error])].join(' ');
    return note === '' ? [] : [['yellow', note]];
  }
  const apart = [
    lost > 0 && `${counted(lost, 'record')} lost`,
    finishedAhead > 0 && `${counted(finishedAhead, 'record')} finished out of order`,
    isolationLevel === 'read_committed' &&
      inOpenTransaction > 0 &&
      `${counted(inOpenTransaction, 'offset')} held back by an open transaction`,
    lag !== null && unknownPartitions > 0 && `${counted(unknownPartitions, 'partition')} without a commit`,
  ].filter((text) => text !== false);
  const warnings = group.warnings.filter((warning) => warning !== reason);
  const transactions = isolationLevel === 'read_committed' ? transactionNotes(group) : [];
  return [
    ...(status === 'OK' && lag === 0 ? [] : [[status === 'OK' ? 'dim' : 'reset', reason] as const]),
    ...warnings.map((warning) => ['yellow', warning] as const),
    ...transactions.map((note) => [status === 'OK' ? 'dim' : 'yellow', note] as const),
    ...(apart.length > 0 ? [['dim', `Not in the lag: ${apart.join('; ')}.`] as const] : []),
  ];
}

function transactionNotes({ openTransactions, sampledAt }: GroupLag): string[] {
  const noteOf = ({ transactionalId, producerId, startedAt, partitions }: OpenTransaction): string => {
    const held = partitionNames(partitions);
    const age = startedAt === null ? '' : `, open for ${timeText(Math.max(0, sampledAt - startedAt) / 1000)},`;
    if (transactionalId !== null) return `The transaction of '${transactionalId}'${age} holds back ${held}.`;
    if (producerId !== null)
      return `A transaction of producer ${producerId} holds back ${held}. Naming it takes Describe on its transactional id.`;
    return `A transaction holds back ${held}. Naming it takes Kafka 3.0, and Read on the topic.`;
  };
  const more = openTransactions.length - MAX_TRANSACTIONS;
  const rest = more > 0 ? [`And ${counted(more, 'more transaction')}, which --json lists.`] : [];
  return [...openTransactions.slice(0, MAX_TRANSACTIONS).map(noteOf), ...rest];
}

function changeText({ clusterChange }: LagReport): string {
  if (!clusterChange) return '';
  const { from, to, time } = clusterChange;
  return `The cluster changed from ${from} to ${to} ${ageText({ sampledAt: time })} ago, so the monitor started afresh.`;
}

/** As in `3 groups: 1 STOP, 2 OK`. */
function tallyOf(groups: readonly GroupLag[]): string {
  const parts = Array.from(groupBy(groups, statusOf), ([status, same]) => `${same.length} ${status}`);
  return parts.length === 0 ? '0 groups' : `${counted(groups.length, 'group')}: ${parts.join(', ')}`;
}

function partitionsOf({ topics }: GroupLag): PartitionLag[] {
  return topics.flatMap(({ partitions }) => partitions);
}

function isWell(figures: LagFigures): boolean {
  return statusOf(figures) === 'OK';
}

function ageText({ sampledAt }: { readonly sampledAt: number }): string {
  return timeText(Math.max(0, Math.round((Date.now() - sampledAt) / 1000)));
}
