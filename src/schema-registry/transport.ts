import { now } from '../base/clock.js';
import { InvalidOptionError, isRetriable, messageOf, systemCodeOf } from '../base/errors.js';
import { printable } from '../base/formats/printable.js';
import { isObject } from '../base/options.js';
import { scoped } from '../base/wait.js';
import { checkedTls } from '../client/tls-options.js';
import { SchemaRegistryError } from './errors.js';
import { httpClient, type HttpResponse } from './http.js';
import {
  endpointsOf,
  isToken,
  registryRules,
  type Endpoint,
  type RegistryAuth,
  type SchemaRegistryOptions,
} from './options.js';

const LONGEST_PAUSE_MS = 30_000;
const TLS_FAILURE = /CERT|UNABLE_TO_|INVALID_CA|^ERR_(O?SSL|TLS)_|^EPROTO$/;

export interface Call<T> {
  readonly path: string;
  readonly body?: object;
  /** Java's client never asks this, so a gateway may turn it away in its own words. That counts as a `Refusal`. */
  readonly isOptional?: boolean;
  /** Undefined if that is not what a registry would answer. A list comes as `items`. */
  readonly read: (json: Record<string, unknown>) => T | undefined;
}

/** The registry understood, and said no. */
export class Refusal {
  /** Such as 40403. */
  readonly errorCode: number;
  readonly message: string;

  constructor(errorCode: number, message: unknown) {
    this.errorCode = errorCode;
    this.message = `error ${errorCode}${typeof message === 'string' ? `: ${printable(message.slice(0, 500))}` : ''}`;
  }
}

export type Transport = <T>(call: Call<T>) => Promise<T | Refusal>;

/** Gets a call answered by one of the registry's addresses, and tells an answer from an outage. */
export function transportFor(options: SchemaRegistryOptions, closed: AbortSignal): Transport {
  const endpoints = endpointsOf(options);
  const ownHeaders = { ...options.headers };
  const timeoutMs = options.timeoutMs ?? registryRules.timeoutMs.default;
  const http = httpClient(options.tls ? checkedTls(options.tls) : {}, closed);
  let lastGood = 0;
  /** After a `Retry-After`. */
  const pauses = new Map<Endpoint, { readonly until: number; readonly error: Error }>();

  /** Tries each address once, from the one that last answered. */
  async function ask<T>(call: Call<T>): Promise<T | Refusal> {
    let failure: unknown;
    for (const endpoint of [...endpoints.slice(lastGood), ...endpoints.slice(0, lastGood)]) {
      try {
        const answer = interpret(endpoint, await send(endpoint, call), call);
        lastGood = endpoints.indexOf(endpoint);
        return answer;
      } catch (error) {
        if (!isRetriable(error)) throw error;
        failure = error;
      }
    }
    throw failure;
  }

  async function send(endpoint: Endpoint, { path, body }: Call<unknown>): Promise<HttpResponse> {
    const pause = pauses.get(endpoint);
    if (pause && now() < pause.until) throw pause.error;
    const onTimeout = (): Error => unavailable(endpoint, `did not answer within timeoutMs (${timeoutMs} ms)`);
    try {
      return await scoped({ signals: [closed], timeoutMs, onTimeout }, async (signal) => {
        const credentials = { ...ownHeaders, ...(await authorization(endpoint.auth)) };
        const url = new URL(endpoint.base + path);
        return http({ url, body: body && JSON.stringify(body), credentials, signal });
      });
    } catch (error) {
      // A consumer would take any other class of error for a bad record.
      throw error instanceof SchemaRegistryError ? error : connectionFailure(endpoint, error);
    }
  }

  function interpret<T>(endpoint: Endpoint, response: HttpResponse, { path, read, isOptional }: Call<T>): T | Refusal {
    const { status, headers } = response;
    const json = Array.isArray(response.json) ? { items: response.json } : response.json;
    const isFinal = status < 500 && status !== 408 && status !== 429;
    // Not for a 401: the next token may be good, and a write would then go ahead without this answer.
    if (isOptional && isFinal && status >= 400 && status !== 401) return new Refusal(status, undefined);
    if (status === 401 || status === 403) throw accessFailure(endpoint, response, path);
    if (isObject(json)) {
      const answer = status === 200 ? read(json) : undefined;
      if (answer !== undefined) return answer;
      if (isFinal && status >= 400 && typeof json.error_code === 'number')
        return new Refusal(json.error_code, json.message);
    }
    const hint = isFinal ? ", but not as a registry does: check the URL, and any proxy's state" : '';
    const error = unavailable(endpoint, `answered with HTTP ${status}${hint}`);
    const pauseMs = Math.min(Number(headers['retry-after']) * 1000, LONGEST_PAUSE_MS);
    if (pauseMs > 0) pauses.set(endpoint, { until: now() + pauseMs, error });
    throw error;
  }

  return ask;
}

