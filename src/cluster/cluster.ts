import { exponentialBackoff, type Backoff } from '../base/backoff.js';
import { closedError, isRetriable, KafkaError, messageOf, TimeoutError } from '../base/errors.js';
import { Warnings, type Log } from '../base/logger.js';
import { abortable, scoped, sharedAbortController, sleep, type Limits, type WaitOptions } from '../base/wait.js';
import { formatAddress, type Address } from '../network/address.js';
import type { SendOptions } from '../network/connection.js';
import { ConnectionError } from '../network/errors.js';
import type { ConnectionSettings } from '../network/settings.js';
import type { Api, RequestOf, ResponseOf } from '../protocol/api.js';
import { Metadata } from '../protocol/apis/metadata.js';
import { ErrorCode, throwIfError } from '../protocol/error-codes.js';
import { ConnectionPool, type Lane } from './connection-pool.js';
import { ClusterMetadata, type TopicMetadata } from './metadata.js';
import type { ConnectionOptions } from './options.js';
import { Unanswered } from './unanswered.js';

export interface ClusterSettings extends ConnectionSettings, Required<ConnectionOptions> {
  readonly seeds: readonly Address[];
  /** Asked for new seeds when no broker answers. It does not reject. */
  readonly findSeeds?: () => Promise<readonly Address[]>;
}

export interface RouteOptions extends SendOptions {
  readonly lane?: Lane;
}

export interface RefreshOptions extends WaitOptions {
  readonly allowAutoCreate?: boolean;
}

/** One client's way to the cluster: its metadata, its connections and its retries. */
export class Cluster {
  readonly settings: ClusterSettings;
  readonly metadata = new ClusterMetadata();
  readonly backoff: Backoff;
  readonly logger: Log;
  readonly warnings: Warnings;
  readonly unanswered: Unanswered;
  /** Whether any broker has ever answered. Until then, a failure is more likely a wrong setting than an outage. */
  wasReached = false;
  readonly #pool: ConnectionPool;
  readonly #closing = sharedAbortController();
  #seeds: readonly Address[];

