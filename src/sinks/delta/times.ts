import { DAY_MS } from '../values/times.js';

/** As `2026-01-02T03:04:05.678Z`. Undefined outside the years 1 to 9999, which are all that Delta's log can name. */
export function isoTime(milliseconds: number): string | undefined {
  const date = new Date(milliseconds);
  const year = date.getUTCFullYear();
  return year >= 1 && year <= 9999 ? date.toISOString() : undefined;
}

export function isoDate(days: number): string | undefined {
  return isoTime(days * DAY_MS)?.slice(0, 10);
}

/** The microseconds that are left are never negative, also before 1970. */
export function splitMicroseconds(time: number | bigint): [milliseconds: number, microseconds: number] {
  const left = ((BigInt(time) % 1000n) + 1000n) % 1000n;
  return [Number((BigInt(time) - left) / 1000n), Number(left)];
}
