import type { IncomingMessage, ServerResponse } from 'node:http';
import { after } from '../../base/clock.js';
import { deferred } from '../../base/wait.js';
import { MIB, type BridgeSettings } from '../options.js';
import { Refusal } from './refusal.js';

export const EVENT_STREAM = 'text/event-stream';

const LEAST_MEMORY_FOR_BODIES = 64 * MIB;
const HEADERS = {
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
};

/** Bounds the requests that are being read or worked on, together. */
export class BodyBudget {
  room: number;

  constructor(maxBodyBytes: number) {
    this.room = Math.max(LEAST_MEMORY_FOR_BODIES, 4 * maxBodyBytes);
  }
}

/** One request and its answer. */
export class Exchange {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  /** Resolves when the answer has left, or the client has. */
  readonly ended: Promise<void>;
  readonly #settings: BridgeSettings;
  readonly #budget: BodyBudget;
  #charged = 0;
  #hasEnded = false;
  #hangUp: AbortController | undefined;

  constructor(request: IncomingMessage, response: ServerResponse, settings: BridgeSettings, budget: BodyBudget) {
    this.request = request;
    this.response = response;
    this.#settings = settings;
    this.#budget = budget;
    const { socket } = request;
    this.ended = new Promise((resolve) => {
      const end = (): void => {
        socket.off('close', end);
        this.#hasEnded = true;
        if (!response.writableEnded) this.#hangUp?.abort(hungUp());
        resolve();
      };
      response.once('close', end);
      // A pipelined answer that still waits for the connection is not told when that closes.
      if (!response.socket) socket.setMaxListeners(0).once('close', end);
    });
  }

  /** Aborts when the client hangs up without its answer. */
  get signal(): AbortSignal {
    this.#hangUp ??= new AbortController();
    if (this.#hasEnded) this.#hangUp.abort(hungUp());
    return this.#hangUp.signal;
  }

  /** Counts memory until `release`. */
  charge(bytes: number): void {
    if (bytes > this.#budget.room)
      throw new Refusal(429, 'The requests under way hold all the memory that they may. Try again.');
    this.#budget.room -= bytes;
    this.#charged += bytes;
  }

  release(): void {
    this.#budget.room += this.#charged;
    this.#charged = 0;
  }

  /** Bytes count as they come, so a length that is only declared takes no room from others. */
  readBody(): Promise<Buffer> {
    const { request } = this;
    const { maxBodyBytes } = this.#settings;
    const check = (size: number): void => {
      if (size > maxBodyBytes) throw new Refusal(413, `A body may have ${maxBodyBytes} bytes (--max-body-bytes).`);
    };
    check(Number(request.headers['content-length'] ?? 0));
    const { promise, resolve, reject } = deferred<Buffer>();
    const chunks: Buffer[] = [];
    let size = 0;
    const onData = (chunk: Buffer): void => {
      try {
        check((size += chunk.length));
        // A chunk's object outweighs a few bytes.
        this.charge(Math.max(chunk.length, 256));
        chunks.push(chunk);
      } catch (error) {
        // The rest is read and dropped: closing on a client that is still sending would lose it the answer.
        request.off('data', onData);
        chunks.length = 0;
        reject(error);
      }
    };
    request.on('data', onData).once('end', () => resolve(Buffer.concat(chunks.splice(0))));
    request.once('close', () => {
      if (!request.readableEnded) reject(hungUp());
    });
    return promise;
  }

  /** Resolves to whether the whole answer has left. */
  send(status: number, type?: string, body = ''): Promise<boolean> {
    const bytes = Buffer.from(body);
    const content = type && { 'content-type': type, 'content-length': bytes.length };
    this.response.writeHead(status, { ...HEADERS, ...content });
    return this.#flushed((done) => this.response.prependOnceListener('finish', done).end(bytes));
  }

  /**
   * Gives a test of whether the client has since reset this connection without asking anything more on it. That is
   * how TCP tells of a connection that was closed with bytes unread, which the system had taken from us long before.
   */
  watchForReset(): () => boolean {
    const { socket } = this.request;
    const { bytesRead } = socket;
    return () => socket.errored !== null && socket.bytesRead === bytesRead;
  }

  openStream(): void {
    this.response.writeHead(200, { ...HEADERS, 'content-type': EVENT_STREAM, 'x-accel-buffering': 'no' });
    this.response.flushHeaders();
  }

  /** Resolves to whether the text has left. */
  write(text: string): Promise<boolean> {
    return this.#flushed((done) => this.response.write(text, done));
  }

  /** A client that takes too long is cut off. */
  #flushed(write: (done: () => void) => void): Promise<boolean> {
    if (this.#hasEnded) return Promise.resolve(false);
    const { socket } = this.request;
    return new Promise((resolve) => {
      const timer = after(this.#settings.transferTimeoutMs, () => socket.destroy());
      const done = (): void => {
        timer.cancel();
        socket.off('close', done);
        resolve(!socket.destroyed && !socket.errored);
      };
      socket.once('close', done);
      write(done);
    });
  }
}

function hungUp(): Refusal {
  return new Refusal(400, 'The client has hung up.');
}
