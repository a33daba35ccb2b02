/** Offsets as `txn` actions: the id is `drover/1/TOPIC/PARTITION/TOPIC_ID/GROUP`, and the version the next offset. */
import { unusable } from '../errors.js';
import type { OffsetChange, StoredOffset } from '../sink.js';
import type { Action } from './log/actions.js';
import type { Log } from './log/log.js';

const ANY_FORMAT = /^drover\/(\d+)\//;
const APP_ID = /^drover\/1\/([^/]+)\/(\d+)\/([^/]*)\/(.*)$/s;

export function txnOf({ topic, partition, topicId, groupId, offset }: StoredOffset): Action {
  const appId = `drover/1/${topic}/${partition}/${encodeURIComponent(topicId ?? '')}/${groupId}`;
  return { txn: { appId, version: offset, lastUpdated: Date.now() } };
}

export function storedOffsets(log: Log): StoredOffset[] {
  return [...byPartition(log).values()];
}

/** The fence. Delta itself lets a `txn` be written twice, or go back. */
export function areExpected(log: Log, changes: readonly OffsetChange[]): boolean {
  const stored = byPartition(log);
  return changes.every((change) => (stored.get(keyOf(change))?.offset ?? null) === change.expected);
}

function byPartition({ txns, store }: Log): Map<string, StoredOffset> {
  const offsets = new Map<string, StoredOffset>();
  for (const [appId, offset] of txns) {
    const [, topic, partition, topicId, groupId = ''] = APP_ID.exec(appId) ?? [];
    if (topic === undefined) {
      if (ANY_FORMAT.test(appId))
        throw unusable(`A newer Drover has stored offsets in ${store.name}. Upgrade this one.`);
      continue;
    }
    const id = topicId ? decodeURIComponent(topicId) : null;
    const stored = { topic, partition: Number(partition), topicId: id, groupId, offset };
    // A `txn` cannot be deleted, so that of a former group stays behind the one that went on from it.
    if (offset >= (offsets.get(keyOf(stored))?.offset ?? 0n)) offsets.set(keyOf(stored), stored);
  }
  return offsets;
}

function keyOf({ topic, partition, topicId }: StoredOffset): string {
  return `${topic}/${partition}/${topicId ?? ''}`;
}
