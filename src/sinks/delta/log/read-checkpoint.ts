import type { AsyncBuffer, Compressors, FileMetaData } from 'hyparquet';
import { KafkaError, messageOf } from '../../../base/errors.js';
import { decompress, loadCodec } from '../../../records/compression/codecs.js';
import type { ParquetLibrary } from '../parquet/library.js';
import type { Store } from '../stores/store.js';
import { damaged, type Action } from './actions.js';
import { present } from './segment.js';

/** Besides snappy, which the library has. */
const CODECS = { GZIP: 'gzip', ZSTD: 'zstd' } as const;

/** Gives a checkpoint's actions of some kinds, a row group at a time. The columns of other kinds are not fetched. */
export async function* readCheckpoint(
  { store, parquet }: { readonly store: Store; readonly parquet: ParquetLibrary },
  parts: readonly string[],
  kinds: readonly string[],
  signal: AbortSignal,
): AsyncGenerator<Action[]> {
  for (const path of parts) {
    try {
      const file = await remoteFile(store, path, signal);
      const metadata = await parquet.readFooter(file);
      const compressors = await compressorsFor(metadata);
      let rowStart = 0;
      for (const group of metadata.row_groups) {
        const rowEnd = rowStart + Number(group.num_rows);
        const names = new Set(group.columns.map((column) => column.meta_data?.path_in_schema[0]));
        const columns = kinds.filter((kind) => names.has(kind));
        yield (await parquet.readRows({ file, metadata, columns, rowStart, rowEnd, compressors })) as Action[];
        rowStart = rowEnd;
      }
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof KafkaError) throw error;
      throw damaged(store.name, `${path} cannot be read (${messageOf(error)})`, error);
    }
  }
}

async function remoteFile(store: Store, path: string, signal: AbortSignal): Promise<AsyncBuffer> {
  const byteLength = present(store, path, await store.size(path, signal));
  return {
    byteLength,
    async slice(start, end = byteLength) {
      if (end <= start) return new ArrayBuffer(0);
      return new Uint8Array(present(store, path, await store.read(path, signal, { start, end }))).buffer;
    },
  };
}

async function compressorsFor({ row_groups: groups }: FileMetaData): Promise<Compressors> {
  const compressors: Compressors = {};
  for (const name of ['GZIP', 'ZSTD'] as const) {
    if (!groups.some(({ columns }) => columns.some((column) => column.meta_data?.codec === name))) continue;
    await loadCodec(CODECS[name]);
    // A page may be empty, but a limit cannot be 0. The result is copied, since the library keeps views of it.
    compressors[name] = (bytes, length) => new Uint8Array(decompress(CODECS[name], Buffer.from(bytes), length || 1));
  }
  return compressors;
}
