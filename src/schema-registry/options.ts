import { ifReadable, InvalidOptionError } from '../base/errors.js';
import {
  boolean,
  checkOptions,
  defaulting,
  duration,
  integer,
  isObject,
  type Rule,
  type Rules,
} from '../base/options.js';
import type { TlsOptions } from '../network/tls-options.js';
import { settingsRules, type SerdeDefaults } from './serde-options.js';
import { validateHeaderName, validateHeaderValue } from 'node:http';

/** Basic authentication, or a bearer token. A callback is asked before each request. */
export type RegistryAuth =
  | { readonly username: string; readonly password: string }
  | { readonly token: string | (() => string | PromiseLike<string>) };

export interface SchemaRegistryOptions {
  /** One, or several of the same registry, as an array or with commas between. Each may hold `user:password@`. */
  readonly url: string | readonly string[];
  /** Wins over credentials in a URL. */
  readonly auth?: RegistryAuth;
  /** For `https` URLs. */
  readonly tls?: TlsOptions;
  /** Sent with each request. */
  readonly headers?: Readonly<Record<string, string>>;
  /** Of one request. Default: 10,000. */
  readonly timeoutMs?: number;
  /** How long a write keeps trying while the registry is unavailable. A consumer never gives up. Default: 30,000. */
  readonly retryTimeoutMs?: number;
  /** The most schemas that the registry, and each serde, keeps. Default: 1,000. */
  readonly cacheSize?: number;
  readonly serdeDefaults?: SerdeDefaults;
}

/** One of the registry's addresses. */
export interface Endpoint {
  /** Without credentials or a final slash, and so fit for messages. */
  readonly base: string;
  readonly auth: RegistryAuth | undefined;
}

const object: Rule = { expected: 'an object', accepts: isObject };

export const registryRules = {
  // `endpointsOf` checks it. Like the next three, it may hold a password.
  url: { expected: 'anything', accepts: () => true },
  auth: { expected: '{ username, password } or { token }', accepts: isAuth, isSecret: true },
  tls: { ...object, isSecret: true },
  headers: { expected: 'an object of HTTP headers, each a string of one line', accepts: areHeaders, isSecret: true },
  timeoutMs: defaulting(integer(1), 10_000),
  retryTimeoutMs: defaulting(duration, 30_000),
  cacheSize: defaulting(integer(1), 1_000),
  serdeDefaults: object,
} satisfies Rules<SchemaRegistryOptions>;

export function checkRegistryOptions(options: SchemaRegistryOptions): void {
  if (!isObject(options)) throw new InvalidOptionError('SchemaRegistry takes an object of options, as in { url }.');
  checkOptions('SchemaRegistry', options, registryRules);
  const { serdeDefaults = {} }: SchemaRegistryOptions = options;
  checkOptions('serdeDefaults', serdeDefaults, { key: object, value: object, validateOnRead: boolean });
  for (const part of ['key', 'value'] as const)
    checkOptions(`serdeDefaults.${part}`, serdeDefaults[part] ?? {}, settingsRules);
}

export function endpointsOf({ url, auth }: SchemaRegistryOptions): Endpoint[] {
  // A password may hold a comma too.
  const urls: unknown = typeof url === 'string' ? url.split(/,\s*(?=https?:)/i) : url;
  if (!Array.isArray(urls) || urls.length === 0) throw badUrl();
  return urls.map((text: unknown) => {
    if (typeof text !== 'string' || !URL.canParse(text)) throw badUrl();
    const { protocol, origin, pathname, search, hash, username, password } = new URL(text);
    // An unescaped slash in a password would turn the rest of it into the path.
    if (!/^https?:$/.test(protocol) || search || hash || pathname.includes('@')) throw badUrl();
    const own = username || password ? { username: unescaped(username), password: unescaped(password) } : undefined;
    return { base: origin + pathname.replace(/\/+$/, ''), auth: auth ?? own };
  });
}

export function isToken(value: unknown): value is string {
  return typeof value === 'string' && /^[!-~]+$/.test(value);
}

function isAuth(auth: unknown): boolean {
  if (!isObject(auth)) return false;
  const names = Object.keys(auth).sort().join();
  if (names === 'token') return typeof auth.token === 'function' || isToken(auth.token);
  return names === 'password,username' && typeof auth.username === 'string' && typeof auth.password === 'string';
}

function areHeaders(headers: unknown): boolean {
  const isValid = ([name, value]: [string, unknown]): boolean => {
    validateHeaderName(name);
    validateHeaderValue(name, String(value));
    return typeof value === 'string';
  };
  return isObject(headers) && ifReadable(() => Object.entries(headers).every(isValid)) === true;
}

function unescaped(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw badUrl();
  }
}

function badUrl(): InvalidOptionError {
  return new InvalidOptionError(
    "The Schema Registry's URL must be like 'http://localhost:8081' or 'https://user:password@host', " +
      'with any special character of the password percent-encoded.',
  );
}
