/** Schemas as text, in the manner of Spark's DDL: `id long not null, tags array<string>`. */
import { InvalidOptionError } from '../../base/errors.js';
import { printable } from '../../base/formats/printable.js';
import { isObject, suggest, type Rule } from '../../base/options.js';
import type { Column, ColumnType } from './columns.js';

export const MAX_DEPTH = 64;
const MAX_PRECISION = 1_000;
const WORD = String.raw`[\p{L}\p{M}\p{N}_$]+`;
const BARE_NAME = new RegExp(`^${WORD}$`, 'u');
const TOKEN = new RegExp(`${WORD}|\`(?:[^\`]|\`\`)*\`|"(?:[^"]|"")*"|\\S`, 'gu');

const PLAIN_TYPES = new Map<string, ColumnType>(
  (
    [
      ['boolean', 'bool'],
      ['byte', 'tinyint'],
      ['short', 'smallint'],
      ['integer', 'int'],
      ['long', 'bigint'],
      ['float', 'real'],
      ['double'],
      ['string', 'text'],
      ['binary', 'bytea'],
      ['date'],
      ['timestamp', 'timestamptz'],
      ['timestamp_ntz'],
      ['uuid'],
      ['json', 'jsonb'],
    ] as const
  ).flatMap((names) => names.map((name) => [name, { kind: names[0] }] as const)),
);
const TYPE_NAMES = [...PLAIN_TYPES.keys(), 'decimal', 'varchar', 'array', 'map', 'struct'];

/** For a sink's option `schema`. */
export const schemaRule: Rule = {
  expected: "text such as 'id long, total double', or an array of columns",
  accepts: (value) =>
    typeof value === 'string' ||
    (Array.isArray(value) &&
      value.every((each) => isObject(each) && typeof each.name === 'string' && isObject(each.type))),
};

/** Throws an `InvalidOptionError` that says where the text is wrong. */
export function parseSchema(schema: string | readonly Column[]): readonly Column[] {
  return typeof schema === 'string' ? new Parser(schema).schema() : schema;
}

/** What `parseSchema` reads. */
export function schemaText(columns: readonly Column[]): string {
  return columns
    .map(({ name, type, nullable }) => {
      const quoted = BARE_NAME.test(name) ? name : `\`${name.replaceAll('`', '``')}\``;
      return `${quoted} ${typeText(type)}${nullable ? '' : ' not null'}`;
    })
    .join(', ');
}

export function typeText(type: ColumnType): string {
  if (type.kind === 'array') return `array<${typeText(type.element)}>`;
  if (type.kind === 'map') return `map<string, ${typeText(type.value)}>`;
  if (type.kind === 'struct') return `struct<${schemaText(type.fields)}>`;
  if (type.kind === 'string' && type.maxLength !== undefined) return `varchar(${type.maxLength})`;
  if (type.kind === 'decimal' && type.precision !== undefined) return `decimal(${type.precision},${type.scale ?? 0})`;
  return type.kind;
}

class Parser {
  readonly #tokens: readonly RegExpExecArray[];
  #at = 0;

  constructor(text: string) {
    this.#tokens = [...text.matchAll(TOKEN)];
  }

  schema(): Column[] {
    const columns = this.#columns(0);
    if (this.#next !== undefined) this.#fail('a comma');
    return columns;
  }

  get #next(): string | undefined {
    return this.#tokens[this.#at]?.[0];
  }

  #columns(depth: number): Column[] {
    const columns = new Map<string, Column>();
    do {
      const name = this.#name();
      if (columns.has(name)) throw new InvalidOptionError(`The schema names '${printable(name)}' twice.`);
      this.#skip(':');
      const type = this.#type(depth);
      const isRequired = this.#skip('not');
      if (isRequired) this.#expect('null');
      columns.set(name, { name, type, nullable: !isRequired });
    } while (this.#skip(',') && this.#next !== undefined);
    return [...columns.values()];
  }

  #name(): string {
    const token = this.#next ?? '';
    const isQuoted = token.length > 2 && /^[`"]/.test(token);
    if (!isQuoted && !BARE_NAME.test(token)) this.#fail("a name, as in 'id long, `unit price` double'");
    this.#at++;
    const quote = token.charAt(0);
    return isQuoted ? token.slice(1, -1).replaceAll(quote + quote, quote) : token;
  }

  #type(depth: number): ColumnType {
    if (depth > MAX_DEPTH) throw new InvalidOptionError(`The schema nests more than ${MAX_DEPTH} deep.`);
    const name = this.#next?.toLowerCase() ?? '';
    const plain = PLAIN_TYPES.get(name);
    if (plain && this.#skip(name)) {
      if (name === 'double') this.#skip('precision');
      return plain;
    }
    if (this.#skip('decimal') || this.#skip('numeric'))
      return this.#next === '(' ? this.#decimal() : { kind: 'decimal' };
    if (this.#skip('varchar'))
      return { kind: 'string', maxLength: this.#within('()', () => this.#number(1, 10_485_760)) };
    if (this.#skip('struct')) return { kind: 'struct', fields: this.#within('<>', () => this.#columns(depth + 1)) };
    if (this.#skip('array'))
      return { kind: 'array', element: this.#within('<>', () => this.#type(depth + 1)), containsNull: true };
    if (!this.#skip('map')) this.#fail('a type', suggest(name, TYPE_NAMES));
    return this.#within('<>', () => {
      this.#expect('string');
      this.#expect(',');
      return { kind: 'map', value: this.#type(depth + 1), containsNull: true };
    });
  }

  #decimal(): ColumnType {
    return this.#within('()', () => {
      const precision = this.#number(1, MAX_PRECISION);
      return { kind: 'decimal', precision, scale: this.#skip(',') ? this.#number(0, precision) : 0 };
    });
  }

  #number(min: number, max: number): number {
    const number = /^\d+$/.test(this.#next ?? '') ? Number(this.#next) : NaN;
    if (!(number >= min && number <= max)) this.#fail(`a number from ${min} to ${max}`);
    this.#at++;
    return number;
  }

  #within<T>(brackets: string, read: () => T): T {
    this.#expect(brackets.charAt(0));
    const inner = read();
    this.#expect(brackets.charAt(1));
    return inner;
  }

  #skip(word: string): boolean {
    if (this.#next?.toLowerCase() !== word) return false;
    this.#at++;
    return true;
  }

  #expect(word: string): void {
    if (!this.#skip(word)) this.#fail(`'${word}'`);
  }

  #fail(expected: string, hint = ''): never {
    const token = this.#tokens[this.#at];
    const found = token ? `has '${printable(token[0].slice(0, 80))}' at character ${token.index + 1}` : 'ends';
    throw new InvalidOptionError(
      `The schema ${found}, where it needs ${expected}.${token && BARE_NAME.test(token[0]) ? hint : ''}`,
    );
  }
}
