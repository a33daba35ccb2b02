/** Between protobufjs's messages and plain objects, with bigints, the names of enums, and bytes of their own. */
import type protobuf from 'protobufjs';
import { listOf, mapOf, Mismatch, mustBe, same, writeAt, type Shape } from '../values.js';
import { toBoolean, toBytes, toFields, toFloat, toInt, toLong, toText } from '../values.js';
import type { Protobuf } from './files.js';

interface Field extends Shape {
  readonly name: string;
  /** Whether being left out differs from having the default value. */
  readonly hasPresence: boolean;
  readonly isRequired: boolean;
  readonly oneof: string | undefined;
}

export function shapeOf(library: Protobuf, root: protobuf.Type): Shape {
  const messages = new Map<protobuf.Type, Shape>();

  function message(type: protobuf.Type): Shape {
    const fields = new Map<string, Field>();
    const whole = messageOf(fields);
    // Before its fields, since they may refer to it.
    messages.set(type, whole);
    for (const each of type.fieldsArray) fields.set(each.name, field(each));
    return whole;
  }

  function field(declared: protobuf.Field): Field {
    const { name, resolvedType: type, repeated, map, required, partOf } = declared;
    const isMessage = type instanceof library.Type;
    const single = isMessage ? (messages.get(type) ?? message(type)) : type ? enumOf(type) : scalar(declared.type);
    const keyType = declared instanceof library.MapField ? declared.keyType : undefined;
    return {
      name,
      hasPresence: !repeated && !map && (isMessage || declared.hasPresence),
      isRequired: required,
      oneof: partOf?.name,
      ...(keyType ? mapOf(single, keysOf(library, keyType)) : repeated ? listOf(single) : single),
    };
  }

  return message(root);
}

function messageOf(fields: ReadonlyMap<string, Field>): Shape {
  return {
    read(raw) {
      const value: Record<string, unknown> = {};
      // A map's entry may lack its value.
      if (raw === null) return value;
      const decoded = raw as Record<string, unknown>;
      for (const { name, hasPresence, read } of fields.values())
        if (!hasPresence || Object.hasOwn(decoded, name)) value[name] = read(decoded[name]);
      return value;
    },
    write(value) {
      const given = toFields(value, fields);
      const raw: Record<string, unknown> = {};
      const chosen: string[] = [];
      for (const field of fields.values()) {
        const { name, oneof } = field;
        if ((given[name] ?? null) === null && !field.isRequired) continue;
        if (oneof !== undefined && chosen.includes(oneof)) throw new Mismatch(`sets two fields of the oneof ${oneof}`);
        if (oneof !== undefined) chosen.push(oneof);
        const written = writeAt(name, field, given[name]);
        // protobufjs would write a default that Java leaves out, and equal keys need equal bytes.
        if (field.hasPresence || !isZero(written)) raw[name] = written;
      }
      return raw;
    },
  };
}

/** The two halves of a 64-bit integer, as protobufjs reads and writes them. */
class Halves {
  readonly low: number;
  readonly high: number;

  constructor(long: bigint) {
    this.low = Number(BigInt.asIntN(32, long));
    this.high = Number(BigInt.asIntN(32, long >> 32n));
  }
}

function joined(halves: unknown, isSigned: boolean): bigint {
  const { low, high } = halves as protobuf.Long;
  return (BigInt(isSigned ? high | 0 : high >>> 0) << 32n) | BigInt(low >>> 0);
}

function isZero(raw: unknown): boolean {
  if (raw instanceof Halves) return raw.low === 0 && raw.high === 0;
  return raw instanceof Buffer ? raw.length === 0 : raw === '' || raw === false || Object.is(raw, 0);
}

function isSigned(type: string): boolean {
  return !/^(uint|fixed)/.test(type);
}

function scalar(type: string): Shape {
  const signed = isSigned(type);
  if (type.endsWith('32')) return { read: same, write: (value) => toInt(value, signed) };
  if (type.endsWith('64')) {
    return {
      read: (raw) => (typeof raw === 'number' ? BigInt(raw) : joined(raw, signed)),
      write: (value) => new Halves(toLong(value, signed)),
    };
  }
  // protobufjs gives a view, which would keep many records alive.
  if (type === 'bytes') return { read: (raw) => Buffer.from(raw as Uint8Array), write: toBytes };
  return { read: same, write: type === 'string' ? toText : type === 'bool' ? toBoolean : toFloat };
}

/** A number that has no name stays a number, so that a newer writer's value is not lost. */
function enumOf({ values, valuesById, name }: protobuf.Enum): Shape {
  return {
    read: (raw) => valuesById[raw as number] ?? raw,
    write(value) {
      if (typeof value === 'number') return toInt(value);
      const isKnown = typeof value === 'string' && Object.hasOwn(values, value);
      return isKnown ? values[value] : mustBe(`a name of the enum ${name}`, value);
    },
  };
}

function keysOf({ util }: Protobuf, type: string): Shape | undefined {
  if (type === 'string') return undefined;
  if (type === 'bool') {
    // protobufjs writes every key but the empty one as true.
    return { read: same, write: (key) => (key === 'true' ? key : key === 'false' ? '' : toBoolean(key)) };
  }
  const [signed, isLong] = [isSigned(type), type.endsWith('64')];
  return {
    // A 64-bit key comes as its eight bytes, unless the entry left it out.
    read: (key) => (isLong && key !== '0' ? joined(util.longFromHash(key as string), signed) : key),
    write(key) {
      if (!/^-?\d{1,20}$/.test(key as string)) return mustBe('a whole number', key);
      return isLong ? BigInt.asIntN(64, toLong(BigInt(key as string), signed)) : toInt(Number(key), signed);
    },
  };
}
