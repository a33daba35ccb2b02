/** Between PostgreSQL's types and the schema model, and how a cell of each is written. */
import type { Cell, ColumnType } from '../schema/columns.js';
import { CopyBuffer } from './copy-buffer.js';

/** PostgreSQL counts time from the year 2000. */
const EPOCH_DAYS = 10_957;
const EPOCH_MICROS = EPOCH_DAYS * 86_400_000_000;
const JSONB_VERSION = 1;
const NEGATIVE = 0x4000;
/** A type's modifier counts the four bytes of a value's length. */
const LENGTH_BYTES = 4;

/** A type as the catalog has it, with any domain resolved. */
export interface CatalogType {
  readonly oid: number;
  /** As in pg_type: `int8`. */
  readonly name: string;
  /** As SQL spells it, with its modifier. */
  readonly sql: string;
  /** -1 for none. */
  readonly modifier: number;
  readonly isEnum: boolean;
  readonly element?: CatalogType | undefined;
}

/** Is not given null. */
export type Write = (buffer: CopyBuffer, cell: never) => void;

export interface Encoding {
  readonly type: ColumnType;
  readonly write: Write;
  /** It is sent as text, and the server casts it. */
  readonly isCast?: boolean;
  /** Why a cell does not fit, beyond what its `type` says. */
  readonly flawOf?: (cell: never) => string | undefined;
}

const writeText: Write = (buffer, cell: string | Uint8Array) => buffer.fieldText(cell);
const writeInt32: Write = (buffer, cell: number) => buffer.fieldInt32(cell);
const TEXT: Encoding = { type: { kind: 'string' }, write: writeText };

const PLAIN = new Map<string, Encoding>(
  Object.entries({
    bool: { type: { kind: 'boolean' }, write: (buffer, cell: boolean) => buffer.fieldByte(Number(cell)) },
    int2: { type: { kind: 'short' }, write: writeInt16 },
    int4: { type: { kind: 'integer' }, write: writeInt32 },
    int8: { type: { kind: 'long' }, write: (buffer, cell: number | bigint) => buffer.fieldInt64(cell) },
    float4: { type: { kind: 'float' }, write: (buffer, cell: number) => buffer.fieldFloat(cell, 4) },
    float8: { type: { kind: 'double' }, write: (buffer, cell: number) => buffer.fieldFloat(cell, 8) },
    text: TEXT,
    bytea: { type: { kind: 'binary' }, write: (buffer, cell: Uint8Array) => buffer.fieldBytes(cell) },
    uuid: {
      type: { kind: 'uuid' },
      write: (buffer, cell: string) => buffer.fieldBytes(Buffer.from(cell.replaceAll('-', ''), 'hex')),
    },
    date: { type: { kind: 'date' }, write: (buffer, cell: number) => buffer.fieldInt32(cell - EPOCH_DAYS) },
    json: { type: { kind: 'json' }, write: writeText },
    jsonb: {
      type: { kind: 'json' },
      write: (buffer, cell: string | Uint8Array) => buffer.fieldText(cell, JSONB_VERSION),
    },
  } satisfies Record<string, Encoding>),
);

/** The server reads these from text, and rounds nothing. It would with others, such as `money` or `name`. */
const CAST = ['inet', 'cidr', 'macaddr', 'macaddr8', 'xml', 'citext', 'ltree'];

interface TimeForm {
  readonly pattern: RegExp;
  readonly expected: string;
}

const CLOCK = String.raw`\d\d?:\d\d(:\d\d(\.\d+)?)?`;
/** The server takes more, but drops a date or a zone, assumes a zone of its own, and rounds a part of a year to months. */
const TIME_FORMS = new Map<string, TimeForm>(
  Object.entries({
    time: { pattern: new RegExp(`^${CLOCK}$`), expected: "a time of day without a zone, such as '14:30:00'" },
    timetz: {
      pattern: new RegExp(String.raw`^${CLOCK}(Z|[+-]\d\d(:?\d\d)?)$`, 'i'),
      expected: "a time of day with a zone, such as '14:30:00+01:00'",
    },
    interval: {
      pattern: /^(?![^]*\.\d+\s*[a-rt-z])/i,
      expected: 'an interval in which only the seconds have a fraction',
    },
  }),
);

