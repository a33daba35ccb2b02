import { count, sum, TestDriver, tumbling } from 'drover-kafka/streams';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { RecordHeaders } from '../../../src/records/headers.js';
import { BytesRecord } from '../../../src/records/record.js';
import { decodeProgress, encodeProgress } from '../../../src/streams/time/commit-progress.js';
import { hashOf, Origin, senderId, withOrigin, withoutOrigin } from '../../../src/streams/time/origin.js';
import { PartitionTime } from '../../../src/streams/time/partition-time.js';
import { ReorderBuffer } from '../../../src/streams/time/reorder-buffer.js';
import { delayOf } from '../../../src/streams/time/timing.js';
import commits from '../../fixtures/commit-metadata/v1-clocks.json' with { type: 'json' };
import times from '../../fixtures/commit-metadata/v1-stream-time.json' with { type: 'json' };
import origins from '../../fixtures/repartition/origin-v1.json' with { type: 'json' };

const MIB = 1024 * 1024;
const SEEDED = { seed: 20_261_230, numRuns: 300 };
const [A, B, C] = [0, 1, 2].map((partition) => senderId(0, partition));

function fetched(offset, headers, valueLength = 0) {
  return new BytesRecord('topic', 0, BigInt(offset), 0, 'CreateTime', 0, null, Buffer.alloc(valueLength), headers);
}

function stamped(offset, sender, progress, valueLength = 0) {
  const headers = withOrigin(undefined, { sender, progress, timestamp: progress, input: undefined });
  return fetched(offset, headers, valueLength);
}

function tell(buffer, senders, end) {
  buffer.addWatermark({ senders: senders.map(([id, time, isIdle = false]) => ({ id, time, isIdle })) }, BigInt(end));
}

function drain(buffer) {
  const offsets = [];
  for (; buffer.head; buffer.shift()) offsets.push(Number(buffer.head.record.offset));
  return offsets;
}

