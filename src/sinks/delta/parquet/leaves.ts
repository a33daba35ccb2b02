/** How each type's cells become Parquet's plain encoding. The cells have been checked, so nothing here can fail. */
import type { Cell, ColumnType } from '../../schema/columns.js';
import type { Encoder } from './encoder.js';
import { Leaf, type Bound, type PhysicalType, type Place } from './leaf.js';

/** Up to this length, a loop copies ASCII faster than a call into Node does. */
const SHORT_TEXT = 24;
const TEXT_TO_MEASURE = 4_096;

export type LeafType = Exclude<ColumnType, { kind: 'array' | 'map' | 'struct' }>;

export function leafFor(type: LeafType, encoder: Encoder, place: Place): Leaf {
  const integers = (physical: PhysicalType): Leaf => new IntegerLeaf(encoder, place, physical);
  switch (type.kind) {
    case 'boolean':
      return new BooleanLeaf(encoder, place, { type: 'BOOLEAN' });
    case 'byte':
      return integers({ type: 'INT32', converted_type: 'INT_8' });
    case 'short':
      return integers({ type: 'INT32', converted_type: 'INT_16' });
    case 'integer':
      return integers({ type: 'INT32' });
    case 'long':
      return integers({ type: 'INT64' });
    case 'date':
      return integers({ type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } });
    case 'timestamp':
    case 'timestamp_ntz': {
      const isAdjustedToUTC = type.kind === 'timestamp';
      return integers({
        type: 'INT64',
        converted_type: isAdjustedToUTC ? 'TIMESTAMP_MICROS' : undefined,
        logical_type: { type: 'TIMESTAMP', isAdjustedToUTC, unit: 'MICROS' },
      });
    }
    case 'float':
    case 'double':
      return new FloatLeaf(encoder, place, { type: type.kind === 'float' ? 'FLOAT' : 'DOUBLE' });
    case 'decimal':
      return new DecimalLeaf(encoder, place, decimalType(type.precision ?? 38, type.scale ?? 0));
    case 'binary':
      return new BinaryLeaf(encoder, place, { type: 'BYTE_ARRAY' });
    case 'string':
    case 'uuid':
    case 'json':
      return new TextLeaf(encoder, place, {
        type: 'BYTE_ARRAY',
        converted_type: 'UTF8',
        logical_type: { type: 'STRING' },
      });
  }
}

function decimalType(precision: number, scale: number): PhysicalType {
  const physical: PhysicalType =
    precision > 18 ? { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16 } : { type: precision > 9 ? 'INT64' : 'INT32' };
  const logical = { type: 'DECIMAL', precision, scale } as const;
  return { ...physical, converted_type: 'DECIMAL', precision, scale, logical_type: logical };
}

class IntegerLeaf extends Leaf {
  readonly #width = this.type.type_length ?? (this.type.type === 'INT64' ? 8 : 4);
  /** Numbers and bigints are ranked apart, since comparing one with the other is slow. */
  #min = Infinity;
  #max = -Infinity;
  #bigBounds: [bigint, bigint] | undefined;

