/**
 * Writes a batch by way of a temporary table: for upserts, defaults and casts, and to find the rows that a table refuses.
 *
 * An upsert may touch a row only once in a statement. So of a key's rows only the last of each form and partition is
 * kept, and those are numbered in their order. Each *round* then writes the rows of one number, a form at a time.
 */
import { createHash } from 'node:crypto';
import { now } from '../../base/clock.js';
import { ValueError } from '../errors.js';
import { isServerError, type Connection, type ServerError } from './connection.js';
import { Deletions, type KeyedRow } from './deletions.js';
import { DELETION, type Field, type Layout } from './layout.js';
import { quoted, quotedList } from './names.js';

/** Bad data, broken constraints, values past a limit, and a trigger's `raise`. */
const REFUSALS = /^(22|23|54|P0001)/;
/** The search ends once it has found some rows and taken this long. The next try of the batch goes on with it. */
const SEARCH_MS = 5_000;
/** Each step goes through all staged rows. For more steps than this, the rows are first copied to a table with an index. */
const FEW_STEPS = 8;
const STEPS = 'pg_temp.drover_steps';

export function isRefusal(error: unknown): error is ServerError {
  return isServerError(error) && REFUSALS.test(error.code);
}

/** What a batch holds. */
export interface Contents {
  readonly count: number;
  readonly isDeleting: boolean;
}

/** Its columns are `c0`, `c1` and so on, so that none can have the name of `place` or `form`. */
export class Staging {
  readonly #connection: Connection;
  readonly #layout: Layout;
  readonly #definition: string;
  readonly #name: string;
  readonly #deletions: Deletions;

  constructor(connection: Connection, layout: Layout) {
    const columns = layout.fields.map(
      ({ type, encoding }, index) => `c${index} ${encoding.isCast ? 'text' : type.sql}`,
    );
    this.#connection = connection;
    this.#layout = layout;
    this.#deletions = new Deletions(connection, layout.table);
    this.#definition = ['place integer generated always as identity', "form text default ''", ...columns].join(', ');
    // Behind a pooler, the session may have served another table.
    this.#name = `pg_temp.drover_${createHash('sha256').update(this.#definition).digest('hex').slice(0, 32)}`;
  }

