import { KafkaError } from '../../base/errors.js';
import type { DeserializationError } from '../../reading/errors.js';
import type { FetchedRecord } from '../../records/record.js';
import { MAX_TIMESTAMP } from '../store/window-id.js';
import type { SourceTopic } from '../topology/topology.js';
import { atOnce } from './callbacks.js';
import { StepError } from './processing-error.js';

/** Why a record fails before any step gets it. */
export type Fault = DeserializationError | StepError;

/** Puts the record's event time in its `timestamp`. It is negative if the source's function wants the record dropped. */
export function stamp(record: FetchedRecord, source: SourceTopic, partitionTime: number): Fault | undefined {
  const extract = source.timestamp;
  try {
    const time: unknown = extract ? atOnce('timestamp', extract(record, partitionTime)) : record.timestamp;
    if (typeof time !== 'number' || !(time <= MAX_TIMESTAMP) || (time < 0 && !extract)) {
      const remedy = extract
        ? "The source's timestamp function must return milliseconds since 1970, or a negative number to drop the record."
        : 'Give its source a timestamp function.';
      throw new KafkaError('INVALID_TIMESTAMP', `It has no usable event time. ${remedy}`);
    }
    if (extract) record.timestamp = Math.floor(time);
    return undefined;
  } catch (error) {
    return new StepError('timestamp', error);
  }
}
