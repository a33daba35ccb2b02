import { now } from '../../base/clock.js';
import { classOf } from '../../base/errors.js';
import { partitionName } from '../../base/partitions.js';
import type { SkipEvent } from '../../processing/failure-policy.js';
import type { PassedFailure } from '../processor/failures.js';
import { ProcessingError } from '../processor/processing-error.js';
import type { DropEvent } from '../processor/processor.js';
import type { InstanceParts } from './parts.js';

const REPEAT_AFTER_MS = 60_000;
/** Each event holds an error, so this many force a commit. */
const MAX_UNCOMMITTED_FAILURES = 1_000;

interface Tally {
  last: DropEvent;
  committed: number;
  /** These do not count if their work is thrown away, since they will come again. */
  uncommitted: number;
  warned: { readonly count: number; readonly at: number };
}

/**
 * Tells of the records that steps dropped, and of failures that were passed over: as events or, if nobody listens, as
 * warnings. Only a drop's event comes at once. The rest waits for the commit, since the records may come again.
 */
export class Notices {
  readonly #parts: InstanceParts;
  /** By step and reason. */
  readonly #tallies = new Map<string, Tally>();
  #failures: PassedFailure[] = [];

  constructor(parts: InstanceParts) {
    this.#parts = parts;
  }

  get isFull(): boolean {
    return this.#failures.length >= MAX_UNCOMMITTED_FAILURES;
  }

  passed(failure: PassedFailure): void {
    this.#failures.push(failure);
  }

  dropped(event: DropEvent): void {
    if (this.#parts.events.emit('drop', event) || event.reason === 'repeat') return;
    const name = `${event.step} ${event.reason}`;
    let tally = this.#tallies.get(name);
    if (!tally) {
      tally = { last: event, committed: 0, uncommitted: 0, warned: { count: 0, at: -Infinity } };
      this.#tallies.set(name, tally);
    }
    tally.last = event;
    tally.uncommitted++;
  }

  commit(): void {
    const { events } = this.#parts;
    for (const failure of this.#failures.splice(0)) {
      if (failure.letter) events.emit('deadLetter', failure.event);
      else if (!events.emit('skip', failure.event) && !failure.wasAsked) this.#warnOfSkip(failure.event);
    }
    for (const tally of this.#tallies.values()) {
      tally.committed += tally.uncommitted;
      tally.uncommitted = 0;
      if (tally.committed > tally.warned.count && now() - tally.warned.at >= REPEAT_AFTER_MS) this.#warnOfDrops(tally);
    }
  }

  discard(): void {
    this.#failures = [];
    for (const tally of this.#tallies.values()) tally.uncommitted = 0;
  }

  /** At the end of the run. */
  report(): void {
    const tallies = [...this.#tallies.values()].filter(({ committed }) => committed > 0);
    if (tallies.length === 0) return;
    const total = tallies.reduce((sum, { committed }) => sum + committed, 0);
    const parts = tallies.map(({ last, committed }) => `${committed} by '${last.step}' (${last.reason})`);
    this.#parts.kafka.logger.warn(`This run dropped ${records(total)} in all: ${parts.join(', ')}.`);
  }

  #warnOfDrops(tally: Tally): void {
    const { step, reason, at } = tally.last;
    const where = at ? `, the last at offset ${at.offset} of ${partitionName(at)}` : '';
    tally.warned = { count: tally.committed, at: now() };
    this.#parts.kafka.logger.warn(
      `'${step}' has dropped ${records(tally.committed)} so far${where}: ${reason}. ` +
        "Listen to the 'drop' event to hear of each.",
      at ?? {},
    );
  }

  /** A step's message may quote a record, so a warning gives only the kind of error. */
  #warnOfSkip(event: SkipEvent): void {
    const { error, offset, topic } = event;
    const what = offset < 0n ? 'a result' : `offset ${offset} of ${partitionName(event)}`;
    const why =
      error instanceof ProcessingError
        ? `${error.step === null ? 'a step' : `step '${error.step}'`} threw ${classOf(error.cause)}`
        : 'it cannot be deserialized';
    const message = `Skipped ${what} (${why}). Listen to 'skip' to hear of every one.`;
    this.#parts.consumer.cluster.warnings.warn(message, event, `skip ${topic}`);
  }
}

function records(count: number): string {
  return count === 1 ? '1 record' : `${count} records`;
}
