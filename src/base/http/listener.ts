/** HTTP, read-only. What is at which path is the site's business. */
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo, Server } from 'node:net';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { listenError, messageOf } from '../errors.js';
import { formatAddress } from '../formats/address.js';
import { isLoopback, namesThisMachine } from './guards.js';

const MIN_GZIP_BYTES = 4_096;
const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cross-origin-resource-policy': 'same-origin',
  'cache-control': 'no-store',
  vary: 'accept-encoding',
  allow: 'GET, HEAD',
};

export interface Reply {
  readonly status: number;
  readonly type: string;
  readonly body: string;
}

export type Answer = (url: URL, headers: IncomingHttpHeaders) => Promise<Reply>;

interface Listener {
  readonly url: string;
  close(): Promise<void>;
}

/** `name` is the server's, for errors. `offLoopback` is thrown if the host turns out to be no loopback address, before anything listens. */
export async function bind(
  server: Server,
  name: string,
  { host, port }: { readonly host: string; readonly port: number },
  offLoopback?: Error,
): Promise<{ address: string; isLocal: boolean }> {
  const fail = (cause: unknown): never => {
    throw listenError(name, formatAddress({ host, port }), cause);
  };
  const { address } = await lookup(host).catch(fail);
  const isLocal = isLoopback(address);
  if (!isLocal && offLoopback) throw offLoopback;
  await once(server.listen(port, address), 'listening').catch(fail);
  const bound = server.address() as AddressInfo;
  return { address: formatAddress({ host: bound.address, port: bound.port }), isLocal };
}

/** As `bind`, with a server that only answers GET and HEAD. */
export async function listen(
  name: string,
  host: string,
  port: number,
  answer: Answer,
  offLoopback?: Error,
): Promise<Listener> {
  const server = createServer();
  const { address, isLocal } = await bind(server, name, { host, port }, offLoopback);

  async function replyTo({ method, url = '', headers }: IncomingMessage): Promise<Reply> {
    // Any web site can point its own name at 127.0.0.1, and so have a visitor's browser read this server for it.
    if (isLocal && !namesThisMachine(headers.host, host))
      return refusal(403, 'This server is on loopback, so it answers only to localhost and to loopback addresses.');
    if (method !== 'GET' && method !== 'HEAD') return refusal(405, 'This server is read-only: use GET or HEAD.');
    if (!url.startsWith('/')) return refusal(400, 'The request must name a path.');
    return answer(new URL(`http://localhost${url}`), headers);
  }

  server.on('request', (request, response) => {
    replyTo(request)
      .catch((error: unknown) => refusal(500, messageOf(error)))
      .then((reply) => send(reply, request, response))
      .catch(() => response.destroy());
  });
  const closed = new Promise<void>((resolve) => server.once('close', resolve));
  return {
    url: `http://${address}`,
    close() {
      server.close().closeAllConnections();
      return closed;
    },
  };
}

async function send({ status, type, body }: Reply, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const encodings = String(request.headers['accept-encoding']);
  const isPacked = body.length >= MIN_GZIP_BYTES && /\bgzip(?!;\s*q=0(?![.\d]*[1-9]))/.test(encodings);
  const bytes = isPacked ? await promisify(gzip)(body, { level: 1 }) : Buffer.from(body);
  if (isPacked) response.setHeader('content-encoding', 'gzip');
  if (status === 401) response.setHeader('www-authenticate', 'Bearer');
  response.writeHead(status, { ...HEADERS, 'content-type': type, 'content-length': bytes.length }).end(bytes);
}

/** Offsets become decimal strings, since a JSON number loses their last digits. */
export function json(value: object, status = 200): Reply {
  const body = JSON.stringify(value, (_name, inner: unknown) => (typeof inner === 'bigint' ? String(inner) : inner));
  return { status, type: 'application/json; charset=utf-8', body: `${body}\n` };
}

export function refusal(status: number, message: string): Reply {
  return json({ message }, status);
}
