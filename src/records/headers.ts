import type { inspect as nodeInspect, InspectOptions } from 'node:util';
import { InvalidOptionError } from '../base/errors.js';
import { isObject } from '../base/options.js';
import { appendHeader, findHeader, headersSize, readHeaders, removeHeader, writeHeaders } from './header-codec.js';
import type { Field } from './varint.js';

/** Headers to send. Pairs can repeat a name; strings are written as UTF-8. One whose value is undefined is left out. */
export type HeadersInit =
  | Readonly<Record<string, string | Uint8Array | null | undefined>>
  | Iterable<readonly [name: string, value: string | Uint8Array | null | undefined]>;

/** A record's headers: ordered pairs, in which a name may repeat. They are parsed on first use. */
export class RecordHeaders implements Iterable<readonly [name: string, value: Buffer | null]> {
  /** What every record without headers has. */
  static readonly EMPTY: RecordHeaders = Object.freeze(new RecordHeaders(Buffer.alloc(1))) as RecordHeaders;

  /** As a record batch holds them: a count, then each name and value. Deep comparisons go by this. */
  declare readonly encoded: Buffer;
  #parsed: readonly (readonly [string, Buffer | null])[] | undefined;

  /** Takes what `encoded` gives. For names and values, use `RecordHeaders.from`. */
  constructor(encoded: Buffer) {
    this.encoded = encoded;
  }

  static from(headers: HeadersInit = []): RecordHeaders {
    if (headers instanceof RecordHeaders) return headers;
    const pairs = headerPairs(headers);
    if (pairs.length === 0) return RecordHeaders.EMPTY;
    const encoded = Buffer.allocUnsafe(headersSize(pairs));
    writeHeaders(encoded, 0, pairs);
    return new RecordHeaders(encoded);
  }

  /** How many there are, repeats included. */
  get size(): number {
    return this.#pairs.length;
  }

  /** The last value of that name, or undefined when there is none. */
  get(name: string): Buffer | null | undefined {
    return findHeader(this.encoded, name);
  }

  getAll(name: string): (Buffer | null)[] {
    return this.#pairs.filter((pair) => pair[0] === name).map((pair) => pair[1]);
  }

  has(name: string): boolean {
    return this.get(name) !== undefined;
  }

  [Symbol.iterator](): IterableIterator<readonly [name: string, value: Buffer | null]> {
    return this.#pairs.values();
  }

  /** Pairs, with values as base64. */
  toJSON(): [name: string, value: string | null][] {
    return this.#pairs.map(([name, value]) => [name, value?.toString('base64') ?? null]);
  }

  [Symbol.for('nodejs.util.inspect.custom')](_: number, options: InspectOptions, inspect: typeof nodeInspect): string {
    try {
      return `RecordHeaders ${inspect(this.#pairs, { ...options, depth: 2 })}`;
    } catch {
      // Logging a record must not throw.
      return 'RecordHeaders <damaged>';
    }
  }

  get #pairs(): readonly (readonly [string, Buffer | null])[] {
    return (this.#parsed ??= readHeaders(this.encoded));
  }
}

/** With one more at the end. */
export function withHeader({ encoded }: RecordHeaders, name: string, value: Field): RecordHeaders {
  return new RecordHeaders(appendHeader(encoded, name, value));
}

/** Without the last of that name. */
export function withoutHeader({ encoded }: RecordHeaders, name: string): RecordHeaders {
  const rest = removeHeader(encoded, name);
  return rest ? new RecordHeaders(rest) : RecordHeaders.EMPTY;
}

/** Checks what a user gave as headers, and turns strings into bytes. */
export function headerPairs(headers: HeadersInit): [name: string, value: Uint8Array | null][] {
  const given: unknown = headers;
  if (typeof given === 'object' && given !== null && Symbol.iterator in given) {
    return Array.from(given as Iterable<unknown>, checkedPair).filter((pair) => pair !== undefined);
  }
  if (isObject(given))
    return Object.entries(given)
      .map(checkedPair)
      .filter((pair) => pair !== undefined);
  throw new InvalidOptionError('Headers must be an object, or an iterable of [name, value] pairs.');
}

function checkedPair(pair: unknown): [string, Uint8Array | null] | undefined {
  const [name, value] = Array.isArray(pair) ? (pair as unknown[]) : [];
  if (typeof name !== 'string')
    throw new InvalidOptionError('A header must be a [name, value] pair, with a string as its name.');
  if (value === undefined) return undefined;
  if (typeof value === 'string') return [name, Buffer.from(value)];
  if (value === null || value instanceof Uint8Array) return [name, value];
  throw new InvalidOptionError(`The header '${name}' must be a string, a Buffer or null.`);
}
