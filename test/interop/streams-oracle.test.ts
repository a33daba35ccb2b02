import { isDeepStrictEqual } from 'node:util';
import { aggregator, hopping, session, sliding, TestDriver, tumbling } from 'drover-kafka/streams';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { newStateDir } from '../streams/store/directories.js';
import { javaClass } from '../support/java/java.js';

const CASES_EACH = 25;
const DAY_MS = 86_400_000;
/** No eviction, eviction after every record, and eviction of some rows now and then. */
const CACHES = [undefined, 0, 3000];

const between = (min, max) => fc.integer({ min, max });
const often = <T>(usual: fc.Arbitrary<T>, rare: fc.Arbitrary<T>, weight) =>
  fc.oneof({ arbitrary: usual, weight }, rare);
const graceMs = fc.oneof(fc.constant(0), between(1, 25));
const windowed = (kind, spans) =>
  ['update', 'final'].flatMap((emit) =>
    ['aggregate', 'reduce'].map((call) => ({ kind, call, emit, graceMs, ...spans })),
  );

/** `sizeMs` is also a sliding window's time difference, and a session's gap. */
const PROGRAMS = [
  ...['aggregate', 'reduce'].map((call) => ({ kind: 'unwindowed', call })),
  ...windowed('tumbling', { sizeMs: between(1, 15) }),
  ...windowed('hopping', { sizeMs: between(6, 15), advanceMs: between(1, 6) }),
  ...windowed('sliding', { sizeMs: between(1, 15) }),
  ...windowed('session', { sizeMs: between(0, 10) }),
  ...['join', 'leftJoin'].flatMap((call) => [
    { kind: 'table', call },
    { kind: 'global', call, byValue: fc.boolean() },
  ]),
  ...['join', 'leftJoin', 'outerJoin'].flatMap((call) => [
    { kind: 'streams', call, beforeMs: between(1, 12), afterMs: between(1, 12), graceMs },
    { kind: 'streams', call, beforeMs: between(1, 3), afterMs: between(10, 30), graceMs },
    { kind: 'streams', call, beforeMs: between(10, 30), afterMs: between(1, 3), graceMs },
  ]),
];

/** Time starts at 0 and stands, creeps or leaps. Records are on time, a little behind, or far behind. */
function recordsFor({ kind, call, emit, graceMs, beforeMs, afterMs }) {
  // To Java's windowed reduce, a null that comes first means that there is no state yet.
  const hasNullValues = call !== 'reduce' || kind === 'unwindowed' || kind === 'sliding';
  // Anything later could make Java give a session's final result twice.
  const maxDelay = kind === 'session' && emit === 'final' ? graceMs : 50;
  const record = fc.record({
    topic: /join$/i.test(call) ? fc.constantFrom('left', 'right') : fc.constant('left'),
    key: often(fc.constantFrom('a', 'a', 'b', 'c'), fc.constant(null), 9),
    isNull: often(fc.constant(false), fc.constant(hasNullValues), 9),
    step: often(between(0, 3), between(4, 25), 9),
    delay: fc.oneof(fc.constant(0), often(between(0, Math.min(8, maxDelay)), between(0, maxDelay), 2)),
  });
  return fc.array(record, { minLength: 50, maxLength: 50 }).map((records) => {
    let [now, streamTime] = [0, 0];
    // Java gives up at once on a lone record that comes after its window but within the grace: see DIFFERENCES.
    const timestampOf = (topic, wanted) => {
      const beyondMs = (streamTime = Math.max(streamTime, wanted)) - wanted - (topic === 'left' ? afterMs : beforeMs);
      return (call === 'outerJoin' || (call === 'leftJoin' && topic === 'left')) && beyondMs > 0 && beyondMs <= graceMs
        ? wanted + beyondMs
        : wanted;
    };
    return records.map(({ topic, key, isNull, step, delay }, index) => ({
      topic,
      key,
      value: isNull ? null : String(index),
      timestamp: timestampOf(topic, Math.max(0, (now += step) - delay)),
    }));
  });
}

/** Java's stores delete a session a millisecond before it closes and, in memory, a window before its final result. */
function withRetention(program, isLong) {
  const { kind, emit, sizeMs, graceMs } = program;
  if (!emit) return program;
  if (isLong) return { ...program, retentionMs: DAY_MS, javaRetentionMs: DAY_MS };
  return { ...program, javaRetentionMs: kind === 'session' && emit === 'update' ? sizeMs + graceMs + 1 : DAY_MS };
}

function casesOf(template, seed) {
  const fields = Object.entries(template).map(([name, given]) => [name, given.map ? given : fc.constant(given)]);
  const cases = fc
    .tuple(fc.record(Object.fromEntries(fields)), often(fc.constant(false), fc.constant(true), 3))
    .chain(([program, isLong]) =>
      recordsFor(program).map((records) => ({ program: withRetention(program, isLong), records })),
    );
  return fc.sample(fc.noBias(cases), { seed, numRuns: CASES_EACH });
}