export function encodingOf(catalog: CatalogType): Encoding {
  const { name, modifier, element } = catalog;
  const plain = PLAIN.get(name);
  if (plain) return plain;
  const size = modifier < 0 ? undefined : modifier - LENGTH_BYTES;
  const digits = modifier < 0 ? 6 : modifier;
  if (name === 'varchar' || name === 'bpchar') return { ...TEXT, type: { kind: 'string', maxLength: size } };
  if (name === 'timestamptz') return { type: { kind: 'timestamp', digits }, write: writeTimestamp };
  if (name === 'timestamp') return { type: { kind: 'timestamp_ntz', digits }, write: writeTimestamp };
  if (name === 'numeric') {
    // The scale is the low 11 bits, and may be negative.
    const limits = size === undefined ? {} : { precision: size >> 16, scale: (size << 21) >> 21 };
    return { type: { kind: 'decimal', ...limits }, write: writeNumeric };
  }
  if (catalog.isEnum || CAST.includes(name)) return { ...TEXT, isCast: true };
  const form = TIME_FORMS.get(name);
  if (form && (name !== 'interval' || modifier < 0)) return timeEncoding(form, digits);
  const inner = element && encodingOf(element);
  if (inner && !inner.isCast) return arrayEncoding(element.oid, inner);
  const flaw = `has a column of the type ${catalog.sql}, which Drover cannot write`;
  return { type: { kind: 'json' }, write: writeText, isCast: true, flawOf: () => flaw };
}

function timeEncoding({ pattern, expected }: TimeForm, digits: number): Encoding {
  const tooFine = new RegExp(`\\.\\d{${digits}}0*[1-9]`);
  const flawOf = (cell: string): string | undefined => {
    if (!pattern.test(cell)) return `must be ${expected}`;
    return tooFine.test(cell) ? `would be rounded, since its column keeps ${digits} digits of a second` : undefined;
  };
  return { ...TEXT, isCast: true, flawOf };
}

function arrayEncoding(elementOid: number, { type, write }: Encoding): Encoding {
  const inner = new CopyBuffer();
  return {
    type: { kind: 'array', element: type, containsNull: true },
    write(buffer, cells: readonly Cell[]) {
      // One dimension, a flag for nulls, the type, and that dimension's length and first index.
      for (const number of [1, Number(cells.includes(null)), elementOid, cells.length, 1]) inner.int32(number);
      for (const cell of cells) {
        if (cell === null) inner.int32(-1);
        else write(inner, cell as never);
      }
      buffer.fieldBytes(inner.drain());
    },
  };
}

function writeInt16(buffer: CopyBuffer, cell: number): void {
  buffer.int32(2);
  buffer.int16(cell);
}

function writeTimestamp(buffer: CopyBuffer, cell: number | bigint): void {
  const near = typeof cell === 'number' ? cell - EPOCH_MICROS : NaN;
  buffer.fieldInt64(Number.isSafeInteger(near) ? near : BigInt(cell) - BigInt(EPOCH_MICROS));
}

/** Groups of four digits on either side of the point, after their count, the first one's power, the sign and the scale. */
function writeNumeric(buffer: CopyBuffer, cell: string): void {
  const isNegative = cell.startsWith('-');
  const [whole = '', fraction = ''] = cell.slice(Number(isNegative)).split('.');
  const [wholeGroups, fractionGroups] = [Math.ceil(whole.length / 4), Math.ceil(fraction.length / 4)];
  const digits = whole.padStart(4 * wholeGroups, '0') + fraction.padEnd(4 * fractionGroups, '0');
  buffer.int32(8 + digits.length / 2);
  for (const number of [digits.length / 4, wholeGroups - 1, isNegative ? NEGATIVE : 0, fraction.length])
    buffer.int16(number);
  for (let at = 0; at < digits.length; at += 4) buffer.int16(Number(digits.slice(at, at + 4)));
}

const SQL_TYPES: Readonly<Record<ColumnType['kind'], string>> = {
  boolean: 'boolean',
  byte: 'smallint',
  short: 'smallint',
  integer: 'integer',
  long: 'bigint',
  float: 'real',
  double: 'double precision',
  decimal: 'numeric',
  string: 'text',
  binary: 'bytea',
  date: 'date',
  timestamp: 'timestamptz',
  timestamp_ntz: 'timestamp',
  uuid: 'uuid',
  json: 'jsonb',
  array: 'jsonb',
  map: 'jsonb',
  struct: 'jsonb',
};

/** The type of a new column. */
export function sqlTypeOf(type: ColumnType): string {
  // A program in JavaScript may pass anything for these numbers.
  const sized = (name: string, ...sizes: number[]): string => `${name}(${sizes.map(Number).join()})`;
  if (type.kind === 'decimal' && type.precision !== undefined) return sized('numeric', type.precision, type.scale ?? 0);
  if (type.kind === 'string' && type.maxLength !== undefined) return sized('varchar', type.maxLength);
  return SQL_TYPES[type.kind];
}
