import type { OffsetToCommit } from '../../offsets/commits.js';
import type { Topology } from '../topology/topology.js';
import type { StreamsProducer } from './streams-producer.js';
import type { Task } from './task.js';

/** Writes Kafka before the state folder, which must never hold aborted work. Returns the offsets committed. */
export async function commitTasks(
  tasks: readonly Task[],
  producer: StreamsProducer,
  topology: Topology,
): Promise<OffsetToCommit[]> {
  // First, so that the output need not wait in memory while the changes are encoded.
  producer.release();
  const offsets = tasks.flatMap((task) => task.offsetsToCommit);
  const changelogs = [];
  for (const { processor, partition } of tasks)
    for (const store of processor?.stores.filter(({ isDirty }) => isDirty) ?? []) {
      const topic = topology.changelogOf(store.spec.name);
      changelogs.push({ store, topic, partition, changes: await store.changes() });
    }
  if (offsets.length === 0 && changelogs.length === 0 && !producer.hasOutput) return [];
  const ends = await producer.commit({ changelogs, offsets, isLost: () => tasks.some((task) => task.isLost) });

  await Promise.all(
    changelogs.map(async ({ store, changes }, index) => {
      const end = ends[index];
      if (end !== undefined) await store.bytesStore.write(changes, end);
      store.committed();
    }),
  );
  return offsets;
}
