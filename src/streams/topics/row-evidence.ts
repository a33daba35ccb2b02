import { decodeRow, decodeValue, type Encoded } from '../store/encoding.js';
import { parseWindowId } from '../store/window-id.js';
import type { Definition } from '../topology/definition.js';

const WINDOW_ID = /@\d{16}\/\d{16}$/;
const GATHER_ID = /^(id|head|part|key):/;
const AGGREGATOR_FIELD = /:(count|sum|min|max|avg|first|last|top\d+|countDistinct|custom|reduce)$/;
const JOIN_COUNTERS = new Set(['left-time', 'right-time', 'added']);
/** Every release that has these kinds writes headers, so an earlier record tells. */
const ALWAYS_DEFINED = new Set([
  'tableJoin',
  'foreignKeyJoin',
  'tableAggregation',
  'countDistinct',
  'calendar',
  'distinct',
  'outerJoin',
  'process',
  'timers',
]);
const OTHER_KIND = 'another kind of step';

interface Row {
  readonly id: string;
  readonly dueAt: number;
  readonly value: unknown;
}

/** What the rows of a changelog partition show of the step that wrote them, where no header names its definition. */
export class RowEvidence {
  readonly #definition: Definition;
  /** By the ids of rows that have not been deleted. */
  readonly #misfits = new Map<string, string>();
  #hasFittingRow = false;
  /** The greatest common divisor of the windows' starts, and of the starts that their records would have led to. */
  readonly #divisors = { found: 0, expected: 0 };
  #hasWindowEndingAtRecord = false;

  constructor(definition: Definition) {
    this.#definition = definition;
  }

  /** Earlier rows would add nothing. */
  get isConclusive(): boolean {
    return this.#misfits.size > 0 || (this.#hasFittingRow && this.#missingWindows === undefined);
  }

  /** What wrote the rows, if it cannot have been this definition. Final once conclusive, or with the whole log read. */
  get misfit(): string | undefined {
    return this.#misfits.values().next().value ?? this.#missingWindows;
  }

  /** Takes the changelog's records in their order. Those that are no rows are left for the restore to report. */
  add(key: Buffer, bytes: Buffer | null): void {
    const id = key.toString('latin1');
    const row = bytes && decodeRow(bytes);
    this.#misfits.delete(id);
    if (!row || this.#isClock(id) || ALWAYS_DEFINED.has(this.#definition.kind)) return;
    const value = readable(row.value);
    if (value === undefined) return;
    const misfit = this.#misfitOf({ id, dueAt: row.dueAt, value });
    if (misfit) this.#misfits.set(id, misfit);
    else this.#hasFittingRow = true;
  }

  /** Each row may fit, and yet windows be lacking that this definition would have made beside them. */
  get #missingWindows(): string | undefined {
    const definition = this.#definition;
    const { found, expected } = this.#divisors;
    if (definition.kind === 'hopping' && gcd(found, expected) !== found) return 'windows with a longer advance';
    if (definition.kind !== 'sliding' || this.#hasWindowEndingAtRecord) return undefined;
    return found > 0 && found % definition.timeDifferenceMs === 0 ? 'tumbling windows' : undefined;
  }

  /** Such a row fits every step that has it, and shows nothing more. */
  #isClock(id: string): boolean {
    const { kind } = this.#definition;
    if (kind === 'table' || kind === 'aggregation' || kind === 'gather') return false;
    return id === 'stream-time' || (kind === 'join' || kind === 'leftJoin' ? JOIN_COUNTERS.has(id) : id === 'grace');
  }

  #misfitOf(row: Row): string | undefined {
    const definition = this.#definition;
    const { id, dueAt, value } = row;
    if (definition.keys && /^[LR]?\0/.test(id)) return "a step whose keys were a serde's bytes";
    switch (definition.kind) {
      case 'table':
        return dueAt === Infinity && !isAggregate(value) ? undefined : OTHER_KIND;
      case 'aggregation':
        return dueAt === Infinity && isAggregate(value) ? undefined : OTHER_KIND;
      case 'gather':
        return GATHER_ID.test(id) && id.startsWith('id:') === (dueAt !== Infinity) ? undefined : OTHER_KIND;
      case 'join':
      case 'leftJoin':
        return joinMisfit(definition, row);
      default:
        return WINDOW_ID.test(id) && dueAt !== Infinity && isAggregate(value)
          ? this.#windowMisfit(row, value[0])
          : OTHER_KIND;
    }
  }

  /** `latest` is the timestamp of the window's latest record. */
  #windowMisfit({ id, dueAt }: Row, latest: number): string | undefined {
    const definition = this.#definition;
    const { start, end } = parseWindowId(id).window;
    const other = `other windows, such as one of ${end - start} ms from ${start}`;
    const divisors = this.#divisors;
    if (definition.kind === 'session') {
      if (latest !== end) return other;
      // A session falls due no sooner than its gap has passed.
      return dueAt - end > definition.gapMs ? undefined : 'sessions with a shorter gap';
    }
    if (definition.kind === 'hopping') {
      const { sizeMs, advanceMs } = definition;
      if (end - start !== sizeMs || start % advanceMs !== 0 || latest >= end) return other;
      divisors.expected = gcd(divisors.expected, latest - (latest % advanceMs));
    } else if (definition.kind === 'sliding' && end - start !== definition.timeDifferenceMs) {
      return other;
    }
    divisors.found = gcd(divisors.found, start);
    this.#hasWindowEndingAtRecord ||= latest === end;
    return undefined;
  }
}

/** A row's due time is at least its window behind its timestamp, so an early one shows a narrower window. */
function joinMisfit(window: { beforeMs: number; afterMs: number }, { id, dueAt, value }: Row): string | undefined {
  if (!/^[LR]/.test(id) || !WINDOW_ID.test(id) || !Array.isArray(value) || isAggregate(value)) return OTHER_KIND;
  const isWaiting = value[1] === true;
  const leastMs = isWaiting ? window.afterMs : 1.5 * (window.beforeMs + window.afterMs - 1);
  return dueAt - parseWindowId(id).window.start > leastMs ? undefined : 'a join with a narrower window';
}

/** What an aggregation stores: a timestamp, and the aggregators' states by name and kind. */
function isAggregate(value: unknown): value is [number, object] {
  if (!Array.isArray(value) || typeof value[0] !== 'number') return false;
  const fields = Object.keys((value[1] as object | undefined) ?? {});
  return fields.length > 0 && fields.every((field) => AGGREGATOR_FIELD.test(field));
}

/** One row that cannot be read must not keep the whole program from starting. */
function readable(encoded: Encoded): unknown {
  try {
    return decodeValue(encoded);
  } catch {
    return undefined;
  }
}

function gcd(a: number, b: number): number {
  return b === 0 ? a : gcd(b, a % b);
}
