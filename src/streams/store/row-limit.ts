import { KafkaError, messageOf } from '../../base/errors.js';
import type { RecordLimits } from '../topics/record-limits.js';
import { definitionHeaders, type Definition } from '../topology/definition.js';
import type { Encoded } from './encoding.js';

/** What a changelog record takes besides a row's key and value and the definition: framing, and the due time. */
const RECORD_BYTES = 128;
/** A row that is written leaves room for what is added later: a window's times, and the mark that it is final. */
export const SPARE_BYTES = 64;

/** A warning may come this share of the limit late, so that a row just below half is not measured all the time. */
const WARNING_LEEWAY = 0.02;

interface LimitedStore {
  readonly name: string;
  readonly definition?: Definition;
}

export interface RowLimitsParts {
  readonly sizes: RecordLimits;
  readonly topology: { changelogOf(store: string): string };
  readonly isStrict: boolean;
  warn(message: string): void;
}

/** Gives each store one limit, whichever task asks. */
export function rowLimits(parts: RowLimitsParts): (store: LimitedStore) => RowLimit {
  const limits = new Map<string, RowLimit>();
  return (store) => {
    const limit = limits.get(store.name) ?? new RowLimit(store, parts);
    limits.set(store.name, limit);
    return limit;
  };
}

/** Every row must fit in one record of its changelog. It outlives tasks, so it also knows which rows to watch. */
export class RowLimit {
  /** Of a row's key and value together, unless compression makes room. */
  readonly maxBytes: number;
  /** Whether small rows of aggregations are checked at every write. */
  isStrict: boolean;
  readonly #store: string;
  readonly #changelog: string;
  readonly #parts: RowLimitsParts;
  readonly #otherBytes: number;
  #hasWarned = false;
  /** The keys whose rows are checked at every write, whatever their size. */
  readonly #watched = new Set<string>();

  constructor({ name, definition }: LimitedStore, parts: RowLimitsParts) {
    this.#store = name;
    this.#changelog = parts.topology.changelogOf(name);
    this.#parts = parts;
    // Any row may be the last of a commit, which carries the definition.
    this.#otherBytes = RECORD_BYTES + Object.entries(definitionHeaders(definition) ?? {}).join().length;
    this.maxBytes = parts.sizes.maxBytesOf(this.#changelog) - this.#otherBytes;
    this.isStrict = parts.isStrict;
  }

  /** `bytes` is the whole row's size. Returns the limit for a row of this value. */
  check(bytes: number, value: Encoded): number {
    if (bytes <= this.maxBytes / 2) return this.maxBytes;
    const { sizes } = this.#parts;
    const maxRecordBytes = sizes.maxBytesOf(this.#changelog, value);
    const maxBytes = maxRecordBytes - this.#otherBytes;
    if (bytes <= maxBytes / 2) return maxBytes;
    const facts = `A row of store '${this.#store}' takes ${bytes} bytes, and a Kafka record has room for ${maxBytes}.`;
    const remedy = `Keep less for each key, or ${sizes.remedyFor(this.#changelog, maxRecordBytes)}.`;
    if (bytes > maxBytes) throw new KafkaError('MESSAGE_TOO_LARGE', `${facts} ${remedy}`);
    if (!this.#hasWarned) this.#parts.warn(`${facts} The record that takes it beyond that will fail. ${remedy}`);
    this.#hasWarned = true;
    return maxBytes;
  }

  /** How much a row of this size may grow before it is refused, or is about the size to warn of. */
  roomAbove(bytes: number, maxBytes = this.maxBytes): number {
    const half = maxBytes / 2;
    return bytes > half ? maxBytes - bytes : half - bytes + maxBytes * WARNING_LEEWAY;
  }

  isWatched(key: string): boolean {
    return this.#watched.has(key);
  }

  /**
   * The error for a row that was refused some records after its last check. It is retriable: the work since the last
   * commit is done again with the key watched, and then the record that spoils the row fails.
   */
  refusedLate(key: string, cause: unknown): KafkaError {
    const retriable = !this.isWatched(key);
    this.#watched.add(key);
    this.isStrict = true;
    const message = `An earlier record has left a row of store '${this.#store}' that cannot be stored. ${messageOf(cause)}`;
    return new KafkaError('STATE_ROW_REFUSED', message, { cause, retriable });
  }
}
