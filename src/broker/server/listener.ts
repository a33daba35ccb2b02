import { once } from 'node:events';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { listenError } from '../../base/errors.js';
import { sharedAbortController } from '../../base/wait.js';
import { LOOPBACK } from '../nodes.js';
import { serve } from './connection.js';
import type { Host } from './dispatch.js';

/** A node's open port. */
export interface Listener {
  readonly port: number;
  /** Cuts every connection, as a crash would. */
  close(): Promise<void>;
}

/** Port 0 takes any free port. */
export async function listen(port: number, node: Omit<Host, 'stopped'>): Promise<Listener> {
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
