import { InvalidOptionError } from '../base/errors.js';
import { partitionName, type PartitionOffset, type TopicPartition } from '../base/partitions.js';
import type { Cluster } from '../cluster/cluster.js';
import type { TopicMetadata } from '../cluster/metadata.js';
import type { Flow } from './flow.js';
import { bounds, partitionsIn } from './logs.js';

/** The topics of a job that ends. One that has nothing to do was most likely given a wrong name. */
export async function requireTopics(flow: Flow, source: Cluster, signal: AbortSignal): Promise<TopicMetadata[]> {
  const topics = await flow.topicsIn(source, signal);
  const { include } = flow.settings;
  const missing =
    include instanceof RegExp ? undefined : include?.find((name) => !source.metadata.topic(name)?.partitions.length);
  if (missing !== undefined) throw new InvalidOptionError(`The source has no topic '${missing}'.`);
  if (topics.length > 0) return topics;
  throw new InvalidOptionError(
    'No topic of the source matches. Check the topics to include, and the right to describe them.',
  );
}

/**
 * Where `untilEnd` stops. That is behind transactions that are still open, since committed records may follow them, and
 * cannot be read before they have ended.
 */
export async function listEnds(
  flow: Flow,
  source: Cluster,
  signal: AbortSignal,
): Promise<Map<string, PartitionOffset>> {
  const partitions: TopicPartition[] = partitionsIn(await requireTopics(flow, source, signal));
  const endOf = await bounds(source, partitions, 'end', signal);
  return new Map(partitions.map((partition) => [partitionName(partition), { ...partition, offset: endOf(partition) }]));
}
