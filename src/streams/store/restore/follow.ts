/** Keeps a standby's rows up to date, once they are restored. */
import { now } from '../../../base/clock.js';
import { isRetriable, KafkaError } from '../../../base/errors.js';
import { partitionName } from '../../../base/partitions.js';
import { readBatch } from './changelog-reader.js';
import { describeChangelog, misfitOf, type Changelog } from './changelog.js';
import type { ChangelogPartition, RestoreContext, Restored } from './restore.js';

/** How often it makes sure that the rows still fit the changelog, and notes that they have missed no tombstone. */
const CHECK_EVERY_MS = 30_000;

/** Ends only by the signal or an error. `onLag` gets the number of offsets that are still to read. */
export function followChangelog(
  { consumer, admin, stores }: RestoreContext,
  where: ChangelogPartition,
  { rows, checkpoint: start }: Restored,
  onLag: (lag: number) => void,
  signal: AbortSignal,
): Promise<void> {
  const store = stores.find(({ name }) => name === where.store);
  return consumer.read({ ...where, offset: start.offset }, signal, async (poll) => {
    let checkpoint = start;
    let end = start.offset;
    let seen: Changelog | undefined;
    for (let checkAt = now(); ;) {
      if (now() >= checkAt) {
        // Through an outage the rows stay open, for queries.
        const changelog = await describeChangelog(admin, where, signal).catch((error: unknown) => {
          if (signal.aborted || !isRetriable(error)) throw error;
        });
        if (changelog && misfitOf(checkpoint, changelog)) throw noLongerFits(where);
        checkAt = now() + Math.min(CHECK_EVERY_MS, (changelog?.deleteRetentionMs ?? Infinity) / 4);
        if (changelog && changelog.endOffset > end) end = changelog.endOffset;
        seen ??= changelog ?? undefined;
      }
      onLag(end > checkpoint.offset ? Number(end - checkpoint.offset) : 0);
      const batch = await readBatch(poll, end > checkpoint.offset ? end : checkpoint.offset + 1n, { store });
      end = batch.logEnd ?? end;
      const caughtUpAt = seen && batch.nextOffset >= seen.endOffset ? seen.seenAt : undefined;
      if (caughtUpAt !== undefined) seen = undefined;
      else if (batch.nextOffset === checkpoint.offset) continue;
      checkpoint = { ...checkpoint, offset: batch.nextOffset, caughtUpAt: caughtUpAt ?? checkpoint.caughtUpAt };
      rows.write(batch.changes, checkpoint);
    }
  });
}

function noLongerFits(where: ChangelogPartition): KafkaError {
  const message = `The standby's rows no longer fit ${partitionName(where)}.`;
  return new KafkaError('CHANGELOG_CHANGED', message, { retriable: true });
}
