/** The types that are not messages, between protobufjs's reader and writer and the user's values. */
import type protobuf from 'protobufjs';
import { textOf } from '../../records/text.js';
import { badRecord } from '../errors.js';
import { mustBe, same, toBoolean, toBytes, toFloat, toInt, toLong, toText } from '../values.js';
import { VALUE_PREFIX } from './source.js';

export const WireType = { varint: 0, fixed64: 1, delimited: 2, startGroup: 3, endGroup: 4, fixed32: 5 } as const;

export interface Scalar {
  readonly kind: 'scalar';
  /** As a `.proto` file spells it, or 'enum'. */
  readonly name: string;
  readonly wireType: number;
  /** The value of a field that was left out. */
  readonly zero: unknown;
  readonly read: (reader: protobuf.Reader) => unknown;
  /** Gives what `write` takes, or throws a `Mismatch`. */
  readonly check: (value: unknown) => unknown;
  readonly write: (writer: protobuf.Writer, checked: never) => void;
  /** The value that a property's name stands for. Only the types that a map's key may have do have it. */
  readonly keyOf?: (name: string) => unknown;
}

type Method = Exclude<keyof protobuf.Reader & keyof protobuf.Writer, 'len'>;

function wholeNumber(name: string): bigint {
  return /^-?\d{1,20}$/.test(name) ? BigInt(name) : mustBe('a whole number', name);
}

/** Read and written by protobufjs's methods of that name. */
function plain(name: Method, wireType: number, zero: unknown, check: Scalar['check']): Scalar {
  const write: Scalar['write'] = (writer, value) => writer[name](value);
  return { kind: 'scalar', name, wireType, zero, read: (reader) => reader[name](), check, write };
}

function int(type: 'int32' | 'uint32' | 'sint32' | 'fixed32' | 'sfixed32', isSigned: boolean): Scalar {
  const wireType = type.includes('fixed') ? WireType.fixed32 : WireType.varint;
  return { ...plain(type, wireType, 0, (value) => toInt(value, isSigned)), keyOf: (name) => Number(wholeNumber(name)) };
}

/** protobufjs reads and writes these as two halves. */
function long(type: 'int64' | 'uint64' | 'sint64' | 'fixed64' | 'sfixed64', isSigned: boolean): Scalar {
  const half = (bits: bigint): number => Number(BigInt.asIntN(32, bits));
  return {
    ...plain(type, type.includes('fixed') ? WireType.fixed64 : WireType.varint, 0n, (value) => toLong(value, isSigned)),
    read(reader) {
      const { low, high } = reader[type]();
      return (BigInt(isSigned ? high | 0 : high >>> 0) << 32n) | BigInt(low >>> 0);
    },
    write: (writer, value: bigint) => writer[type]({ low: half(value), high: half(value >> 32n), unsigned: !isSigned }),
    keyOf: wholeNumber,
  };
}

const string: Scalar = {
  ...plain('string', WireType.delimited, '', toText),
  // protobufjs's own way takes a string that is cut short for a shorter one.
  read: (reader) => (reader.bytes() as Buffer).toString(),
  keyOf: same,
};

const checkedString: Scalar = {
  ...string,
  read(reader) {
    const text = textOf(reader.bytes() as Buffer);
    if (text === undefined) throw badRecord('It has a string that is not UTF-8.');
    return text;
  },
};

const SCALARS = new Map<string, Scalar>(
  Object.entries({
    int32: int('int32', true),
    uint32: int('uint32', false),
    sint32: int('sint32', true),
    fixed32: int('fixed32', false),
    sfixed32: int('sfixed32', true),
    int64: long('int64', true),
    uint64: long('uint64', false),
    sint64: long('sint64', true),
    fixed64: long('fixed64', false),
    sfixed64: long('sfixed64', true),
    float: plain('float', WireType.fixed32, 0, toFloat),
    double: plain('double', WireType.fixed64, 0, toFloat),
    string,
    bool: {
      ...plain('bool', WireType.varint, false, toBoolean),
      keyOf: (name) => (name === 'true' || name === 'false' ? name === 'true' : name),
    },
    bytes: {
      ...plain('bytes', WireType.delimited, Buffer.alloc(0), toBytes),
      // protobufjs gives a view, which would keep many records alive.
      read: (reader) => Buffer.from(reader.bytes()),
    },
  } satisfies Record<string, Scalar>),
);

export function scalarOf(type: string, checksUtf8: boolean): Scalar | undefined {
  return type === 'string' && checksUtf8 ? checkedString : SCALARS.get(type);
}

/** A number that has no name stays a number, so that a newer writer's value is not lost. */
export function enumOf({ values, valuesById, name }: protobuf.Enum): Scalar {
  const names = new Map(Object.entries(valuesById).map(([id, text]) => [Number(id), text.slice(VALUE_PREFIX.length)]));
  const nameOf = (number: number): unknown => names.get(number) ?? number;
  return {
    kind: 'scalar',
    name: 'enum',
    wireType: WireType.varint,
    zero: nameOf(0),
    read: (reader) => nameOf(reader.int32()),
    check(value) {
      if (typeof value === 'number') return toInt(value);
      const number = typeof value === 'string' ? values[VALUE_PREFIX + value] : undefined;
      return number ?? mustBe(`a name of the enum ${name}`, value);
    },
    write: (writer, value) => writer.int32(value),
  };
}