  constructor(settings: ClusterSettings, logger: Log) {
    this.settings = settings;
    this.#seeds = settings.seeds;
    this.logger = logger;
    this.warnings = new Warnings(logger);
    this.unanswered = new Unanswered(settings);
    this.backoff = exponentialBackoff(settings.retryBackoffMs, settings.retryBackoffMaxMs);
    this.#pool = new ConnectionPool(
      settings,
      exponentialBackoff(settings.reconnectBackoffMs, settings.reconnectBackoffMaxMs),
    );
  }

  /** Aborts on `close`. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  get connectionCount(): number {
    return this.#pool.size;
  }

  /** One try. Requests to one broker on one lane are written in the order of the calls. */
  async send<A extends Api>(
    to: number | Address,
    api: A,
    request: RequestOf<A>,
    options: RouteOptions = {},
  ): Promise<ResponseOf<A>> {
    this.closed.throwIfAborted();
    const address = typeof to === 'number' ? this.#addressOf(to) : to;
    const { requestTimeoutMs } = this.settings;
    const { lane = 'general', timeoutMs = requestTimeoutMs } = options;
    const connection = this.#pool.get(address, lane);
    // A request gets more time than `requestTimeoutMs` only for what the broker may hold it.
    const heldMs = Math.max(0, timeoutMs - requestTimeoutMs);
    const wait = this.unanswered.sent(formatAddress(address), lane, api.name, heldMs);
    try {
      const response = await connection.send(api, request, options);
      this.unanswered.answered(wait);
      this.wasReached = true;
      return response;
    } catch (error) {
      this.unanswered.failed(wait, error instanceof ConnectionError);
      if (this.wasReached) throw error;
      throw await abortable(this.#pool.explain(error, connection, address, this.closed), options.signal);
    }
  }

  /** Tries the known brokers, then the seeds, once each, until one answers. */
  async sendToAny<A extends Api>(api: A, request: RequestOf<A>, options: SendOptions = {}): Promise<ResponseOf<A>> {
    const errors: ConnectionError[] = [];
    const candidates = this.#candidates();
    const known = candidates.length;
    for (const address of candidates) {
      try {
        return await this.send(address, api, request, options);
      } catch (error) {
        if (!(error instanceof ConnectionError)) throw error;
        errors.push(error);
      }
      if (errors.length === known) candidates.push(...(await this.#newSeeds(candidates, options.signal)));
    }
    throw this.#noneAnswered(errors);
  }

  /** Asks once about these topics, or with `null` about all, and returns what is then known of them. */
  async refresh(
    topics: readonly string[] | null,
    { signal, allowAutoCreate = false }: RefreshOptions = {},
  ): Promise<TopicMetadata[]> {
    const request = {
      topics: topics && [...new Set(topics)].map((name) => ({ name })),
      allowAutoTopicCreation: allowAutoCreate && topics !== null,
    };
    const response = await this.sendToAny(Metadata, request, { signal });
    if (response.errorCode === ErrorCode.REBOOTSTRAP_REQUIRED) {
      this.metadata.forgetNodes();
      this.#pool.disconnect('general');
    }
    throwIfError(response.errorCode, "read the cluster's metadata");
    if (response.brokers.length === 0) {
      throw new KafkaError('BROKER_NOT_AVAILABLE', 'The cluster lists no broker yet.', { retriable: true });
    }
    this.metadata.update(response, topics === null);
    return topics === null ? this.metadata.topics : topics.flatMap((topic) => this.metadata.topic(topic) ?? []);
  }

  /**
   * Repeats `attempt` while it fails with a retriable error, for up to `timeoutMs` (default:
   * `defaultApiTimeoutMs`). `action` completes "Could not ...".
   */
  retry<T>(action: string, limits: Limits, attempt: (signal: AbortSignal, failures: number) => Promise<T>): Promise<T> {
    const { timeoutMs = this.settings.defaultApiTimeoutMs } = limits;
    let cause: unknown;
    const onTimeout = (): TimeoutError => {
      const last = cause === undefined ? '' : ` ${messageOf(cause)}`;
      return new TimeoutError(`Could not ${action} within ${timeoutMs} ms.${last}`, { cause });
    };
    return scoped({ signals: [limits.signal, this.closed], timeoutMs, onTimeout }, async (signal) => {
      for (let failures = 0; ;) {
        try {
          return await attempt(signal, failures);
        } catch (error) {
          if (signal.aborted || !isRetriable(error)) throw error;
          cause = error;
        }
        await sleep(this.backoff(++failures), signal);
      }
    });
  }

  /** Drops a lane's connections, and with them any request that a broker is still holding. */
  disconnect(lane: Lane): void {
    this.#pool.disconnect(lane);
  }

  /** Final. `subject` names the client in the error that later calls get. */
  close(subject: string): void {
    this.#closing.abort(closedError(subject));
    this.#pool.close(this.closed.reason);
  }

  #addressOf(nodeId: number): Address {
    const node = this.metadata.node(nodeId);
    if (node) return node;
    throw new KafkaError('BROKER_NOT_AVAILABLE', `Broker ${nodeId} is not among the cluster's live brokers.`, {
      retriable: true,
    });
  }

  async #newSeeds(known: readonly Address[], signal: AbortSignal | undefined): Promise<Address[]> {
    const { findSeeds } = this.settings;
    const found = findSeeds ? await abortable(findSeeds(), signal) : [];
    if (found.length > 0) this.#seeds = found;
    const tried = new Set(known.map(formatAddress));
    return found.filter((address) => !tried.has(formatAddress(address)));
  }

  #candidates(): Address[] {
    // Shuffled first, so that clients do not all lean on the same broker.
    const ranked = (addresses: readonly Address[]): Address[] =>
      addresses
        .map((address) => ({ address, rank: this.#pool.rank(address, 'general'), lot: Math.random() }))
        .sort((a, b) => a.rank - b.rank || a.lot - b.lot)
        .map(({ address }) => address);
    const all = [...ranked(this.metadata.nodes), ...ranked(this.#seeds)];
    return [...new Map(all.map((address) => [formatAddress(address), address])).values()];
  }

  #noneAnswered(errors: readonly ConnectionError[]): ConnectionError {
    // Before any broker has answered, a hang-up on TLS means a plaintext port, and no retry will mend that.
    const isFinal = ({ retriable, code }: ConnectionError): boolean =>
      !retriable || (code === 'TLS_HANDSHAKE_FAILED' && !this.wasReached);
    const final = errors.find(isFinal);
    const cause = final ?? errors[0];
    const message = errors.map((error) => error.message).join(' ');
    const retriable = this.wasReached ? !errors.every(isFinal) : final === undefined;
    return new ConnectionError(cause?.code ?? 'BROKER_UNREACHABLE', cause?.broker ?? '', message, {
      cause: cause?.cause,
      retriable,
    });
  }
}
