/**
 * Tells a changelog that was deleted from one that is new or was reset. The group's commits name the changelogs that
 * their state is in, and a reset clears those names.
 */
import type { Admin } from '../../admin/admin.js';
import type { TopicDescription } from '../../admin/descriptions.js';
import { KafkaError } from '../../base/errors.js';
import { groupBy, type TopicPartition } from '../../base/partitions.js';
import { sleep } from '../../base/wait.js';
import type { CommittedOffset } from '../../cluster/committed-offsets.js';
import { isEnvelope } from '../../offsets/commit-envelope.js';
import type { Checkpoint } from '../store/bytes-store.js';
import { offsetsAt } from '../topics/log-offsets.js';
import { unless } from '../topics/readable-configs.js';
import type { Plan, StorePlan } from '../topology/plan.js';
import { fingerprintOf, markOf, marksIn, type ChangelogMark } from './marks.js';

/** A broker may not have heard yet of a topic that another instance has just created. */
const ASK_AGAIN_AFTER_MS = 1_000;

export interface LostPartition extends TopicPartition {
  readonly store: StorePlan;
  /** Those of its task. */
  readonly commits: readonly CommittedOffset[];
  /** What a copy of it must reach. */
  readonly mark: ChangelogMark;
  /** The topic that has the name now, if any, is another. */
  readonly isReplaced: boolean;
}

export interface LocalCopies {
  checkpointOf(which: { store: string; partition: number }, signal: AbortSignal): Promise<Checkpoint | undefined>;
}

/** Call it before missing topics are made. */
export async function findLost(
  admin: Admin,
  plan: Plan,
  local: LocalCopies,
  signal: AbortSignal,
): Promise<LostPartition[]> {
  // First, so that running instances can only have made the logs longer than the commits say.
  const all = await admin.listConsumerGroupOffsets(plan.applicationId, { signal });
  const stores = plan.subtopologies.flatMap(({ topics, stores }) => {
    const own = all.filter(({ topic, metadata }) => topics.includes(topic) && isEnvelope(metadata));
    return own.length === 0
      ? []
      : stores.map((store) => ({ store, tasks: groupBy(own, ({ partition }) => partition) }));
  });
  const lost = stores.map(async ({ store, tasks }) => {
    const { changelog: topic } = store;
    const isNamed = [...tasks.values()].flat().some((commit) => markOf(topic, commit));
    const description = await (isNamed ? describeSurely : describe)(admin, topic, signal);
    const ends = description ? await offsetsAt(admin, description.partitions, 'latest', { signal }) : [];
    const found: LostPartition[] = [];
    for (const [partition, commits] of tasks) {
      const end = ends.find((one) => one.partition === partition)?.offset ?? 0n;
      let [mark] = commits.flatMap((commit) => markOf(topic, commit) ?? []).sort((a, b) => Number(b.end - a.end));
      // Earlier releases wrote no marks. Then only a local copy shows that the changelog has had records.
      if (end === 0n && !commits.some(marksIn))
        mark = markFor(topic, await local.checkpointOf({ store: store.name, partition }, signal));
      if (!mark || mark.end === 0n) continue;
      const isReplaced = mark.id !== 0 && mark.id !== fingerprintOf(description?.topicId ?? null);
      if (isReplaced || end < mark.end) found.push({ topic, partition, store, commits, mark, isReplaced });
    }
    return found;
  });
  return (await Promise.all(lost)).flat();
}

/** The mark of a state that is this many changes beyond the checkpoint. */
export function markFor(changelog: string, checkpoint: Checkpoint | undefined, changes = 0): ChangelogMark {
  const { topicId = null, offset = 0n } = checkpoint ?? {};
  return { name: fingerprintOf(changelog), id: fingerprintOf(topicId), end: offset + BigInt(changes) };
}

export function changelogLost(applicationId: string, changelogs: readonly string[]): KafkaError {
  const names = [...new Set(changelogs)].map((topic) => `'${topic}'`).join(', ');
  return new KafkaError(
    'CHANGELOG_LOST',
    `The changelog ${names} was deleted, replaced or cut short without a reset, so Kafka no longer has the state that ` +
      `the offsets of '${applicationId}' go with. The state folders are now the only copy, and have been kept. To go ` +
      'on from them, stop all instances and call rebuildChangelogs() in place of run() on each. To start over, run ' +
      `drover streams-reset --application-id ${applicationId} --input-topics <topics>.`,
  );
}

async function describe(admin: Admin, topic: string, signal: AbortSignal): Promise<TopicDescription | undefined> {
  return (await unless(['UNKNOWN_TOPIC_OR_PARTITION'], admin.describeTopics([topic], { signal })))?.[0];
}

/** For a topic that should exist. */
export async function describeSurely(admin: Admin, topic: string, signal: AbortSignal) {
  const description = await describe(admin, topic, signal);
  return description ?? sleep(ASK_AGAIN_AFTER_MS, signal).then(() => describe(admin, topic, signal));
}
