import { calendar, count, countDistinct, sum, TestDriver, tumbling } from 'drover-kafka/streams';
import { expect, test } from 'vitest';

const HOUR_MS = 3_600_000;
const iso = (time) => new Date(time).toISOString().replace(':00.000Z', '');
const at = (text) => Date.parse(`${text}Z`);

test.each([
  ['a day of 23 hours', 'day', 'Europe/Berlin', '2026-03-29T12:00', '2026-03-28T23:00', '2026-03-29T22:00'],
  ['a day of 25 hours', 'day', 'America/New_York', '2026-11-02T04:30', '2026-11-01T04:00', '2026-11-02T05:00'],
  ['a day without a midnight', 'day', 'America/Sao_Paulo', '2017-10-15T03:00', '2017-10-15T03:00', '2017-10-16T02:00'],
  ['a day with two midnights', 'day', 'America/Havana', '2023-11-05T05:30', '2023-11-05T04:00', '2023-11-06T05:00'],
  [
    'a day that goes back to its eve',
    'day',
    'America/St_Johns',
    '2006-10-29T03:00',
    '2006-10-29T02:30',
    '2006-10-30T03:30',
  ],
  ['the day after a skipped one', 'day', 'Pacific/Apia', '2011-12-30T10:00', '2011-12-30T10:00', '2011-12-31T10:00'],
  ['a week from Monday', 'week', 'Asia/Kathmandu', '2026-01-04T18:14', '2025-12-28T18:15', '2026-01-04T18:15'],
  ['a leap February', 'month', 'Australia/Lord_Howe', '2024-02-29T12:59', '2024-01-31T13:00', '2024-02-29T13:00'],
  ['the first month of all', 'month', 'America/New_York', '1970-01-01T00:00', '1970-01-01T00:00', '1970-01-01T05:00'],
])('%s has its true ends', (_, unit, timeZone, time, start, end) => {
  expect(Object.values(calendar({ unit, timeZone }).windowAt(at(time))).map(iso)).toEqual([start, end]);
});

test('a week starts on the day that is named', () => {
  for (const day of ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday']) {
    const { start, end } = calendar({ unit: 'week', timeZone: 'UTC', weekStartsOn: day.toLowerCase() }).windowAt(1e12);
    expect(new Date(start).toLocaleDateString('en', { weekday: 'long', timeZone: 'UTC' })).toBe(day);
    expect([start <= 1e12, 1e12 < end, end - start]).toEqual([true, true, 168 * HOUR_MS]);
  }
});

test.each(['America/Santiago', 'Asia/Beirut', 'Africa/Cairo', 'Atlantic/Azores', 'Pacific/Chatham'])(
  'days in %s follow one another, and each begins when the date changes',
  (timeZone) => {
    const [days, dates] = [calendar({ unit: 'day', timeZone }), new Intl.DateTimeFormat('sv', { timeZone })];
    for (let day = days.windowAt(at('2022-01-01T00:00')), left = 800; left > 0; left--) {
      const next = days.windowAt(day.end);
      expect(next.start).toBe(day.end);
      expect(dates.format(day.start)).toBe(dates.format(day.end - 1));
      expect(dates.format(day.end) > dates.format(day.start)).toBe(true);
      day = next;
    }
  },
);

test('the last time that a record can have is in a window', () => {
  const { start, end } = calendar({ unit: 'month', timeZone: 'Asia/Tokyo' }).windowAt(8.64e15);
  expect([start < 8.64e15, end - start]).toEqual([true, 30 * 24 * HOUR_MS]);
});

test('a day closes after its grace, and its result is not late in a later window', async () => {
  const driver = new TestDriver({ partitions: 3 });
  const days = driver
    .stream('sales')
    .groupByKey()
    .window(calendar({ unit: 'day', timeZone: 'Europe/Berlin', graceMs: HOUR_MS }))
    .aggregate('days', { sales: count(), kinds: countDistinct(({ value }) => value) }, { emit: 'final' });
  days.to('days');
  days
    .toStream()
    .groupBy(() => 'all')
    .window(tumbling({ sizeMs: HOUR_MS }))
    .aggregate('later', { sales: sum(({ value }) => value.sales) })
    .to('later');
  for (const time of ['28T23:00', '29T22:59', '29T21:59', '29T23:00', '29T21:00'])
    await driver.send({ topic: 'sales', key: 'a', value: 1, timestamp: at(`2026-03-${time}`) });
  const window = { start: at('2026-03-28T23:00'), end: at('2026-03-29T22:00') };
  expect(driver.read('days').map(({ value }) => value)).toEqual([{ sales: 2, kinds: 1, window }]);
  expect(driver.read('later').map(({ value }) => value.sales)).toEqual([2]);
  expect(driver.dropped).toMatchObject([{ reason: 'late', step: 'days', at: { offset: 4n } }]);
});

test.each([
  [{ unit: 'day' }, "needs the option 'timeZone'"],
  [{ unit: 'day', timeZone: 'Europe/Berln' }, "Did you mean 'Europe/Berlin'"],
  [{ unit: 'day', timeZone: 'BST' }, 'abbreviation'],
  [{ unit: 'day', timeZone: 'UTC', weekStartsOn: 'sunday' }, "needs unit: 'week'"],
])('%o is refused', (options, message) => expect(() => calendar(options)).toThrow(message));
