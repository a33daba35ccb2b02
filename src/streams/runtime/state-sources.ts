/** How far the input goes that each task's state holds, or is about to get through repartition topics. */
import { partitionName, type TopicPartition } from '../../base/partitions.js';
import { fetchCommittedOffsets } from '../../cluster/committed-offsets.js';
import type { OffsetToCommit } from '../../offsets/commits.js';
import { encodeSource, MAX_INPUTS } from '../changelogs/source-header.js';
import { partitionsOf } from '../topics/partition-counts.js';
import type { InstanceParts } from './parts.js';
import type { Task } from './task.js';

/** The source header of each task whose state has changed. `offsetsOf` has what all running tasks are about to commit. */
export async function sourcesOf(
  offsetsOf: ReadonlyMap<Task, readonly OffsetToCommit[]>,
  parts: InstanceParts,
): Promise<Map<Task, string>> {
  const { topology, topicIds, consumer } = parts;
  const reached = new Map<string, bigint | null>();
  for (const [task, offsets] of offsetsOf) {
    for (const { assigned, committed } of task.inputs) reached.set(partitionName(assigned), committed);
    for (const next of offsets) reached.set(partitionName(next), next.offset);
  }
  const changed = [...offsetsOf.keys()]
    .filter(({ processor }) => processor?.stores.some(({ isDirty }) => isDirty))
    .map((task) => ({ task, inputs: inputsOf(task, parts) }));
  const all = new Map(changed.flatMap(({ inputs }) => inputs.map((input) => [partitionName(input), input])));
  const elsewhere = [...all].flatMap(([name, input]) => (reached.has(name) ? [] : input));
  if (elsewhere.length > 0) {
    // What another instance has committed is in the repartition topics, and so would count twice as well.
    const { coordinator } = consumer.requireGroup('Streams');
    for (const commit of await fetchCommittedOffsets(coordinator, elsewhere, { requireStable: false }))
      reached.set(partitionName(commit), commit.offset);
  }
  const withOffset = ({ topic, partition }: TopicPartition) => {
    const offset = reached.get(partitionName({ topic, partition }));
    return offset ? { topic: topicIds.get(topic) ?? topic, partition, offset } : [];
  };
  const { applicationId } = topology;
  return new Map(
    changed.map(({ task, inputs }) => [task, encodeSource({ applicationId, inputs: inputs.flatMap(withOffset) })]),
  );
}

/** Its own partitions and those that feed them. Where these are too many, tasks start at different ones, to cover all. */
function inputsOf({ inputs, partition }: Task, { topology, partitionCounts }: InstanceParts): TopicPartition[] {
  const topics = inputs.map(({ source }) => source.topic);
  const feeding = [...topology.sources.values()]
    .filter(({ topic }) => !topics.includes(topic) && topology.feeds([topic], topics))
    .flatMap(({ topic }) => partitionsOf(topic, partitionCounts));
  const room = Math.max(0, MAX_INPUTS - topics.length);
  const first = feeding.length > room ? (partition * room) % feeding.length : 0;
  const upstream = [...feeding.slice(first), ...feeding.slice(0, first)].slice(0, room);
  return [...topics.map((topic) => ({ topic, partition })), ...upstream];
}
