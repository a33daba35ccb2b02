/**
 * Parquet stores each leaf of a nested schema as a column of its own. A value has two levels there: the definition
 * level counts how many of the optional or repeated things on its path are present, and the repetition level says at
 * which depth of lists it starts a new element. 0 starts a row.
 */
import type { Cell } from '../../schema/columns.js';
import type { Encoder, Page } from './encoder.js';
import type { ColumnMetaData, SchemaElement } from './library.js';

const PAGE_BYTES = 128 * 1024;
const PAGE_VALUES = 16 * 1024;
/** Small, since a batch may have a file for each of thousands of table partitions. */
const FIRST_BYTES = 64;
const FIRST_VALUES = 16;
/** About what a leaf's objects take. */
const OVERHEAD_BYTES = 1_024;

/** Takes the cells of a column, or of a part of one. */
export interface CellWriter {
  add(cell: Cell, repetition: number): void;
  /** Something on the way here is null or empty. */
  skip(definition: number, repetition: number): void;
}

/** Where a leaf stands in the schema, with the highest levels that it can have. */
export interface Place {
  readonly path: readonly string[];
  readonly definition: number;
  readonly repetition: number;
}

export type PhysicalType = Omit<SchemaElement, 'name'> & Required<Pick<SchemaElement, 'type'>>;

export type Bound = number | bigint | Buffer;

/** Keeps one open page in Parquet's plain encoding, and compresses it when it is full. */
export abstract class Leaf implements CellWriter {
  readonly place: Place;
  readonly type: PhysicalType;
  nulls = 0;
  protected values = Buffer.alloc(FIRST_BYTES);
  protected view = new DataView(this.values.buffer);
  protected length = 0;
  readonly #encoder: Encoder;
  #definitions = new Uint8Array(FIRST_VALUES);
  #repetitions = new Uint8Array(FIRST_VALUES);
  #count = 0;
  #pages: Page[] = [];
  #countInPages = 0;

  constructor(encoder: Encoder, place: Place, type: PhysicalType) {
    this.#encoder = encoder;
    this.place = place;
    this.type = type;
    encoder.bytes += OVERHEAD_BYTES;
  }

  /** The lowest and highest value in the closed pages. Undefined if there are none, or they have no order. */
  abstract get bounds(): readonly [Bound, Bound] | undefined;

  abstract add(cell: Cell, repetition: number): void;

  skip(definition: number, repetition: number): void {
    this.#addLevels(definition, repetition);
    this.nulls++;
  }

  /** Hands over the pages so far, as a column chunk that will stand at `offset` in its file. */
  takeChunk(offset: number): { parts: Buffer[]; metadata: ColumnMetaData } {
    if (this.#count > 0) this.#closePage();
    const pages = this.#pages;
    const total = (sizeOf: (page: Page) => number): bigint =>
      BigInt(pages.reduce((sum, page) => sum + sizeOf(page), 0));
    const metadata: ColumnMetaData = {
      type: this.type.type,
      encodings: ['PLAIN', 'RLE'],
      path_in_schema: [...this.place.path],
      codec: 'SNAPPY',
      num_values: BigInt(this.#countInPages),
      total_uncompressed_size: total(({ uncompressedBytes }) => uncompressedBytes),
      total_compressed_size: total(({ bytes }) => bytes.length),
      data_page_offset: BigInt(offset),
    };
    this.#pages = [];
    this.#countInPages = 0;
    return { parts: pages.map(({ bytes }) => bytes), metadata };
  }

  /** Notes that a value follows, and makes room for it at `length`. */
  protected begin(bytes: number, repetition: number): number {
    this.#addLevels(this.place.definition, repetition);
    if (this.length + bytes > this.values.length) this.#growValues(this.length + bytes);
    return this.length;
  }

  /** The values of the page that is being closed. */
  protected pageValues(): Uint8Array {
    return this.values.subarray(0, this.length);
  }

  #addLevels(definition: number, repetition: number): void {
    if (repetition === 0 && (this.length >= PAGE_BYTES || this.#count >= PAGE_VALUES)) this.#closePage();
    if (this.#count === this.#definitions.length) this.#growLevels();
    this.#definitions[this.#count] = definition;
    this.#repetitions[this.#count++] = repetition;
  }

  #closePage(): void {
    const repetition = { levels: this.#repetitions.subarray(0, this.#count), max: this.place.repetition };
    const definition = { levels: this.#definitions.subarray(0, this.#count), max: this.place.definition };
    this.#pages.push(this.#encoder.page(repetition, definition, this.pageValues()));
    this.#countInPages += this.#count;
    this.#count = this.length = 0;
  }

  #growValues(needed: number): void {
    const grown = Buffer.allocUnsafeSlow(Math.max(needed, 2 * this.values.length));
    this.values.copy(grown, 0, 0, this.length);
    this.#encoder.bytes += grown.length - this.values.length;
    this.values = grown;
    this.view = new DataView(grown.buffer);
  }

  #growLevels(): void {
    this.#encoder.bytes += 2 * this.#count;
    this.#definitions = doubled(this.#definitions);
    this.#repetitions = doubled(this.#repetitions);
  }
}

function doubled(levels: Uint8Array): Uint8Array<ArrayBuffer> {
  const grown = new Uint8Array(2 * levels.length);
  grown.set(levels);
  return grown;
}
