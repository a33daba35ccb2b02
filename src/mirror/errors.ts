import type { KafkaErrorCode } from '../base/error-codes.js';
import { KafkaError } from '../base/errors.js';
import { partitionName, type TopicPartition } from '../base/partitions.js';

/** The mirror has stopped, since going on could lose, repeat or mix up records. */
export class MirrorError extends KafkaError {
  override readonly name = 'MirrorError';
  /** The option of a `Mirror` that goes on deliberately. */
  readonly option: string;

  constructor(code: KafkaErrorCode, problem: string, option: string, goal: string) {
    const flag = option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    super(code, `${problem} To ${goal}, give --${flag} (in code, ${option}: true).`);
    this.option = option;
  }
}

export function sameClusterError(clusterId: string): MirrorError {
  const problem = `The source and the target are the same cluster, ${clusterId}. Check their addresses.`;
  return new MirrorError('MIRROR_SAME_CLUSTER', problem, 'allowSameCluster', 'copy within it, under a --prefix');
}

export function loopError(topic: string, clusterId: string): MirrorError {
  const problem = `The copy would loop: the source's topic '${topic}' was itself mirrored from the target cluster, ${clusterId}. Leave it out with --exclude.`;
  return new MirrorError('MIRROR_LOOP', problem, 'allowLoop', 'copy it back all the same');
}

/** `problem` is a whole sentence. */
export function remadeError(problem: string): MirrorError {
  const goal = "append all that the source has now to what the target's topic holds";
  return new MirrorError('MIRROR_TOPIC_REMADE', problem, 'allowRemadeTopics', goal);
}

export function expiredError(source: TopicPartition, position: bigint, start: bigint): MirrorError {
  const problem = `Offsets ${position} to ${start - 1n} of the source's ${partitionName(source)} expired or were deleted before they were copied.`;
  return new MirrorError('MIRROR_RECORDS_EXPIRED', problem, 'allowExpiredRecords', 'go on without them');
}

export function foreignWriteError(target: TopicPartition, offset: bigint, id: string): MirrorError {
  const problem = `Someone else has written to the target's ${partitionName(target)}: mirror '${id}' did not copy the record at offset ${offset}. Stop that producer, or choose a --prefix.`;
  return new MirrorError('MIRROR_FOREIGN_WRITE', problem, 'allowForeignWrites', 'append behind such records');
}

/** `problem` completes "The target's topic ...". */
export function unfitTargetError(topic: string, problem: string, setting: string, cause?: unknown): KafkaError {
  const message = `The target's topic '${topic}' ${problem}. Change its ${setting} with drover configs, and start again.`;
  return new KafkaError('MIRROR_TARGET_UNFIT', message, { cause });
}

/** For what is mended by reading the committed progress and looking at both sides again. */
export function restartError(message: string, cause?: unknown): KafkaError {
  return new KafkaError('TRANSACTION_ABORTED', message, { cause, retriable: true });
}
