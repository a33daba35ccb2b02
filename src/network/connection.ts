import type { Duplex } from 'node:stream';
import { after, Alarm, now, type Timer } from '../base/clock.js';
import { KafkaError } from '../base/errors.js';
import { INT32_MAX } from '../base/options.js';
import { VERSION } from '../base/version.js';
import { abortable, deferred, type Limits } from '../base/wait.js';
import type { Api, RequestOf, ResponseOf } from '../protocol/api.js';
import { ApiVersions } from '../protocol/apis/api-versions.js';
import { ErrorCode, throwIfError } from '../protocol/error-codes.js';
import { FrameAssembler } from '../protocol/frame-assembler.js';
import { correlationIdOf, decodeResponse, encodeRequestInParts } from '../protocol/frames.js';
import { malformed, Reader } from '../protocol/reader.js';
import { formatAddress, type Address } from './address.js';
import {
  AuthenticationError,
  ConnectionError,
  notKafkaError,
  oversizeError,
  socketError,
  type Stage,
} from './errors.js';
import type { SentRequest } from './observer.js';
import { authenticate, type Channel } from './sasl/authenticate.js';
import type { Login } from './sasl/login.js';
import type { Session } from './sasl/session.js';
import type { ConnectionSettings } from './settings.js';
import { openSocket, writeParts, type SocketEvents } from './socket.js';
import { versionsOf, type ChooseVersion, type VersionLimits } from './versions.js';

/** Every broker since Kafka 2.4 speaks it, so one round trip settles the versions. */
const NEGOTIATION_VERSION = 3;
/** A correlation id and an error code at least. A size outside these is the start of another protocol. */
const FIRST_ANSWER_BYTES = { min: 6, max: 64 * 1024 };
const SOFTWARE = { clientSoftwareName: 'drover-kafka', clientSoftwareVersion: VERSION };

/** `timeoutMs` counts from when the request is written; the default is `requestTimeoutMs`. */
export interface SendOptions extends Limits, VersionLimits {
  /** For a request that brokers do not answer (Produce with acks=0): the result, once it is written. */
  readonly inPlaceOfResponse?: ResponseOf<Api>;
}

export interface ConnectionHooks {
  /** Back-off before connecting. */
  readonly delayMs?: number;
  readonly onReady?: () => void;
  /** Called once. `wasReady` is false when it never got as far as serving a request. */
  readonly onClose?: (wasReady: boolean) => void;
}

interface Call {
  readonly api: Api;
  readonly request: RequestOf<Api>;
  readonly options: SendOptions;
  /** Only for an observer. */
  readonly createdAt?: number;
  readonly resolve: (response: ResponseOf<Api>) => void;
  readonly reject: (reason: unknown) => void;
}

interface InFlight {
  readonly correlationId: number;
  readonly deadline: Timer;
  readonly dueAt: number;
  readonly observed: SentRequest | undefined;
  readonly receive: (payload: Buffer) => void;
  readonly reject: (reason: unknown) => void;
}

/** A request ends with its answer or, if it gets none, once it is written. */
type Outcome = Pick<InFlight, 'reject'> & (Pick<InFlight, 'receive'> | { readonly onWritten: () => void });

/**
 * One socket to one broker. Requests are written in the order of the calls. Any failure ends it for good, except that
 * of a re-authentication, which is tried again on a new socket.
 */
export class Connection {
  readonly #address: Address;
  readonly #broker: string;
  readonly #settings: ConnectionSettings;
  readonly #hooks: ConnectionHooks;
  readonly #inFlight: InFlight[] = [];
  readonly #resume = new Alarm(() => this.#flush());
  readonly #idle = new Alarm(() => this.#closeIfIdle());
  readonly #unsent: Call[] = [];
  #socket: Duplex | undefined;
  /** Aborting it destroys the socket, even one that is still being opened. */
  #socketLife: AbortController | undefined;
  #setup: Timer;
  #stage: Stage = 'connecting';
  #chooseVersion: ChooseVersion | undefined;
  #session: Session | undefined;
  /** Set while SASL messages go back and forth. */
  #authentication: AbortController | undefined;
  #throttledUntil = 0;
  #heardAt = 0;
  #wroteAt = 0;
  #correlationId = 0;
  #hasSentUnanswered = false;
  #reportedQueueSize = 0;
  #ended: { reason: unknown } | undefined;

