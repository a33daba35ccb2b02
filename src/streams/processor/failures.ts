import { codeOf, InvalidOptionError, isError, isRetriable } from '../../base/errors.js';
import type { PartitionOffset } from '../../base/partitions.js';
import { deadLetterHeaders, HEADER_PREFIX } from '../../processing/dead-letters.js';
import {
  isAction,
  type DeadLetterEvent,
  type DeserializationPolicy,
  type FailureAction,
  type SkipEvent,
} from '../../processing/failure-policy.js';
import { DeserializationError } from '../../reading/errors.js';
import { RecordHeaders } from '../../records/headers.js';
import type { ConsumerRecord, FetchedRecord } from '../../records/record.js';
import type { Field } from '../../records/varint.js';
import type { AnyRecord, Outgoing } from '../record.js';
import { encodeValue } from '../store/encoding.js';
import type { KeyFormat } from '../store/key-format.js';
import type { RecordLimits } from '../topics/record-limits.js';
import type { Topology } from '../topology/topology.js';
import type { ProcessingError } from './processing-error.js';

/** What becomes of a record that fails. `record` is null for a result that no single record set off. */
export type FailurePolicy =
  | FailureAction
  | ((
      error: ProcessingError | DeserializationError,
      record: ConsumerRecord<unknown, unknown> | null,
    ) => FailureAction | PromiseLike<FailureAction>);

export interface Failed {
  readonly error: ProcessingError | DeserializationError;
  /** The input record. For a result, the topic is empty and the offset is -1. */
  readonly at: PartitionOffset;
  /** As it was read, which may be from a repartition topic. */
  readonly record: FetchedRecord | null;
  /** What its dead letter holds. */
  content(): Omit<Outgoing, 'topic'>;
}

export interface FailuresParts {
  readonly topology: Topology;
  readonly onFailure?: FailurePolicy;
  readonly onDeserializationError?: DeserializationPolicy;
  readonly sizes: RecordLimits;
  now(): number;
  /** Rejects unless the dead-letter topic exists, and has `sizes` know its limit. */
  prepareTopic(topic: string): Promise<void>;
}

/** How a failure is passed over. */
export type PassedFailure =
  | { readonly event: SkipEvent; readonly letter?: undefined; readonly wasAsked: boolean }
  | { readonly event: DeadLetterEvent; readonly letter: Outgoing };

/** Asks `onFailure` and `onDeserializationError`, and makes dead letters. */
export class Failures {
  /** Whether a step's failure may be passed over, so that tasks must be able to take its changes back. */
  readonly passesSteps: boolean;
  readonly passesUndecodable: boolean;
  readonly #parts: FailuresParts;
  readonly #prepared = new Set<string>();

  constructor(parts: FailuresParts) {
    const { onFailure = 'stop', onDeserializationError = onFailure } = parts;
    this.#parts = parts;
    this.passesSteps = onFailure !== 'stop';
    this.passesUndecodable = onDeserializationError !== 'stop';
  }

  /** Finds a missing topic before any record depends on it. */
  async check(): Promise<void> {
    for (const policy of [this.#parts.onFailure, this.#parts.onDeserializationError])
      if (typeof policy === 'object') await this.#require(policy.deadLetter);
  }

  /** Rejects with the failure's error unless it may be passed over. */
  async resolve(failed: Failed): Promise<PassedFailure> {
    const { error, at } = failed;
    if (!isRecordsFault(error)) throw error;
    const { action, wasAsked } = await this.#ask(failed);
    // Whatever is not a clear answer stops: no record is lost to a slip.
    if (!isAction(action) || action === 'stop') throw error;
    if (action === 'skip') return { event: { ...at, error }, wasAsked };
    const deadLetterTopic = action.deadLetter;
    await this.#require(deadLetterTopic);
    return { event: { ...at, error, deadLetterTopic, attempts: 1 }, letter: this.#letter(deadLetterTopic, failed) };
  }

  async #ask({ error, record }: Failed): Promise<{ action: unknown; wasAsked: boolean }> {
    const { onFailure, onDeserializationError: own } = this.#parts;
    if (own && error instanceof DeserializationError)
      return typeof own === 'function'
        ? { action: await own(error), wasAsked: true }
        : { action: own, wasAsked: false };
    if (typeof onFailure !== 'function') return { action: onFailure, wasAsked: false };
    return { action: await onFailure(error, record), wasAsked: true };
  }

  async #require(topic: string): Promise<void> {
    if (this.#prepared.has(topic)) return;
    const { topology, onFailure, onDeserializationError } = this.#parts;
    // Patterns leave out the topics that the options name, but cannot know those that a function gives.
    const isNamed = [onFailure, onDeserializationError].some(
      (one) => typeof one === 'object' && one.deadLetter === topic,
    );
    if (isNamed ? topology.sources.has(topic) : topology.sourceOf(topic))
      throw new InvalidOptionError(
        `The program reads its own dead-letter topic '${topic}', so a record would go round for ever.`,
      );
    await this.#parts.prepareTopic(topic);
    this.#prepared.add(topic);
  }

  /** A letter that is too large would stop the program after all, so it goes without its largest parts. */
  #letter(topic: string, failed: Failed): Outgoing {
    const { topology, sizes } = this.#parts;
    const { error, at, record } = failed;
    const { key, value, timestamp, headers } = failed.content();
    const added = deadLetterHeaders(topology.applicationId, { ...at, timestamp }, error, 1);
    if (!(error instanceof DeserializationError) && error.step) added.push([`${HEADER_PREFIX}step`, error.step]);
    if (record && topology.sources.get(record.topic)?.kind === 'repartition')
      added.push([`${HEADER_PREFIX}repartition`, record.topic]);
    const without = (...omitted: string[]): Outgoing => ({
      topic,
      key: key === null || omitted.includes('key') ? null : Buffer.from(key),
      value: value === null || omitted.includes('value') ? null : Buffer.from(value),
      timestamp: this.#parts.now(),
      headers: RecordHeaders.from([
        ...(omitted.includes('headers') ? [] : (headers ?? [])),
        ...added,
        ...(omitted.length > 0 ? [[`${HEADER_PREFIX}omitted`, omitted.join()] as const] : []),
      ]),
    });
    for (const omitted of [[], ['value']]) {
      const letter = without(...omitted);
      if (!sizes.refusalOf(letter)) return letter;
    }
    return without('key', 'value', 'headers');
  }
}

/** A result has no bytes yet, so its letter holds it as state would. `result` is undefined if it could not be made. */
export function resultContent(keys: KeyFormat, key: unknown, result: AnyRecord | undefined): Omit<Outgoing, 'topic'> {
  const { value = null, timestamp = -1, window } = result ?? {};
  const bounds = window && { 'drover.window.start': String(window.start), 'drover.window.end': String(window.end) };
  const headers = RecordHeaders.from(bounds);
  return { key: key === null ? null : keys.bytesOf(keys.idOf(key)), value: encodedOrNull(value), timestamp, headers };
}

function encodedOrNull(value: unknown): Field {
  try {
    return value === null ? null : encodeValue(value);
  } catch {
    // This may be the very failure that the letter tells of.
    return null;
  }
}

/** Damaged state, a registry that is down, or a serde that is set up wrongly would fail good records too. */
function isRecordsFault(error: Error): boolean {
  const { cause } = error;
  const isFatal = (one: unknown): boolean => isError(one) && 'fatal' in one && one.fatal === true;
  if (isRetriable(error) || codeOf(cause)?.startsWith('STATE_')) return false;
  return !isFatal(cause) && !(isError(cause) && isFatal(cause.cause));
}
