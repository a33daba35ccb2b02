import type { Column, Row } from '../../schema/columns.js';
import type { Encoder } from './encoder.js';
import type { Leaf } from './leaf.js';
import type { RowGroup } from './library.js';
import { Layout } from './nesting.js';

const MAGIC = Buffer.from('PAR1');

export interface FileContent {
  readonly parts: readonly Uint8Array[];
  readonly size: number;
}

/** A Parquet file that is built in memory, row by row. */
export class ParquetFile {
  rows = 0;
  readonly #encoder: Encoder;
  readonly #layout: Layout;
  readonly #parts: Uint8Array[] = [MAGIC];
  readonly #groups: RowGroup[] = [];
  #size = MAGIC.length;
  #rowsInGroups = 0;

  constructor(encoder: Encoder, columns: readonly Column[]) {
    this.#encoder = encoder;
    this.#layout = new Layout(encoder, columns);
  }

  /** In the order of the schema. */
  get leaves(): readonly Leaf[] {
    return this.#layout.leaves;
  }

  add(row: Row): void {
    this.#layout.root.add(row, 0);
    this.rows++;
  }

  endRowGroup(): void {
    if (this.rows === this.#rowsInGroups) return;
    const columns = this.leaves.map((leaf) => {
      const { parts, metadata } = leaf.takeChunk(this.#size);
      for (const part of parts) this.#parts.push(part);
      this.#size += Number(metadata.total_compressed_size);
      return { file_offset: metadata.data_page_offset, meta_data: metadata };
    });
    this.#groups.push({
      columns,
      num_rows: BigInt(this.rows - this.#rowsInGroups),
      total_byte_size: columns.reduce((sum, column) => sum + column.meta_data.total_uncompressed_size, 0n),
    });
    this.#rowsInGroups = this.rows;
  }

  finish(): FileContent {
    this.endRowGroup();
    const { ByteWriter, writeFooter } = this.#encoder.library;
    const footer = new ByteWriter();
    writeFooter(footer, {
      version: 1,
      created_by: 'drover',
      schema: this.#layout.schema,
      num_rows: BigInt(this.rows),
      row_groups: this.#groups,
      metadata_length: 0,
    });
    footer.appendBytes(MAGIC);
    return { parts: [...this.#parts, footer.getBytes()], size: this.#size + footer.index };
  }
}
