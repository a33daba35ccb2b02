/**
 * Carries a thread's stdout and stderr to the main thread, each write at once. Node holds a write back until the last one
 * is answered, so a thread that is terminated or runs out of memory would lose what its finished records had printed.
 */
import { receiveMessageOnPort, type MessagePort } from 'node:worker_threads';

const NAMES = ['stdout', 'stderr'] as const;

interface Write {
  readonly name: (typeof NAMES)[number];
  readonly chunk: string | Uint8Array;
  readonly encoding: BufferEncoding;
}

/** Call on the handler's thread. */
export function sendWrites(port: MessagePort): void {
  for (const name of NAMES) {
    process[name]._writev = (writes: Omit<Write, 'name'>[], done) => {
      // A view would take all of the memory behind it along.
      for (const { chunk, encoding } of writes)
        port.postMessage({
          name,
          chunk: typeof chunk === 'string' ? chunk : new Uint8Array(chunk),
          encoding,
        } satisfies Write);
      done();
    };
  }
}

/** Call on the main thread. Returns what to call once the other has exited. */
export function printWrites(port: MessagePort): () => void {
  const print = ({ name, chunk, encoding }: Write): void => void process[name].write(chunk, encoding);
  port.on('message', print);
  return () => {
    for (let next; (next = receiveMessageOnPort(port));) print(next.message as Write);
    port.close();
  };
}
