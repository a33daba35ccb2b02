import { once } from 'node:events';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { closedError, listenError } from '../../base/errors.js';
import { Semaphore } from '../../base/semaphore.js';
import { sharedAbortController } from '../../base/wait.js';
import type { Cluster } from '../cluster.js';
import type { Interceptors } from '../faults.js';
import { LOOPBACK } from '../nodes.js';
import { serve } from './connection.js';
import type { Host } from './dispatch.js';

/** Opens and closes the nodes' ports, one change at a time, in the order asked. */
export class Servers {
  readonly #cluster: Cluster;
  readonly #interceptors: Interceptors;
  readonly #listeners = new Map<number, { close(): Promise<void> }>();
  readonly #ports = new Map<number, number>();
  readonly #turns = new Semaphore();
  #closed = false;

  constructor(cluster: Cluster, interceptors: Interceptors) {
    this.#cluster = cluster;
    this.#interceptors = interceptors;
  }

  /** A node keeps the port that it first got. */
  start(nodeId: number, firstPort = 0): Promise<void> {
    return this.#turns.take(async () => {
      if (this.#closed) throw closedError('embedded broker');
      if (this.#listeners.has(nodeId)) return;
      const node = { cluster: this.#cluster, interceptors: this.#interceptors, nodeId };
      const listener = await listen(this.#ports.get(nodeId) ?? firstPort, node);
      this.#listeners.set(nodeId, listener);
      this.#ports.set(nodeId, listener.port);
      this.#cluster.nodeStarted(nodeId, listener.port);
    });
  }

  stop(nodeId: number): Promise<void> {
    return this.#turns.take(async () => {
      const listener = this.#listeners.get(nodeId);
      if (!listener) return;
      this.#listeners.delete(nodeId);
      const closing = listener.close();
      this.#cluster.nodeStopped(nodeId);
      await closing;
    });
  }

  close(): Promise<void> {
    return this.#turns.take(async () => {
      this.#closed = true;
      const listeners = [...this.#listeners.values()];
      this.#listeners.clear();
      await Promise.all(listeners.map((listener) => listener.close()));
    });
  }
}

/** Port 0 takes any free port. Closing cuts every connection, as a crash would. */
async function listen(port: number, node: Omit<Host, 'stopped'>): Promise<{ port: number; close(): Promise<void> }> {
  const stopped = sharedAbortController();
  const host = { ...node, stopped: stopped.signal };
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket));
    serve(socket, host);
  });
  await once(server.listen(port, LOOPBACK), 'listening').catch((cause: unknown) => {
    throw listenError('embedded broker', `${LOOPBACK}:${port}`, cause);
  });
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      stopped.abort();
      const closed = [server.close(), ...[...sockets].map((socket) => socket.destroy())];
      await Promise.all(closed.map((each) => new Promise((resolve) => each.once('close', resolve))));
    },
  };
}
