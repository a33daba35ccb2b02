/**
 * An open Delta table. A commit writes its data files under new names, and then one entry of the log that adds them and
 * sets the offsets. The offsets are compared at the very version that the entry follows, and again after each lost race.
 */
import { setMaxListeners } from 'node:events';
import type { Logger } from '../../base/logger.js';
import { scoped, sharedAbortController } from '../../base/wait.js';
import { unavailable } from '../errors.js';
import type { Column } from '../schema/columns.js';
import type { OffsetChange, SinkBatch, SinkTable, StoredOffset } from '../sink.js';
import { DataFiles } from './data-files.js';
import { checkFeatures } from './features.js';
import type { Metadata } from './log/actions.js';
import { Checkpoints } from './log/checkpoints.js';
import type { Log } from './log/log.js';
import { areExpected, storedOffsets, txnOf } from './offsets.js';
import { Encoder } from './parquet/encoder.js';
import { Partitioning } from './partitioning.js';
import { columnsOf, fieldsOf } from './schema.js';

const DEFAULT_LEAVES_WITH_STATISTICS = 32;
/** VACUUM deletes old files that no commit names, so a process that was frozen must not name its files afterwards. */
const MAX_FILE_AGE_MS = 3_600_000;
const OPERATION = { operation: 'STREAMING UPDATE', operationParameters: { outputMode: 'Append' }, isBlindAppend: true };

export class DeltaTable implements SinkTable {
  readonly columns: readonly Column[];
  readonly #log: Log;
  readonly #metadata: Metadata;
  readonly #partitioning: Partitioning;
  readonly #checkpoints: Checkpoints;
  readonly #spareBlocks: Buffer[] = [];
  readonly #closing = sharedAbortController();

  constructor(log: Log, metadata: Metadata, logger: Logger) {
    const { name } = log.store;
    this.#partitioning = new Partitioning(columnsOf(name, fieldsOf(name, metadata)), metadata.partitionColumns);
    this.columns = this.#partitioning.rowColumns;
    this.#log = log;
    this.#metadata = metadata;
    this.#checkpoints = new Checkpoints(log, logger);
  }

  offsets({ signal }: { readonly signal: AbortSignal }): Promise<StoredOffset[]> {
    return this.#whileOpen(signal, async (either) => {
      await this.#log.update(either);
      return storedOffsets(this.#log);
    });
  }

  batch(): SinkBatch {
    const files = new DataFiles(new Encoder(this.#log.parquet, this.#spareBlocks), this.#partitioning);
    return {
      get bytes() {
        return files.bytes;
      },
      add: (row, { timestamp }) => files.add(row, timestamp),
      commit: (offsets, { signal }) => this.#whileOpen(signal, (either) => this.#commit(files, offsets, either)),
    };
  }

  async close(): Promise<void> {
    this.#closing.abort(unavailable(`The Delta table ${this.#log.store.name} was closed.`));
    await this.#checkpoints.close();
    this.#log.store.close();
  }

  async #commit(files: DataFiles, offsets: readonly OffsetChange[], signal: AbortSignal): Promise<boolean> {
    const log = this.#log;
    const startedAt = Date.now();
    const actions = [...offsets.map(txnOf), ...(await files.write(log.store, this.#leavesWithStatistics, signal))];
    for (;;) {
      await log.update(signal);
      const metadata = this.#metadataIfSameColumns();
      if (!metadata || !areExpected(log, offsets) || Date.now() - startedAt > MAX_FILE_AGE_MS) {
        await files.remove(log.store, signal);
        return false;
      }
      if (await log.append(OPERATION, actions, signal)) {
        this.#checkpoints.afterCommit(metadata);
        return true;
      }
    }
  }

  #metadataIfSameColumns(): Metadata | undefined {
    const { definition, store } = this.#log;
    if (!definition) return undefined;
    const { protocol, metadata } = definition;
    checkFeatures(store.name, protocol, metadata);
    const shapeOf = ({ id, schemaString, partitionColumns }: Metadata): string =>
      JSON.stringify([id, schemaString, partitionColumns]);
    return shapeOf(metadata) === shapeOf(this.#metadata) ? metadata : undefined;
  }

  get #leavesWithStatistics(): number {
    const count = Number(this.#metadata.configuration?.['delta.dataSkippingNumIndexedCols'] ?? NaN);
    if (!Number.isInteger(count)) return DEFAULT_LEAVES_WITH_STATISTICS;
    return count < 0 ? Infinity : count;
  }

  #whileOpen<T>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return scoped({ signals: [signal, this.#closing.signal] }, (either) => {
      // Several requests listen to it at once.
      setMaxListeners(0, either);
      return work(either);
    });
  }
}
