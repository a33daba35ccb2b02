/** Who may use a server. */
import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { BlockList, isIP, isIPv6 } from 'node:net';
import { InvalidOptionError } from '../errors.js';

const PROXY_HEADERS = ['forwarded', 'x-forwarded-for', 'x-forwarded-host', 'x-real-ip', 'via'];

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('::1', 'ipv6');

export function isLoopback(address: string): boolean {
  return isIP(address) !== 0 && loopback.check(address, isIPv6(address) ? 'ipv6' : 'ipv4');
}

/** A Host header without its port and brackets. Any port will do, since a tunnel may change it. */
export function hostNameOf(header: string): string {
  return header
    .toLowerCase()
    .replace(/:\d+$/, '')
    .replace(/^\[(.*)]$/, '$1');
}

/** `host` is what the server was told to listen on. */
export function namesThisMachine(header: string | undefined, host: string): boolean {
  if (header === undefined) return true;
  const name = hostNameOf(header);
  return name === 'localhost' || name === host.toLowerCase() || isLoopback(name);
}

/** A proxy takes a server on loopback to wherever the proxy listens. */
export function isProxied(headers: IncomingHttpHeaders): boolean {
  return PROXY_HEADERS.some((name) => name in headers);
}

export function hasToken(headers: IncomingHttpHeaders, token: string): boolean {
  const [, given = ''] = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '') ?? [];
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(given), digest(token));
}

/** The error does not quote it. */
export function checkToken(token: unknown): void {
  if (typeof token === 'string' && /^[!-~]{16,1024}$/.test(token)) return;
  throw new InvalidOptionError(
    'The token must be 16 to 1,024 visible ASCII characters, with no space. Make one with: openssl rand -hex 32',
  );
}
