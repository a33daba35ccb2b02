import { InvalidOptionError } from '../../base/errors.js';
import { checkToken } from '../../base/http/guards.js';
import { arrayOf, boolean, checkOptions, integer, text, type Rules } from '../../base/options.js';
import { serdeRule, type Serde } from '../../records/serde.js';

export interface LagServerOptions {
  /** 0 takes a free one. Default: 9308. */
  readonly port?: number;
  /** Whoever can reach this address can read all names and figures: there is no login. Default: `'127.0.0.1'`. */
  readonly host?: string;
  /** Lets the page show the oldest unread record of a group's partition. Off loopback it needs `token`. Default: false. */
  readonly showRecords?: boolean;
  /** What a request for a record must send as its bearer token: at least 16 visible ASCII characters. */
  readonly token?: string;
  /** Decodes the keys and values that name a schema, as `registry.any()` does. */
  readonly registrySerde?: Serde<unknown>;
  /** For the commands that the page offers, a word each. All visitors see them. Default: `--bootstrap-server` and the brokers. */
  readonly connectionFlags?: readonly string[];
}

const rules: Rules<LagServerOptions> = {
  port: integer(0, 65_535),
  host: text,
  showRecords: boolean,
  // Checked below, by a message that does not quote it.
  token: { expected: 'a string', accepts: () => true },
  registrySerde: serdeRule,
  connectionFlags: arrayOf('an array of strings', (word) => typeof word === 'string'),
};

export function checkServerOptions(options: LagServerOptions): void {
  checkOptions('serveLag', options, rules);
  if (options.token !== undefined) checkToken(options.token);
  for (const name of ['token', 'registrySerde'] as const) {
    if (options[name] !== undefined && !options.showRecords)
      throw new InvalidOptionError(`The option '${name}' is only for records, so it needs 'showRecords'.`);
  }
}
