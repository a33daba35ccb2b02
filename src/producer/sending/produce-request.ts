import { byTopic, partitionName } from '../../base/partitions.js';
import type { LeaderHint } from '../../cluster/metadata.js';
import { TopicIds } from '../../cluster/topic-ids.js';
import type { ResponseOf } from '../../protocol/api.js';
import { Produce } from '../../protocol/apis/produce.js';
import { BrokerError, ErrorCode } from '../../protocol/error-codes.js';
import { UNKNOWN_OFFSET, type Batch } from '../batching/batch.js';
import type { PipelineContext } from '../context.js';
import { TimestampRefusedError } from '../errors.js';

const LAST_VERSION_WITH_NAMES = 12;
const FIRST_VERSION_WITH_ZSTD = 7;

type Answer = ResponseOf<typeof Produce>['responses'][number]['partitionResponses'][number];

/** A batch's base offset, or why it has none. */
export type Outcome = bigint | BrokerError;

/** One try, with at most one batch a partition, all with the same options. Returns a function that gives the outcome for each. */
export async function produce(
  { cluster, settings }: PipelineContext,
  leader: number,
  batches: readonly Batch[],
  maxVersion = Infinity,
): Promise<(batch: Batch) => Outcome> {
  const { transactionalId } = settings;
  const options = batches[0]?.options;
  const { acks, compressionType } = options ?? settings;
  const ids = TopicIds.of(batches, cluster.metadata);
  const topicData = byTopic(batches, (name, ofTopic) => ({
    name,
    topicId: ids.idOf(name),
    partitionData: ofTopic.map((batch) => ({
      index: batch.partition,
      records: batch.seal(compressionType, transactionalId !== undefined),
    })),
  }));
  const { responses, nodeEndpoints } = await cluster.send(
    leader,
    Produce,
    { transactionalId, acks, timeoutMs: options?.timeoutMs ?? cluster.settings.requestTimeoutMs, topicData },
    {
      lane: 'produce',
      minVersion: compressionType === 'zstd' ? FIRST_VERSION_WITH_ZSTD : 0,
      maxVersion: Math.min(maxVersion, ids.maxVersion(LAST_VERSION_WITH_NAMES)),
      inPlaceOfResponse: acks === 0 ? { responses: [] } : undefined,
    },
  );
  if (acks === 0) return () => UNKNOWN_OFFSET;

  const answers = new Map<string, Answer>();
  const hints: LeaderHint[] = [];
  for (const { name, topicId, partitionResponses } of responses) {
    const topic = ids.nameOf(name, topicId);
    for (const answer of partitionResponses) {
      const { index: partition, errorCode, currentLeader } = answer;
      answers.set(partitionName({ topic, partition }), answer);
      if (errorCode !== ErrorCode.NONE) hints.push({ topic, partition, topicId: ids.idOf(topic), ...currentLeader });
    }
  }
  cluster.metadata.followHints(hints, nodeEndpoints);
  return (batch) => outcomeOf(batch, answers.get(partitionName(batch)));
}

function outcomeOf(batch: Batch, answer: Answer | undefined): Outcome {
  batch.log = answer;
  if (answer?.errorCode === ErrorCode.NONE) return answer.baseOffset;
  // Written before, at an offset that the broker no longer knows.
  if (answer?.errorCode === ErrorCode.DUPLICATE_SEQUENCE_NUMBER) return UNKNOWN_OFFSET;
  const action = `write a batch to ${partitionName(batch)}`;
  if (!answer) return new BrokerError(ErrorCode.NETWORK_EXCEPTION, action, 'the answer left the partition out');
  const detail = answer.recordErrors[0]?.batchIndexErrorMessage ?? answer.errorMessage;
  if (answer.errorCode === ErrorCode.INVALID_TIMESTAMP) return new TimestampRefusedError(batch.topic, action, detail);
  return new BrokerError(answer.errorCode, action, detail);
}
