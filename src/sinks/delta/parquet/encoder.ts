import type { ByteWriter } from 'hyparquet-writer';
import type { ParquetLibrary } from './library.js';

/** One level for each value or null, and the highest that one may be. */
export interface Levels {
  readonly levels: Uint8Array;
  readonly max: number;
}

export interface Page {
  readonly bytes: Buffer;
  readonly uncompressedBytes: number;
}

/** Compresses pages for the files of one batch, and counts the memory that they hold. */
export class Encoder {
  bytes = 0;
  readonly library: ParquetLibrary;
  readonly #scratch: ByteWriter;

  constructor(library: ParquetLibrary) {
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
    const bytes = Buffer.concat([header.getBytes(), compressed]);
    this.bytes += bytes.length;
    return { bytes, uncompressedBytes: header.index + bodyBytes };
  }

  #emptyScratch(): ByteWriter {
    this.#scratch.index = this.#scratch.offset = 0;
    return this.#scratch;
  }
}
