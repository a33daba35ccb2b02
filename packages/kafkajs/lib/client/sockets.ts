import type { Socket } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import type { Log } from '../../../../src/base/logger.js';
import { abortable, deferred } from '../../../../src/base/wait.js';
import type { ConnectionSettings } from '../../../../src/network/settings.js';
import type { SocketRequest } from '../../../../src/network/socket-factory.js';
import { Tunnel } from '../../../../src/network/tunnel.js';
import type { ISocketFactory, KafkaConfig } from '../../types/index.js';

export function socketSettings(
  { ssl, socketFactory }: KafkaConfig,
  log: Log,
): Pick<ConnectionSettings, 'nodeTls' | 'tunnel' | 'isBoundToThread'> {
  if (socketFactory)
    return { tunnel: new Tunnel((request) => openWith(socketFactory, ssl, request), log), isBoundToThread: true };
  if (!ssl) return {};
  const nodeTls = typeof ssl === 'object' ? { ...ssl } : {};
  return { nodeTls, isBoundToThread: !isPlainData(nodeTls) };
}

/** KafkaJS's factory speaks TLS itself, and says when its socket is ready. */
async function openWith(factory: ISocketFactory, ssl: KafkaConfig['ssl'], request: SocketRequest): Promise<Socket> {
  const { host, port, signal } = request;
  const { promise, resolve, reject } = deferred();
  const socket = factory({ host, port, ssl: (ssl ?? null) as ConnectionOptions, onConnect: () => resolve() });
  // The listener stays, so that a late error of a socket that was given up is not thrown.
  socket.on('error', reject).once('close', () => reject(new Error('the socket closed before it had connected')));
  try {
    await abortable(promise, signal);
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** Whether another thread's copy would mean the same. */
function isPlainData(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return typeof value !== 'function';
  if (ArrayBuffer.isView(value)) return true;
  // By depth and not by identity, since a test runner may give the program an `Object` of its own.
  const prototype: unknown = Object.getPrototypeOf(value);
  const isPlain = Array.isArray(value) || prototype === null || Object.getPrototypeOf(prototype) === null;
  return isPlain && Object.values(value).every(isPlainData);
}