describe('a partition of a repartition topic', () => {
  const log = [stamped(0, A, 50), stamped(1, A, 90), stamped(2, B, 10), stamped(3, B, 60)];

  test('gives nothing until it knows who sends', () => {
    const buffer = new ReorderBuffer();
    buffer.push(log);
    expect(drain(buffer)).toEqual([]);
    tell(
      buffer,
      [
        [A, -1],
        [B, -1],
      ],
      99,
    );
    expect(drain(buffer)).toEqual([2, 0, 3]);
  });

  test('takes a watermark to hold only once it has read as far as its end', () => {
    const buffer = new ReorderBuffer();
    buffer.push(log);
    tell(
      buffer,
      [
        [A, 90],
        [B, 100],
        [C, 100],
      ],
      5,
    );
    buffer.readUpTo(4n);
    expect(drain(buffer)).toEqual([]);
    buffer.readUpTo(5n);
    expect(drain(buffer)).toEqual([2, 0, 3, 1]);
  });

  test('does not wait for an idle sender, but for records that were written after it was seen idle', () => {
    const buffer = new ReorderBuffer();
    buffer.push(log.slice(0, 2));
    tell(
      buffer,
      [
        [A, 50],
        [B, -1, true],
      ],
      1,
    );
    buffer.readUpTo(2n);
    expect(drain(buffer)).toEqual([0]);
  });

  test('gives records without a stamp at once', () => {
    const buffer = new ReorderBuffer();
    buffer.push([fetched(0, RecordHeaders.EMPTY)]);
    expect(drain(buffer)).toEqual([0]);
  });

  test('does not wait for a sender that the program no longer has', () => {
    const buffer = new ReorderBuffer();
    buffer.push(log);
    tell(buffer, [[A, 90]], 4);
    buffer.readUpTo(4n);
    expect(drain(buffer)).toEqual([2, 0, 3, 1]);
  });

  test("keeps ties in order however much else waits, until one sender's own are too many", () => {
    const buffer = new ReorderBuffer();
    tell(buffer, [[A, -1]], 999);
    buffer.push([stamped(0, A, 10), stamped(1, B, 10), stamped(2, C, 99, 40 * MIB)]);
    expect(drain(buffer)).toEqual([0]);
    buffer.push([stamped(3, B, 10, 20 * MIB)]);
    expect(drain(buffer)).toEqual([1, 3]);
  });

  test('copies a record that waits while many others pass, so that what was fetched with it can be freed', () => {
    const buffer = new ReorderBuffer();
    tell(buffer, [[A, -1]], 999);
    const waiting = stamped(0, B, 99, 1);
    buffer.push([waiting]);
    for (let offset = 1; offset <= 20; offset++) {
      const passing = stamped(offset, A, offset, MIB);
      buffer.push([passing]);
      expect(buffer.head.record === passing).toBe(true);
      buffer.shift();
    }
    expect(buffer.oldest).toEqual(waiting);
    expect(buffer.oldest.rawValue.buffer).not.toBe(waiting.rawValue.buffer);
  });

  test('gives one order, and each record once, however records interleave and wherever it is restarted', () => {
    const steps = fc.array(fc.tuple(fc.constantFrom(A, B, C), fc.nat(3), fc.boolean()), { maxLength: 60 });
    const property = fc.property(steps, (given) => {
      const times = new Map([A, B, C].map((id) => [id, 0]));
      const records = given.map(([id, step], offset) =>
        stamped(offset, id, times.set(id, times.get(id) + step).get(id)),
      );
      const order = [];
      let buffer = new ReorderBuffer();
      tell(
        buffer,
        [
          [A, -1],
          [B, -1],
          [C, -1],
        ],
        999,
      );
      given.forEach(([, , restarts], offset) => {
        buffer.push([records[offset]]);
        order.push(...drain(buffer));
        if (!restarts) return;
        const from = buffer.oldest?.offset ?? BigInt(offset + 1);
        const metadata = encodeProgress(from, { time: -1, clocks: new Map(), processed: buffer.processedFrom(from) });
        buffer = new ReorderBuffer(decodeProgress(metadata, from).processed);
        tell(
          buffer,
          [
            [A, -1],
            [B, -1],
            [C, -1],
          ],
          999,
        );
        buffer.push(records.slice(Number(from), offset + 1));
      });
      tell(
        buffer,
        [A, B, C].map((id) => [id, 0, true]),
        records.length,
      );
      buffer.readUpTo(BigInt(records.length));
      const keyOf = ({ headers }) => Origin.of(headers).progress * 2 ** 32 + Origin.of(headers).sender;
      const sorted = records.toSorted((a, b) => keyOf(a) - keyOf(b)).map(({ offset }) => Number(offset));
      expect([...order, ...drain(buffer)]).toEqual(sorted);
    });
    fc.assert(property, SEEDED);
  });
});

test.each([{ given: [] }, { given: [['trace', 'abc']] }, { given: [['drover.origin', "a user's own"]] }])(
  'a stamp is read back, and leaves the headers $given as they were',
  ({ given }) => {
    const own = RecordHeaders.from(given);
    const input = { topicHash: 7, partition: 70_000, offset: 2n ** 62n };
    const stamp = { sender: B, progress: 1_700_000_000_000, timestamp: 8_640_000_000_000_000, input };
    const headers = withOrigin(given.length > 0 ? own : undefined, stamp);
    expect(Origin.of(headers)).toMatchObject(stamp);
    expect(withoutOrigin(headers)).toEqual(own);
  },
);

