import type { TopicPartition } from '../base/partitions.js';
import type { DeadLetterEvent, RetryEvent, SkipEvent } from '../processing/failure-policy.js';

/** The leader refused these records' acknowledgements, or their locks were lost first. The records may come again. */
export interface AcknowledgementFailedEvent extends TopicPartition {
  readonly offsets: bigint[];
  readonly error: unknown;
}

/** What a share consumer's `on` can listen to. */
export interface ShareConsumerEvents {
  acknowledgementFailed: AcknowledgementFailedEvent;
  retry: RetryEvent;
  deadLetter: DeadLetterEvent;
  skip: SkipEvent;
}

export const shareEventNames = ['acknowledgementFailed', 'retry', 'deadLetter', 'skip'] as const;
