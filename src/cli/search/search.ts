import type { ColumnBatch, Consumer } from '../../index.js';
import { bar, counted, formatCount, showStatus } from '../board.js';
import type { CoordinatorJson } from '../console/coordinator-formats.js';
import type { Fields, PrintedRecord } from '../console/format.js';
import type { SearchFlags } from './flags.js';
import { literalParts } from './json-escapes.js';
import { matcherOf, type Reading } from './matcher.js';

type Batch = ColumnBatch<PrintedRecord>;

export interface SearchOptions extends SearchFlags {
  readonly fromDatetime?: number;
  readonly toDatetime?: number;
}

interface Decoding extends Reading {
  readonly hasRegistry: boolean;
  /** For Kafka's own topics, whose records are searched as they are printed. */
  readonly jsonOf: CoordinatorJson | undefined;
}

/** Picks the records that `drover consume` prints. */
export class Search {
  readonly #matches: (record: Fields) => boolean;
  /** Bytes that every match has, so that records without them need no look. */
  readonly #needle: Buffer | undefined;

  constructor(options: SearchOptions, { hasRegistry, jsonOf, ...reading }: Decoding) {
    const { toDatetime = Infinity, grep = [], key = '' } = options;
    // By itself, it only says where reading starts.
    const { fromDatetime = -Infinity } = toDatetime === Infinity ? {} : options;
    const matcher = matcherOf(options, reading);
    const matches = (record: Fields): boolean => {
      if (!jsonOf) return matcher(record);
      const json = jsonOf(record);
      return json !== undefined && matcher({ key: null, value: Buffer.from(json), headers: record.headers });
    };
    // Timestamps need not rise with offsets, so each one is looked at.
    this.#matches = (record) => record.timestamp >= fromDatetime && record.timestamp < toDatetime && matches(record);
    const isRaw = !hasRegistry && !jsonOf && !Object.values(reading.deserializers ?? {}).some(Boolean);
    const longest = grep.flatMap(literalParts).reduce((a, b) => (b.length > a.length ? b : a), key);
    this.#needle = isRaw && longest !== '' ? Buffer.from(longest) : undefined;
  }

  matches(record: Fields): boolean {
    return this.#matches(record);
  }

  /** Whether the bytes of a batch show that none of its records matches. */
  rulesOut(bytes: Buffer): boolean {
    return this.#needle !== undefined && !bytes.includes(this.#needle);
  }

  /** The first record from `index` on that may match. One scan of the batch's bytes passes over those before it. */
  nextCandidate({ bytes, keyStarts, length }: Batch, index: number): number {
    const last = length - 1;
    if (!this.#needle || index >= last) return index;
    // A record's key, value and headers lie before the next record's key. Where the last one ends is not known.
    const start = keyStarts[index] ?? 0;
    const found = bytes.subarray(start, keyStarts[last]).indexOf(this.#needle);
    if (found < 0) return last;
    let candidate = index;
    while ((keyStarts[candidate + 1] ?? Infinity) <= start + found) candidate++;
    return candidate;
  }
}

export function showProgress(consumer: Consumer<PrintedRecord>, searched: number, found: number): void {
  showStatus(() => {
    const left = consumer.assignment().reduce((sum, each) => sum + Number(consumer.currentLag(each) ?? 0n), 0);
    const share = searched / (searched + left);
    return `${bar(share)} ${Math.floor(100 * share)}%  ${searchSummary(searched, found)}`;
  });
}

export function searchSummary(searched: number, found: number): string {
  return `Searched ${counted(searched, 'record')}, and found ${formatCount(found)}.`;
}
