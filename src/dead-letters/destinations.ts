import type { Admin } from '../admin/admin.js';
import { ignoring } from '../base/errors.js';

/** How long a record should at least stay in its topic, for its readers to get to it. */
const TIME_TO_READ_MS = 3_600_000;

export interface Destination {
  readonly partitions: number;
  /** The topic would refuse an older record, or its retention might delete it unread. */
  readonly maxAgeMs: number;
}

/** Undefined if the topic does not exist. */
export async function describeDestination(
  admin: Admin,
  topic: string,
  signal: AbortSignal | undefined,
): Promise<Destination | undefined> {
  const found = await admin.describeTopics([topic], { signal }).catch(ignoring('UNKNOWN_TOPIC_OR_PARTITION'));
  if (!found?.[0]) return undefined;
  const [described] = await admin.describeTopicConfigs([topic], { signal });
  const valueOf = (name: string) => described?.configs.find((entry) => entry.name === name)?.value;
  const limits = [
    valueOf('cleanup.policy') === 'compact' ? undefined : valueOf('retention.ms'),
    valueOf('message.timestamp.before.max.ms'),
    valueOf('message.timestamp.difference.max.ms'),
  ];
  const limit = Math.min(...limits.map((ms) => Number(ms ?? -1)).filter((ms) => ms >= 0));
  return { partitions: found[0].partitions.length, maxAgeMs: limit - Math.min(limit / 2, TIME_TO_READ_MS) };
}
