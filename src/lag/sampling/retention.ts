import { now } from '../../base/clock.js';
import type { Cluster } from '../../cluster/cluster.js';
import { DescribeConfigs, ResourceType } from '../../protocol/apis/admin/describe-configs.js';

const RENEW_AFTER_MS = 60_000;
const KEYS = ['cleanup.policy', 'retention.ms', 'retention.bytes'];

/** When a topic deletes records. */
export interface Retention {
  /** `Infinity` for never, and where we may not ask. */
  readonly seconds: number;
  readonly isBySize: boolean;
}

const FOR_EVER: Retention = { seconds: Infinity, isBySize: false };

/** Topics' retention, asked for once a minute. Without an answer there is only no warning. */
export function retentionsIn(cluster: Cluster) {
  let byTopic = new Map<string, Retention>();
  let askedAt = -Infinity;

  async function renew(topics: readonly string[], signal: AbortSignal): Promise<void> {
    if (topics.length === 0) return;
    if (now() - askedAt < RENEW_AFTER_MS && topics.every((topic) => byTopic.has(topic))) return;
    const resources = topics.map((resourceName) => ({
      resourceType: ResourceType.topic,
      resourceName,
      configurationKeys: KEYS,
    }));
    const response = await cluster
      .sendToAny(DescribeConfigs, { resources, includeSynonyms: false }, { signal })
      .catch(() => undefined);
    if (!response) return;
    askedAt = now();
    byTopic = new Map(
      response.results.map(({ resourceName, configs }) => {
        const [policy, ms, bytes] = KEYS.map((key) => configs.find(({ name }) => name === key)?.value ?? '-1');
        const retention = { seconds: Number(ms) < 0 ? Infinity : Number(ms) / 1000, isBySize: Number(bytes) >= 0 };
        return [resourceName, policy?.includes('delete') ? retention : FOR_EVER];
      }),
    );
  }

  return { renew, of: (topic: string): Retention => byTopic.get(topic) ?? FOR_EVER };
}
