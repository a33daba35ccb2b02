import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';
import { encodeRequest } from '../../scripts/kafka/encode-request.js';
import { splitAddress } from '../../scripts/kafka/ports.js';
import { deferred, type Deferred } from '../../src/base/wait.js';
import type { Api, RequestOf, ResponseOf } from '../../src/protocol/api.js';
import { ErrorCode } from '../../src/protocol/error-codes.js';
import { FrameAssembler } from '../../src/protocol/frame-assembler.js';
import { correlationIdOf, decodeResponse } from '../../src/protocol/frames.js';

/** A connection with no client behind it: no negotiation, routing or retry. It is closed when the test finishes. */
export class Wire {
  readonly socket: Socket;
  readonly closed: Promise<unknown>;
  /** The correlation ids of the answers so far, as they came. */
  readonly answered: number[] = [];
  readonly #waiting = new Map<number, Deferred<Buffer>>();
  #nextId = 0;

  constructor(address: string | undefined) {
    const frames = new FrameAssembler(
      () => undefined,
      (payload) => {
        this.answered.push(correlationIdOf(payload));
        this.#waiting.get(correlationIdOf(payload))?.resolve(payload);
      },
    );
    this.socket = connect({ ...splitAddress(address ?? ''), noDelay: true });
    this.socket.on('data', (chunk) => frames.push(chunk)).on('error', () => undefined);
    this.closed = once(this.socket, 'close').catch(() => undefined);
    onTestFinished(() => void this.socket.destroy());
  }

  /** Sends a request, in the newest version unless told otherwise, and returns its correlation id. */
  post<A extends Api>(api: A, request: RequestOf<A>, version = api.versions[1]): number {
    const correlationId = this.#nextId++;
    this.socket.write(encodeRequest(api, { version, correlationId, clientId: 'wire' }, request));
    return correlationId;
  }

  async ask<A extends Api>(api: A, request: RequestOf<A>, version = api.versions[1]): Promise<ResponseOf<A>> {
    return decodeResponse(api, version, await this.payloadOf(this.post(api, request, version)));
  }

  payloadOf(correlationId: number): Promise<Buffer> {
    const answer = deferred<Buffer>();
    this.#waiting.set(correlationId, answer);
    void this.closed.then(() => answer.reject(new Error('The connection closed.')));
    return answer.promise;
  }
}

export function versionsOf({ versions: [min, max] }: Api): number[] {
  return Array.from({ length: max - min + 1 }, (_, index) => min + index);
}

/** Kafka's name for the error of a response or of one of its entries. */
export function errorOf(entry: { readonly errorCode: number } | undefined): string | undefined {
  return Object.entries(ErrorCode).find(([, code]) => code === entry?.errorCode)?.[0] ?? entry?.errorCode.toString();
}

export function only<T>(entries: readonly T[]): T {
  const [entry] = entries;
  if (entry === undefined || entries.length > 1) throw new Error(`Expected one entry, and got ${entries.length}.`);
  return entry;
}
