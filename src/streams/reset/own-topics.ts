/**
 * Which internal topics are an application's. The name does not tell: `orders-v2-counts-changelog` may be the step
 * `counts` of `orders-v2`, or the step `v2-counts` of `orders`. It may also be a user's topic. So this goes by what
 * the applications have written.
 */
import type { Admin } from '../../admin/admin.js';
import type { KafkaCore } from '../../client/core.js';
import type { CommittedOffset } from '../../cluster/committed-offsets.js';
import type { ConsumerRecord } from '../../records/record.js';
import { markOf } from '../changelogs/marks.js';
import { readSources } from '../changelogs/source-header.js';
import { decodeRow } from '../store/encoding.js';
import { Origin } from '../time/origin.js';
import { REPARTITION_CONFIGS } from '../topics/internal-configs.js';
import { configsOf, valueOf } from '../topics/readable-configs.js';

const SUFFIX = /-(changelog|repartition)$/;

export interface SortedTopics {
  readonly own: string[];
  /** They are another application's, or an input. */
  readonly others: string[];
  /** They hold no records, and nothing shows whose they are. */
  readonly empty: string[];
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
  // By each topic that has records, whether they are all such as Drover writes to an internal topic.
  const hasInternalRecords = new Map<string, boolean>();
  const note = (record: ConsumerRecord): void =>
    void hasInternalRecords.set(record.topic, (hasInternalRecords.get(record.topic) ?? true) && isInternal(record));
  const partitions = described.flatMap((topic) => topic.partitions);
  const tails = await readSources(kafka, admin, partitions, signal, note);

  const hasStateIn = (id: string, changelog: string): boolean =>
    tails.some(({ topic, source }) => topic === changelog && source?.applicationId === id) ||
    (commits.get(id) ?? []).some((commit) => markOf(changelog, commit));
  const reads = (id: string, topic: string): boolean => commits.get(id)?.some((one) => one.topic === topic) ?? false;
  const kindOf = async (topic: string): Promise<keyof SortedTopics> => {
    const candidates = possibleOwners(topic);
    const changelog = topic.replace(SUFFIX, '-changelog');
    const users = candidates.filter((id) => hasStateIn(id, changelog) || reads(id, topic));
    const inDoubt = hasInternalRecords.has(topic) ? 'unclear' : 'empty';
    if (users.some((id) => id !== applicationId)) return users.includes(applicationId) ? inDoubt : 'others';
    if (topic === changelog && hasStateIn(applicationId, topic)) return 'own';
    if (topic === changelog && reads(applicationId, topic)) return 'others';
    // Earlier releases named no owner, and neither do offsets that have expired.
    if (users.length === 0 && candidates.length > 1) return inDoubt;
    const isDrovers =
      hasInternalRecords.get(topic) ?? (users.length > 0 && (await isSetUpToRepartition(admin, topic, signal)));
    return isDrovers ? 'own' : inDoubt;
  };
  const sorted: SortedTopics = { own: [], others: [], empty: [], unclear: [] };
  for (const topic of fitting) sorted[await kindOf(topic)].push(topic);
  return sorted;
}

function isInternal({ topic, value, headers }: ConsumerRecord): boolean {
  if (topic.endsWith('-repartition')) return Origin.of(headers) !== undefined;
  return value === null || decodeRow(value) !== undefined;
}

/** A repartition topic that has been purged shows only by its settings. */
async function isSetUpToRepartition(admin: Admin, topic: string, signal: AbortSignal): Promise<boolean> {
  const configs = await configsOf(admin, topic, signal);
  return (
    configs !== undefined &&
    Object.entries(REPARTITION_CONFIGS).every(([name, value]) => valueOf(configs, name) === String(value))
  );
}

/** The ids that would give a topic this name, the shortest first. */
function possibleOwners(topic: string): string[] {
  if (!SUFFIX.test(topic)) return [];
  const stem = topic.replace(SUFFIX, '');
  return Array.from(stem.matchAll(/(?<=.)-(?=.)/g), ({ index }) => stem.slice(0, index));
}
