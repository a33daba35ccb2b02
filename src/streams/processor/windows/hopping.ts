import { delayOf } from '../../time/timing.js';
import { newAggregate } from '../aggregation/fold.js';
import type { Windowing } from './windowing.js';

/** Windows of one size that start at every multiple of `advanceMs`. A tumbling window advances by its size. */
export function hoppingWindows(sizeMs: number, advanceMs: number, graceMs: number, retentionMs: number): Windowing {
  return {
    definition: { kind: 'hopping', sizeMs, advanceMs },
    retentionMs,
    graceMs,
    delay: delayOf(sizeMs + graceMs - 1, advanceMs),
    closesAt: ({ end }) => end + graceMs,
    expiresAt: ({ start }) => start + retentionMs,
    place(timestamp, windows) {
      const earliest = Math.max(0, timestamp - sizeMs + 1, windows.closingTime - graceMs - sizeMs + 1);
      const first = Math.ceil(earliest / advanceMs) * advanceMs;
      for (let start = first; start <= timestamp; start += advanceMs) {
        const window = { start, end: start + sizeMs };
        const aggregate = windows.get(window) ?? newAggregate(windows.fold.init(), timestamp);
        windows.add(window, aggregate);
        windows.put(window, aggregate);
      }
      return first <= timestamp;
    },
  };
}
