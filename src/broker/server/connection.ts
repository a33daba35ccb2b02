import type { Socket } from 'node:net';
import { promisify } from 'node:util';
import { FrameAssembler } from '../../protocol/frame-assembler.js';
import { malformed } from '../../protocol/reader.js';
import { dispatch, type Host } from './dispatch.js';

/** Kafka's `socket.request.max.bytes`. The first bytes of a TLS handshake, read as a size, are above it. */
const MAX_REQUEST_BYTES = 100 * 1024 * 1024;
/** Reading stops while more than this waits its turn. */
const MAX_QUEUED_BYTES = 8 * 1024 * 1024;

/** Serves one client's requests strictly one at a time, so a slow request holds up those behind it. */
export function serve(socket: Socket, host: Host): void {
  const closed = new AbortController();
  const peer = { clientHost: `/${socket.remoteAddress ?? ''}`, signal: closed.signal };
  const queue: Buffer[] = [];
  let queuedBytes = 0;
  let isServing = false;

  /** Leaves `isServing` set when it gives up on the connection, so that nothing more is served. */
  async function serveQueue(): Promise<void> {
    isServing = true;
    // Goes on after the client has left: a producer with acks=0 may hang up straight after its last request.
    for (let payload = queue.shift(); payload; payload = queue.shift()) {
      queuedBytes -= payload.length;
      if (queuedBytes <= MAX_QUEUED_BYTES) socket.resume();
      const outcome = await dispatch(payload, host, peer);
      if (outcome === 'drop') return;
      if (outcome === 'disconnect') return void socket.destroy();
      if (outcome !== 'silence') await promisify<Buffer>(socket.write.bind(socket))(outcome);
    }
    isServing = false;
  }

  const frames = new FrameAssembler(checkSize, (payload) => {
    queue.push(payload);
    queuedBytes += payload.length;
    if (queuedBytes > MAX_QUEUED_BYTES) socket.pause();
    if (!isServing) serveQueue().catch(() => socket.destroy());
  });
  socket.on('data', (chunk) => {
    try {
      frames.push(chunk);
    } catch {
      socket.destroy();
    }
  });
  socket.on('error', () => socket.destroy());
  socket.on('close', () => closed.abort());
}

function checkSize(size: number): void {
  if (size > MAX_REQUEST_BYTES) throw malformed(`a request claims ${size} bytes`);
}
