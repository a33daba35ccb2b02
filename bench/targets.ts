import type { ContenderName, Side } from './contenders.js';
import { medianOf, type Figure, type Row, type Section } from './results.js';
import { CODECS } from './workloads.js';

interface Target {
  readonly work: string;
  readonly section: string;
  /** Default: drover. */
  readonly reader?: ContenderName;
  /** Default: the best on each side. */
  readonly rival?: ContenderName;
  /** Default: records/s. */
  readonly figure?: Figure;
  /** Drover's figure over that of the best on each side: at least this for speed, at most this for the rest. */
  readonly node?: number;
  readonly java?: number;
  /** Against Drover's other readers. */
  readonly drover?: number;
}

const targets: readonly Target[] = [
  { work: '`small`, `columns()`', section: 'consume', reader: 'drover-columns', node: 7, java: 2.5 },
  { work: 'Peak memory of `columns()`', section: 'consume', reader: 'drover-columns', figure: 'peakMb', node: 1 },
  { work: '`small`, `batches()`', section: 'consume', node: 4, java: 1.5 },
  { work: '`small`, `run`, one at a time', section: 'consume', reader: 'drover-run', node: 3, java: 1 },
  ...CODECS.map((codec) => ({ work: `\`events-${codec}\``, section: `events-${codec}`, node: 2, java: 1.2 })),
  { work: '`orders`, `serde.json()`', section: 'orders', node: 1.5 },
  { work: 'A handler of 1 ms, on 2 threads', section: 'threads', reader: 'drover-threads', drover: 1.6 },
  { work: '`json`', section: 'json', node: 2.2 },
  { work: 'Producing `small`', section: 'produce', node: 2 },
  { work: 'CPU a record on `small`', section: 'consume', figure: 'cpuSecondsPerMillion', node: 1 / 5, java: 1 / 2 },
  { work: 'Peak memory on `small`', section: 'consume', figure: 'peakMb', node: 1, java: 1 / 3 },
  { work: 'Time to the first record', section: 'consume', figure: 'firstRecordMs', node: 1, java: 1 },
  { work: 'p99 latency', section: 'latency', figure: 'p99Ms', node: 1, java: 1 },
  ...besideKafkaJS('`eachBatch`', 'drop-in', 'kafkajs'),
  ...besideKafkaJS('`eachMessage`', 'drop-in-each', 'kafkajs-each'),
  { work: '`send`', section: 'kafkajs-send', reader: 'drop-in', node: 3 },
];

function besideKafkaJS(work: string, reader: ContenderName, rival: ContenderName): Target[] {
  const pair = { section: 'kafkajs-read', reader, rival };
  return [
    { ...pair, work, node: 2.5 },
    { ...pair, work: `Peak memory of ${work}`, figure: 'peakMb', node: 1 / 2 },
  ];
}

export interface Verdict {
  readonly work: string;
  readonly side: Side;
  readonly target: number;
  readonly isFloor: boolean;
  /** The clients on that side with no run, any of which might have done better. */
  readonly absent: readonly string[];
  /** Undefined if Drover, or everyone on that side, has no run. */
  readonly outcome?: { readonly rival: string; readonly ratio: number; readonly isMet: boolean };
}

/** Every target whose scenario was run, from the medians of that one run. */
export function verdicts(sections: readonly Section[]): Verdict[] {
  return targets.flatMap(
    ({ work, section, reader = 'drover', rival: only, figure = 'recordsPerSecond', ...bySide }) => {
      const all = sections.find(({ name }) => name === section)?.rows;
      if (!all) return [];
      const rows = all.filter(({ runs }) => runs.length > 0);
      const isFloor = figure === 'recordsPerSecond';
      const ours = rows.find((row) => row.reader === reader);
      return (['node', 'java', 'drover'] as const).flatMap((side): Verdict[] => {
        const target = bySide[side];
        if (target === undefined) return [];
        const rival = best(
          rows.filter((row) => row !== ours && (only === undefined || row.reader === only)),
          side,
          figure,
          isFloor,
        );
        const absent = all.filter((row) => row.side === side && row.runs.length === 0).map(({ title }) => title);
        if (!ours || !rival) return [{ work, side, target, isFloor, absent }];
        const ratio = medianOf(ours, figure) / medianOf(rival, figure);
        const isMet = ours.failures.length === 0 && (isFloor ? ratio >= target : ratio <= target);
        return [{ work, side, target, isFloor, absent, outcome: { rival: rival.title, ratio, isMet } }];
      });
    },
  );
}

function best(rows: readonly Row[], side: Side, figure: Figure, isMoreBetter: boolean): Row | undefined {
  const rising = rows.filter((row) => row.side === side).sort((a, b) => medianOf(a, figure) - medianOf(b, figure));
  return rising.at(isMoreBetter ? -1 : 0);
}