  /** The rows get their places, from 1. */
  async load(chunks: readonly Buffer[]): Promise<void> {
    const { fields, hasForms } = this.#layout;
    const name = this.#name;
    await this.#connection.query(
      `create temporary table if not exists ${name} (${this.#definition}) on commit delete rows;
       select setval(pg_get_serial_sequence('${name}', 'place'), 1, false)`,
    );
    const columns = [...fields.map((_, index) => `c${index}`), ...(hasForms ? ['form'] : [])];
    await this.#connection.copy(`${name} (${columns.join()})`, chunks);
  }

  /** Writes the loaded rows into the table, but for those that it refuses. Gives those, by their index from 0. */
  async apply({ count, isDeleting }: Contents): Promise<Map<number, ValueError>> {
    const refused = new Map<number, ValueError>();
    const deadline = now() + SEARCH_MS;
    const attempt = async (first: number, last: number): Promise<void> => {
      if (refused.size > 0 && now() > deadline) return;
      const error = await this.#refusalOf(() => this.#write(`place between ${first} and ${last}`));
      if (!error) return;
      if (first === last) return void refused.set(first - 1, await this.#explain(error, first));
      if (last - first + 1 === count)
        await this.#connection.query(
          `create index if not exists ${this.#name.split('.')[1]}_place on ${this.#name} (place)`,
        );
      const middle = (first + last) >> 1;
      await attempt(first, middle);
      await attempt(middle + 1, last);
    };
    if (this.#layout.order) await this.#deletions.begin({ isDeleting });
    // A deferred constraint would fail the commit, and name no row.
    await this.#connection.query('set constraints all immediate');
    await attempt(1, count);
    return refused;
  }

  /** Undoes the work if the table refuses it. */
  async #refusalOf(work: () => Promise<unknown>): Promise<ServerError | undefined> {
    await this.#connection.query('savepoint attempt');
    const error = await work().then(
      () => undefined,
      (thrown: unknown) => {
        if (!isRefusal(thrown)) throw thrown;
        return thrown;
      },
    );
    await this.#connection.query(`${error ? 'rollback to attempt; ' : ''}release attempt`);
    return error;
  }

  async #write(range: string): Promise<void> {
    const { key, hasForms } = this.#layout;
    const connection = this.#connection;
    const rows = key ? this.#inRounds(range) : `(select *, 1 as round from ${this.#name} where ${range})`;
    const steps = hasForms
      ? await connection.query<{ round: string; form: string }>(
          `select distinct round, form from ${rows} staged order by round`,
        )
      : [{ round: '1', form: '' }];
    const isIndexed = steps.length > FEW_STEPS;
    if (isIndexed) await connection.query(`create table ${STEPS} as ${rows}; create index on ${STEPS} (round, form)`);
    const source = `${isIndexed ? STEPS : rows} staged where staged.round = $1 and staged.form = $2`;
    for (const { round, form } of steps) {
      for (const statement of form === DELETION ? this.#delete(source) : [this.#insert(source, form)])
        await connection.query(statement, [round, form]);
    }
    if (isIndexed) await connection.query(`drop table ${STEPS}`);
  }

  /** It has no join: with no statistics of a temporary table, the server would compare each row with every other. */
  #inRounds(range: string): string {
    const key = this.#keyFields.map((field) => this.#valueOf(field)).join();
    const partition = this.#fieldsNamed(['_topic', '_partition']).map((field) => this.#valueOf(field));
    const group = [key, 'form', ...partition].join();
    return `(
      select *, row_number() over (partition by ${key} order by place) as round from (
        select distinct on (${group}) * from ${this.#name} staged where ${range} order by ${group}, place desc
      ) staged
    )`;
  }

  #insert(source: string, form: string): string {
    const { table, key } = this.#layout;
    const fields = this.#layout.fieldsOf(form);
    const names = fields.map(({ name }) => name);
    const values = fields.map((field) => this.#valueOf(field));
    const insert = `insert into ${table.sql} as target ${names.length > 0 ? `(${quotedList(names)})` : ''} select ${values.join()} from ${source}`;
    if (!key) return insert;
    const updates = names
      .filter((name) => !key.includes(name))
      .map((name) => `${quoted(name)} = excluded.${quoted(name)}`);
    const isLater = this.#isLater(({ name }) => `excluded.${quoted(name)}`);
    const action = updates.length > 0 ? `update set ${updates.join()} where ${isLater}` : 'nothing';
    // Workers that take their locks in one order cannot deadlock.
    const order = this.#keyFields.map((field) => this.#valueOf(field)).join();
    const keyed = this.#keyedRow;
    const isLive = keyed ? this.#deletions.isNotDeleted(keyed) : 'true';
    return `${insert} and ${isLive} order by ${order} on conflict (${quotedList(key)}) do ${action}`;
  }

  #delete(source: string): string[] {
    const matches = this.#keyFields.map((field) => `target.${quoted(field.name)} = ${this.#valueOf(field)}`);
    const isLater = this.#isLater((field) => this.#valueOf(field));
    const keyed = this.#keyedRow;
    return [
      `delete from ${this.#layout.table.sql} as target using ${source} and ${matches.join(' and ')} and ${isLater}`,
      ...(keyed ? [this.#deletions.insertFrom(source, keyed)] : []),
    ];
  }

  /** Within a partition the order is that of reading. Between two, only the timestamps give one. */
  #isLater(newValueOf: (field: Field) => string): string {
    const { order } = this.#layout;
    if (!order) return 'true';
    const isSame = order.source.map((field) => `target.${field.name} = ${newValueOf(field)}`);
    return `((${isSame.join(' and ')}) or target._timestamp <= ${newValueOf(order.timestamp)}) is not false`;
  }

  get #keyedRow(): KeyedRow | undefined {
    const { order } = this.#layout;
    if (!order) return undefined;
    const listOf = (fields: readonly Field[]): string => fields.map((field) => this.#valueOf(field)).join();
    const timestamp = this.#valueOf(order.timestamp);
    const isMs = order.timestamp.encoding.type.kind === 'long';
    return {
      key: listOf(this.#keyFields),
      source: `concat_ws('-', ${listOf(order.source)})`,
      timestampMs: isMs ? timestamp : `(extract(epoch from ${timestamp}) * 1000)::bigint`,
    };
  }

  /** The server's message may quote a value, so only names are taken from it. */
  async #explain({ code, column, constraint, dataType }: ServerError, place: number): Promise<ValueError> {
    const { table, fields } = this.#layout;
    const named =
      column ??
      fields.find(({ declaredType }) => declaredType === dataType)?.name ??
      table.constraints.find(({ name }) => name === constraint)?.columns?.join(', ');
    if (constraint !== undefined) return new ValueError(named ?? '', `breaks the constraint '${constraint}' (${code})`);
    for (const field of fields.filter(({ encoding }) => encoding.isCast)) {
      const cast = `select ${this.#valueOf(field)} from ${this.#name} staged where place = ${place}`;
      if (await this.#refusalOf(() => this.#connection.query(cast)))
        return new ValueError(field.name, `is no ${field.type.sql}`);
    }
    return new ValueError(named ?? '', `is refused by PostgreSQL with the code ${code}`);
  }

  get #keyFields(): Field[] {
    return this.#fieldsNamed(this.#layout.key ?? []);
  }

  #fieldsNamed(names: readonly string[]): Field[] {
    return this.#layout.fields.filter(({ name }) => names.includes(name));
  }

  #valueOf(field: Field): string {
    return `staged.c${this.#layout.fields.indexOf(field)}${field.encoding.isCast ? `::${field.type.sql}` : ''}`;
  }
}
