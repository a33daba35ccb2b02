/** Checks of dates and timestamps, within the years 1 to 9999, which every reader of a table knows. */
import { types } from 'node:util';
import { isPlainObject, mustBe, refuse, type Check } from './check.js';
import { longCell } from './numbers.js';

export const DAY_MS = 86_400_000;
const FIRST_MS = -62_135_596_800_000;
const END_MS = 253_402_300_800_000;
const DATE = /^\d{4}-\d\d-\d\d$/;
const LOCAL_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?$/i;
const ZONED_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)$/i;
/** Where the parts of '2026-03-01T14:30:00.5Z' start. Reading them in place is faster than capturing them. */
const AT = { month: 5, day: 8, hour: 11, minute: 14, second: 17, fraction: 20 } as const;
/** From 1973 to 5138. Seconds and microseconds of our time are outside it, so neither is taken for milliseconds. */
const LIKELY_MS = [1e11, 1e14] as const;
const DAYS_IN_400_YEARS = 146_097;

/** The number that so many digits spell. Those from `end` on count as 0. */
function numberAt(text: string, start: number, digits: number, end = text.length): number {
  let number = 0;
  for (let at = start; at < start + digits; at++) number = number * 10 + (at < end ? text.charCodeAt(at) - 0x30 : 0);
  return number;
}

/** NaN if the calendar has no such day. */
function midnightOf(text: string): number {
  const [year, month, day] = [numberAt(text, 0, 4), numberAt(text, AT.month, 2), numberAt(text, AT.day, 2)];
  // Date.UTC takes the years up to 99 for the 1900s, and 30 February for a day in March.
  const ms = Date.UTC(year + 400, month - 1, day);
  const isReal = month >= 1 && month <= 12 && day >= 1 && (day <= 28 || ms < Date.UTC(year + 400, month, 1));
  return isReal ? ms - DAYS_IN_400_YEARS * DAY_MS : NaN;
}

function inRange(ms: number): number {
  return ms >= FIRST_MS && ms < END_MS ? ms : refuse('is no time of the years 1 to 9999');
}

/** In the form of a `timestamp` cell. */
export function microsOf(ms: number, micros = 0): number | bigint {
  const sum = inRange(ms) * 1000 + micros;
  return Number.isSafeInteger(ms * 1000) && Number.isSafeInteger(sum)
    ? sum
    : longCell(BigInt(ms) * 1000n + BigInt(micros));
}

export const checkDate: Check = (value) => {
  if (typeof value === 'string' && DATE.test(value)) return inRange(midnightOf(value)) / DAY_MS;
  if (types.isDate(value) && value.getTime() % DAY_MS === 0) return inRange(value.getTime()) / DAY_MS;
  return mustBe("a date such as '2026-03-01'", value);
};

export function timestampCheck(hasZone: boolean, digits = 6): Check {
  const step = 10 ** (6 - digits);
  const expected = hasZone
    ? "a time with a zone, such as '2026-03-01T14:30:00Z', or milliseconds of a time after 1973"
    : "a time without a zone, such as '2026-03-01T14:30:00'";
  const tooFine = (): never => refuse(`would be rounded, since its column keeps ${digits} digits of a second`);
  const exactly = (ms: number, micros: number): number | bigint =>
    Number.isInteger(micros) && ((inRange(ms) % 1000) * 1000 + micros) % step === 0 ? microsOf(ms, micros) : tooFine();

  return (value) => {
    if (typeof value === 'string' && (hasZone ? ZONED_TIME : LOCAL_TIME).test(value)) {
      const zoneAt = hasZone ? zoneStartOf(value) : value.length;
      for (let at = AT.fraction + 6; at < zoneAt; at++) if (value[at] !== '0') tooFine();
      return exactly(midnightOf(value) + clockMsOf(value, zoneAt), numberAt(value, AT.fraction, 6, zoneAt));
    }
    if (!hasZone) return mustBe(expected, value);
    if (types.isDate(value)) return exactly(value.getTime(), 0);
    const ms = typeof value === 'number' || typeof value === 'bigint' ? Number(value) : NaN;
    if (Number.isInteger(ms) && ms >= LIKELY_MS[0] && ms < LIKELY_MS[1]) return exactly(ms, 0);
    if (isProtobufTimestamp(value)) return exactly(Number(value.seconds) * 1000, value.nanos / 1000);
    return mustBe(expected, value);
  };
}

function zoneStartOf(text: string): number {
  let at = text.length - 1;
  while (!'Zz+-'.includes(text.charAt(at))) at--;
  return at;
}

/** From midnight in UTC to the whole second. NaN if no clock shows it. */
function clockMsOf(text: string, zoneAt: number): number {
  const [hour, minute] = [numberAt(text, AT.hour, 2), numberAt(text, AT.minute, 2)];
  const second = numberAt(text, AT.second, 2, zoneAt);
  const zoneHours = numberAt(text, zoneAt + 1, 2);
  const zoneMinutes = text.length - zoneAt > '+01'.length ? numberAt(text, text.length - 2, 2) : 0;
  if (hour > 23 || minute > 59 || second > 59 || zoneHours > 23 || zoneMinutes > 59) return NaN;
  const ahead = (text[zoneAt] === '-' ? -1 : 1) * (zoneHours * 60 + zoneMinutes);
  return ((hour * 60 + minute - ahead) * 60 + second) * 1000;
}

function isProtobufTimestamp(value: unknown): value is { seconds: bigint; nanos: number } {
  if (!isPlainObject(value)) return false;
  return typeof value.seconds === 'bigint' && Number.isInteger(value.nanos) && Object.keys(value).length === 2;
}
