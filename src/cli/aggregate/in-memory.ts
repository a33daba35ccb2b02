/** Aggregating outside any group, with nothing written to the cluster. */
import { KafkaError } from '../../base/errors.js';
import type { PartitionOffset } from '../../base/partitions.js';
import { abortable } from '../../base/wait.js';
import type { Consumer } from '../../index.js';
import { calendar, type Window } from '../../streams.js';
import { formatCount } from '../board.js';
import { partitionsOf } from '../console/start.js';
import { AWAITS_SERDES } from '../registry.js';
import { idOf, type Amount, type Figure, type Group, type Query, type Row, type Sample } from './query.js';
import { sampleOf, type TimedSample } from './samples.js';
import type { Progress } from './view.js';
import type { Work } from './work.js';

export async function aggregateInMemory(
  { kafka, options, query, serdes, view }: Work,
  hasRegistry: boolean,
): Promise<void> {
  const { signal, untilEnd, maxGroups } = view;
  const consumer = kafka.consumer({
    ...(hasRegistry && AWAITS_SERDES),
    ...options.consumer,
    ...serdes,
    groupId: undefined,
    groupInstanceId: undefined,
    enableAutoCommit: false,
    allowAutoCreateTopics: false,
    autoOffsetReset: 'earliest',
  });
  const windowAt = windowFinder(query.window);
  const groups = new Map<string, Totals>();

  function totalsOf({ group, timestamp }: TimedSample): Totals {
    const window = windowAt(timestamp);
    const id = idOf(group, window);
    let totals = groups.get(id);
    if (totals) return totals;
    if (groups.size === maxGroups) throw tooManyGroups(maxGroups);
    groups.set(id, (totals = new Totals(query.figures, group, window)));
    return totals;
  }

  try {
    const partitions = await abortable(partitionsOf(kafka.admin(), query.topic, { listInternal: false }), signal);
    consumer.assign(partitions);
    const [beginnings, ends] = await Promise.all([
      consumer.beginningOffsets(partitions, { signal }),
      consumer.endOffsets(partitions, { signal }),
    ]);
    view.progress = () => progressOf(consumer, total(ends) - total(beginnings), view.read);
  } catch (error) {
    if (signal.aborted) return;
    throw error;
  }

  for await (const batch of consumer.columns({ signal, untilEnd })) {
    const changed = new Set<Totals>();
    for (let index = 0; index < batch.length; index++) {
      const key = query.groupBy ? null : batch.key(index);
      const sample = sampleOf(query, { key, value: batch.value(index), timestamp: batch.timestamps[index] ?? -1 });
      if (typeof sample === 'string') view.skipped.add(sample, batch.record(index));
      else changed.add(totalsOf(sample).add(sample));
    }
    view.read += batch.length;
    await view.update(changed);
  }
}

class Totals implements Row {
  readonly group: Group;
  readonly window: Window | undefined;
  readonly #figures: readonly Figure[];
  readonly #states: unknown[];

  constructor(figures: readonly Figure[], group: Group, window: Window | undefined) {
    this.group = group;
    this.window = window;
    this.#figures = figures;
    this.#states = figures.map(({ aggregator }) => aggregator.init());
  }

  add(value: Sample): this {
    const states = this.#states;
    this.#figures.forEach(({ aggregator }, index) => (states[index] = aggregator.add(states[index], { value })));
    return this;
  }

  figures(): (Amount | null)[] {
    return this.#figures.map(({ aggregator }, index) => aggregator.result(this.#states[index]));
  }
}

/** As `tumbling()` or `calendar()` cuts time. */
function windowFinder(window: Query['window']): (timestamp: number) => Window | undefined {
  if (window === undefined) return () => undefined;
  if (typeof window === 'object') {
    const windows = calendar(window);
    return (timestamp) => windows.windowAt(timestamp);
  }
  return (timestamp) => {
    const start = timestamp - (timestamp % window);
    return { start, end: start + window };
  };
}

/** A partition's lag is unknown until its first fetch, and then what there was at the start stands in. */
function progressOf(consumer: Pick<Consumer, 'assignment' | 'currentLag'>, atStart: number, read: number): Progress {
  const lags = consumer.assignment().map((partition) => consumer.currentLag(partition));
  const lag = lags.includes(null) ? Math.max(0, atStart - read) : lags.reduce((sum, lag) => sum + Number(lag), 0);
  return lag === 0 ? { text: 'up to date' } : { text: `${formatCount(lag)} to go`, share: read / (read + lag) };
}

function total(offsets: readonly PartitionOffset[]): number {
  return Number(offsets.reduce((sum, { offset }) => sum + offset, 0n));
}

function tooManyGroups(limit: number): KafkaError {
  return new KafkaError(
    'TOO_MANY_GROUPS',
    `There are more than ${formatCount(limit)} groups, counting each window. Group by something coarser, ` +
      'raise --max-groups, or keep the state on disk with --application-id and --to.',
  );
}
