/** HTTP, read-only. What is at which path is the site's business. */
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import { BlockList, isIP, isIPv6, type AddressInfo } from 'node:net';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { listenError, messageOf } from '../errors.js';
import { formatAddress } from '../formats/address.js';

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

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('::1', 'ipv6');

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
export async function listen(
  name: string,
  host: string,
  port: number,
  answer: Answer,
  offLoopback?: Error,
): Promise<Listener> {
  const fail = (cause: unknown): never => {
    throw listenError(name, formatAddress({ host, port }), cause);
  };
  const { address } = await lookup(host).catch(fail);
  const isLocal = isLoopback(address);
  if (!isLocal && offLoopback) throw offLoopback;
  const server = createServer();
  await once(server.listen(port, address), 'listening').catch(fail);
  const bound = server.address() as AddressInfo;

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
    url: `http://${formatAddress({ host: bound.address, port: bound.port })}`,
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

/** Any port will do, since a tunnel may change it. */
function namesThisMachine(header: string | undefined, host: string): boolean {
  const name = (header ?? host).toLowerCase().replace(/:\d+$/, '');
  return name === 'localhost' || name === host.toLowerCase() || isLoopback(name.replace(/^\[(.*)]$/, '$1'));
}

function isLoopback(address: string): boolean {
  return isIP(address) !== 0 && loopback.check(address, isIPv6(address) ? 'ipv6' : 'ipv4');
}

/** Offsets become decimal strings, since a JSON number loses their last digits. */
export function json(value: object, status = 200): Reply {
  const body = JSON.stringify(value, (_name, inner: unknown) => (typeof inner === 'bigint' ? String(inner) : inner));
  return { status, type: 'application/json; charset=utf-8', body: `${body}\n` };
}

export function refusal(status: number, message: string): Reply {
  return json({ message }, status);
}