describe('the stored samples are read, and are what is written', () => {
  test.each(origins)('the header of $about', ({ hex, feeder, partition, progress, timestamp, input }) => {
    const place = input && { topicHash: hashOf(input.topic), partition: input.partition, offset: BigInt(input.offset) };
    const stamp = { sender: senderId(feeder, partition), progress, timestamp, input: place };
    expect(Origin.of(RecordHeaders.from([['drover.origin', Buffer.from(hex, 'hex')]]))).toMatchObject(stamp);
    expect(withOrigin(undefined, stamp).get('drover.origin').toString('hex')).toBe(hex);
  });

  test('the header of a value that was changed in place, and a commit about held results', () => {
    const stamp = { sender: A, progress: 5, timestamp: 5, input: undefined };
    const plain = withOrigin(undefined, stamp).get('drover.origin').toString('hex');
    expect(withOrigin(undefined, stamp, true).get('drover.origin').toString('hex')).toBe(`${plain}01`);
    const held = { time: -1, clocks: new Map(), processed: new Map(), heldUntil: new Map([[9, 60]]), wanted: 70 };
    const metadata = `drover:1:${Buffer.of(3, 7, 2, 9, 60, 8, 1, 70).toString('base64url')}`;
    expect([encodeProgress(3n, held), decodeProgress(metadata, 3n)]).toEqual([metadata, held]);
  });

  test.each([...commits, ...times])('the commit of $about', (sample) => {
    const { metadata, streamTime, time = streamTime, clocks = {}, processed = [] } = sample;
    const offset = BigInt(sample.committed);
    const progress = {
      time,
      clocks: new Map(Object.entries(clocks).map(([topics, clock]) => [hashOf(topics), clock])),
      processed: new Map(processed.map((last) => [senderId(last.feeder, last.partition), BigInt(last.offset)])),
    };
    expect(decodeProgress(metadata, offset)).toEqual(progress);
    expect(encodeProgress(offset, progress)).toBe(metadata);
    expect(decodeProgress(metadata, offset + 1n)).toEqual({ time: -1, clocks: new Map(), processed: new Map() });
  });
});

test('records from the future move no time while others lie behind them, however slowly they are read', () => {
  let wallClock = 1_000;
  const time = new PartitionTime(() => (wallClock += 60_000));
  expect([5, 1e9, 1e9, 1e9, 6].map((timestamp) => time.add(timestamp, false))).toEqual([5, 5, 5, 5, 6]);
});

test('a delay is reached at the first progress that gives its time', () => {
  const property = fc.property(fc.nat(50), fc.integer({ min: 1, max: 9 }), fc.nat(200), (ms, alignMs, time) => {
    const delay = delayOf(ms, alignMs);
    expect(delay.timeAt(delay.reachedAt(time))).toBeGreaterThanOrEqual(time);
    expect(delay.timeAt(delay.reachedAt(time) - 1)).toBeLessThan(time);
  });
  fc.assert(property, SEEDED);
});

test.each([
  { rule: 'passes over a record from the future', records: '10@100 5000@100 20@100', times: [10, 10, 20] },
  { rule: 'passes over each of several', records: '5000@100 20@100 6000@99999 30@99999', times: [-1, 20, 6000, 6000] },
  { rule: 'follows the wall clock behind a fast producer', records: '105@100 115@110 125@120', times: [-1, 110, 120] },
  { rule: 'follows it after a while, however fast', records: '1e9@100 1e9@5000 1e9@20000', times: [-1, -1, 20_000] },
])("a partition's time $rule", ({ records, times }) => {
  let wallClock = 0;
  const time = new PartitionTime(() => wallClock);
  const timeAfter = (record) => {
    const [timestamp, at] = record.split('@').map(Number);
    wallClock = at;
    return time.add(timestamp);
  };
  expect(records.split(' ').map(timeAfter)).toEqual(times);
});

