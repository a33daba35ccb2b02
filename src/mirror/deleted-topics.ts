/** Removes from the target what the mirror keeps there for topics that the source has deleted. */
import type { TopicPartition } from '../base/partitions.js';
import type { TopicMetadata } from '../cluster/metadata.js';
import type { Clusters, Flow } from './flow.js';
import type { LoopGuard } from './loops.js';
import { clearMap } from './map/offset-map.js';
import type { Store, Update } from './state/store.js';
import type { Writer } from './state/writer.js';
import { missingOf } from './target-topics.js';

/** A broker whose metadata lags also denies a topic, and a map cannot be made again. */
const MISSING_FOR_MS = 24 * 60 * 60 * 1_000;

export interface SweepParts {
  readonly flow: Flow;
  readonly clusters: Clusters;
  readonly store: Store;
  readonly writer: Writer;
  readonly loops: LoopGuard;
  readonly owns: (source: TopicPartition) => boolean;
}

/**
 * The map and the groups' entries go once a topic has been missing for a day. Its progress stays for as long as the copy
 * does, so that a new topic of that name is not appended to it unasked. `listed` are the topics that are being copied.
 */
export async function sweepDeletedTopics(
  { flow, clusters, store, writer, loops, owns }: SweepParts,
  listed: readonly TopicMetadata[],
  signal: AbortSignal,
): Promise<void> {
  const sizes = new Map(listed.map(({ topic, partitions }) => [topic, partitions.length]));
  const stored = store.stored().filter(({ source }) => owns(source));
  const unlisted = new Set(stored.map(({ source }) => source.topic).filter((topic) => !sizes.has(topic)));
  // Asked by name, since a list also leaves out what the filters or the mirror's rights do.
  const missing = new Set(unlisted.size > 0 ? await missingOf(clusters.source, [...unlisted], signal) : []);
  // A topic that was made anew may have fewer partitions.
  const isMissing = ({ topic, partition }: TopicPartition): boolean =>
    missing.has(topic) || partition >= (sizes.get(topic) ?? Infinity);

  const time = Date.now();
  const updates = stored.flatMap(({ source, progress }): Update | [] => {
    if (progress.isSourceDeleted) return [];
    const missingSince = isMissing(source) ? progress.missingSince || time : 0;
    if (missingSince > 0 && time - missingSince >= MISSING_FOR_MS)
      return { source, progress: { ...progress, isSourceDeleted: true, map: clearMap(progress.map) } };
    return missingSince === progress.missingSince ? [] : { source, progress: { ...progress, missingSince } };
  });
  if (updates.length > 0) await store.commit(writer, () => Promise.resolve(updates));

  const deleted = stored
    .map(({ source }) => source)
    .filter((source) => isMissing(source) && store.progressOf(source)?.isSourceDeleted);
  if (deleted.length === 0) return;
  await store.noteTranslated(
    writer,
    deleted.flatMap((source) =>
      Array.from(store.translatedOf(source).keys(), (groupId) => ({ groupId, source, commit: null })),
    ),
  );
  const copies = new Set(deleted.map(({ topic }) => flow.targetTopic(topic)));
  const gone = new Set(await missingOf(clusters.target, [...copies], signal));
  await loops.withdraw([...gone]);
  await store.forget(
    writer,
    deleted.filter(({ topic }) => gone.has(flow.targetTopic(topic))),
  );
}
