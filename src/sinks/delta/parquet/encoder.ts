import type { ByteWriter } from 'hyparquet-writer';
import type { ParquetLibrary } from './library.js';

const BLOCK_BYTES = 2 * 1024 * 1024;
const MOST_SHARED_BYTES = BLOCK_BYTES / 8;

/** One level for each value or null, and the highest that one may be. */
export interface Levels {
  readonly levels: Uint8Array;
  readonly max: number;
}

export interface Page {
  readonly bytes: Buffer;
  readonly uncompressedBytes: number;
}

/**
 * Compresses pages for the files of one batch, and counts the memory that they hold. Pages lie in blocks that one batch
 * hands on to the next: the garbage collector would take several batches' time to free them.
 */
export class Encoder {
  bytes = 0;
  readonly library: ParquetLibrary;
  readonly #scratch: ByteWriter;
  readonly #spare: Buffer[];
  readonly #blocks: Buffer[] = [];
  /** The rest of the last block. */
  #free: Buffer = Buffer.alloc(0);

  constructor(library: ParquetLibrary, spareBlocks: Buffer[] = []) {
    this.#spare = spareBlocks;
    this.library = library;
    this.#scratch = new library.ByteWriter();
  }

  /** A data page of version 1, which every reader knows. */
  page(repetition: Levels, definition: Levels, values: Uint8Array): Page {
    const body = this.#emptyScratch();
    for (const { levels, max } of [repetition, definition]) {
      if (max === 0) continue;
      const lengthAt = body.index;
      body.appendUint32(0);
      const length = this.library.writeLevels(body, levels, 32 - Math.clz32(max));
      body.view.setUint32(lengthAt, length, true);
    }
    body.appendBytes(values);
    const bodyBytes = body.index;
    const compressed = this.library.compress(body.getBytes());

    const header = this.#emptyScratch();
    this.library.writePageHeader(header, {
      type: 'DATA_PAGE',
      uncompressed_page_size: bodyBytes,
      compressed_page_size: compressed.length,
      data_page_header: {
        num_values: definition.levels.length,
        encoding: 'PLAIN',
        definition_level_encoding: 'RLE',
        repetition_level_encoding: 'RLE',
      },
    });
    const bytes = this.#allocate(header.index + compressed.length);
    bytes.set(header.getBytes());
    bytes.set(compressed, header.index);
    return { bytes, uncompressedBytes: header.index + bodyBytes };
  }

  /** Only once nothing reads its pages any more. */
  release(): void {
    this.#spare.push(...this.#blocks.splice(0));
    this.#free = Buffer.alloc(0);
  }

  #allocate(length: number): Buffer {
    this.bytes += length;
    if (length > MOST_SHARED_BYTES) return Buffer.allocUnsafeSlow(length);
    if (length > this.#free.length) {
      this.bytes += this.#free.length;
      this.#free = this.#spare.pop() ?? Buffer.allocUnsafeSlow(BLOCK_BYTES);
      this.#blocks.push(this.#free);
    }
    const bytes = this.#free.subarray(0, length);
    this.#free = this.#free.subarray(length);
    return bytes;
  }

  #emptyScratch(): ByteWriter {
    this.#scratch.index = this.#scratch.offset = 0;
    return this.#scratch;
  }
}
