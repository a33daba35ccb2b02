import { sleep } from '../../../../src/base/wait.js';
import type { Cluster } from '../../../../src/cluster/cluster.js';
import { BrokerError, ErrorCode } from '../../../../src/protocol/error-codes.js';
import { adminCluster } from '../admin/session.js';
import { withRetries } from '../client/retry.js';
import { toKafkaJSError } from '../errors/translate.js';
import type { ConsumerClient } from './events.js';

/** A topic that a broker has begun to create shows within this many tries. If not, the broker creates none. */
const TRIES_FOR_NEW_TOPICS = 6;

/** What a consumer subscribes to. It outlives stops and disconnects. */
export class Topics {
  /** Each topic's `fromBeginning`. */
  readonly subscribed = new Map<string, boolean | undefined>();
  readonly #client: ConsumerClient;
  readonly #allowAutoCreate: boolean;

  constructor(client: ConsumerClient, allowAutoCreate: boolean) {
    this.#client = client;
    this.#allowAutoCreate = allowAutoCreate;
  }

  /** Names count at once, since programs call `run` without awaiting this. A pattern is matched once, now. */
  async subscribe(wanted: readonly (string | RegExp)[], fromBeginning: boolean | undefined): Promise<void> {
    const names = wanted.filter((entry) => typeof entry === 'string');
    const patterns = wanted.filter((entry) => typeof entry !== 'string');
    for (const name of names) this.subscribed.set(name, fromBeginning);
    const cluster = adminCluster(await this.#client.connect());
    if (patterns.length > 0) {
      for (const { topic } of await withRetries(this.#client.retry, () => cluster.refresh(null)))
        if (patterns.some((pattern) => topic.search(pattern) >= 0)) this.subscribed.set(topic, fromBeginning);
    }
    if (names.length > 0) await this.#require(cluster, names);
  }

  async #require(cluster: Cluster, names: readonly string[]): Promise<void> {
    const allowAutoCreate = this.#allowAutoCreate;
    for (let tries = 1; ; tries++) {
      const topics = await withRetries(this.#client.retry, () => cluster.refresh(names, { allowAutoCreate }));
      const failed = topics.find(({ errorCode }) => errorCode !== ErrorCode.NONE);
      if (!failed) return;
      const error = new BrokerError(failed.errorCode, `subscribe to topic '${failed.topic}'`);
      if (!allowAutoCreate || !error.retriable || tries === TRIES_FOR_NEW_TOPICS) throw toKafkaJSError(error);
      await sleep(cluster.backoff(tries));
    }
  }
}
