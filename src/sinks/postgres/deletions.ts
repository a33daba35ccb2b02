/**
 * The table `drover_deletions`, which remembers when an upsert deleted a key. docs/internals/formats.md describes it.
 *
 * A key is in two partitions once its topic has gained some, and its tombstone may be read before its older value. The
 * deleted row has no timestamp left to compare that value with, so this table keeps it.
 */
import type { CatalogTable } from './catalog.js';
import type { Connection } from './connection.js';
import { quoted } from './names.js';

/** How far one partition may be read behind another. It is as long as Kafka keeps a record by default. */
const KEPT_FOR = '7 days';
/** The first half of the advisory lock's number: the letters of "drov". The second is the table's. */
const LOCK_CLASS = 0x64726f76;

/** A staged row's values, as SQL. */
export interface KeyedRow {
  readonly key: string;
  /** Its topic and partition. */
  readonly source: string;
  readonly timestampMs: string;
}

export class Deletions {
  readonly #connection: Connection;
  readonly #oid: string;
  readonly #sql: string;

  constructor(connection: Connection, table: CatalogTable) {
    this.#connection = connection;
    this.#oid = `${Number(table.oid)}::oid`;
    this.#sql = `${quoted(table.schema)}.drover_deletions`;
  }

  /** Creates the table of deletions if need be, and forgets those of dropped tables. */
  async prepare({ isNew }: { readonly isNew: boolean }): Promise<void> {
    const sql = this.#sql;
    if (!(await this.#connection.hasTable(sql))) {
      await this.#connection.query(
        `create table ${sql} (
          table_id regclass not null, key_hash bytea not null, source text not null, timestamp_ms bigint not null,
          written_at timestamptz not null, primary key (key_hash, table_id)
        );
        create index on ${sql} (written_at)`,
      );
    }
    await this.#connection.query(
      `delete from ${sql} where not exists (select from pg_class where oid = table_id) or (${isNew} and table_id = ${this.#oid})`,
    );
  }

  /** A transaction that deletes has the table to itself. Otherwise it and one with the older value could miss each other. */
  async begin({ isDeleting }: { readonly isDeleting: boolean }): Promise<void> {
    const lock = isDeleting ? 'pg_advisory_xact_lock' : 'pg_advisory_xact_lock_shared';
    await this.#connection.query(`select ${lock}(${LOCK_CLASS}, ${this.#oid}::integer)`);
    if (!isDeleting) return;
    await this.#connection.query(
      `delete from ${this.#sql} where table_id = ${this.#oid} and written_at < now() - interval '${KEPT_FOR}'`,
    );
  }

  /** A statement that remembers the tombstones of `rows`, which ends in a `where` clause and has no key twice. */
  insertFrom(rows: string, { key, source, timestampMs }: KeyedRow): string {
    return `insert into ${this.#sql} as known (table_id, key_hash, source, timestamp_ms, written_at)
      select ${this.#oid}, ${hashOf(key)}, ${source}, ${timestampMs}, now() from ${rows} and ${timestampMs} is not null
      on conflict (table_id, key_hash) do update
      set source = excluded.source, timestamp_ms = excluded.timestamp_ms, written_at = excluded.written_at
      where known.timestamp_ms <= excluded.timestamp_ms`;
  }

  /** A condition: no other partition has had a later tombstone for the row's key. */
  isNotDeleted({ key, source, timestampMs }: KeyedRow): string {
    // Subqueries that give a value are run once for a row. With `exists`, the server may choose a join that scans.
    return `(
      select known.source <> ${source} and known.timestamp_ms > ${timestampMs} from ${this.#sql} known
      where known.table_id = ${this.#oid} and known.key_hash = (select ${hashOf(key)})
    ) is not true`;
  }
}

/** The key itself is not kept, since its row may have been deleted to be forgotten. */
function hashOf(key: string): string {
  return `sha256(convert_to(jsonb_build_array(${key})::text, 'UTF8'))`;
}
