/** Where the days, weeks and months of a time zone begin. `Intl` knows the zone's offsets. */
import type { Window } from '../../record.js';
import { MAX_TIMESTAMP } from '../../store/window-id.js';

const DAY_MS = 86_400_000;
/** The Gregorian calendar repeats after 400 years. Counting within those keeps dates in the range of `Date`. */
const CYCLE = { days: 146_097, months: 4_800 };
/** `Intl` is slow, so this many beginnings are remembered. */
const MAX_KNOWN = 4_096;

/** From that of 1 January 1970 on. */
export const WEEKDAYS = ['thursday', 'friday', 'saturday', 'sunday', 'monday', 'tuesday', 'wednesday'] as const;

export interface CalendarSettings {
  readonly unit: 'day' | 'week' | 'month';
  readonly timeZone: string;
  /** Set for weeks. */
  readonly weekStartsOn?: (typeof WEEKDAYS)[number];
}

/** Periods are numbered from the one that begins in the first days of 1970. */
export class Calendar {
  readonly settings: CalendarSettings;
  readonly #format: Intl.DateTimeFormat;
  readonly #firstWeekday: number;
  readonly #starts = new Map<number, number>();

  /** Throws a `RangeError` for a zone that Node does not know. */
  constructor(settings: CalendarSettings) {
    this.settings = settings;
    this.#format = new Intl.DateTimeFormat('en-US', { timeZone: settings.timeZone, timeZoneName: 'longOffset' });
    this.#firstWeekday = WEEKDAYS.indexOf(settings.weekStartsOn ?? 'monday');
  }

  /** No event time lies before 1970, so the first period is cut off there. */
  periodAt(time: number): Window {
    let period = this.#periodOf(Math.floor(time / DAY_MS));
    while (time < this.#startOf(period)) period--;
    while (time >= this.#startOf(period + 1)) period++;
    return { start: Math.max(0, this.#startOf(period)), end: this.#startOf(period + 1) };
  }

  #periodOf(day: number): number {
    const { unit } = this.settings;
    if (unit !== 'month') return unit === 'day' ? day : Math.floor((day - this.#firstWeekday) / 7);
    const date = new Date((day % CYCLE.days) * DAY_MS);
    return Math.trunc(day / CYCLE.days) * CYCLE.months + (date.getUTCFullYear() - 1970) * 12 + date.getUTCMonth();
  }

  #firstDayOf(period: number): number {
    const { unit } = this.settings;
    if (unit !== 'month') return unit === 'day' ? period : period * 7 + this.#firstWeekday;
    return Math.trunc(period / CYCLE.months) * CYCLE.days + Date.UTC(1970, period % CYCLE.months) / DAY_MS;
  }

  #startOf(period: number): number {
    let start = this.#starts.get(period);
    if (start !== undefined) return start;
    if (this.#starts.size === MAX_KNOWN) this.#starts.clear();
    this.#starts.set(period, (start = this.#firstInstantOf(this.#firstDayOf(period) * DAY_MS)));
    return start;
  }

  /** When the zone's clocks first show this midnight or, if they skip it, a later time. */
  #firstInstantOf(midnight: number): number {
    const hasBegun = (time: number): boolean => time + this.#offsetAt(time) >= midnight;
    const offsets = [this.#offsetAt(midnight - DAY_MS), this.#offsetAt(midnight + DAY_MS)];
    let [early, late] = [midnight - Math.max(...offsets), midnight - Math.min(...offsets)];
    if (hasBegun(early)) return early;
    while (late - early > 1) {
      const middle = early + Math.floor((late - early) / 2);
      if (hasBegun(middle)) late = middle;
      else early = middle;
    }
    return late;
  }

  #offsetAt(time: number): number {
    const text = this.#format.format(Math.min(time, MAX_TIMESTAMP));
    const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT([+-])(\d\d):(\d\d)(?::(\d\d))?/.exec(text) ?? [];
    return (sign === '-' ? -1_000 : 1_000) * (Number(hours) * 3_600 + Number(minutes) * 60 + Number(seconds));
  }
}
