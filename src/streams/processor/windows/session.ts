import type { Window } from '../../record.js';
import { delayOf } from '../../time/timing.js';
import type { Windowing } from './windowing.js';

/** A session runs from its first record to its last, and grows by any record within `gapMs` of it. */
export function sessionWindows(gapMs: number, graceMs: number, retentionMs: number): Windowing {
  const closesAt = ({ end }: Window): number => end + gapMs + graceMs + 1;
  return {
    definition: { kind: 'session', gapMs },
    retentionMs,
    graceMs,
    delay: delayOf(gapMs + graceMs),
    closesAt,
    expiresAt: ({ end }) => end + retentionMs + 1,
    place(timestamp, windows) {
      const [from, to] = [timestamp - gapMs, timestamp + gapMs];
      // Sessions do not overlap, so only one that starts earlier can reach this far.
      const earlier = windows.before(from);
      const touched = [...(earlier && earlier.end >= from ? [earlier] : []), ...windows.between(from, to)];
      const merged = {
        start: Math.min(timestamp, touched[0]?.start ?? timestamp),
        end: Math.max(timestamp, touched.at(-1)?.end ?? timestamp),
      };
      if (closesAt(merged) <= windows.closingTime) return false;
      // A session may be retained past its final result. To merge it would count its records twice.
      if (touched.some((session) => windows.get(session)?.isFinal)) return false;

      // As in Java, only a session of one instant takes a record without a tombstone.
      const same = merged.start === merged.end ? windows.get(merged) : undefined;
      const aggregate = same ?? windows.takeOver(touched, merged);
      windows.add(merged, aggregate);
      windows.put(merged, aggregate);
      return true;
    },
  };
}
