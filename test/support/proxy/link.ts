import { connect, type Socket } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import { encodeRequest } from '../../../scripts/kafka/encode-request.js';
import { splitAddress } from '../../../scripts/kafka/ports.js';
import { deferred, type Deferred } from '../../../src/base/wait.js';
import type { Api, ReceivedRequest, Reply, ResponseOf } from '../../../src/protocol/api.js';
import { ApiVersions } from '../../../src/protocol/apis/api-versions.js';
import { Produce } from '../../../src/protocol/apis/produce.js';
import { ErrorCode } from '../../../src/protocol/error-codes.js';
import { FrameAssembler } from '../../../src/protocol/frame-assembler.js';
import { includesVersion } from '../../../src/protocol/schema.js';
import { declaredApis } from '../apis.js';
import * as frames from '../../../src/protocol/frames.js';

const MAX_FRAME_BYTES = 256 * 1024 * 1024;

/** A request, and its response once the broker has answered. Change either in place to rewrite it. */
export interface Exchange<A extends Api = Api> {
  readonly api: A;
  readonly header: frames.RequestHeader;
  /** The address of the broker behind the proxy. */
  readonly broker: string;
  /** Tells the client's connections apart. */
  readonly connection: number;
  readonly request: ReceivedRequest<A>;
  response?: ResponseOf<A>;
}

/**
 * What becomes of a frame, if it is not to be passed on:
 * - `'drop'`: it is lost. Kafka answers in order, so that connection then stays silent.
 * - `'cut'`: the connection is closed in its place; with `cutAfterBytes`, part of the way through it.
 * - `reply`: the client gets this answer. Given for a request, the broker never sees that request.
 */
export type Verdict<A extends Api = Api> = 'drop' | 'cut' | { cutAfterBytes: number } | { reply: Reply<A> };

export type Stage = 'request' | 'response';

export interface Inspector {
  /** Whether the traffic at hand is lost. */
  swallows(): boolean;
  inspect(stage: Stage, exchange: Exchange): Promise<Verdict | undefined>;
  fail(error: unknown): void;
}

/** One client connection and its twin to the broker. Frames keep their order in each direction. */
export class Link {
  static #count = 0;
  readonly #id = ++Link.#count;
  readonly #client: Socket;
  readonly #upstream: Socket;
  readonly #broker: string;
  readonly #inspector: Inspector;
  readonly #unanswered: Deferred<Buffer | undefined>[] = [];
  #requests = Promise.resolve();
  #responses = Promise.resolve();
  #silent = false;

