import { partitionName, topicPartition } from '../../base/partitions.js';
import { isEnvelope } from '../../offsets/commit-envelope.js';
import type { OffsetToCommit } from '../../offsets/commits.js';
import { changelogLost, markFor } from '../changelogs/lost.js';
import { withMarks } from '../changelogs/marks.js';
import type { InstanceParts } from './parts.js';
import { sourcesOf } from './state-sources.js';
import type { StreamsProducer } from './streams-producer.js';
import type { Task } from './task.js';

/** Writes Kafka before the state folder, which must never hold aborted work. Returns the offsets committed. */
export async function commitTasks(
  tasks: readonly Task[],
  producer: StreamsProducer,
  parts: InstanceParts,
): Promise<OffsetToCommit[]> {
  const { topology } = parts;
  // First, so that the output need not wait in memory while the changes are encoded.
  producer.release();
  const offsetsOf = new Map(tasks.map((task) => [task, task.offsetsToCommit]));
  const sources = await sourcesOf(offsetsOf, parts);
  const changelogs = [];
  const offsets: OffsetToCommit[] = [];
  for (const [task, own] of offsetsOf) {
    const { partition, processor: { stores = [] } = {} } = task;
    const source = sources.get(task) ?? '';
    const marks = [];
    for (const store of source || own.length > 0 ? stores : []) {
      const topic = topology.changelogOf(store.spec.name);
      const changes = store.isDirty ? await store.changes() : undefined;
      const mark = markFor(topic, store.bytesStore.checkpoint?.(), changes?.length);
      marks.push(mark);
      if (changes) changelogs.push({ store, topic, partition, changes, mark, source });
    }
    for (const offset of own)
      offsets.push(marks.length === 0 ? offset : { ...offset, metadata: withMarks(offset, marks) });
  }
  if (offsets.length === 0 && changelogs.length === 0 && !producer.hasOutput) return [];
  if (changelogs.length > 0 && !parts.settings.isExactlyOnce) await claimOffsets(tasks, parts);
  const ends = await producer.commit({ changelogs, offsets, isLost: () => tasks.some((task) => task.isLost) });

  const inputs = new Map(tasks.flatMap(({ inputs }) => inputs.map((input) => [partitionName(input.assigned), input])));
  for (const offset of offsets) {
    const input = inputs.get(partitionName(offset));
    if (input) input.unclaimed = isEnvelope(offset.metadata ?? '') ? undefined : offset.offset;
  }
  const replaced: string[] = [];
  await Promise.all(
    changelogs.map(async ({ store, topic, changes, mark }, index) => {
      const end = ends[index];
      // The rows have gone to a new topic of the same name. The state folder must hold the commit all the more.
      if (end !== undefined && end < mark.end) replaced.push(topic);
      if (end !== undefined) await store.bytesStore.write(changes, end < mark.end ? mark.end : end);
      store.committed();
    }),
  );
  if (replaced.length > 0) throw changelogLost(topology.applicationId, replaced);
  return [...offsetsOf.values()].flat();
}

/**
 * At least once, a crash may leave the state ahead of the offsets. Under a commit without Drover's metadata that would
 * look like a rewind, so such a commit is first made again with some.
 */
async function claimOffsets(tasks: readonly Task[], { consumer }: InstanceParts): Promise<void> {
  const offsets = tasks
    .flatMap(({ inputs }) => inputs)
    .flatMap(({ assigned, unclaimed: offset }) =>
      offset === undefined ? [] : { ...topicPartition(assigned), offset, metadata: withMarks({ offset }, []) },
    );
  if (offsets.length > 0) await consumer.commit(offsets);
  for (const task of tasks) for (const input of task.inputs) input.unclaimed = undefined;
}
