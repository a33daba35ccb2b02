import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import { hasToken, hostNameOf, isProxied, namesThisMachine } from '../../base/http/guards.js';
import type { BridgeSettings } from '../options.js';
import { Refusal } from './refusal.js';

const HOST = /^(?:[\w.-]+|\[[\da-f:.]+])(?::\d+)?$/i;

/** Keeps web pages out. `isLocal` says that the bridge listens on loopback. */
export function checkSender(headers: IncomingHttpHeaders, settings: BridgeSettings, isLocal: boolean): void {
  const { host, origin, 'sec-fetch-site': site = 'none' } = headers;
  if (origin !== undefined || site !== 'none') throw new Refusal(403, 'The bridge takes no requests from web pages.');
  if (host === undefined) return;
  // It goes into `base_uri`.
  if (!HOST.test(host)) throw new Refusal(400, 'The Host header must be a name or an address, and a port.');
  // Any web site can point its own name at this machine. It cannot do so with an address, and it has no token.
  const name = hostNameOf(host);
  if (!isLocal && (settings.token !== undefined || isIP(name) !== 0)) return;
  if (namesThisMachine(host, settings.host) || settings.allowedHosts?.includes(name)) return;
  throw new Refusal(403, 'The bridge does not answer to this host name. Start it with --allow-host.');
}

export function checkCredentials(headers: IncomingHttpHeaders, { token, allowAnonymous }: BridgeSettings): void {
  if (token !== undefined) {
    if (!hasToken(headers, token)) throw new Refusal(401, "Send the bridge's token, as 'Authorization: Bearer TOKEN'.");
  } else if (!allowAnonymous && isProxied(headers)) {
    throw new Refusal(403, 'Behind a proxy, start the bridge with --token-file or --allow-anonymous.');
  }
}