/** The twin of `build` in StreamsOracle.java. */
function build(
  driver,
  { tables, kind, call, emit, sizeMs, advanceMs, graceMs, retentionMs, beforeMs, afterMs, byValue },
) {
  if (tables) return TABLES[tables](...['left', 'right'].map((name) => driver.table(name, { name })));
  const left = driver.stream('left');
  if (kind === 'table') return left[call](driver.table('right', { name: 'right' }), pair, { name: 'join' });
  if (kind === 'global') {
    const foreignKey = byValue ? ({ value }) => 'abc'[value % 3] : undefined;
    return left[call](driver.globalTable('right', { name: 'right' }), pair, { name: 'join', foreignKey });
  }
  if (kind === 'streams') return left[call](driver.stream('right'), pair, { name: 'join', beforeMs, afterMs, graceMs });
  const windows = {
    tumbling: () => tumbling({ sizeMs, graceMs, retentionMs }),
    hopping: () => hopping({ sizeMs, advanceMs, graceMs, retentionMs }),
    sliding: () => sliding({ timeDifferenceMs: sizeMs, graceMs, retentionMs }),
    session: () => session({ gapMs: sizeMs, graceMs, retentionMs }),
  }[kind]?.();
  const grouped = windows ? left.groupByKey().window(windows) : left.groupByKey();
  // Changing the state in place shows up any two windows that share one.
  const list = aggregator({
    init: () => [],
    add: (values, { value }) => (values.push(`<${value}>`), values),
    merge: (earlier, later) => [...earlier, ...later],
    result: (values) => values.join(''),
  });
  const fold = call === 'reduce' ? (value, next) => `${value},${next}` : { value: list };
  return grouped[call]('fold', fold, { emit }).toStream();
}

/** For each record, the results that it set off. */
async function runOurs({ program, records }, statestoreCacheMaxBytes) {
  const driver = new TestDriver({ statestoreCacheMaxBytes });
  const results = [];
  build(driver, program).forEach(({ key, value, timestamp, window }) => {
    results.at(-1).push({ key, value: value?.value ?? value, timestamp, window });
  });
  for (const record of records) {
    results.push([]);
    await driver.send(record);
  }
  return results;
}

async function runJava(cases) {
  const stdin = cases.map((given) => JSON.stringify(given)).join('\n');
  const { lines, stderr, exitCode } = await javaClass('StreamsOracle').run([newStateDir()], { stdin });
  expect(exitCode, stderr).toBe(0);
  expect(lines).toHaveLength(cases.length);
  return lines.map((line) => JSON.parse(line));
}

/**
 * The order in which Java updates one record's sliding windows depends on its store. It also repeats the result of a
 * window that both ends at a record and starts just behind another. An outer join's lone records that fall
 * due together come by timestamp in Java, and here by when each fell due.
 */
function comparable({ kind, call, emit }, results, { mayRepeat }) {
  if (call === 'outerJoin') return results.map((ofRecord) => ofRecord.toSorted((a, b) => (a.value < b.value ? -1 : 1)));
  if (kind !== 'sliding' || emit === 'final') return results;
  return results.map((ofRecord) => {
    const sorted = ofRecord.toSorted((a, b) => a.window.start - b.window.start);
    return sorted.filter((result, index) => !mayRepeat || !isDeepStrictEqual(result, sorted[index + 1]));
  });
}

function spelled(results) {
  return results.map((ofRecord) =>
    ofRecord
      .map(
        ({ key, window, value, timestamp }) =>
          `${key}${window ? `[${window.start},${window.end}]` : ''}=${value}@${timestamp}`,
      )
      .join(' '),
  );
}

test("every aggregation and join gives Java's results, whatever the cache holds", async () => {
  const cases = PROGRAMS.flatMap(casesOf);
  const answers = await runJava(cases);
  for (const [index, given] of cases.entries()) {
    const expected = spelled(comparable(given.program, answers[index], { mayRepeat: true }));
    expect(expected.join(''), 'a case without results shows nothing').not.toBe('');
    for (const cache of CACHES) {
      const ours = spelled(comparable(given.program, await runOurs(given, cache), { mayRepeat: false }));
      expect(ours, `with a cache of ${cache} bytes: ${JSON.stringify(given)}`).toEqual(expected);
    }
  }
});

const letter = ({ value }) => (value.startsWith('-') ? null : value[0]);
const pair = (value, other) => `${value}+${other}`;
const listed = aggregator({
  init: () => '',
  add: (list, { value }) => `${list}<${value}>`,
  subtract: (list, { value }) => list.replace(`<${value}>`, ''),
});

/** The twins of `tables` in StreamsOracle.java. */
const TABLES = {
  filter: (left) => left.filter(({ value }) => value.startsWith('a')),
  mapValues: (left) => left.mapValues(({ key, value }) => `${key}/${value}`),
  join: (left, right) => left.join(right, pair, { name: 'join' }),
  leftJoin: (left, right) => left.leftJoin(right, pair, { name: 'join' }),
  outerJoin: (left, right) => left.outerJoin(right, pair, { name: 'join' }),
  foreignKeyJoin: (left, right) => left.join(right, pair, { name: 'join', foreignKey: letter }),
  foreignKeyLeftJoin: (left, right) => left.leftJoin(right, pair, { name: 'join', foreignKey: letter }),
  groupBy: (left) => left.groupBy(letter).aggregate('lists', { value: listed }),
};

