/**
 * hyparquet reads checkpoints. Of hyparquet-writer, only the parts that encode levels, page headers and the footer are
 * used: its main function takes arrays of values, which a batch would have to keep as objects.
 */
import type { parquetMetadataAsync, parquetReadObjects } from 'hyparquet';
import type { ByteWriter } from 'hyparquet-writer';
import type { writePageHeader } from 'hyparquet-writer/src/datapage.js';
import type { writeRleBitPackedHybrid } from 'hyparquet-writer/src/encoding.js';
import type { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { classOf, KafkaError, systemCodeOf } from '../../../base/errors.js';
import { missingLibrary } from '../../errors.js';

/** The writer has its own release of hyparquet, whose types differ from the reader's. */
type Footer = Parameters<typeof writeMetadata>[1];
export type SchemaElement = Footer['schema'][number];
export type RowGroup = Footer['row_groups'][number];
export type ColumnMetaData = NonNullable<RowGroup['columns'][number]['meta_data']>;

export interface ParquetLibrary {
  readonly ByteWriter: typeof ByteWriter;
  readonly writePageHeader: typeof writePageHeader;
  readonly writeLevels: typeof writeRleBitPackedHybrid;
  readonly writeFooter: typeof writeMetadata;
  readonly readFooter: typeof parquetMetadataAsync;
  readonly readRows: typeof parquetReadObjects;
  readonly compress: (bytes: Uint8Array) => Buffer;
}

export async function loadParquet(): Promise<ParquetLibrary> {
  const writer = await import('hyparquet-writer').catch(unloadable('hyparquet-writer'));
  const reader = await import('hyparquet').catch(unloadable('hyparquet'));
  return {
    ByteWriter: writer.ByteWriter,
    writePageHeader: (await import('hyparquet-writer/src/datapage.js')).writePageHeader,
    writeLevels: (await import('hyparquet-writer/src/encoding.js')).writeRleBitPackedHybrid,
    writeFooter: (await import('hyparquet-writer/src/metadata.js')).writeMetadata,
    readFooter: reader.parquetMetadataAsync,
    readRows: reader.parquetReadObjects,
    compress: (await import('snappy')).compressSync,
  };
}

/** Drover's build loads packages with `require`. Where that cannot take an ES module, installing again would not help. */
function unloadable(name: string): (cause: unknown) => never {
  return (cause) => {
    if (systemCodeOf(cause) !== 'ERR_REQUIRE_ESM' && classOf(cause) !== 'SyntaxError')
      return missingLibrary(name, 'Delta Lake')(cause);
    throw new KafkaError(
      'LIBRARY_MISSING',
      `Delta Lake needs the package '${name}', an ES module, which require() cannot load here. ` +
        'Use Node 20.19, 22.12 or later, outside Jest.',
      { cause },
    );
  };
}