  get bounds(): readonly [Bound, Bound] | undefined {
    const big = this.#bigBounds;
    if (!big) return this.#min <= this.#max ? [this.#min, this.#max] : undefined;
    return [big[0] < this.#min ? big[0] : this.#min, big[1] > this.#max ? big[1] : this.#max];
  }

  add(cell: Cell, repetition: number): void {
    const at = this.begin(this.#width, repetition);
    this.length = at + this.#width;
    if (typeof cell !== 'number' || this.#width > 8) return this.#addBig(BigInt(cell as number | bigint), at);
    this.view.setInt32(at, cell, true);
    if (this.#width === 8) this.view.setInt32(at + 4, Math.floor(cell / 2 ** 32), true);
    if (cell < this.#min) this.#min = cell;
    if (cell > this.#max) this.#max = cell;
  }

  #addBig(value: bigint, at: number): void {
    if (this.#width === 8) {
      this.view.setBigInt64(at, value, true);
    } else {
      // A wide decimal, unlike all else, has its highest byte first.
      this.view.setBigInt64(at, value >> 64n);
      this.view.setBigInt64(at + 8, value);
    }
    const bounds = (this.#bigBounds ??= [value, value]);
    if (value < bounds[0]) bounds[0] = value;
    if (value > bounds[1]) bounds[1] = value;
  }
}

/** Stores a decimal's digits as a whole number. */
class DecimalLeaf extends IntegerLeaf {
  override add(cell: Cell, repetition: number): void {
    const digits = (cell as string).replace('.', '');
    const number = Number(digits);
    super.add(Number.isSafeInteger(number) ? number : BigInt(digits), repetition);
  }
}

class FloatLeaf extends Leaf {
  readonly #width = this.type.type === 'DOUBLE' ? 8 : 4;
  #min = Infinity;
  #max = -Infinity;

  /** A NaN makes both NaN. Readers rank it differently, and JSON can write neither it nor an infinity. */
  get bounds(): readonly [Bound, Bound] | undefined {
    const bounds = [this.#min, this.#max] as const;
    if (!bounds.every(Number.isFinite)) return undefined;
    return this.#width === 8 ? bounds : [Math.fround(this.#min), Math.fround(this.#max)];
  }

  add(cell: Cell, repetition: number): void {
    const value = cell as number;
    const at = this.begin(this.#width, repetition);
    this.length = at + this.#width;
    if (this.#width === 8) this.view.setFloat64(at, value, true);
    else this.view.setFloat32(at, value, true);
    this.#min = Math.min(this.#min, value);
    this.#max = Math.max(this.#max, value);
  }
}

/** Takes a byte for each value, until the page is closed. */
class BooleanLeaf extends Leaf {
  readonly bounds = undefined;

  add(cell: Cell, repetition: number): void {
    const at = this.begin(1, repetition);
    this.values[at] = Number(cell);
    this.length = at + 1;
  }

  protected override pageValues(): Uint8Array {
    const bits = new Uint8Array(Math.ceil(this.length / 8));
    for (let at = 0; at < this.length; at++)
      bits[at >> 3] = (bits[at >> 3] ?? 0) | ((this.values[at] ?? 0) << (at & 7));
    return bits;
  }
}

class BinaryLeaf extends Leaf {
  bounds: [Buffer, Buffer] | undefined;

  add(cell: Cell, repetition: number): void {
    const bytes = cell as Uint8Array;
    const at = this.begin(4 + bytes.length, repetition);
    this.view.setUint32(at, bytes.length, true);
    this.values.set(bytes, at + 4);
    this.length = at + 4 + bytes.length;
  }
}

/** The bounds of text are cut to this many bytes. That is more than statistics keep, even of the widest characters. */
const BOUND_BYTES = 256;

class TextLeaf extends BinaryLeaf {
  override add(text: Cell, repetition: number): void {
    if (typeof text !== 'string') return super.add(text, repetition);
    const most = text.length < TEXT_TO_MEASURE ? 3 * text.length : Buffer.byteLength(text);
    const start = this.begin(4 + most, repetition) + 4;
    const { values } = this;
    let bytes = 0;
    if (text.length <= SHORT_TEXT) {
      for (let code; bytes < text.length && (code = text.charCodeAt(bytes)) < 0x80; bytes++)
        values[start + bytes] = code;
    }
    if (bytes < text.length) bytes = values.write(text, start);
    this.view.setUint32(start - 4, bytes, true);
    this.length = start + bytes;
  }

  protected override pageValues(): Uint8Array {
    // Statistics leave out what is in lists and maps.
    if (this.place.repetition === 0 && this.length > 0) this.#widenBounds();
    return super.pageValues();
  }

  /** Readers order text by its UTF-8 bytes, which JavaScript's `<` does not. */
  #widenBounds(): void {
    let [min, max] = [0, 0];
    for (let at = 0; at < this.length; at += 4 + this.view.getUint32(at, true)) {
      if (this.#compare(at, max) > 0) max = at;
      else if (this.#compare(at, min) < 0) min = at;
    }
    const candidates = [this.#copyOf(min), this.#copyOf(max), ...(this.bounds ?? [])];
    const [lowest, highest] = [1, -1].map((sign) => candidates.reduce((a, b) => (sign * a.compare(b) <= 0 ? a : b)));
    if (lowest && highest) this.bounds = [lowest, highest];
  }

  #compare(a: number, b: number): number {
    const { view } = this;
    const lengthOfA = view.getUint32(a, true);
    const lengthOfB = view.getUint32(b, true);
    const end = 4 + Math.min(lengthOfA, lengthOfB);
    let at = 4;
    while (at + 4 <= end && view.getInt32(a + at) === view.getInt32(b + at)) at += 4;
    for (; at < end; at++) {
      const difference = view.getUint8(a + at) - view.getUint8(b + at);
      if (difference !== 0) return difference;
    }
    return lengthOfA - lengthOfB;
  }

  #copyOf(at: number): Buffer {
    return Buffer.copyBytesFrom(this.values, at + 4, Math.min(this.view.getUint32(at, true), BOUND_BYTES));
  }
}
