import { newAdmin, type Admin } from '../admin/admin.js';
import { now } from '../base/clock.js';
import { closedError, messageOf } from '../base/errors.js';
import { logAbout, type About, type Log } from '../base/logger.js';
import { withDefaults } from '../base/options.js';
import type { Limits } from '../base/wait.js';
import { Cluster, type ClusterSettings } from '../cluster/cluster.js';
import { connectionRules, type ConnectionOptions } from '../cluster/options.js';
import { ConsumerCore, type ConsumerCoreOptions } from '../consumer/core.js';
import type { AnyConsumerOptions } from '../consumer/options.js';
import { advanceCommitMetadata } from '../offsets/commit-metadata.js';
import { ProducerCore, type ProducerCoreOptions } from '../producer/core.js';
import type { ProducerOptions } from '../producer/options.js';
import { closeDrainMs } from '../reading/close-time.js';
import { untilClosed } from '../reading/own-caller.js';
import { ShareConsumerCore } from '../share/core.js';
import type { AnyShareConsumerOptions } from '../share/options.js';
import type { Telemetry } from '../tracing/telemetry.js';

interface Client {
  close(limits: Limits): Promise<void> | void;
}

/** What stands under the public `Kafka`: it makes clients, and closes them in order. Streams and the lag monitor use it directly. */
export class KafkaCore {
  readonly settings: ClusterSettings;
  readonly logger: Log;
  readonly #telemetry: Telemetry | undefined;
  readonly #clients = new Set<Client>();
  readonly #users = new Set<Client>();
  #closing: Promise<void> | undefined;

  constructor(settings: ClusterSettings, logger: Log, telemetry: Telemetry | undefined) {
    this.settings = settings;
    this.logger = logger;
    this.#telemetry = telemetry;
  }

  consumer(
    options: AnyConsumerOptions,
    more: Omit<ConsumerCoreOptions, 'telemetry'> & { isTraced?: boolean } = {},
  ): ConsumerCore {
    const telemetry = more.isTraced === false ? undefined : this.#telemetry;
    return this.make(options, (cluster) => new ConsumerCore(cluster, options, { ...more, telemetry }));
  }

  shareConsumer(options: AnyShareConsumerOptions): ShareConsumerCore {
    return this.make(options, (cluster) => new ShareConsumerCore(cluster, options, this.#telemetry));
  }

  producer<Key = string | Uint8Array, Value = string | Uint8Array>(
    options: ProducerOptions<Key, Value>,
    more: Omit<ProducerCoreOptions, 'telemetry'> = {},
  ): ProducerCore<Key, Value> {
    return this.make(options, (cluster) => new ProducerCore(cluster, options, { ...more, telemetry: this.#telemetry }));
  }

  admin(options: ConnectionOptions = {}): Admin {
    return this.make(options, (cluster) => newAdmin(cluster, advanceCommitMetadata));
  }

  /** Each client gets connections of its own, so that one's long poll or shutdown never touches another. */
  make<Made extends Client>(options: ConnectionOptions & About, make: (cluster: Cluster) => Made): Made {
    if (this.#closing) throw closedError('Kafka client');
    const settings = withDefaults(connectionOptionsOf(options), this.settings);
    const { groupId, transactionalId } = options;
    const cluster = new Cluster(
      settings,
      logAbout(this.logger, { clientId: settings.clientId, groupId, transactionalId }),
    );
    const client = make(cluster);
    this.#clients.add(client);
    cluster.closed.addEventListener('abort', () => this.#clients.delete(client));
    return client;
  }

  /** Has `close` end `user` before the clients that it works with, unless the returned function is called first. */
  closeFirst(user: Client): () => void {
    if (this.#closing) throw closedError('Kafka client');
    this.#users.add(user);
    return () => void this.#users.delete(user);
  }

  async close(limits: Limits): Promise<void> {
    const clients = [...this.#clients];
    const consumers = clients.filter(isConsumer);
    const flush = () =>
      Promise.allSettled(clients.flatMap((client) => (client instanceof ProducerCore ? client.flush() : [])));
    // Only the first caller hears of a failure, or `await using` would throw it a second time.
    const closing = this.#closing?.catch(() => undefined) ?? (this.#closing = this.#closeAll(limits));
    if (await untilClosed(closing, consumers, closeDrainMs(limits.timeoutMs), flush)) return;
    closing.catch((error: unknown) =>
      this.logger.warn(`The Kafka client did not close cleanly. ${messageOf(error)}`, { error }),
    );
  }

  async #closeAll({ signal, timeoutMs }: Limits): Promise<void> {
    const startedAt = now();
    const close = (clients: Client[]) => {
      const left = timeoutMs === undefined ? undefined : Math.max(0, Math.ceil(timeoutMs - (now() - startedAt)));
      return Promise.allSettled(clients.map(async (client) => client.close({ signal, timeoutMs: left })));
    };
    if (this.#users.size > 0) await close([...this.#users]);
    const first = await close([...this.#clients].filter(isConsumer));
    const second = await close([...this.#clients]);
    this.settings.login?.close?.();
    for (const outcome of [...first, ...second]) if (outcome.status === 'rejected') throw outcome.reason;
  }
}

function isConsumer(client: Client): client is ConsumerCore | ShareConsumerCore {
  return client instanceof ConsumerCore || client instanceof ShareConsumerCore;
}

export function connectionOptionsOf(options: ConnectionOptions): ConnectionOptions {
  return Object.fromEntries(Object.entries(options).filter(([name]) => name in connectionRules));
}
