import { headFields, readHead, type MapHead } from '../map/offset-map.js';
import { targetEnd } from '../map/runs.js';
import { encodeFields, type FieldReader } from './fields.js';

/** How far one partition is copied. It is stored in the transaction that copies the records. */
export interface Progress {
  readonly sourceCluster: string;
  readonly sourceTopic: string;
  /** Each is `ZERO_UUID` before Kafka 2.8. */
  readonly sourceTopicId: string;
  readonly targetTopicId: string;
  /** The next offset to copy. */
  readonly position: bigint;
  /** Of what came before the position, or -1. */
  readonly leaderEpoch: number;
  /** Nothing before the position is later. -1 if nothing is known, as always where the source has topic ids. */
  readonly maxTimestamp: number;
  /** Where the target's log should end: behind the last copied record, and its transaction's marker. */
  readonly targetEnd: bigint;
  readonly map: MapHead;
  /** Since when the source has denied having the topic, or 0. */
  readonly missingSince: number;
  /** That lasted so long that the map was removed. */
  readonly isSourceDeleted: boolean;
}

/** Up to here, the target holds nothing that is unaccounted for. Another's record may have come before the last marker. */
export function accountedEnd(progress: Progress): bigint {
  const last = progress.map.runs.at(-1);
  return last && targetEnd(last) + 1n === progress.targetEnd ? targetEnd(last) : progress.targetEnd;
}

export function encodeProgress(progress: Progress): Buffer {
  return encodeFields([
    progress.sourceCluster,
    progress.sourceTopic,
    progress.sourceTopicId,
    progress.targetTopicId,
    progress.position,
    progress.leaderEpoch + 1,
    progress.maxTimestamp + 1,
    progress.targetEnd,
    ...headFields(progress.map),
    progress.missingSince,
    Number(progress.isSourceDeleted),
  ]);
}

export function readProgress(fields: FieldReader): Progress {
  return {
    sourceCluster: fields.text(),
    sourceTopic: fields.text(),
    sourceTopicId: fields.text(),
    targetTopicId: fields.text(),
    position: fields.bigint(),
    leaderEpoch: fields.number() - 1,
    maxTimestamp: fields.number() - 1,
    targetEnd: fields.bigint(),
    map: readHead(fields),
    missingSince: fields.number(),
    isSourceDeleted: fields.number() === 1,
  };
}
