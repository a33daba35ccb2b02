import { InvalidOptionError } from '../../base/errors.js';
import { checkDistinct, checkOptions, checkValue, isObject, suggest, text, type Rules } from '../../base/options.js';
import { unusable } from '../errors.js';
import { missingFrom, type Column } from '../schema/columns.js';
import { parseSchema, schemaRule } from '../schema/text.js';
import type { OpenRequest, Sink } from '../sink.js';
import { readTable, type CatalogTable } from './catalog.js';
import { Connection } from './connection.js';
import { Deletions } from './deletions.js';
import { Layout } from './layout.js';
import { quoted, quotedList, quotedTable } from './names.js';
import { Offsets } from './offsets.js';
import { PostgresTable } from './table.js';
import { sqlTypeOf } from './types.js';

export interface PostgresSinkOptions {
  /** `'orders'` or `'shop.orders'`, with its case as it is. */
  readonly table: string;
  /** Such as `'postgres://user:password@host:5432/database'`. Default: the variables `PGHOST`, `PGUSER` and so on. */
  readonly url?: string;
  /** More options for pg's `Client`, such as `ssl`. */
  readonly connection?: object;
  /** The columns of a new table. A table that is there gains the nullable ones that it lacks. */
  readonly schema?: string | readonly Column[];
  /** A row replaces the one that has the same values in these columns, and a tombstone deletes it. Default: rows are appended. */
  readonly upsert?: readonly string[];
}

const postgresRules = {
  table: text,
  url: {
    expected: "a URL such as 'postgres://user@host:5432/database'",
    accepts: (value) => typeof value === 'string' && /^(postgres(ql)?:\/\/|socket:|\/)/.test(value),
    isSecret: true,
  },
  connection: { expected: "an object of options for pg's Client", accepts: isObject, isSecret: true },
  schema: schemaRule,
  upsert: {
    expected: 'an array of column names that is not empty',
    accepts: (value) => Array.isArray(value) && value.length > 0 && value.every(text.accepts),
  },
} satisfies Rules<PostgresSinkOptions>;

/** Small commits cost a database little, and let it work while the next batch fills. */
const DEFAULTS = { flushIntervalMs: 1_000, bufferMemory: 16 * 1024 * 1024 };
/** Any number will do that others do not use. These are the letters of "drover". */
const SET_UP_LOCK = 0x64726f766572;
/** All who read the table queue up behind an `alter table` that waits for its lock. */
const LOCK_TIMEOUT = '5s';

/** A table in PostgreSQL. Needs the packages `pg` and `pg-copy-streams`. */
export function postgresSink(options: PostgresSinkOptions): Sink {
  checkOptions('postgresSink', options, postgresRules);
  checkValue("The postgresSink option 'table'", options.table, text);
  const { url, upsert: key } = options;
  const table = quotedTable(options.table);
  const schema = options.schema === undefined ? undefined : parseSchema(options.schema);
  checkDistinct("The postgresSink option 'upsert'", key ?? []);
  for (const { name } of schema ?? []) quoted(name);
  return {
    schema,
    defaults: DEFAULTS,
    async open(request) {
      const connection = await Connection.open(
        { ...options.connection, ...(url && { connectionString: url }) },
        request.signal,
      );
      const layout = await connection.guarded(`open ${table} in`, request.signal, () =>
        setUp(connection, table, key, request),
      );
      if (!layout) connection.close();
      return layout && new PostgresTable(connection, layout);
    },
  };
}

async function setUp(
  connection: Connection,
  name: string,
  key: readonly string[] | undefined,
  { create, add }: OpenRequest,
): Promise<Layout | undefined> {
  // Workers take turns, since two that create a table at once collide even with `if not exists`.
  await connection.begin(`select pg_advisory_xact_lock(${SET_UP_LOCK}); set local lock_timeout = '${LOCK_TIMEOUT}'`);
  const existing = await readTable(connection, name);
  if (existing && !existing.isDurable)
    throw unusable(
      `${existing.sql} is a view, or a foreign or unlogged table, so its rows cannot be kept in step with its offsets.`,
    );
  const missing = existing ? missingFrom(new Layout(existing, key).columns, add) : create;
  if (!missing) return undefined;
  if (!existing) {
    checkKey(key, missing);
    const parts = [...missing.map(definitionOf), ...(key ? [`primary key (${quotedList(key)})`] : [])];
    await connection.query(`create table ${name} (${parts.join(', ')})`);
  } else if (missing.length > 0) {
    await connection.query(
      `alter table ${name} ${missing.map((column) => `add if not exists ${definitionOf(column)}`).join(', ')}`,
    );
  }
  const table = existing && missing.length === 0 ? existing : ((await readTable(connection, name)) as CatalogTable);
  checkKey(key, table.columns);
  const hasIndex = table.constraints.some(
    ({ isKey, columns }) => isKey && columns?.length === key?.length && key?.every((each) => columns?.includes(each)),
  );
  if (key && !hasIndex)
    throw unusable(
      `An upsert needs a primary key or a unique index on just (${quotedList(key)}), which ${table.sql} lacks.`,
    );
  await new Offsets(connection, table).prepare({ isNew: !existing, isUpsert: key !== undefined });
  const layout = new Layout(table, key);
  if (layout.order) await new Deletions(connection, table).prepare({ isNew: !existing });
  await connection.query('commit');
  return layout;
}

function definitionOf({ name, type, nullable }: Column): string {
  return `${quoted(name)} ${sqlTypeOf(type)}${nullable ? '' : ' not null'}`;
}

function checkKey(key: readonly string[] | undefined, columns: readonly { readonly name: string }[]): void {
  const names = columns.map(({ name }) => name);
  const unknown = key?.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw new InvalidOptionError(`The table has no column '${unknown}' to upsert by.${suggest(unknown, names)}`);
}
