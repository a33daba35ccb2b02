import { isEnvelope } from '../../offsets/commit-envelope.js';
import { decodeCommitMetadata, encodeCommitMetadata, USUAL_MAX_LENGTH } from '../../offsets/commit-metadata.js';
import { FinishedMap } from '../../offsets/finished-map.js';
import type { OffsetMap } from '../map/offset-map.js';
import type { Commit } from '../state/store.js';

/** One partition's copy, as far as it is committed. */
export interface Copied {
  readonly map: Pick<OffsetMap, 'runFrom'>;
  /** On the source: where its log starts, and where the copy stands. */
  readonly start: bigint;
  readonly position: bigint;
  /** Where a group belongs on the target once it has read all that is copied. */
  readonly targetEnd: bigint;
}

/** The commit from which a group reads the same records on the target. Undefined while it is ahead of the copy. */
export async function translateCommit({ offset, metadata }: Commit, copied: Copied): Promise<Commit | undefined> {
  const { map, start, position, targetEnd } = copied;
  const finished = decodeCommitMetadata(metadata, offset);
  if ((finished?.end ?? offset) > position) return undefined;
  const translate = async (at: bigint): Promise<bigint> =>
    (await map.runFrom(at > start ? at : start))?.target ?? targetEnd;
  const base = await translate(offset);
  // Drover's other sections speak of the source's offsets and topics too. Another program's metadata is its own affair.
  if (!finished) return { offset: base, metadata: isEnvelope(metadata) ? '' : metadata };

  const unfinished = [];
  const retries = [];
  for (const at of finished.unfinished) {
    const run = at >= start ? await map.runFrom(at) : undefined;
    if (run?.source !== at) continue;
    unfinished.push(run.target);
    const retry = finished.retryOf(at);
    if (retry) retries.push({ ...retry, offset: run.target });
  }
  const end = await translate(finished.end);
  if (end <= base) return { offset: base, metadata: '' };
  const maxLength = Math.max(metadata.length, USUAL_MAX_LENGTH);
  return { offset: base, metadata: encodeCommitMetadata(new FinishedMap(unfinished, end, retries), maxLength, base) };
}
