import { reassignPartitions } from '../../../../src/admin/leadership.js';
import { listPartitionReassignments as listThem } from '../../../../src/admin/replicas.js';
import { arrayOf, integer, list } from '../../../../src/base/options.js';
import { toTopics } from '../../../../src/base/partitions.js';
import type { Admin } from '../../types/index.js';
import { KafkaJSAggregateError, KafkaJSAlterPartitionReassignmentsError } from '../errors/classes.js';
import { checkFields, checkItems, checkTopicEntries, nodeIds, optional } from './arguments.js';
import { refusalOf, type Session } from './session.js';

export async function alterPartitionReassignments(
  session: Session,
  request: Parameters<Admin['alterPartitionReassignments']>[0],
): Promise<void> {
  checkFields('alterPartitionReassignments', request, { topics: list });
  checkTopicEntries('alterPartitionReassignments', request.topics, { partitionAssignment: list });
  const moves = request.topics.flatMap(({ topic, partitionAssignment }) => {
    checkItems(`the partitionAssignment of topic '${topic}'`, partitionAssignment, {
      partition: integer(),
      replicas: nodeIds,
    });
    return partitionAssignment.map(({ partition, replicas }) => ({ topic, partition, replicas }));
  });
  const refused = await reassignPartitions(await session.cluster(), moves, {});
  const errors = Array.from(
    refused,
    ([{ topic, partition }, error]) => new KafkaJSAlterPartitionReassignmentsError(refusalOf(error), topic, partition),
  );
  if (errors[0]) throw new KafkaJSAggregateError(errors[0].message, errors);
}

/** KafkaJS gives `name` and `partition`, although its types say `topic` and `partitionIndex`. */
export async function listPartitionReassignments(
  session: Session,
  request: Parameters<Admin['listPartitionReassignments']>[0] = {},
) {
  checkFields('listPartitionReassignments', request, { topics: optional(list) });
  checkTopicEntries('listPartitionReassignments', request.topics ?? [], {
    partitions: arrayOf('an array of partitions', integer().accepts),
  });
  const partitions = request.topics?.flatMap(({ topic, partitions }) =>
    partitions.map((partition) => ({ topic, partition })),
  );
  const moving = await listThem(await session.cluster(), { partitions: partitions?.length ? partitions : undefined });
  return { topics: toTopics(moving, ({ topic: _, ...move }) => move) };
}
