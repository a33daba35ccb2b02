import { InvalidOptionError } from '../../base/errors.js';
import { checkOptions, checkValue, integer, oneOf, suggest, text } from '../../base/options.js';
import { required } from '../processor/callbacks.js';
import { Calendar, WEEKDAYS, type CalendarSettings } from '../processor/windows/calendar-periods.js';
import { calendarWindows } from '../processor/windows/calendar.js';
import type { Window } from '../record.js';
import { MAX_TIMESTAMP } from '../store/window-id.js';
import { spanRule, Windows, type WindowOptions } from './windows.js';

export interface CalendarOptions extends WindowOptions {
  readonly unit: 'day' | 'week' | 'month';
  /** A name such as `'Europe/Berlin'` or `'UTC'`. It has no default, since instances may run in different zones. */
  readonly timeZone: string;
  /** Default: `'monday'`. */
  readonly weekStartsOn?: 'monday' | 'tuesday' | 'wednesday' | 'thursday' | 'friday' | 'saturday' | 'sunday';
}

/** What `calendar()` returns. */
export class CalendarWindows extends Windows<'calendar'> {
  readonly #calendar: Calendar;

  /** @internal */
  constructor(periods: Calendar, { graceMs = 0, retentionMs = 0 }: WindowOptions) {
    super(calendarWindows(periods, graceMs, retentionMs));
    this.#calendar = periods;
  }

  /** The window that holds this time. */
  windowAt(timestamp: number): Window {
    checkValue('The time given to windowAt()', timestamp, timeRule);
    return this.#calendar.periodAt(timestamp);
  }
}

const timeRule = integer(0, MAX_TIMESTAMP);
const rules = {
  unit: oneOf('day', 'week', 'month'),
  timeZone: text,
  weekStartsOn: oneOf(...WEEKDAYS),
  graceMs: spanRule,
  retentionMs: spanRule,
};

/** A window for each day, week or month, from midnight to midnight in a time zone. */
export function calendar(options: CalendarOptions): CalendarWindows {
  checkOptions('calendar', options, rules);
  const unit = required('calendar', 'unit', options.unit);
  const timeZone = required('calendar', 'timeZone', options.timeZone);
  if (unit !== 'week' && options.weekStartsOn) throw new InvalidOptionError("weekStartsOn needs unit: 'week'.");
  const week = unit === 'week' && { weekStartsOn: options.weekStartsOn ?? 'monday' };
  return new CalendarWindows(calendarOf({ unit, timeZone, ...week }), options);
}

function calendarOf(settings: CalendarSettings): Calendar {
  const { timeZone } = settings;
  const remedy = "Give a name such as 'Europe/London' or 'UTC'.";
  // To Intl, BST is Bangladesh's time, and EST has no summer.
  if (/^(?!utc|gmt)[a-z]{3}$/i.test(timeZone))
    throw new InvalidOptionError(`The time zone '${timeZone}' is an abbreviation, which may mean several. ${remedy}`);
  try {
    return new Calendar(settings);
  } catch {
    const hint = suggest(timeZone, Intl.supportedValuesOf('timeZone')) || ` ${remedy}`;
    throw new InvalidOptionError(`There is no time zone '${timeZone}'.${hint}`);
  }
}
