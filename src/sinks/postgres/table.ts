/**
 * An open table. A commit is one transaction, which changes the offsets only after its COPY: the server does not time a
 * client out in the middle of one, so a worker that is paused there must hold no lock that its successor needs.
 */
import { RowsRefusedError } from '../errors.js';
import type { Column } from '../schema/columns.js';
import type { OffsetChange, SinkBatch, SinkTable, StoredOffset } from '../sink.js';
import { beginIfUnchanged } from './catalog.js';
import { isServerError, type Connection } from './connection.js';
import { CopyBuffer } from './copy-buffer.js';
import type { Layout } from './layout.js';
import { quotedList } from './names.js';
import { Offsets } from './offsets.js';
import { isRefusal, Staging, type Contents } from './staging.js';

const UNDEFINED_TABLE = '42P01';

export class PostgresTable implements SinkTable {
  readonly columns: readonly Column[];
  readonly key: readonly string[] | undefined;
  readonly #connection: Connection;
  readonly #layout: Layout;
  readonly #offsets: Offsets;
  readonly #staging: Staging;
  readonly #spareChunks: Buffer[] = [];

  constructor(connection: Connection, layout: Layout) {
    this.columns = layout.columns;
    this.key = layout.key;
    this.#connection = connection;
    this.#layout = layout;
    this.#offsets = new Offsets(connection, layout.table);
    this.#staging = new Staging(connection, layout);
  }

  offsets({ signal }: { readonly signal: AbortSignal }): Promise<StoredOffset[]> {
    return this.#connection.guarded('read the offsets from', signal, () => this.#offsets.read());
  }

  batch(): SinkBatch {
    const [layout, buffer] = [this.#layout, new CopyBuffer(this.#spareChunks)];
    const contents = { count: 0, isDeleting: false };
    return {
      get bytes() {
        return buffer.bytes;
      },
      add(row) {
        layout.write(buffer, row, false);
        contents.count++;
      },
      delete(row) {
        layout.write(buffer, row, true);
        contents.count++;
        contents.isDeleting = true;
      },
      commit: (changes, { signal }) =>
        this.#connection.guarded('commit to', signal, async () => {
          const hasLanded = await this.#commit(buffer.stream, contents, changes);
          buffer.release();
          return hasLanded;
        }),
    };
  }

  close(): void {
    this.#connection.close();
  }

  async #commit(chunks: readonly Buffer[], contents: Contents, changes: readonly OffsetChange[]): Promise<boolean> {
    const { count } = contents;
    const { table, isDirect } = this.#layout;
    const copy = async (): Promise<boolean> => {
      if (count > 0)
        await this.#connection.copy(`${table.sql} (${quotedList(this.columns.map(({ name }) => name))})`, chunks);
      return this.#offsets.change(changes);
    };
    const stage = async (): Promise<boolean> => {
      await this.#staging.load(chunks);
      // The fence comes first here, or a rival's copies of these rows would look like broken constraints.
      if (!(await this.#offsets.change(changes))) return false;
      const refused = await this.#staging.apply(contents);
      if (refused.size > 0) throw new RowsRefusedError(refused);
      return true;
    };
    if (!isDirect && count > 0) return this.#transaction(stage);
    return this.#transaction(copy).catch((error: unknown) => {
      if (!isRefusal(error) || count === 0) throw error;
      return this.#transaction(stage);
    });
  }

  /** Commits if the table is as it was, and the work says so. */
  async #transaction(work: () => Promise<boolean>): Promise<boolean> {
    const connection = this.#connection;
    try {
      const isUnchanged = await beginIfUnchanged(connection, this.#layout.table).catch((error: unknown) => {
        if (isServerError(error) && error.code === UNDEFINED_TABLE) return false;
        throw error;
      });
      const isDone = isUnchanged && (await work());
      await connection.query(isDone ? 'commit' : 'rollback');
      return isDone;
    } catch (error) {
      if (isRefusal(error) || error instanceof RowsRefusedError) await connection.query('rollback');
      throw error;
    }
  }
}
