import type { Window } from '../../record.js';
import { newAggregate } from '../aggregation/fold.js';
import type { Calendar } from './calendar-periods.js';
import type { Windowing } from './windowing.js';

/** A window for each day, week or month of a time zone. They follow one another, and differ in length. */
export function calendarWindows(calendar: Calendar, graceMs: number, retentionMs: number): Windowing {
  const closesAt = ({ end }: Window): number => end + graceMs;
  return {
    definition: { kind: 'calendar', ...calendar.settings },
    retentionMs,
    graceMs,
    delay: {
      timeAt: (progress) => (progress < graceMs ? -1 : calendar.periodAt(progress - graceMs).start),
      reachedAt(time) {
        if (time === Infinity) return time;
        return time <= 0 ? graceMs : closesAt(calendar.periodAt(time - 1));
      },
    },
    closesAt,
    expiresAt: (window) => Math.max(closesAt(window), window.start + retentionMs),
    place(timestamp, windows) {
      const window = calendar.periodAt(timestamp);
      if (closesAt(window) <= windows.closingTime) return false;
      const aggregate = windows.get(window) ?? newAggregate(windows.fold.init(), timestamp);
      windows.add(window, aggregate);
      windows.put(window, aggregate);
      return true;
    },
  };
}