async function authorization(auth: RegistryAuth | undefined): Promise<Record<string, string>> {
  if (!auth) return {};
  if ('username' in auth)
    return { authorization: `Basic ${Buffer.from(`${auth.username}:${auth.password}`).toString('base64')}` };
  let token: unknown;
  try {
    token = typeof auth.token === 'string' ? auth.token : await auth.token();
  } catch (error) {
    if (error instanceof SchemaRegistryError) throw error;
    // Not kept as the cause: an HTTP library's error holds the request, with its secret.
    const message = `The Schema Registry's token callback failed: ${messageOf(error)}`;
    throw new SchemaRegistryError('REGISTRY_UNAVAILABLE', message);
  }
  if (isToken(token)) return { authorization: `Bearer ${token}` };
  const message = "The Schema Registry's token callback must return the token alone: a string without spaces.";
  throw new SchemaRegistryError('REGISTRY_AUTHENTICATION_FAILED', message);
}

function unavailable({ base }: Endpoint, what: string): SchemaRegistryError {
  return new SchemaRegistryError('REGISTRY_UNAVAILABLE', `The Schema Registry at ${base} ${what}.`);
}

/** Only the code is passed on: an error of Node's HTTP parser carries the bytes, which may echo the request. */
function connectionFailure(endpoint: Endpoint, error: unknown): SchemaRegistryError {
  if (error instanceof InvalidOptionError) {
    const message = `TLS with the Schema Registry at ${endpoint.base} cannot start. ${error.message}`;
    return new SchemaRegistryError('REGISTRY_TLS_FAILED', message);
  }
  const code = systemCodeOf(error) || 'unknown error';
  if (!TLS_FAILURE.test(code)) return unavailable(endpoint, `cannot be reached (${code})`);
  return new SchemaRegistryError(
    'REGISTRY_TLS_FAILED',
    `TLS with the Schema Registry at ${endpoint.base} failed (${code}). Check the URL and the option 'tls'.`,
  );
}

/** The answer's own text is left out, since it may quote the credentials. */
function accessFailure({ base, auth }: Endpoint, { status, redirectedTo }: HttpResponse, path: string): Error {
  const code = status === 401 ? 'REGISTRY_AUTHENTICATION_FAILED' : 'REGISTRY_AUTHORIZATION_FAILED';
  const fail = (what: string, remedy: string): Error =>
    new SchemaRegistryError(code, `The Schema Registry at ${base} ${what} (HTTP ${status}). ${remedy}`);
  if (redirectedTo)
    return fail(`redirects to ${redirectedTo}, which wants credentials`, 'If you trust it, give that URL instead.');
  if (status === 403) return fail(`denied access to ${path}`, 'Grant this user access to the subject.');
  if (!auth) return fail('wants credentials', "Set the option 'auth', or the property 'basic.auth.user.info'.");
  return fail(`refused the ${'token' in auth ? 'token' : 'user name or password'}`, 'Check the credentials.');
}
