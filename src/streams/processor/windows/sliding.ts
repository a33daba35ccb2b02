import type { Window } from '../../record.js';
import { delayOf } from '../../time/timing.js';
import { newAggregate, type Aggregate } from '../aggregation/fold.js';
import type { KeyWindows, Windowing } from './windowing.js';

/**
 * The set of records in a sliding window changes only where one enters or leaves. So one window ends at each record,
 * and one starts just behind it if that holds any. A new window copies the neighbour that has the same records.
 */
export function slidingWindows(timeDifferenceMs: number, graceMs: number, retentionMs: number): Windowing {
  const closesAt = ({ end }: Window): number => end + graceMs + 1;
  const startingAt = (start: number): Window => ({ start, end: start + timeDifferenceMs });
  return {
    definition: { kind: 'sliding', timeDifferenceMs },
    retentionMs,
    graceMs,
    delay: delayOf(timeDifferenceMs + graceMs),
    closesAt,
    // A window is needed until the one that starts just behind its last record has closed.
    expiresAt: ({ start }) => start + retentionMs + 2,
    place(timestamp, windows) {
      const isOpen = (window: Window): boolean => closesAt(window) > windows.closingTime;
      const own = startingAt(Math.max(0, timestamp - timeDifferenceMs));
      const behind = startingAt(timestamp + 1);
      if (!isOpen(startingAt(timestamp))) return false;

      const covering = windows.between(own.start, timestamp).flatMap((window) => found(windows, window) ?? []);
      // These two show the records that lie just before and just behind this one.
      const first = covering[0]?.window.start === own.start ? covering[0] : found(windows, windows.before(own.start));
      const last = covering.at(-1);
      const previous = first?.aggregate.timestamp ?? -Infinity;
      const later =
        last && last.aggregate.timestamp > timestamp && !windows.get(behind) && windows.copy(last.aggregate);

      const empty = (): Aggregate => newAggregate(windows.fold.init(), timestamp);
      if (first?.window.start !== own.start)
        covering.unshift({
          window: own,
          aggregate: first && previous >= own.start ? windows.copy(first.aggregate) : empty(),
        });
      if (previous >= own.start && previous < timestamp && !windows.get(startingAt(previous + 1)))
        covering.push({ window: startingAt(previous + 1), aggregate: empty() });

      const open = covering.filter(({ window }) => isOpen(window));
      for (const { window, aggregate } of open) {
        windows.add(window, aggregate);
        windows.put(window, aggregate);
      }
      if (later) windows.put(behind, later);
      return open.length > 0;
    },
  };
}

function found(windows: KeyWindows, window: Window | undefined): { window: Window; aggregate: Aggregate } | undefined {
  const aggregate = window && windows.get(window);
  return window && aggregate && { window, aggregate };
}
