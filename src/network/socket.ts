import { connect, isIP, type OnReadOpts, type Socket } from 'node:net';
import { connect as connectTls, createSecureContext, type ConnectionOptions, type SecureContext } from 'node:tls';
import { InvalidOptionError, messageOf } from '../base/errors.js';
import type { Address } from './address.js';
import type { Pem, TlsOptions } from './tls-options.js';

const KEEP_ALIVE_MS = 30_000;

/** Parsing a whole trust store for each connection would hold up the event loop. */
const contexts = new WeakMap<TlsOptions, SecureContext>();

export function openSocket({ host, port }: Address, tls: TlsOptions | undefined, onread: OnReadOpts): Socket {
  const options = { host, port, onread };
  const socket = tls ? connectTls({ ...options, ...nodeTlsOptions(host, tls) }) : connect(options);
  return socket.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MS);
}

/** In one system call. `onWritten` follows the last part. */
export function writeParts(
  socket: Socket | undefined,
  parts: readonly Buffer[],
  onWritten?: (error?: Error | null) => void,
): void {
  socket?.cork();
  parts.forEach((part, index) => socket?.write(part, index === parts.length - 1 ? onWritten : undefined));
  socket?.uncork();
}

export function nodeTlsOptions(host: string, tls: TlsOptions): ConnectionOptions {
  const { servername, rejectUnauthorized = true, checkHostName = true } = tls;
  const secureContext = contexts.get(tls) ?? contextFor(tls);
  contexts.set(tls, secureContext);
  return {
    secureContext,
    // SNI takes names only.
    servername: servername ?? (isIP(host) ? undefined : host),
    rejectUnauthorized,
    ...(!checkHostName && { checkServerIdentity: () => undefined }),
  };
}

function contextFor({ ca, cert, key, passphrase }: TlsOptions): SecureContext {
  try {
    return createSecureContext({
      ca: ca === undefined ? undefined : [ca].flat().map(pemBytes),
      // As in Java, an intermediate authority that is named is trusted without its root.
      allowPartialTrustChain: ca !== undefined,
      cert: cert === undefined ? undefined : pemBytes(cert),
      key: key === undefined ? undefined : pemBytes(key),
      passphrase,
    });
  } catch (cause) {
    throw new InvalidOptionError(
      `The tls option cannot be used (${messageOf(cause)}). Check its key, cert and passphrase.`,
      { cause },
    );
  }
}

function pemBytes(pem: Pem): Buffer {
  return Buffer.from(pem);
}
