/** A route is declared once. The router validates requests by that, and the OpenAPI document describes it. */
import type { Exchange } from './exchange.js';
import type { Fields, Schema, ValuesOf } from './schema.js';

/** The type of all bodies but records. */
export const KAFKA_JSON = 'application/vnd.kafka.v2+json';

export interface Call<Parameters, Body> {
  readonly parameters: Parameters;
  readonly body: Body;
  /** The body as it came, and its media type. */
  readonly text: string;
  readonly type: string;
  readonly exchange: Exchange;
}

export interface Route<Parameters extends Fields = Fields, Body = unknown> {
  readonly id: string;
  readonly method: 'GET' | 'POST' | 'DELETE';
  /** As in `/topics/{topicname}`. */
  readonly path: string;
  readonly summary: string;
  /** Those that the path does not name are in the query. */
  readonly parameters?: Parameters;
  /** By media type. A body that has no required field may be left out. */
  readonly body?: Readonly<Record<string, Schema<Body>>>;
  /** By media type. What `handle` returns is sent as the first. */
  readonly result?: Readonly<Record<string, Schema<unknown>>>;
  /** The status when `handle` returns nothing. Default: 204. */
  readonly emptyStatus?: number;
  /** Its statuses of failure, beyond those that any request can get. */
  readonly refusals?: readonly number[];
  /** Needs no token. */
  readonly isProbe?: boolean;
  /** Returns the result, as an object or as JSON text, unless it has answered through the exchange. */
  handle(call: Call<ValuesOf<Parameters>, Body>): unknown;
}

/** Infers the types that `handle` gets. */
export function route<Parameters extends Fields, Body>(declaration: Route<Parameters, Body>): Route {
  return declaration;
}

export function isBodyRequired({ body = {} }: Route): boolean {
  return Object.values(body).some(({ json }) => Array.isArray(json.required) && json.required.length > 0);
}

/** A header's media type, without its parameters. */
export function mediaTypeOf(header: string): string {
  return (header.split(';', 1)[0] ?? '').trim().toLowerCase();
}
