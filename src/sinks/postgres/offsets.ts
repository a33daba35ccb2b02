/**
 * The table `drover_offsets`, of which each schema with a sink's table has one. docs/internals/formats.md describes it.
 * A row names its table as a `regclass`, so that it follows a rename and a dump, and is not taken for a later table's.
 */
import { KafkaError } from '../../base/errors.js';
import { unusable } from '../errors.js';
import type { OffsetChange, StoredOffset } from '../sink.js';
import type { CatalogTable } from './catalog.js';
import type { Connection } from './connection.js';
import { quoted } from './names.js';

const VERSION = '1';

const DEFINITION = `(
  table_id regclass not null, table_name text not null, topic text not null, topic_id text not null,
  partition integer not null, group_id text not null, next_offset bigint not null, version integer not null,
  primary key (table_id, topic, topic_id, partition)
)`;

interface OffsetRow {
  readonly topic: string;
  readonly topic_id: string;
  readonly partition: string;
  readonly group_id: string;
  readonly next_offset: string;
  readonly version: string;
}

export class Offsets {
  readonly #connection: Connection;
  readonly #table: CatalogTable;
  readonly #sql: string;

  constructor(connection: Connection, table: CatalogTable) {
    this.#connection = connection;
    this.#table = table;
    this.#sql = `${quoted(table.schema)}.drover_offsets`;
  }

  /** Creates the table of offsets if need be, and makes sure that a table without offsets has none of a topic's records. */
  async prepare({ isNew, isUpsert }: { readonly isNew: boolean; readonly isUpsert: boolean }): Promise<void> {
    const [connection, { oid, name, sql, columns }] = [this.#connection, this.#table];
    const exists = async (query: string, values?: unknown[]) =>
      (await connection.query(`${query} limit 1`, values)).length > 0;
    if (!(await connection.hasTable(this.#sql))) await connection.query(`create table ${this.#sql} ${DEFINITION}`);
    if (isNew) await connection.query(`delete from ${this.#sql} where table_id = $1::oid`, [oid]);
    if ((await this.read()).length > 0) return;

    const ofDropped = `from ${this.#sql} where table_name = $1 and not exists (select from pg_class where oid = table_id)`;
    const hasTopic = columns.some((column) => column.name === '_topic');
    const filter = (await exists(`select ${ofDropped}`, [name])) ? 'true' : hasTopic && '_topic is not null';
    // The offsets are read again, since another worker may have made its first commit meanwhile.
    if (
      filter &&
      !isUpsert &&
      (await exists(`select from ${sql} where ${filter}`)) &&
      (await this.read()).length === 0
    ) {
      throw new KafkaError(
        'SINK_OFFSETS_INVALID',
        `The table ${sql} holds a sink's rows, but ${this.#sql} has no offsets for it, as after a restore or a copy ` +
          'of that table alone. Reading from the beginning would repeat them. Empty the table, or give it its offsets.',
      );
    }
    if (filter === 'true') await connection.query(`delete ${ofDropped}`, [name]);
  }

  async read(): Promise<StoredOffset[]> {
    const rows = await this.#connection.query<OffsetRow>(`select * from ${this.#sql} where table_id = $1::oid`, [
      this.#table.oid,
    ]);
    return rows.map((row) => {
      if (row.version !== VERSION)
        throw unusable(
          `${this.#sql} has offsets of version ${row.version}, which a later Drover wrote. Upgrade this one.`,
        );
      const { topic, topic_id: topicId, group_id: groupId } = row;
      return {
        topic,
        topicId: topicId || null,
        partition: Number(row.partition),
        groupId,
        offset: BigInt(row.next_offset),
      };
    });
  }

  /** False unless each is as expected. A rival waits for the rows that this has changed, and then matches none. */
  async change(changes: readonly OffsetChange[]): Promise<boolean> {
    const rows = changes.map(({ topic, topicId, partition, groupId, offset, expected }) => ({
      topic,
      topic_id: topicId ?? '',
      partition,
      group_id: groupId,
      next_offset: String(offset),
      expected: expected?.toString(),
    }));
    const changed = await this.#connection.query(
      `with change as (
        select * from json_to_recordset($3)
          as change(topic text, topic_id text, partition integer, group_id text, next_offset bigint, expected bigint)
      ), updated as (
        update ${this.#sql} stored set next_offset = change.next_offset, table_name = $2 from change
        where stored.table_id = $1::oid and stored.next_offset = change.expected
          and (stored.topic, stored.topic_id, stored.partition) = (change.topic, change.topic_id, change.partition)
        returning 1
      ), inserted as (
        insert into ${this.#sql} (table_id, table_name, topic, topic_id, partition, group_id, next_offset, version)
        select $1::oid, $2, topic, topic_id, partition, group_id, next_offset, ${VERSION} from change where expected is null
        on conflict do nothing returning 1
      )
      select from updated union all select from inserted`,
      [this.#table.oid, this.#table.name, JSON.stringify(rows)],
    );
    return changed.length === changes.length;
  }
}
