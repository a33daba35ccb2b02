import { codeOf, isRetriable, KafkaError, messageOf } from '../../base/errors.js';
import { partitionName, placeOf, type PartitionOffset } from '../../base/partitions.js';

const MAY_PASS = new Set<unknown>(['SERIALIZATION_FAILED', 'STATE_ROW_REFUSED']);

/** A step failed. Unless `onFailure` passes over it, nothing since the last commit counts, and the program stops. */
export class ProcessingError extends KafkaError {
  override readonly name = 'ProcessingError';
  /** The input record that was being processed. Null if a commit, a time-out or a window that closed set the step off. */
  readonly at: PartitionOffset | null;
  /** The step's name or, if it has none, its method, such as `'mapValues'`. Null if it is not known. */
  readonly step: string | null;

  /** @internal `from` is the input record, or the name of the step whose result was being processed. */
  constructor(from: PartitionOffset | string | undefined, thrown: unknown) {
    const [step, cause] = thrown instanceof StepError ? [thrown.step, thrown.cause] : [null, thrown];
    const result = typeof from === 'string' ? `a result of '${from}'` : 'a result';
    const record = typeof from === 'object' ? from : undefined;
    const what = record ? `offset ${record.offset} of ${partitionName(record)}` : result;
    const where = step === null ? '' : ` in step '${step}'`;
    // A registry that is down, or a state folder that can be rebuilt, says nothing about the record.
    const retriable = codeOf(cause) === 'STATE_DAMAGED' || (MAY_PASS.has(codeOf(cause)) && isRetriable(cause));
    super('PROCESSING_FAILED', `Could not process ${what}${where}. ${messageOf(cause)}`, { cause, retriable });
    this.at = record ? placeOf(record) : null;
    this.step = step;
  }
}

/** Carries what a step threw, with the step's name, up to the task. Users get a `ProcessingError` made from it. */
export class StepError extends Error {
  readonly step: string;

  constructor(step: string, cause: unknown) {
    super(`Step '${step}' failed.`, { cause });
    this.step = step;
  }
}

/** An error passes through all the steps before the one that threw it, so the first name that it gets is kept. */
export function inStep(step: string | undefined, error: unknown): unknown {
  return step === undefined || error instanceof StepError ? error : new StepError(step, error);
}
