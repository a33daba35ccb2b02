import { randomUUID } from 'node:crypto';
import type { Row } from '../schema/columns.js';
import type { Action } from './log/actions.js';
import type { Encoder } from './parquet/encoder.js';
import { ParquetFile } from './parquet/file.js';
import type { Partitioning, PartitionValues } from './partitioning.js';
import { statisticsOf } from './statistics.js';
import type { Store } from './stores/store.js';

const WRITES_AT_ONCE = 8;
/** About what a file's schema, footer and line in the commit take, besides its leaves. */
const FILE_OVERHEAD_BYTES = 4_096;

interface DataFile {
  readonly path: string;
  readonly partitionValues: PartitionValues;
  readonly file: ParquetFile;
}

/** The files of one batch: one for each table partition that it has rows of. */
export class DataFiles {
  readonly #encoder: Encoder;
  readonly #partitioning: Partitioning;
  readonly #files = new Map<unknown, DataFile>();

  constructor(encoder: Encoder, partitioning: Partitioning) {
    this.#encoder = encoder;
    this.#partitioning = partitioning;
  }

  get bytes(): number {
    return this.#encoder.bytes;
  }

  add(row: Row, timestamp: number): void {
    const key = this.#partitioning.keyOf(row, timestamp);
    (this.#files.get(key) ?? this.#open(key, row, timestamp)).file.add(row);
  }

  /** Is called once. Returns the actions that would add the files to the table. */
  async write(store: Store, leavesWithStatistics: number, signal: AbortSignal): Promise<Action[]> {
    const actions: Action[] = [];
    await this.#each(async ({ path, partitionValues, file }) => {
      const { parts, size } = file.finish();
      await store.write(path, parts, signal);
      const stats = statisticsOf(file, this.#partitioning.fileColumns, leavesWithStatistics);
      const modificationTime = Date.now();
      actions.push({
        add: { path: encodeURI(path), partitionValues, size, modificationTime, dataChange: true, stats },
      });
    });
    this.#encoder.release();
    return actions;
  }

  /** Only for files that no commit can name. What this fails to remove is left to VACUUM. */
  async remove(store: Store, signal: AbortSignal): Promise<void> {
    await this.#each(({ path }) => store.remove(path, signal)).catch(() => undefined);
  }

  #open(key: unknown, row: Row, timestamp: number): DataFile {
    const partitionValues = this.#partitioning.valuesOf(row, timestamp);
    const path = `${this.#partitioning.folderOf(partitionValues)}part-${randomUUID()}.snappy.parquet`;
    const opened = { path, partitionValues, file: new ParquetFile(this.#encoder, this.#partitioning.fileColumns) };
    this.#files.set(key, opened);
    const textLength = Object.values(partitionValues).join().length;
    this.#encoder.bytes += FILE_OVERHEAD_BYTES + 4 * textLength;
    return opened;
  }

  async #each(work: (file: DataFile) => Promise<void>): Promise<void> {
    // The loops share a generator, so each file is taken once, and a failure in one ends them all.
    const files = (function* (all) {
      yield* all;
    })(this.#files.values());
    const loop = async (): Promise<void> => {
      for (const file of files) await work(file);
    };
    await Promise.all(Array.from({ length: WRITES_AT_ONCE }, loop));
  }
}
