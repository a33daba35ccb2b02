import type { ForwardedRecord } from '../../producer/serializing/forwarded.js';

/** A record on its way to a topic. */
export type Outgoing = ForwardedRecord;

/** What an outgoing record takes on the heap besides its fields. */
const RECORD_BYTES = 200;

export function sizeOf({ key, value, headers }: Outgoing): number {
  return RECORD_BYTES + (key?.length ?? 0) + (value?.length ?? 0) + (headers?.encoded.length ?? 0);
}
