import type { Fold } from '../operators/fold.js';
import type { AnyRecord } from '../record.js';
import { readerOf, type Aggregator, type NumberReader } from './aggregators.js';

type Numbers = number[] | Float64Array;

interface Figure {
  readonly kind: string | undefined;
  readonly read: NumberReader<AnyRecord>;
  /** Its place in the list. An average has two: its sum and its count. */
  readonly at: number;
}

/**
 * The same fold with a key's states in one list of numbers, if all its aggregators are numeric. With many keys, each
 * object between a key and its numbers is a miss of the processor's cache, and those are most of what aggregating costs.
 */
export function flattened(fold: Fold, aggregators: readonly Aggregator<AnyRecord, unknown>[]): Fold | undefined {
  const figures: Figure[] = [];
  let length = 0;
  for (const aggregator of aggregators) {
    const read = readerOf(aggregator) as NumberReader<AnyRecord> | undefined;
    if (!read) return undefined;
    figures.push({ kind: aggregator.kind, read, at: length });
    length += aggregator.kind === 'avg' ? 2 : 1;
  }

  // NaN stands for a minimum or a maximum that has seen no number.
  const empty = new Array<number>(length).fill(NaN);
  const pack = (states: unknown): number[] => {
    const numbers = empty.slice();
    figures.forEach(({ kind, at }, index) => {
      const state = (states as unknown[])[index];
      if (kind === 'avg') [numbers[at], numbers[at + 1]] = state as [number, number];
      else numbers[at] = (state as number | null) ?? NaN;
    });
    return numbers;
  };
  const unpack = (numbers: Numbers): unknown[] =>
    figures.map(({ kind, at }) => {
      if (kind === 'avg') return [numbers[at], numbers[at + 1]];
      return (kind === 'min' || kind === 'max') && Number.isNaN(numbers[at]) ? null : numbers[at];
    });
  const initial = pack(fold.init());
  const addAt = (numbers: Numbers, start: number, record: AnyRecord): void => {
    for (const { kind, read, at } of figures) {
      const value = read(record);
      if (value !== null) addTo(numbers, start + at, kind, value);
    }
  };
  const copyAt = (numbers: Numbers, start: number): number[] => {
    const copy = empty.slice();
    for (let at = 0; at < length; at++) copy[at] = numbers[start + at] ?? NaN;
    return copy;
  };

  return {
    fixedLength: fold.fixedLength,
    numeric: { length, addAt, copyAt },
    init: () => initial.slice(),
    add(numbers: Numbers, record) {
      addAt(numbers, 0, record);
      return numbers;
    },
    merge: (earlier: number[], later: number[]) => pack(fold.merge(unpack(earlier), unpack(later))),
    result: (numbers: Numbers, window) => fold.result(unpack(numbers), window),
    toStored: (numbers: Numbers) => fold.toStored(unpack(numbers)),
    fromStored: (stored) => pack(fold.fromStored(stored)),
  };
}

function addTo(numbers: Numbers, at: number, kind: string | undefined, value: number): void {
  const state = numbers[at] ?? 0;
  if (kind === 'min') numbers[at] = Number.isNaN(state) ? value : Math.min(state, value);
  else if (kind === 'max') numbers[at] = Number.isNaN(state) ? value : Math.max(state, value);
  else numbers[at] = state + value;
  if (kind === 'avg') numbers[at + 1] = (numbers[at + 1] ?? 0) + 1;
}
