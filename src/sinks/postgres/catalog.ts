/** Reads what a table is like. */
import type { Connection } from './connection.js';
import { quoted } from './names.js';
import type { CatalogType } from './types.js';

export interface CatalogColumn {
  readonly name: string;
  readonly type: CatalogType;
  /** The name of the type as declared, which may be a domain. */
  readonly declaredType: string;
  readonly isRequired: boolean;
  readonly hasDefault: boolean;
}

export interface CatalogTable {
  readonly oid: string;
  readonly schema: string;
  readonly name: string;
  /** Both, quoted. */
  readonly sql: string;
  /** An ordinary or a partitioned table whose rows outlast a crash. */
  readonly isDurable: boolean;
  /** Writing a row takes no lock that another writer of the same row would wait for, and COPY may write it. */
  readonly isPlain: boolean;
  /** Changes with the table's name and columns. */
  readonly shape: string;
  /** Those that can be written. */
  readonly columns: readonly CatalogColumn[];
  /** The columns of constraints and of unique indexes. `isKey` if an upsert can go by it. */
  readonly constraints: readonly {
    readonly name: string;
    readonly columns: string[] | null;
    readonly isKey: boolean;
  }[];
}

interface TypeRow {
  readonly oid: string;
  readonly name: string;
  readonly kind: string;
  readonly base: string;
  readonly modifier: number;
  readonly element: string | null;
  readonly isRequired: boolean;
  readonly hasDefault: boolean;
}

interface ColumnRow extends Pick<CatalogColumn, 'name' | 'isRequired' | 'hasDefault'> {
  readonly type: string;
  readonly modifier: number;
}

const OWN_COLUMNS = 'from pg_attribute a where a.attrelid = c.oid and attnum > 0 and not attisdropped';
const SHAPE = `concat_ws(' ', c.oid, c.relnamespace::regnamespace, c.relname, (
  select string_agg(concat_ws(':', attname, atttypid, atttypmod, attnotnull, atthasdef), ' ' order by attnum) ${OWN_COLUMNS}
))`;

const TABLE = `
select c.oid, nspname as schema, relname as name, ${SHAPE} as shape,
  relkind in ('r', 'p') and relpersistence = 'p' as "isDurable",
  not (relhastriggers or relrowsecurity or exists (
    select from pg_index where indrelid in (select c.oid union select relid from pg_partition_tree(c.oid))
      and (indisunique or indisexclusion)
  )) as "isPlain",
  array(
    select json_build_object('name', attname, 'type', atttypid, 'modifier', atttypmod, 'isRequired', attnotnull,
      'hasDefault', atthasdef or attidentity = 'd')
    ${OWN_COLUMNS} and attgenerated = '' and attidentity <> 'a' order by attnum
  ) as columns,
  array(
    select json_build_object('name', name, 'isKey', is_key, 'columns', (select array_agg(attname) ${OWN_COLUMNS} and attnum = any(numbers)))
    from (
      select conname as name, conkey as numbers, false as is_key from pg_constraint where conrelid = c.oid
      union all
      select relname, (indkey::int2[])[0:indnkeyatts - 1], indimmediate and indisvalid and indpred is null and indexprs is null
      from pg_index join pg_class i on i.oid = indexrelid where indrelid = c.oid and indisunique
    ) named
  ) as constraints
from pg_class c join pg_namespace n on n.oid = relnamespace where c.oid = to_regclass($1)`;

const TYPE = `
select oid, typname as name, typtype as kind, typbasetype as base, typtypmod as modifier, typnotnull as "isRequired",
  typdefault is not null as "hasDefault", case when typcategory = 'A' and typlen = -1 then nullif(typelem, 0) end as element,
  format_type(oid, $2) as sql
from pg_type where oid = $1`;

/** Undefined if there is none. `table` is quoted. */
export async function readTable(connection: Connection, table: string): Promise<CatalogTable | undefined> {
  const found = await connection.json<Omit<CatalogTable, 'columns' | 'sql'> & { columns: ColumnRow[] }>(TABLE, [table]);
  if (!found) return undefined;
  const types = new Map<string, Resolved>();
  const columns = [];
  for (const { name, type: oid, modifier, isRequired, hasDefault } of found.columns) {
    const resolved = types.get(`${oid} ${modifier}`) ?? (await readType(connection, oid, modifier));
    types.set(`${oid} ${modifier}`, resolved);
    columns.push({
      ...resolved,
      name,
      isRequired: isRequired || resolved.isRequired,
      hasDefault: hasDefault || resolved.hasDefault,
    });
  }
  return { ...found, sql: `${quoted(found.schema)}.${quoted(found.name)}`, columns };
}

/** Begins a transaction. True if the table of this name is still the one that was read, and it then stays so until the end. */
export async function beginIfUnchanged(connection: Connection, { sql, oid, shape }: CatalogTable): Promise<boolean> {
  const [row] = await connection.begin(
    `lock table ${sql} in row exclusive mode; select ${SHAPE} as shape from pg_class c where c.oid = ${Number(oid)}::oid`,
  );
  return row?.shape === shape;
}

type Resolved = Omit<CatalogColumn, 'name'>;

async function readType(connection: Connection, oid: string, modifier: number): Promise<Resolved> {
  const row = (await connection.json<TypeRow & { sql: string }>(TYPE, [oid, modifier])) as TypeRow & { sql: string };
  const { name, sql, kind, isRequired, hasDefault } = row;
  if (kind === 'd') {
    const base = await readType(connection, row.base, row.modifier);
    return { type: base.type, declaredType: name, isRequired: isRequired || base.isRequired, hasDefault };
  }
  const inner = row.element === null ? undefined : (await readType(connection, row.element, modifier)).type;
  // An array names the type of its elements, which for a domain is not that of their encoding.
  const element = inner && { ...inner, oid: Number(row.element) };
  return {
    type: { oid: Number(oid), name, sql, modifier, isEnum: kind === 'e', element },
    declaredType: name,
    isRequired,
    hasDefault,
  };
}