  constructor(client: Socket, broker: string, inspector: Inspector) {
    this.#client = client;
    this.#upstream = connect({ ...splitAddress(broker), noDelay: true });
    this.#broker = broker;
    this.#inspector = inspector;
    this.#read(client, (payload) => this.#queueRequest(() => this.#passRequest(payload)));
    this.#read(this.#upstream, (payload) => this.#unanswered.shift()?.resolve(payload));
    // As on a network, what was sent before a close still arrives, however late.
    client.on('close', () => this.#queueRequest(() => void this.#upstream.end()));
    this.#upstream.on('close', () => {
      for (const answer of this.#unanswered.splice(0)) answer.resolve(undefined);
      this.#queueResponse(() => {
        if (!this.#isSilent()) client.end();
      });
    });
  }

  get open(): boolean {
    return !this.#client.destroyed;
  }

  cut(): void {
    this.#client.destroy();
    this.#upstream.destroy();
  }

  #read(socket: Socket, onFrame: (payload: Buffer) => void): void {
    const assembler = new FrameAssembler((size) => {
      if (size > MAX_FRAME_BYTES) throw new Error(`The proxy met a frame of ${size} bytes. It speaks plaintext only.`);
    }, onFrame);
    socket.on('error', () => undefined); // 'close' follows.
    socket.on('data', (chunk: Buffer) => {
      try {
        assembler.push(chunk);
      } catch (error) {
        this.#fail(error);
      }
    });
  }

  #queueRequest(step: () => void | Promise<void>): void {
    this.#requests = this.#requests.then(step).catch((error: unknown) => this.#fail(error));
  }

  #queueResponse(step: () => void | Promise<void>): void {
    this.#responses = this.#responses.then(step).catch((error: unknown) => this.#fail(error));
  }

  #fail(error: unknown): void {
    this.#inspector.fail(error);
    this.cut();
  }

  /** A connection that has lost a frame never recovers. */
  #isSilent(): boolean {
    return (this.#silent ||= this.#inspector.swallows());
  }

  async #passRequest(payload: Buffer): Promise<void> {
    if (this.#isSilent()) return;
    const header = frames.decodeRequestHeader(payload);
    const api = declaredApis.find(
      ({ key, versions }) => key === header.apiKey && includesVersion(versions, header.version),
    );
    if (!api) {
      this.#expectResponse((answer) => this.#send(this.#client, framed(answer)));
      this.#send(this.#upstream, framed(payload));
      return;
    }

    const request = frames.decodeRequest(api, payload);
    const exchange: Exchange = { api, header, broker: this.#broker, connection: this.#id, request };
    const verdict = await this.#inspector.inspect('request', exchange);
    if (typeof verdict === 'object' && 'reply' in verdict) {
      this.#queueResponse(() => this.#send(this.#client, frames.encodeResponse(api, header, verdict.reply)));
      return;
    }
    const isAnswered = api.key !== Produce.key || request.acks !== 0;
    if (isAnswered) this.#expectResponse((answer) => this.#passResponse(exchange, answer));
    const unchanged = isDeepStrictEqual(request, frames.decodeRequest(api, payload));
    this.#send(this.#upstream, unchanged ? framed(payload) : encodeRequest(api, header, request), verdict);
  }

  #expectResponse(pass: (payload: Buffer) => void | Promise<void>): void {
    if (this.#upstream.destroyed) return;
    const answer = deferred<Buffer | undefined>();
    this.#unanswered.push(answer);
    this.#queueResponse(async () => {
      const payload = await answer.promise;
      if (payload && !this.#isSilent()) await pass(payload);
    });
  }

  async #passResponse(exchange: Exchange, payload: Buffer): Promise<void> {
    const { api, header } = exchange;
    const decode = (): ResponseOf<Api> => {
      const refused = api.key === ApiVersions.key && payload.readInt16BE(4) === ErrorCode.UNSUPPORTED_VERSION;
      return frames.decodeResponse(api, refused ? 0 : header.version, payload);
    };
    const encode = (response: Reply<Api>): Buffer => {
      const refused = api.key === ApiVersions.key && response.errorCode === ErrorCode.UNSUPPORTED_VERSION;
      return frames.encodeResponse(api, refused ? { ...header, version: 0 } : header, response);
    };
    const response = (exchange.response = decode());
    const verdict = await this.#inspector.inspect('response', exchange);
    if (typeof verdict === 'object' && 'reply' in verdict) this.#send(this.#client, encode(verdict.reply));
    else this.#send(this.#client, isDeepStrictEqual(response, decode()) ? framed(payload) : encode(response), verdict);
  }

  #send(socket: Socket, frame: Buffer, verdict?: Exclude<Verdict, { reply: unknown }>): void {
    if (verdict === 'drop') this.#silent = true;
    if (this.#isSilent() || !socket.writable) return;
    if (verdict === 'cut') this.cut();
    else if (typeof verdict === 'object') socket.end(frame.subarray(0, verdict.cutAfterBytes), () => this.cut());
    else socket.write(frame);
  }
}

function framed(payload: Buffer): Buffer {
  const size = Buffer.alloc(frames.SIZE_BYTES);
  size.writeInt32BE(payload.length);
  return Buffer.concat([size, payload]);
}
