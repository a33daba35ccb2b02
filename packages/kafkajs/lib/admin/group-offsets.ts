import { storeOffsets } from '../../../../src/admin/groups/changes.js';
import { listStoredOffsets } from '../../../../src/admin/groups/offsets.js';
import { integer, list, text } from '../../../../src/base/options.js';
import { byTopic, comparePartitions, type PartitionOffset } from '../../../../src/base/partitions.js';
import type { Cluster } from '../../../../src/cluster/cluster.js';
import { Coordinator } from '../../../../src/cluster/coordinator.js';
import type { Admin } from '../../types/index.js';
import { KafkaJSNonRetriableError } from '../errors/classes.js';
import { checkFields, checkItems, filledList, offsetFrom, optional } from './arguments.js';
import { groupsAt } from './groups.js';
import { EARLIEST, LATEST, offsetsAt } from './log-offsets.js';
import { partitionsOf, type Session } from './session.js';

type Request<Name extends 'fetchOffsets' | 'setOffsets' | 'resetOffsets'> = Parameters<Admin[Name]>[0];

export async function fetchOffsets(
  session: Session,
  request: Request<'fetchOffsets'>,
): ReturnType<Admin['fetchOffsets']> {
  checkFields('fetchOffsets', request, { groupId: text, topics: optional(list) });
  const { groupId, topics, resolveOffsets } = request;
  const cluster = await session.cluster();
  const wanted = topics?.length ? await partitionsOf(cluster, topics) : null;
  const stored = await listStoredOffsets(cluster, groupId, wanted, {});
  const resolved = resolveOffsets ? await resolve(cluster, groupId, stored) : undefined;
  return byTopic(stored, (topic, ofTopic) => ({
    topic,
    partitions: ofTopic.sort(comparePartitions).map((entry) => ({
      partition: entry.partition,
      offset: String(resolved?.get(entry) ?? entry.offset),
      metadata: entry.metadata || null,
    })),
  }));
}

/** Commits a real offset in place of each that stands for an end of the log, and returns those. */
async function resolve(
  cluster: Cluster,
  groupId: string,
  stored: readonly PartitionOffset[],
): Promise<Map<PartitionOffset, bigint>> {
  const resolved = new Map<PartitionOffset, bigint>();
  for (const [mark, end] of [
    [EARLIEST, 'earliest'],
    [LATEST, 'latest'],
  ] as const) {
    const marked = stored.filter(({ offset }) => offset === mark);
    const found = await offsetsAt(cluster, marked, end);
    for (const [index, entry] of marked.entries()) resolved.set(entry, found[index] ?? mark);
  }
  if (resolved.size > 0)
    await commit(
      cluster,
      groupId,
      Array.from(resolved, ([entry, offset]) => ({ ...entry, offset })),
    );
  return resolved;
}

export async function setOffsets(session: Session, request: Request<'setOffsets'>): Promise<void> {
  checkFields('setOffsets', request, { groupId: text, topic: text, partitions: filledList });
  checkItems('setOffsets', request.partitions, { partition: integer(), offset: offsetFrom(-2) });
  const { groupId, topic, partitions } = request;
  const offsets = partitions.map(({ partition, offset }) => ({ topic, partition, offset: BigInt(offset) }));
  await commit(await session.cluster(), groupId, offsets);
}

export async function resetOffsets(session: Session, request: Request<'resetOffsets'>): Promise<void> {
  checkFields('resetOffsets', request, { groupId: text, topic: text });
  const cluster = await session.cluster();
  const offset = request.earliest ? EARLIEST : LATEST;
  const partitions = await partitionsOf(cluster, [request.topic]);
  await commit(
    cluster,
    request.groupId,
    partitions.map((partition) => ({ ...partition, offset })),
  );
}

async function commit(cluster: Cluster, groupId: string, offsets: readonly PartitionOffset[]): Promise<void> {
  const { groups } = await groupsAt(cluster, [groupId]);
  const running = groups.find(({ state }) => state !== 'Empty' && state !== 'Dead');
  if (running)
    throw new KafkaJSNonRetriableError(
      `Group '${groupId}' is ${running.state}. Stop its members before you change its offsets.`,
    );
  await storeOffsets(
    new Coordinator(cluster, groupId),
    offsets.map((entry) => ({ ...entry, metadata: '' })),
    {},
  );
}
