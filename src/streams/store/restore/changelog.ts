/** What the cluster says of a changelog partition, and whether a checkpoint still fits it. */
import type { Admin } from '../../../admin/admin.js';
import type { TopicPartition } from '../../../base/partitions.js';
import { offsetsAt } from '../../topics/log-offsets.js';
import { configsOf, valueOf } from '../../topics/readable-configs.js';
import type { Checkpoint } from '../bytes-store.js';

/** Kafka's default. */
const DELETE_RETENTION_MS = 86_400_000;

export interface Changelog {
  readonly topicId: string | null;
  readonly startOffset: bigint;
  /** The high watermark. */
  readonly endOffset: bigint;
  readonly deleteRetentionMs: number;
  /** In milliseconds since 1970. */
  readonly seenAt: number;
}

export type Misfit = 'topic-changed' | 'out-of-range' | 'expired';

export async function describeChangelog(admin: Admin, where: TopicPartition, signal: AbortSignal): Promise<Changelog> {
  const seenAt = Date.now();
  // First, so that a topic that is replaced meanwhile shows as changed later.
  const [description] = await admin.describeTopics([where.topic], { signal });
  const topicId = description?.topicId ?? null;
  const [settings, [start], [end]] = await Promise.all([
    configsOf(admin, where.topic, signal),
    offsetsAt(admin, [where], 'earliest', { isolationLevel: 'read_uncommitted', signal }),
    offsetsAt(admin, [where], 'latest', { isolationLevel: 'read_uncommitted', signal }),
  ]);
  const retention = settings && valueOf(settings, 'delete.retention.ms');
  const [startOffset, endOffset] = [start?.offset ?? 0n, end?.offset ?? 0n];
  return { topicId, startOffset, endOffset, deleteRetentionMs: Number(retention ?? DELETE_RETENTION_MS), seenAt };
}

/** Why reading on from the checkpoint could give wrong rows, if it could. */
export function misfitOf(checkpoint: Checkpoint, changelog: Changelog): Misfit | undefined {
  if (checkpoint.topicId !== changelog.topicId) return 'topic-changed';
  if (checkpoint.offset < changelog.startOffset || checkpoint.offset > changelog.endOffset) return 'out-of-range';
  // Compaction may have removed tombstones that these rows have not seen.
  if (changelog.seenAt - checkpoint.caughtUpAt > changelog.deleteRetentionMs) return 'expired';
  return undefined;
}
