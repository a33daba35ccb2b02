import { deleteRecords, listOffsets, type OffsetSpec } from '../../../../src/admin/log-offsets.js';
import { KafkaError } from '../../../../src/base/errors.js';
import { checkValue, integer, text } from '../../../../src/base/options.js';
import type { TopicPartition } from '../../../../src/base/partitions.js';
import type { Cluster } from '../../../../src/cluster/cluster.js';
import type { IsolationLevel } from '../../../../src/cluster/list-offsets.js';
import type { Admin, SeekEntry } from '../../types/index.js';
import { KafkaJSBrokerNotFound, KafkaJSDeleteTopicRecordsError, KafkaJSNonRetriableError } from '../errors/classes.js';
import { checkFields, checkItems, filledList, offsetFrom } from './arguments.js';
import { partitionsOf, protocolError, type Session } from './session.js';

/** What stands for the ends of a log, in place of an offset or of a time. */
export const LATEST = -1n;
export const EARLIEST = -2n;

/** In the order of `partitions`. */
export async function offsetsAt(
  cluster: Cluster,
  partitions: readonly TopicPartition[],
  timestamp: OffsetSpec['timestamp'],
  isolationLevel: IsolationLevel = 'read_committed',
): Promise<(bigint | null)[]> {
  const found = await listOffsets(
    cluster,
    partitions.map((each) => ({ ...each, timestamp })),
    { isolationLevel },
  );
  return found.map(({ offset }) => offset);
}

export async function fetchTopicOffsets(session: Session, topic: string): ReturnType<Admin['fetchTopicOffsets']> {
  checkValue('The topic of fetchTopicOffsets', topic, text);
  const cluster = await session.cluster();
  const partitions = await partitionsOf(cluster, [topic]);
  // In this order, the start cannot be beyond the end.
  const lows = await offsetsAt(cluster, partitions, 'earliest');
  const highs = await offsetsAt(cluster, partitions, 'latest');
  return partitions.map(({ partition }, index) => ({
    partition,
    offset: String(highs[index]),
    high: String(highs[index]),
    low: String(lows[index]),
  }));
}

export async function fetchTopicOffsetsByTimestamp(
  session: Session,
  topic: string,
  timestamp?: number,
): Promise<SeekEntry[]> {
  checkValue('The topic of fetchTopicOffsetsByTimestamp', topic, text);
  checkValue('The timestamp of fetchTopicOffsetsByTimestamp', timestamp ?? LATEST, offsetFrom(-2));
  const time = BigInt(timestamp ?? LATEST);
  const cluster = await session.cluster();
  const partitions = await partitionsOf(cluster, [topic]);
  // The end comes first, so that a record that arrives between the two is not passed over.
  const ends = await offsetsAt(cluster, partitions, 'latest');
  const found =
    time === LATEST ? ends : await offsetsAt(cluster, partitions, time === EARLIEST ? 'earliest' : Number(time));
  return partitions.map(({ partition }, index) => ({ partition, offset: String(found[index] ?? ends[index]) }));
}

export async function deleteTopicRecords(
  session: Session,
  request: Parameters<Admin['deleteTopicRecords']>[0],
): Promise<void> {
  checkFields('deleteTopicRecords', request, { topic: text, partitions: filledList });
  checkItems('deleteTopicRecords', request.partitions, { partition: integer(), offset: offsetFrom(-1) });
  const { topic, partitions } = request;
  const cluster = await session.cluster();
  await partitionsOf(cluster, [topic]);
  const unled = partitions.filter(
    ({ partition }) => (cluster.metadata.partition({ topic, partition })?.leader ?? null) === null,
  );
  if (unled.length > 0) {
    const errorOf = (partition: number) =>
      new KafkaJSBrokerNotFound(`${topic}-${partition} does not exist, or has no leader.`, { retriable: false });
    throw new KafkaJSDeleteTopicRecordsError({
      partitions: unled.map(({ partition, offset }) => ({ partition, offset, error: errorOf(partition) })),
    });
  }
  // A call for each partition, so that each has an outcome of its own.
  const failures = await Promise.all(
    partitions.map(({ partition, offset }) =>
      deleteBefore(session, cluster, { topic, partition, offset }).then(
        () => [],
        (error: unknown) => {
          if (!(error instanceof KafkaError)) throw error;
          return [{ partition, offset, error: protocolError(error) }];
        },
      ),
    ),
  );
  const [first, ...others] = failures.flat();
  if (first)
    throw new KafkaJSNonRetriableError(first.error, {
      cause: new KafkaJSDeleteTopicRecordsError({ partitions: [first, ...others] }),
    });
}

async function deleteBefore({ logger }: Session, cluster: Cluster, entry: SeekEntry & TopicPartition): Promise<void> {
  const { topic, partition } = entry;
  const given = BigInt(entry.offset);
  const [end] = given === LATEST ? await offsetsAt(cluster, [{ topic, partition }], 'latest', 'read_uncommitted') : [];
  const [start] = await deleteRecords(cluster, [{ topic, partition, offset: end ?? given }], {});
  if (start && given !== LATEST && start.offset > given)
    logger.warn('The partition starts after that offset already, so nothing was deleted.', entry);
}
