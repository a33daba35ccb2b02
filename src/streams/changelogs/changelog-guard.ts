import type { Admin } from '../../admin/admin.js';
import { codeOf } from '../../base/errors.js';
import { deferred, sleep } from '../../base/wait.js';
import type { Cluster } from '../../cluster/cluster.js';
import { retryForever } from '../../cluster/retry-forever.js';
import type { StateGuard } from '../store/restore/restore.js';
import { storesOf, type Plan } from '../topology/plan.js';
import { changelogLost, describeSurely } from './lost.js';

/** A program with no input to process would not notice otherwise. */
const CHECK_EVERY_MS = 5_000;

/** By topic. Null before Kafka 2.8. */
export type TopicIds = ReadonlyMap<string, string | null>;

interface Started {
  readonly admin: Admin;
  readonly cluster: Cluster;
  readonly topicIds: TopicIds;
  readonly signal: AbortSignal;
}

export async function topicIdsOf(admin: Admin, topics: readonly string[], signal: AbortSignal): Promise<TopicIds> {
  const idOf = async (topic: string) => [topic, (await describeSurely(admin, topic, signal))?.topicId ?? null] as const;
  return new Map(await Promise.all(topics.map(idOf)));
}

/** A reset needs all instances stopped, so a changelog that changes under a running one was lost. */
export class ChangelogGuard implements StateGuard {
  readonly #plan: Plan;
  readonly #started = deferred<Started>();

  constructor(plan: Plan) {
    this.#plan = plan;
  }

  /** Call it once the start has found no changelog lost. */
  start(started: Started): void {
    this.#started.resolve(started);
  }

  /** Rejects with `CHANGELOG_LOST` if a changelog is no longer the topic that it was at the start. */
  async check(changelogs = storesOf(this.#plan).map(({ changelog }) => changelog)): Promise<void> {
    const { admin, topicIds, signal } = await this.#started.promise;
    const checks = changelogs.map(async (changelog) => {
      const [description, id] = [await describeSurely(admin, changelog, signal), topicIds.get(changelog)];
      if (!description || (id && description.topicId !== id))
        throw changelogLost(this.#plan.applicationId, [changelog]);
    });
    await Promise.all(checks);
  }

  /** The error to end the program with: a topic that is unknown may be a changelog. */
  async explain(error: unknown): Promise<unknown> {
    if (codeOf(error) !== 'UNKNOWN_TOPIC_OR_PARTITION') return error;
    const found: unknown = await this.check().catch((cause: unknown) => cause);
    return codeOf(found) === 'CHANGELOG_LOST' ? found : error;
  }

  /** Ends only by the signal or an error. */
  async watch(signal: AbortSignal): Promise<void> {
    const { cluster } = await this.#started.promise;
    while (storesOf(this.#plan).length > 0) {
      await sleep(CHECK_EVERY_MS, signal);
      await retryForever(cluster, signal, () => this.check());
    }
  }
}
