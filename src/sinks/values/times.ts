/** Checks of dates and timestamps, within the years 1 to 9999, which every reader of a table knows. */
import { types } from 'node:util';
import { isPlainObject, mustBe, refuse, type Check } from './check.js';
import { longCell } from './numbers.js';

export const DAY_MS = 86_400_000;
const FIRST_MS = -62_135_596_800_000;
const END_MS = 253_402_300_800_000;
const DATE = /^(\d{4})-(\d\d)-(\d\d)$/;
const TIME = /^(\d{4})-(\d\d)-(\d\d)[T ](\d\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?(?:(Z)|([+-])(\d\d)(?::?(\d\d))?)?$/i;
/** From 1973 to 5138. Seconds and microseconds of our time are outside it, so neither is taken for milliseconds. */
const LIKELY_MS = [1e11, 1e14] as const;
const DAYS_IN_400_YEARS = 146_097;

/** NaN if the calendar has no such day. */
function midnightOf(parts: RegExpExecArray): number {
  const [year, month, day] = [Number(parts[1]), Number(parts[2]), Number(parts[3])];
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
  const parts = typeof value === 'string' ? DATE.exec(value) : null;
  if (parts) return inRange(midnightOf(parts)) / DAY_MS;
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
    const parts = typeof value === 'string' ? TIME.exec(value) : null;
    if (parts && hasZone === (parts[8] !== undefined || parts[9] !== undefined)) {
      const fraction = parts[7] ?? '';
      if (fraction.length > 6 && /[1-9]/.test(fraction.slice(6))) tooFine();
      return exactly(midnightOf(parts) + clockMsOf(parts), Number(fraction.slice(0, 6).padEnd(6, '0')));
    }
    if (!hasZone) return mustBe(expected, value);
    if (types.isDate(value)) return exactly(value.getTime(), 0);
    const ms = typeof value === 'number' || typeof value === 'bigint' ? Number(value) : NaN;
    if (Number.isInteger(ms) && ms >= LIKELY_MS[0] && ms < LIKELY_MS[1]) return exactly(ms, 0);
    if (isProtobufTimestamp(value)) return exactly(Number(value.seconds) * 1000, value.nanos / 1000);
    return mustBe(expected, value);
  };
}

/** From midnight in UTC to the whole second. NaN if no clock shows it. */
function clockMsOf(parts: RegExpExecArray): number {
  const [hour, minute, second] = [Number(parts[4]), Number(parts[5]), Number(parts[6] ?? 0)];
  const [zoneHours, zoneMinutes] = [Number(parts[10] ?? 0), Number(parts[11] ?? 0)];
  if (hour > 23 || minute > 59 || second > 59 || zoneHours > 23 || zoneMinutes > 59) return NaN;
  const ahead = (parts[9] === '-' ? -1 : 1) * (zoneHours * 60 + zoneMinutes);
  return ((hour * 60 + minute - ahead) * 60 + second) * 1000;
}

function isProtobufTimestamp(value: unknown): value is { seconds: bigint; nanos: number } {
  if (!isPlainObject(value)) return false;
  return typeof value.seconds === 'bigint' && Number.isInteger(value.nanos) && Object.keys(value).length === 2;
}
