import { KafkaError, libraryMissingText } from '../base/errors.js';
import { printable } from '../base/formats/printable.js';
import { partitionName, type PartitionOffset } from '../base/partitions.js';

const MAX_FIELD_LENGTH = 200;

/** A value does not fit its column. The reason continues "The field 'x' ...", and never quotes the value. */
export class ValueError extends KafkaError {
  override readonly name = 'ValueError';
  /** A path such as `items[2].price`. Empty if it is the row as a whole. */
  readonly field: string;
  readonly reason: string;

  constructor(field: string, reason: string) {
    const subject = field === '' ? 'The row' : `The field '${printable(field.slice(0, MAX_FIELD_LENGTH))}'`;
    super('RECORD_DOES_NOT_FIT', `${subject} ${reason}.`);
    this.field = field;
    this.reason = reason;
  }
}

/** Thrown by a commit that stored nothing, since the table turns down these rows. The others are then written without them. */
export class RowsRefusedError extends KafkaError {
  override readonly name = 'RowsRefusedError';
  /** By the row's place in its batch, from 0. */
  readonly rows: ReadonlyMap<number, ValueError>;

  constructor(rows: ReadonlyMap<number, ValueError>) {
    super('RECORD_DOES_NOT_FIT', `The table turns down ${rows.size} of a batch's rows.`);
    this.rows = rows;
  }
}

/** A record cannot become a row, and there is no dead-letter topic. All before it in its partition is in the table. */
export class RecordDoesNotFitError extends KafkaError {
  override readonly name = 'RecordDoesNotFitError';
  readonly topic: string;
  readonly partition: number;
  readonly offset: bigint;
  /** Null if no one field is at fault. */
  readonly field: string | null;

  constructor(place: PartitionOffset, reason: string, cause: unknown) {
    const advice = 'Change the table, or name a topic for such records with onFailure: { deadLetter } (--dead-letter).';
    const subject = `Offset ${place.offset} of ${partitionName(place)} does not fit the table.`;
    super('RECORD_DOES_NOT_FIT', `${subject} ${reason} ${advice}`, { cause });
    this.topic = place.topic;
    this.partition = place.partition;
    this.offset = place.offset;
    this.field = cause instanceof ValueError && cause.field !== '' ? cause.field : null;
  }
}

/** The destination cannot be reached, or did not answer. `runSink` tries again. */
export function unavailable(message: string, cause?: unknown): KafkaError {
  return new KafkaError('SINK_UNAVAILABLE', message, { cause, retriable: true });
}

/** The destination or its table cannot be used as it is. */
export function unusable(message: string, cause?: unknown): KafkaError {
  return new KafkaError('SINK_UNUSABLE', message, { cause });
}

/** For the `catch` of an optional peer's `import()`. */
export function missingLibrary(name: string, feature: string): (cause: unknown) => never {
  return (cause) => {
    throw new KafkaError('LIBRARY_MISSING', libraryMissingText(name, feature), { cause });
  };
}
