import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Client } from 'pg';
import type { from } from 'pg-copy-streams';
import { codeOf, InvalidOptionError, KafkaError, messageOf, systemCodeOf } from '../../base/errors.js';
import { abortable, onAbort } from '../../base/wait.js';
import { missingLibrary, unavailable, unusable } from '../errors.js';

const CONNECT_TIMEOUT_MS = 10_000;
/** A worker that is paused in a transaction holds the locks that its successor needs. The server ends it after this long. */
const IDLE_IN_TRANSACTION = '10s';

/** Connections, rolled-back transactions, resources, shutdowns, I/O, locks, and a standby after a fail-over. */
const PASSING_STATES = /^(08|40|53|57|58|55P03|55006|25006|25P0[34])/;
const NETWORK_CODES = /^E(CONN|HOST|NET|ADDR|AI_|NOTFOUND|NOENT|PIPE|TIMEDOUT)|^ERR_STREAM/;
/** pg has no codes for these. */
const CONNECTION_MESSAGES = /terminated|not queryable|timeout|disconnected/i;

/** What the server says of a failed statement. Only `code` is sure to hold nothing of a row. */
export interface ServerError extends Error {
  readonly code: string;
  readonly column?: string;
  readonly constraint?: string;
  readonly dataType?: string;
}

export function isServerError(error: unknown): error is ServerError {
  return systemCodeOf(error) !== '' && 'severity' in (error as Error);
}

/** One connection to PostgreSQL. Its calls throw pg's errors, which `guarded` turns into Drover's. */
export class Connection {
  readonly #client: Client;
  readonly #copyFrom: typeof from;
  /** The server's last word comes as an event if no statement is running. */
  #lost: unknown;

  private constructor(client: Client, copyFrom: typeof from) {
    this.#client = client;
    this.#copyFrom = copyFrom;
    client.on('error', (error) => (this.#lost ??= error));
  }

  static async open(config: object, signal: AbortSignal): Promise<Connection> {
    const { default: pg } = await import('pg').catch(missingLibrary('pg', 'The PostgreSQL sink'));
    const { default: copy } = await import('pg-copy-streams').catch(
      missingLibrary('pg-copy-streams', 'The PostgreSQL sink'),
    );
    let client;
    try {
      client = new pg.Client({
        fallback_application_name: 'drover-sink',
        connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
        keepAlive: true,
        ...config,
        // The application may have set parsers of its own for all of pg.
        types: { getTypeParser: () => String },
      });
    } catch (error) {
      // The error may quote the password.
      const reason =
        systemCodeOf(error) === 'ENOENT'
          ? messageOf(error)
          : 'Write a character such as # or / in a password as %23 or %2F.';
      throw new InvalidOptionError(`The URL of PostgreSQL cannot be used. ${reason}`);
    }
    const connection = new Connection(client, copy.from);
    await connection.guarded('connect to', signal, () => client.connect());
    return connection;
  }

  /** Does some work, and ends the connection if that fails or the signal aborts. `action` continues "Could not ...". */
  async guarded<T>(action: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const unwatch = onAbort(signal, () => this.close());
    try {
      return await abortable(work(), signal);
    } catch (error) {
      const cause = isServerError(error) ? error : (this.#lost ?? error);
      if (codeOf(error) !== 'RECORD_DOES_NOT_FIT') this.close();
      throw signal.aborted || error instanceof KafkaError ? error : this.#errorOf(action, cause);
    } finally {
      unwatch();
    }
  }

  /** Every value comes as text, or null. */
  async query<Row = Record<string, string | null>>(sql: string, values?: readonly unknown[]): Promise<Row[]> {
    return (await this.#client.query(sql, values as unknown[] | undefined)).rows as Row[];
  }

  /** The one value of a query that gives JSON, or undefined if it gives no row. */
  async json<T>(sql: string, values: readonly unknown[]): Promise<T | undefined> {
    const [row] = await this.query<{ json: string }>(`select to_json(found) as json from (${sql}) found`, values);
    return row && (JSON.parse(row.json) as T);
  }

  /** `table` is quoted. `create table if not exists` would need the right to create it even where it does. */
  async hasTable(table: string): Promise<boolean> {
    return (await this.query('select where to_regclass($1) is not null', [table])).length > 0;
  }

  /** Begins a transaction with some statements, in one round trip. Gives the rows of the last. */
  async begin(statements: string): Promise<Record<string, string | null>[]> {
    const results = await this.#client.query<Record<string, string | null>>(
      `begin isolation level read committed; set local idle_in_transaction_session_timeout = '${IDLE_IN_TRANSACTION}';
       ${statements}`,
    );
    return [results].flat().at(-1)?.rows ?? [];
  }

  /** `target` is a table and its columns. */
  async copy(target: string, chunks: readonly Buffer[]): Promise<void> {
    await pipeline(
      Readable.from(chunks),
      this.#client.query(this.#copyFrom(`copy ${target} from stdin (format binary)`)),
    );
  }

  /** Does not wait, since the server may never answer. It rolls back what is open. */
  close(): void {
    void this.#client.end().catch(() => undefined);
    this.#client.connection.stream.destroy();
  }

  /** Without a cause, whose details may hold a row. */
  #errorOf(action: string, error: unknown): KafkaError {
    const { host, port } = this.#client;
    const code = systemCodeOf(error);
    const reason = isServerError(error) ? `${error.message} (${code})` : messageOf(error) || code;
    const isPassing = isServerError(error)
      ? PASSING_STATES.test(code)
      : NETWORK_CODES.test(code) || CONNECTION_MESSAGES.test(reason);
    return (isPassing ? unavailable : unusable)(`Could not ${action} PostgreSQL at ${host}:${port}: ${reason}.`);
  }
}
