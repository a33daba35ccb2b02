import { Session } from 'node:inspector';

interface Answer {
  readonly id?: number;
  readonly result: { readonly usedSize?: number };
}

/** A worker thread has a heap of its own, which `process.memoryUsage` leaves out. The inspector reaches it, without a socket. */
export class ThreadHeaps {
  readonly #session = new Session();
  readonly #threads = new Set<string>();
  #onAnswer: ((answer: Answer) => void) | undefined;

  constructor() {
    this.#session.connect();
    this.#session.on('NodeWorker.attachedToWorker', ({ params }) => this.#threads.add(params.sessionId));
    this.#session.on('NodeWorker.detachedFromWorker', ({ params }) => this.#threads.delete(params.sessionId));
    this.#session.on('NodeWorker.receivedMessageFromWorker', ({ params }) => {
      const answer = JSON.parse(params.message) as Answer;
      if (answer.id !== undefined) this.#onAnswer?.(answer);
    });
    this.#session.post('NodeWorker.enable', { waitForDebuggerOnStart: false });
  }

  /** After garbage collection. */
  async usedBytes(): Promise<number> {
    // Waiting for the inspector does not keep the process alive.
    const alive = setInterval(() => undefined, 1000);
    let bytes = 0;
    for (const thread of this.#threads) {
      await this.#ask(thread, 'HeapProfiler.collectGarbage');
      bytes += (await this.#ask(thread, 'Runtime.getHeapUsage')).result.usedSize ?? NaN;
    }
    clearInterval(alive);
    return bytes;
  }

  #ask(sessionId: string, method: string): Promise<Answer> {
    return new Promise((resolve) => {
      this.#onAnswer = resolve;
      this.#session.post('NodeWorker.sendMessageToWorker', { sessionId, message: JSON.stringify({ id: 1, method }) });
    });
  }
}