/** For each record, the rows that it changed. Java repeats results, and keeps an empty group where we delete it. */
function changesIn(results) {
  const table = new Map();
  return results.map((ofRecord) => {
    const changes = ofRecord.filter(({ key, value }) => {
      const before = table.get(key) ?? null;
      return table.set(key, value || null).get(key) !== before;
    });
    return changes.map(({ key, value }) => `${key}=${value || null}`).sort();
  });
}

test("every step on tables makes Java's changes, record by record", async () => {
  const record = fc.record({
    topic: fc.constantFrom('left', 'left', 'right'),
    key: fc.constantFrom('a', 'b', 'c', 'd'),
    value: often(fc.constantFrom('a', 'a', 'b', 'c', '-'), fc.constant(null), 4),
  });
  const cases = Object.keys(TABLES).flatMap((tables, seed) =>
    fc.sample(fc.noBias(fc.array(record, { minLength: 50, maxLength: 50 })), { seed, numRuns: 6 }).map((records) => ({
      program: { tables },
      records: records.map((one, index) => ({ ...one, value: one.value && `${one.value}${index}`, timestamp: index })),
    })),
  );
  const answers = await runJava(cases);
  for (const [index, given] of cases.entries()) {
    const expected = changesIn(answers[index]);
    expect(expected.flat(), 'a case without results shows nothing').not.toEqual([]);
    for (const cache of CACHES) expect(changesIn(await runOurs(given, cache)), JSON.stringify(given)).toEqual(expected);
  }
});

const aggregation = { call: 'reduce', emit: 'update', graceMs: 0 };

/** Records are `key@timestamp`, with `>` before those of the right side. `ours` and `java` follow from the last. */
const DIFFERENCES = {
  'an unmatched record is emitted as soon as it is due': {
    program: { kind: 'streams', call: 'leftJoin', beforeMs: 5, afterMs: 5, graceMs: 0 },
    records: 'a@0 b@3 c@5 d@6 e@9',
    ours: 'b=1+null@3',
    java: '',
  },
  'a left record that comes after its window, but within the grace, waits for a partner': {
    program: { kind: 'streams', call: 'leftJoin', beforeMs: 5, afterMs: 5, graceMs: 20 },
    records: '>b@20 a@10',
    ours: '',
    java: 'a=1+null@10',
  },
  'a window that reaches only one way includes its end': {
    program: { kind: 'streams', call: 'join', beforeMs: 0, afterMs: 5, graceMs: 0 },
    records: 'a@0 b@5 >a@5',
    ours: 'a=0+2@5',
    java: '',
  },
  'a sliding window starts behind a record whose own window had closed': {
    program: { ...aggregation, kind: 'sliding', sizeMs: 10 },
    records: 'a@71 a@81 b@92 a@87 a@92',
    ours: 'a[82,92]=3,4@92 a[88,98]=4@92',
    java: 'a[82,92]=3,4@92',
  },
  'a record updates a sliding window once': {
    program: { ...aggregation, kind: 'sliding', sizeMs: 4 },
    records: 'a@6 a@3 a@11',
    ours: 'a[7,11]=2@11',
    java: 'a[7,11]=2@11 a[7,11]=2@11',
  },
  'a session takes records until it closes': {
    program: { ...aggregation, kind: 'session', sizeMs: 5 },
    records: 'a@10 b@15 a@15',
    ours: 'a[10,10]=null@10 a[10,15]=0,2@15',
    java: 'a[15,15]=2@15',
  },
  'a record is in one final result only, however long its session is retained': {
    program: { ...aggregation, kind: 'session', emit: 'final', sizeMs: 5, retentionMs: 99, javaRetentionMs: 99 },
    records: 'a@10 b@16 a@14 c@20',
    ours: '',
    java: 'a[10,14]=0,2@14',
  },
  'a final result does not depend on retention': {
    program: { ...aggregation, kind: 'tumbling', emit: 'final', sizeMs: 5 },
    records: 'a@17 a@20',
    ours: 'a[15,20]=0@17',
    java: '',
  },
};

test('where Java as shipped breaks its own rules, ours keeps them', async () => {
  const cases = Object.entries(DIFFERENCES).map(([name, { program, records, ...expected }]) => ({
    name,
    expected,
    program,
    asShipped: true,
    records: records.split(' ').map((text, index) => {
      const [key, timestamp] = text.replace('>', '').split('@');
      return {
        topic: text.startsWith('>') ? 'right' : 'left',
        key,
        value: String(index),
        timestamp: Number(timestamp),
      };
    }),
  }));
  const answers = await runJava(cases);
  for (const [index, given] of cases.entries()) {
    const [ours, java] = [await runOurs(given), answers[index]].map((results) => spelled(results).at(-1));
    expect.soft({ ours, java }, given.name).toEqual(given.expected);
  }
});
