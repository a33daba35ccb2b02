/**
 * A row straight from the bytes of a JSON object, for a table whose columns take text as bytes. Text and nested values
 * are then never decoded, parsed or printed again. It gives no row wherever there is any doubt or fault: the record then
 * goes the way of `parseJson` and `rowCheck`, which alone say what is wrong with one.
 */
import { isUtf8 } from 'node:buffer';
import { KafkaError } from '../../base/errors.js';
import type { Cell, Column } from '../schema/columns.js';
import type { Check } from './check.js';
import { checkOf, type CheckOptions } from './checks.js';
import { CLOSE_BRACE, COLON, COMMA, GAVE_UP, JsonScanner, OPEN_BRACE, QUOTE } from './json-scanner.js';
import { parseJson } from './parse-json.js';

const [NULL, TRUE, FALSE, ZERO] = [0x6e, 0x74, 0x66, 0x30];
const SAFE_DIGITS = 15;

interface Field {
  /** As JSON, with its quotes. */
  readonly name: Uint8Array;
  readonly index: number;
  readonly check: Check;
  readonly isNullable: boolean;
  readonly takes: 'text' | 'json' | undefined;
  /** The field that came after it the last time, which mostly does again. */
  next: Field | undefined;
}

export class RowScanner {
  readonly #scanner = new JsonScanner();
  readonly #fields: readonly Field[];
  readonly #byName: ReadonlyMap<string, Field>;
  readonly #required: readonly number[];
  readonly #absent: readonly Cell[];
  readonly #ignoresUnknownFields: boolean;
  readonly #start: Pick<Field, 'next'> = { next: undefined };
  #bytes: Buffer = Buffer.alloc(0);
  #memory: ArrayBufferLike = this.#bytes.buffer;
  #memoryAt = 0;

  /** The arguments are those of `rowCheck`. */
  constructor(columns: readonly Column[], options: CheckOptions, filled: readonly string[]) {
    const own = [...columns.entries()].filter(([, { name }]) => !filled.includes(name));
    this.#fields = own.map(([index, { name, type, nullable, takesBytes }]) => ({
      name: Buffer.from(JSON.stringify(name)),
      index,
      check: checkOf(type, options),
      isNullable: nullable,
      takes: takesBytes ? (type.kind === 'json' ? 'json' : 'text') : undefined,
      next: undefined,
    }));
    this.#byName = new Map(this.#fields.map((field) => [field.name.toString(), field]));
    this.#required = own.filter(([, { nullable, hasDefault }]) => !nullable && !hasDefault).map(([index]) => index);
    this.#absent = columns.map(({ hasDefault }) => (hasDefault ? undefined : null));
    this.#ignoresUnknownFields = options.ignoreUnknownFields;
  }

  row(bytes: Buffer, start: number, end: number): Cell[] | undefined {
    const scanner = this.#scanner;
    if (bytes !== this.#bytes) [this.#bytes, this.#memory, this.#memoryAt] = [bytes, bytes.buffer, bytes.byteOffset];
    scanner.use(bytes, end);
    scanner.hasNonAscii = false;
    const cells = this.#absent.slice();
    try {
      if (scanner.space(this.#members(cells, scanner.space(start))) !== end) return undefined;
    } catch (error) {
      if (error instanceof KafkaError) return undefined;
      throw error;
    }
    for (const index of this.#required) if (cells[index] === null) return undefined;
    return this.#scanner.hasNonAscii && !isUtf8(this.#view(start, end)) ? undefined : cells;
  }

  #members(cells: Cell[], from: number): number {
    const scanner = this.#scanner;
    if (scanner.byteAt(from) !== OPEN_BRACE) return GAVE_UP;
    for (let at = from, last = this.#start; ;) {
      at = scanner.space(at + 1);
      let field = last.next;
      if (field && scanner.has(at, field.name)) at += field.name.length;
      else {
        const nameAt = at;
        scanner.hasEscape = false;
        at = scanner.string(at);
        // A name may be spelled with other escapes than ours.
        if (at === GAVE_UP || this.#scanner.hasEscape) return GAVE_UP;
        field = this.#byName.get(this.#bytes.toString(undefined, nameAt, at));
        if (!field && !this.#ignoresUnknownFields) return GAVE_UP;
      }
      at = scanner.space(at);
      if (scanner.byteAt(at) !== COLON) return GAVE_UP;
      const valueAt = scanner.space(at + 1);
      scanner.hasEscape = scanner.hasUnicodeEscape = false;
      at = scanner.value(valueAt, 0);
      if (at === GAVE_UP) return GAVE_UP;
      if (field) {
        const isNull = scanner.byteAt(valueAt) === NULL;
        if (isNull && !field.isNullable) return GAVE_UP;
        cells[field.index] = isNull ? null : this.#cell(field, valueAt, at);
        last = last.next = field;
      }
      at = scanner.space(at);
      if (scanner.byteAt(at) !== COMMA) return scanner.byteAt(at) === CLOSE_BRACE ? at + 1 : GAVE_UP;
    }
  }

  #cell({ takes, check }: Field, start: number, end: number): Cell {
    const scanner = this.#scanner;
    const bytes = this.#bytes;
    const first = bytes[start];
    // Only such an escape can spell U+0000 or half of a surrogate pair.
    if (takes === 'json' && !scanner.hasUnicodeEscape) return this.#view(start, end);
    if (first === QUOTE && !scanner.hasEscape)
      return takes === 'text' ? this.#view(start + 1, end - 1) : check(bytes.toString(undefined, start + 1, end - 1));
    if (first === TRUE || first === FALSE) return check(first === TRUE);
    let whole = 0;
    let at = start;
    for (let digit; at < end && (digit = (bytes[at] as number) - ZERO) >= 0 && digit <= 9; at++)
      whole = whole * 10 + digit;
    return check(at === end && end - start <= SAFE_DIGITS ? whole : parseJson(bytes, start, end));
  }

  #view(start: number, end: number): Uint8Array {
    return new Uint8Array(this.#memory, this.#memoryAt + start, end - start);
  }
}
