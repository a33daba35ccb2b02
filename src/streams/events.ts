import { consumerEventNames, type ConsumerEvents } from '../consumer/events.js';
import type { DropEvent } from './processor/processor.js';
import type { RestoreEvent } from './store/restore/restore-event.js';

/** What `streams.on` can listen to. A commit's event comes once the state folder has it too. */
export interface StreamsEvents extends Omit<ConsumerEvents, 'retry'> {
  restore: RestoreEvent;
  drop: DropEvent;
}

export const streamsEventNames = [...consumerEventNames.filter((name) => name !== 'retry'), 'restore', 'drop'] as const;
