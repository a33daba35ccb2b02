import { InvalidOptionError, isError, KafkaError } from '../base/errors.js';
import type { Warnings } from '../base/logger.js';
import { isObject, oneOf, text, type Rule } from '../base/options.js';
import { partitionName, placeOf, type PartitionOffset } from '../base/partitions.js';
import { isPromiseLike } from '../base/wait.js';
import type { DeserializationError } from '../reading/errors.js';
import type { BadRecordPolicy, Resolution, SourcePartition } from '../reading/record-source.js';
import type { DeadLetter, DeadLetters, FailedRecord } from './dead-letters.js';
import { messageWithoutAdvice, NonRetriableError } from './errors.js';

/** What becomes of a record that has failed for good. */
export type FailureAction = 'stop' | 'skip' | { readonly deadLetter: string };

/** What to do at a record that cannot be deserialized. */
export type DeserializationPolicy =
  FailureAction | ((error: DeserializationError) => FailureAction | PromiseLike<FailureAction>);

export type Policy = FailureAction | ((error: never, record: never) => FailureAction | PromiseLike<FailureAction>);

/** An attempt has failed, and another will follow. */
export interface RetryEvent extends PartitionOffset {
  /** The one that failed, counting from 1. */
  readonly attempt: number;
  readonly delayMs: number;
  readonly error: unknown;
}

/** A record was passed over, as the options allow. `offset` is that record's. */
export interface SkipEvent extends PartitionOffset {
  readonly error: unknown;
}

/** A record was written to a dead-letter topic. `topic`, `partition` and `offset` say where it came from. */
export interface DeadLetterEvent extends SkipEvent {
  readonly deadLetterTopic: string;
  readonly attempts: number;
}

export const policyRule: Rule = {
  ...oneOf('stop', 'skip'),
  expected: "'stop', 'skip', { deadLetter: 'a topic' } or a function",
  accepts: (value) => typeof value === 'function' || isAction(value),
};

/** A transaction's output, which takes dead letters in place of the consumer's own producer. */
export interface LetterOutput {
  /** Serializes the letter, and returns the step that adds it. */
  stage(letter: DeadLetter, origin: SourcePartition): () => void;
}

/** Where a record came from, and where its dead letter is to go if there is a transaction. */
interface Route {
  readonly partition: SourcePartition;
  readonly output: LetterOutput | undefined;
}

export interface ResolverParts {
  readonly deadLetters: DeadLetters;
  readonly warnings: Warnings;
  /** Each returns whether anybody listened. */
  readonly onSkip: (event: SkipEvent) => boolean;
  readonly onDeadLetter: (event: DeadLetterEvent) => boolean;
  /** Whether this consumer reads the topic. */
  readonly reads: (topic: string) => boolean;
}

/** Carries out a policy, for handlers that failed and for records that could not be deserialized alike. */
export class FailureResolver {
  readonly #parts: ResolverParts;

  constructor(parts: ResolverParts) {
    this.#parts = parts;
  }

  /** Finds a missing topic before any record depends on it. */
  async check(policy: Policy): Promise<void> {
    if (typeof policy !== 'object') return;
    this.#refuseLoop(policy.deadLetter);
    await this.#parts.deadLetters.requireTopic(policy.deadLetter);
  }

  forBadRecords(policy: Policy, output?: LetterOutput): BadRecordPolicy {
    return {
      skipsAll: policy === 'skip',
      resolve: (error, record, partition) =>
        this.resolve(policy, { record, error, attempts: 1 }, { partition, output }),
    };
  }

  /** Returns a promise only if it has to wait. It throws or rejects when the policy, or the write, fails. */
  resolve(policy: Policy, failure: FailedRecord, route?: Route): Resolution | PromiseLike<Resolution> {
    if (typeof policy !== 'function') return this.#act(policy, failure, route, false);
    const action = policy(failure.error as never, failure.record as never);
    return isPromiseLike(action)
      ? action.then((awaited) => this.#act(awaited, failure, route, true))
      : this.#act(action, failure, route, true);
  }

  #act(
    action: unknown,
    failure: FailedRecord,
    route: Route | undefined,
    wasAsked: boolean,
  ): Resolution | Promise<Resolution> {
    // Whatever is not a clear answer stops: no record is lost to a slip.
    if (!isAction(action) || action === 'stop') return 'stop';
    return action === 'skip'
      ? () => this.#skipped(failure, wasAsked)
      : this.#deadLetter(action.deadLetter, failure, route);
  }

  #skipped({ record, error }: FailedRecord, wasAsked: boolean): void {
    const event = { ...placeOf(record), error };
    if (this.#parts.onSkip(event) || wasAsked) return;
    const message = `Skipped offset ${event.offset} of ${partitionName(event)} (${summaryOf(error)}).`;
    this.#parts.warnings.warn(`${message} Listen to 'skip' to hear of every one.`, event, `skip ${event.topic}`);
  }

  async #deadLetter(deadLetterTopic: string, failure: FailedRecord, route: Route | undefined): Promise<Resolution> {
    const { deadLetters, onDeadLetter } = this.#parts;
    const { record, error, attempts } = failure;
    this.#refuseLoop(deadLetterTopic);
    await (route?.output ? deadLetters.requireTopic(deadLetterTopic) : deadLetters.write(deadLetterTopic, failure));
    const addToOutput = route?.output?.stage(deadLetters.letter(deadLetterTopic, failure), route.partition);
    return () => {
      addToOutput?.();
      onDeadLetter({ ...placeOf(record), deadLetterTopic, attempts, error });
    };
  }

  #refuseLoop(topic: string): void {
    if (!this.#parts.reads(topic)) return;
    throw new InvalidOptionError(
      `This consumer reads its own dead-letter topic '${topic}', so a record would go round for ever.`,
    );
  }
}

/** A handler's message may quote a record, so a warning gives only the kind of error. */
export function summaryOf(error: unknown): string {
  return error instanceof KafkaError && !(error instanceof NonRetriableError)
    ? messageWithoutAdvice(error)
    : `the handler threw ${isError(error) ? error.name : 'a value'}`;
}

export function isAction(value: unknown): value is FailureAction {
  return (
    value === 'stop' ||
    value === 'skip' ||
    (isObject(value) && Object.keys(value).length === 1 && text.accepts(value.deadLetter))
  );
}
