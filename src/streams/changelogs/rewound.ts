/** Notices offsets that were moved back, or have expired, under state that already holds the records behind them. */
import { KafkaError } from '../../base/errors.js';
import { partitionName, type PartitionOffset, type TopicPartition } from '../../base/partitions.js';
import { isEnvelope } from '../../offsets/commit-envelope.js';
import type { InstanceParts } from '../runtime/parts.js';
import { offsetsAt } from '../topics/log-offsets.js';
import { partitionsOf } from '../topics/partition-counts.js';
import { storesOf } from '../topology/plan.js';
import { readSources, type InputReached } from './source-header.js';

type Parts = Pick<
  InstanceParts,
  'kafka' | 'admin' | 'consumer' | 'settings' | 'topology' | 'partitionCounts' | 'topicIds' | 'signal'
>;

export async function refuseRewound(parts: Parts): Promise<void> {
  const { kafka, admin, consumer, settings, topology, partitionCounts, topicIds, signal } = parts;
  const changelogs = storesOf(topology.plan).flatMap(({ changelog }) => partitionsOf(changelog, partitionCounts));
  // A table that feeds no step comes to the same rows again.
  const inputs = [...topology.sources.values()]
    .filter(({ kind, topic }) => kind !== 'table' || topology.tableChanges.get(topic)?.hasChildren)
    .flatMap(({ topic }) => partitionsOf(topic, partitionCounts));
  if (inputs.length === 0) return;
  // The program's own commits have metadata, which a tool that moves an offset drops.
  const commits = await admin.listConsumerGroupOffsets(topology.applicationId, { partitions: inputs, signal });
  const moved = commits.filter(({ metadata }) => !isEnvelope(metadata));
  if (moved.length === 0) return;

  const tails = await readSources(kafka, admin, changelogs, signal);
  const reached = new Map<string, InputReached>();
  for (const input of tails.flatMap(({ source }) => source?.inputs ?? []))
    if (input.offset > (reached.get(partitionName(input))?.offset ?? 0n)) reached.set(partitionName(input), input);
  const reachedIn = ({ topic, partition }: TopicPartition) =>
    reached.get(partitionName({ topic: topicIds.get(topic) ?? topic, partition }));
  const suspects = moved.filter((commit) => (commit.offset ?? -1n) < (reachedIn(commit)?.offset ?? -1n));
  if (suspects.length === 0) return;

  // Again, since another instance may have written those headers after the commits were read.
  const [stable, starts, ends] = await Promise.all([
    consumer.committed(
      suspects.map(({ topic, partition }) => ({ topic, partition })),
      { signal },
    ),
    offsetsAt(admin, suspects, 'earliest', { signal }),
    offsetsAt(admin, suspects, 'latest', { signal }),
  ]);
  const rewound = stable.flatMap(({ topic, partition, offset, metadata }, index) => {
    const input = reachedIn({ topic, partition });
    if (!input || isEnvelope(metadata)) return [];
    if (offset === null && settings.autoOffsetReset !== 'earliest' && topology.sources.get(topic)?.kind === 'stream')
      return [];
    const isReadAgain = (offset ?? 0n) < input.offset && (starts[index]?.offset ?? 0n) < input.offset;
    // A log that is shorter than that is another topic of the same name.
    return isReadAgain && input.offset <= (ends[index]?.offset ?? 0n) ? { topic, partition, offset: input.offset } : [];
  });
  if (rewound.length > 0) throw offsetsRewound(topology.applicationId, rewound);
}

function offsetsRewound(applicationId: string, reached: readonly PartitionOffset[]): KafkaError {
  // All of them, since nothing else says where offsets that have expired were.
  const places = reached.map((one) => `${partitionName(one)} before offset ${one.offset}`);
  return new KafkaError(
    'OFFSETS_REWOUND',
    `The offsets of '${applicationId}' were moved back, deleted or have expired, but its state already holds the ` +
      `records of ${places.join(', ')}, which would count twice. ` +
      `To process them again, run drover streams-reset --application-id ${applicationId} --input-topics <topics>. To ` +
      'go on, put the offsets back where they were with drover groups --reset-offsets.',
  );
}