  constructor(address: Address, settings: ConnectionSettings, hooks: ConnectionHooks = {}) {
    this.#address = address;
    this.#broker = formatAddress(address);
    this.#settings = settings;
    this.#hooks = hooks;
    this.#setup = after(hooks.delayMs ?? 0, () => this.#guarded(() => this.#open()));
  }

  get isReady(): boolean {
    return this.#stage === 'ready' && !this.#ended;
  }

  /** Whether it got as far as serving requests, even if it has ended since. */
  get wasReady(): boolean {
    return this.#stage === 'ready';
  }

  /** An aborted `signal` ends the wait. It withdraws the request only if that is not yet written. */
  send<A extends Api>(api: A, request: RequestOf<A>, options: SendOptions = {}): Promise<ResponseOf<A>> {
    if (this.#ended) return Promise.reject(this.#ended.reason);
    const { promise, resolve, reject } = deferred<ResponseOf<Api>>();
    this.#unsent.push({ api, request, options, createdAt: this.#settings.observer && Date.now(), resolve, reject });
    this.#flush();
    return abortable(promise as Promise<ResponseOf<A>>, options.signal);
  }

  /** Fails all that is waiting with `reason`. */
  close(
    reason: unknown = new ConnectionError(
      'CONNECTION_LOST',
      this.#broker,
      `The connection to ${this.#broker} was closed.`,
    ),
  ): void {
    if (this.#ended) return;
    this.#ended = { reason };
    this.#setup.cancel();
    this.#resume.cancel();
    this.#idle.cancel();
    this.#authentication?.abort(reason);
    this.#socketLife?.abort(reason);
    for (const { deadline, reject } of this.#inFlight.splice(0)) {
      deadline.cancel();
      reject(reason);
    }
    for (const { reject } of this.#unsent.splice(0)) reject(reason);
    this.#reportQueue();
    this.#hooks.onClose?.(this.wasReady);
  }

  #open(): void {
    const { maxResponseBytes, socketOpenTimeoutMs } = this.#settings;
    const frames = new FrameAssembler(
      (size) => {
        if (!this.#chooseVersion && (size < FIRST_ANSWER_BYTES.min || size > FIRST_ANSWER_BYTES.max))
          throw notKafkaError(this.#address, size);
        if (size > maxResponseBytes) throw oversizeError(this.#address, size, maxResponseBytes);
      },
      (payload) => this.#receive(payload),
    );
    const { signal } = (this.#socketLife = new AbortController());
    // A socket that has been replaced may still have something to say.
    const heard = (action: () => void): void => {
      if (signal.aborted) return;
      this.#heardAt = now();
      this.#guarded(action);
    };
    const events: SocketEvents = {
      space: () => frames.space,
      onFilled: (length) => heard(() => frames.filled(length)),
      onData: (chunk) => heard(() => frames.push(chunk)),
      onSecuring: () => heard(() => (this.#stage = 'securing')),
      onOpen: (socket) =>
        heard(() => {
          this.#socket = socket;
          if (socketOpenTimeoutMs !== undefined) this.#limitSetup();
          this.#negotiate();
        }),
      onEnd: (cause) => heard(() => this.close(socketError(this.#address, this.#stage, cause))),
    };
    this.#limitSetup(socketOpenTimeoutMs);
    openSocket(this.#address, this.#settings, events, signal).catch((error: unknown) => heard(() => this.close(error)));
  }

  /** Starts over on a new socket. No request is in flight, and those that wait keep their order. */
  #reopen(): void {
    this.#setup.cancel();
    this.#socketLife?.abort();
    this.#authentication?.abort();
    this.#socket = this.#chooseVersion = this.#session = this.#authentication = undefined;
    this.#stage = 'connecting';
    this.#open();
  }

  #closeIfIdle(): void {
    const isBusy = this.#inFlight.length + this.#unsent.length > 0;
    const dueAt = (isBusy ? now() : Math.max(this.#heardAt, this.#wroteAt)) + this.#settings.connectionsMaxIdleMs;
    if (isBusy || dueAt > now()) this.#idle.set(dueAt);
    else this.close();
  }

  #limitSetup(ownTimeoutMs?: number): void {
    const timeoutMs = ownTimeoutMs ?? this.#settings.socketConnectionSetupTimeoutMs;
    const option = this.#settings.socketOpenTimeoutMs === undefined ? 'socketConnectionSetupTimeoutMs, ' : '';
    this.#setup.cancel();
    this.#setup = this.#deadline(timeoutMs, () => {
      const cause = new Error(`no ${this.#awaited} within ${option}${timeoutMs} ms`);
      this.close(socketError(this.#address, this.#stage === 'securing' ? 'connecting' : this.#stage, cause));
    });
  }

  /** What the set-up is waiting for. */
  get #awaited(): string {
    const { login, tunnel } = this.#settings;
    if (tunnel && this.#stage === 'connecting') return 'connection from the socketFactory';
    return this.#authentication && this.#inFlight.length === 0 ? (login?.awaited ?? 'token or credentials') : 'answer';
  }

  #negotiate(version = NEGOTIATION_VERSION): void {
    this.#stage = 'negotiating';
    const receive = (payload: Buffer): void => {
      // A broker that lacks this version answers in an older layout, so look at the error first.
      const errorCode = new Reader(payload.subarray(4)).int16();
      if (errorCode === ErrorCode.UNSUPPORTED_VERSION) {
        // Some services that speak Kafka's protocol have only the first versions of this request.
        if (version > 0) return this.#negotiate(0);
        throw new KafkaError(
          'UNSUPPORTED_VERSION',
          `The broker at ${this.#broker} is older than Kafka 2.4, which Drover needs.`,
        );
      }
      throwIfError(errorCode, `agree on versions with ${this.#broker}`);
      const { apiKeys } = decodeResponse(ApiVersions, version, payload);
      this.#chooseVersion = versionsOf(this.#broker, apiKeys);
      if (!this.#settings.login) return this.#serve();
      this.#stage = 'authenticating';
      void this.#authenticate(this.#settings.login, this.#chooseVersion);
    };
    const { socketOpenTimeoutMs, requestTimeoutMs } = this.#settings;
    const timeoutMs = socketOpenTimeoutMs === undefined ? Infinity : requestTimeoutMs;
    this.#write({ api: ApiVersions, request: SOFTWARE }, version, timeoutMs, { receive, reject: () => undefined });
  }

  async #authenticate(login: Login, chooseVersion: ChooseVersion): Promise<void> {
    const { signal } = (this.#authentication = new AbortController());
    const ask: Channel['ask'] = async (api, request, options = {}) => {
      signal.throwIfAborted();
      const { promise, resolve, reject } = deferred<ResponseOf<Api>>();
      this.#start({ api, request, options, resolve, reject }, chooseVersion(api, options));
      return promise;
    };
    try {
      this.#session = await authenticate(login, { address: this.#address, signal, ask });
      signal.throwIfAborted();
      this.#authentication = undefined;
      this.#serve();
    } catch (error) {
      // A broker refuses to renew a session under another principal, which a new connection may well have.
      const isRenewal = this.isReady && this.#inFlight.length === 0;
      if (isRenewal && error instanceof AuthenticationError) this.#guarded(() => this.#reopen());
      else this.close(error);
    }
  }

  #serve(): void {
    this.#setup.cancel();
    if (!this.wasReady) this.#hooks.onReady?.();
    this.#stage = 'ready';
    this.#idle.set(now() + this.#settings.connectionsMaxIdleMs);
    this.#flush();
  }

  #flush(): void {
    this.#writeUnsent();
    this.#reportQueue();
  }

  #reportQueue(): void {
    const { observer } = this.#settings;
    if (!observer || this.#unsent.length === this.#reportedQueueSize) return;
    observer.queued(this.#broker, (this.#reportedQueueSize = this.#unsent.length));
  }

  #writeUnsent(): void {
    const chooseVersion = this.#chooseVersion;
    if (!chooseVersion || this.#authentication || this.#unsent.length === 0) return;
    if (now() < this.#throttledUntil) return this.#resume.set(this.#throttledUntil);
    for (let call; this.#unsent.length > 0 && this.#sessionAllows(chooseVersion) && (call = this.#unsent.shift());) {
      try {
        call.options.signal?.throwIfAborted();
        this.#start(call, chooseVersion(call.api, call.options));
      } catch (error) {
        call.reject(error);
      }
    }
  }

  /** If not, it sees to it that `#flush` is called again. A session is renewed only when a request needs it. */
  #sessionAllows(chooseVersion: ChooseVersion): boolean {
    const { login } = this.#settings;
    if (!login || !this.#session) return true;
    const busyUntil = this.#inFlight.length === 0 ? undefined : Math.max(...this.#inFlight.map(({ dueAt }) => dueAt));
    const next = this.#session.next(now(), busyUntil);
    if (next !== 'renew') return next === 'write';
    if (now() < this.#session.renewableAt) {
      this.#resume.set(this.#session.renewableAt);
    } else {
      this.#limitSetup();
      void this.#authenticate(login, chooseVersion);
    }
    return false;
  }

  #start(call: Call, version: number): void {
    const { api, options, resolve, reject } = call;
    const receive = (payload: Buffer): void => {
      const response = decodeResponse(api, version, payload);
      const { throttleTimeMs } = response;
      if (typeof throttleTimeMs === 'number' && throttleTimeMs > 0 && version >= (api.clientThrottlesFrom ?? 0))
        this.#throttledUntil = now() + throttleTimeMs;
      resolve(response);
    };
    const { timeoutMs = this.#settings.requestTimeoutMs, inPlaceOfResponse } = options;
    const outcome = inPlaceOfResponse ? { onWritten: () => resolve(inPlaceOfResponse), reject } : { receive, reject };
    this.#write(call, version, timeoutMs, outcome);
  }

  #write(
    { api, request, createdAt }: Pick<Call, 'api' | 'request' | 'createdAt'>,
    version: number,
    timeoutMs: number,
    outcome: Outcome,
  ): void {
    this.#wroteAt = now();
    const correlationId = (this.#correlationId = nextCorrelationId(this.#correlationId));
    const frame = encodeRequestInParts(api, { version, correlationId, clientId: this.#settings.clientId }, request);
    const observed = this.#settings.observer?.sent({ broker: this.#broker, api, version, correlationId, createdAt });
    const deadline = this.#deadline(timeoutMs, () => {
      const message = `${this.#broker} did not answer ${api.name} within ${timeoutMs} ms.`;
      this.close(
        new ConnectionError('REQUEST_TIMED_OUT', this.#broker, message, observed && { cause: observed.timedOut() }),
      );
    });
    if ('receive' in outcome) {
      this.#inFlight.push({ correlationId, deadline, dueAt: now() + timeoutMs, observed, ...outcome });
      return writeParts(this.#socket, frame);
    }
    this.#hasSentUnanswered = true;
    writeParts(this.#socket, frame, (cause) => {
      deadline.cancel();
      if (cause) this.close(socketError(this.#address, this.#stage, cause));
      if (this.#ended) return outcome.reject(this.#ended.reason);
      outcome.onWritten();
      observed?.answered(0);
    });
  }

  /**
   * Starts again where the delay is no sign of a dead broker: after a throttle, during which it reads nothing,
   * and when it is heard from past the deadline, which shows that our event loop was blocked.
   */
  #deadline(timeoutMs: number, onTimeout: () => void): Timer {
    let due = now() + timeoutMs;
    const alarm = new Alarm(() => {
      due = Math.max(this.#throttledUntil, this.#heardAt >= due ? this.#heardAt : 0) + timeoutMs;
      if (due > now()) alarm.set(due);
      else onTimeout();
    });
    alarm.set(due);
    return alarm;
  }

  #receive(payload: Buffer): void {
    const [oldest] = this.#inFlight;
    if (oldest?.correlationId !== correlationIdOf(payload)) {
      if (!this.#chooseVersion) throw notKafkaError(this.#address, payload.length);
      // Azure Event Hubs answers Produce with acks=0 too.
      if (this.#hasSentUnanswered) return;
      throw malformed(`${this.#broker} answered a request that is not due`);
    }
    // Still listed while it is decoded, so that a failure rejects it with the rest.
    oldest.receive(payload);
    oldest.deadline.cancel();
    this.#inFlight.shift();
    oldest.observed?.answered(payload.length);
    this.#flush();
  }

  #guarded(action: () => void): void {
    try {
      action();
    } catch (error) {
      this.close(error);
    }
  }
}

export function nextCorrelationId(previous: number): number {
  return previous === INT32_MAX ? 0 : previous + 1;
}