describe('in the test driver', () => {
  const minutes = tumbling({ sizeMs: 60 });
  const sendAll = async (driver, sales) => {
    for (const [key, timestamp] of sales) await driver.send({ topic: 'sales', key, value: { shop: key }, timestamp });
  };
  const valuesOf = (driver, topic) => driver.read(topic).map(({ value }) => value);

  test('time reaches every partition behind a re-keying', async () => {
    const driver = new TestDriver({ partitions: 8 });
    const shops = driver.stream('sales').groupBy(({ value }) => value.shop);
    shops.window(minutes).aggregate('minutes', { sales: count() }, { emit: 'final' }).to('totals');
    await sendAll(driver, [
      ['a', 1],
      ['b', 2],
      ['c', 3],
      ['a', 60],
    ]);
    expect(
      driver
        .read('totals')
        .map(({ key }) => key)
        .sort(),
    ).toEqual(['a', 'b', 'c']);
  });

  test.each([
    { where: 'in the same task', regroup: (stream) => stream.groupByKey(), totals: [1, 1, 1] },
    { where: 'behind a re-keying', regroup: (stream) => stream.groupBy(() => 'all'), totals: [1, 1, 1] },
  ])('final results are on time for shorter windows $where', async ({ regroup, totals }) => {
    const driver = new TestDriver();
    const finals = driver
      .stream('sales')
      .groupByKey()
      .window(minutes)
      .aggregate('a', { n: count() }, { emit: 'final' });
    regroup(finals.toStream())
      .window(tumbling({ sizeMs: 10 }))
      .aggregate('b', { n: sum(({ value }) => value.n) }, { emit: 'final' })
      .to('totals');
    await sendAll(driver, [
      ['b', 5],
      ['c', 25],
      ['a', 55],
      ['z', 60],
    ]);
    expect(valuesOf(driver, 'totals').map(({ n }) => n)).toEqual(totals);
    expect(driver.dropped).toEqual([]);
  });

  test("a quiet partition's final result is on time for a later window", async () => {
    const driver = new TestDriver({ partitions: 2 });
    const finals = driver
      .stream('sales')
      .groupByKey()
      .window(minutes)
      .aggregate('a', { n: count() }, { emit: 'final' });
    const all = finals
      .toStream()
      .groupBy(() => 'all')
      .window(minutes);
    all.aggregate('b', { n: sum(({ value }) => value.n) }, { emit: 'final' }).to('totals');
    for (const [partition, timestamp] of [
      [0, 1],
      [1, 2],
      [1, 200],
      [0, 200],
    ])
      await driver.send({ topic: 'sales', key: `k${partition}`, value: 1, partition, timestamp });
    expect(valuesOf(driver, 'totals').map(({ n }) => n)).toEqual([2]);
    expect(driver.dropped).toEqual([]);
  });

  test('results that would wait for a commit are on time for a later window', async () => {
    const driver = new TestDriver();
    const counts = driver.stream('sales').groupByKey().aggregate('a', { n: count() }, { emit: 'commit' });
    counts.toStream().groupByKey().window(minutes).aggregate('b', { n: count() }, { emit: 'final' }).to('totals');
    await sendAll(driver, [
      ['a', 1],
      ['b', 2],
      ['a', 500],
    ]);
    await driver.commit();
    expect(valuesOf(driver, 'totals').map(({ n }) => n)).toEqual([1, 1]);
    expect(driver.dropped).toEqual([]);
  });

  test("a table's timestamps do not move the time of a stream that is joined with it", async () => {
    const driver = new TestDriver();
    const shops = driver.table('shops', { name: 'shops' });
    const regions = driver.stream('sales').join(shops, (_, region) => region, { name: 'regions' });
    regions
      .groupBy(({ value }) => value)
      .window(minutes)
      .aggregate('b', { n: count() })
      .to('totals');
    await driver.send({ topic: 'shops', key: 'a', value: 'north', timestamp: 1_000_000 });
    await sendAll(driver, [
      ['a', 1],
      ['a', 2],
    ]);
    expect(valuesOf(driver, 'totals').map(({ n }) => n)).toEqual([1, 2]);
  });

  test('a drop behind a re-keying names the input record', async () => {
    const driver = new TestDriver();
    driver
      .stream('sales')
      .groupBy(() => 'all')
      .window(minutes)
      .aggregate('minutes', { n: count() });
    await sendAll(driver, [
      ['a', 100],
      ['a', 1],
    ]);
    expect(driver.dropped).toEqual([
      { reason: 'late', step: 'minutes', at: { topic: 'sales', partition: 0, offset: 1n } },
    ]);
  });
});
