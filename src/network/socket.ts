import { once } from 'node:events';
import { connect, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect as connectTls } from 'node:tls';
import type { Address } from './address.js';
import type { ConnectionSettings } from './settings.js';
import { nodeTlsOptions, serverNameOf } from './tls/context.js';

const KEEP_ALIVE_MS = 30_000;

export interface SocketEvents {
  /** Where the next read should go. */
  readonly space: () => Buffer;
  /** That many bytes were read into `space`. */
  readonly onFilled: (length: number) => void;
  /** Bytes that were read elsewhere. */
  readonly onData: (chunk: Buffer) => void;
  /** The broker is reached, and the TLS handshake begins. */
  readonly onSecuring: () => void;
  readonly onOpen: (socket: Duplex) => void;
  /** Without a `cause`, the other side hung up. It may be called more than once. */
  readonly onEnd: (cause?: Error) => void;
}

/** Connects, and secures the socket. It lives until `signal` aborts. Rejects only if there is no socket to report on. */
export async function openSocket(
  address: Address,
  { tls, nodeTls, tunnel }: Pick<ConnectionSettings, 'tls' | 'nodeTls' | 'tunnel'>,
  events: SocketEvents,
  signal: AbortSignal,
): Promise<void> {
  const { host } = address;
  const tlsOptions = tls
    ? { host, ...nodeTlsOptions(host, tls) }
    : nodeTls && { host, servername: serverNameOf(host), ...nodeTls };
  const watch = <Stream extends Duplex>(stream: Stream): Stream => {
    const hangUp = (): void => events.onEnd();
    stream.on('error', events.onEnd).on('end', hangUp).on('close', hangUp);
    if (stream instanceof Socket) stream.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MS);
    if (signal.aborted) stream.destroy();
    else signal.addEventListener('abort', () => stream.destroy());
    return stream;
  };
  if (!tunnel) {
    const callback = (length: number): boolean => {
      events.onFilled(length);
      return true;
    };
    const options = { host, port: address.port, onread: { buffer: events.space, callback } };
    const socket = watch(tlsOptions ? connectTls({ ...options, ...tlsOptions }) : connect(options));
    if (tlsOptions) socket.once('connect', events.onSecuring);
    socket.once(tlsOptions ? 'secureConnect' : 'connect', () => events.onOpen(socket));
    return;
  }

  const stream = watch(await tunnel.open(address, signal));
  if (stream.destroyed) {
    events.onEnd(stream.errored ?? undefined);
    return;
  }
  if (stream instanceof Socket && stream.pending) await once(stream, 'connect', { signal });
  // Node reads in place only from a socket that it made for us. A proxy's handshake may have left this one paused.
  const open = (socket: Duplex): void => events.onOpen(socket.on('data', events.onData).resume());
  if (!tlsOptions) {
    open(stream);
    return;
  }
  events.onSecuring();
  const secured = watch(connectTls({ ...tlsOptions, socket: stream }));
  secured.once('secureConnect', () => open(secured));
}

/** In one system call. `onWritten` follows the last part. */
export function writeParts(
  socket: Duplex | undefined,
  parts: readonly Buffer[],
  onWritten?: (error?: Error | null) => void,
): void {
  socket?.cork();
  parts.forEach((part, index) => socket?.write(part, index === parts.length - 1 ? onWritten : undefined));
  socket?.uncork();
}
