/**
 * Which internal topics are an application's. The name does not tell: `orders-v2-counts-changelog` may be the step
 * `counts` of `orders-v2`, or the step `v2-counts` of `orders`. So this goes by what the applications have written.
 */
import type { Admin } from '../../admin/admin.js';
import type { KafkaCore } from '../../client/core.js';
import type { CommittedOffset } from '../../cluster/committed-offsets.js';
import { markOf } from '../changelogs/marks.js';
import { readSources } from '../changelogs/source-header.js';

const SUFFIX = /-(changelog|repartition)$/;

export interface SortedTopics {
  readonly own: string[];
  /** They are another application's, or are empty and show no owner. */
  readonly others: string[];
  /** They hold records, and nothing shows whose. */
  readonly unclear: string[];
}

/** Of the topics whose names would fit the application. */
export async function sortInternalTopics(
  kafka: KafkaCore,
  admin: Admin,
  applicationId: string,
  topics: readonly string[],
  signal: AbortSignal,
): Promise<SortedTopics> {
  const fitting = topics.filter((topic) => possibleOwners(topic).includes(applicationId)).sort();
  const commits = new Map<string, readonly CommittedOffset[]>();
  const groupIds = [...new Set(fitting.flatMap(possibleOwners))];
  for (const group of groupIds.length > 0 ? await admin.listConsumerGroupOffsets(groupIds, { signal }) : []) {
    // The right to another application's group may be lacking, and most of these groups do not exist.
    if (!group.error) commits.set(group.groupId, group.offsets);
    else if (group.groupId === applicationId && group.error.code !== 'GROUP_ID_NOT_FOUND') throw group.error;
  }
  const described = fitting.length > 0 ? await admin.describeTopics(fitting, { signal }) : [];
  const tails = await readSources(
    kafka,
    admin,
    described.flatMap(({ partitions }) => partitions),
    signal,
  );

  const kindOf = (topic: string): keyof SortedTopics => {
    const candidates = possibleOwners(topic);
    const written = tails.filter((tail) => tail.topic === topic);
    const isUsedBy = (id: string): boolean =>
      written.some(({ source }) => source?.applicationId === id) ||
      (commits.get(id) ?? []).some((commit) => commit.topic === topic || markOf(topic, commit));
    const users = candidates.filter(isUsedBy);
    if (users.some((id) => id !== applicationId)) return users.includes(applicationId) ? 'unclear' : 'others';
    if (users.length > 0) return 'own';
    // What is left was never used, or was written by a release that named no owner.
    const hasRival = candidates.some((id) => id !== applicationId && commits.get(id)?.length);
    if (!hasRival && candidates.at(-1) === applicationId) return 'own';
    return written.length > 0 ? 'unclear' : 'others';
  };
  const sorted: SortedTopics = { own: [], others: [], unclear: [] };
  for (const topic of fitting) sorted[kindOf(topic)].push(topic);
  return sorted;
}

/** The ids that would give a topic this name, the shortest first. */
function possibleOwners(topic: string): string[] {
  if (!SUFFIX.test(topic)) return [];
  const stem = topic.replace(SUFFIX, '');
  return Array.from(stem.matchAll(/(?<=.)-(?=.)/g), ({ index }) => stem.slice(0, index));
}
