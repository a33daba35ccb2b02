import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { Cell, ColumnType } from 'drover-kafka/sinks';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseSchema } from '../../../src/sinks/schema/text.js';
import { startDeltalake } from '../../support/delta/oracle.js';
import { actionsOf, change, commit, idsOf, open, placesOnDisk, SOURCE, waiting } from '../../support/delta/tables.js';
import { range } from '../../support/records.js';

const deltalake = startDeltalake();
const newPlace = placesOnDisk();

const [MIN_LONG, MAX_LONG] = [-(2n ** 63n), 2n ** 63n - 1n];
const NINES = '9'.repeat(28);

/** A type, its cells in rising order, and what they read as where that differs. */
const types: [string, Cell[], unknown[]?][] = [
  ['boolean', [false, true]],
  ['byte', [-128, 127]],
  ['short', [-32_768, 32_767]],
  ['integer', [-(2 ** 31), 0, 2 ** 31 - 1]],
  ['long', [MIN_LONG, 1 - 2 ** 53, -(2 ** 32) - 1, -1, 2 ** 31, 2 ** 53 - 1, 2n ** 53n + 1n, MAX_LONG]],
  ['float', [-1.5, Math.fround(0.1)]],
  ['double', [-1e300, 5e-324, 0.1]],
  ['double', [-Infinity, 1, NaN], ['-inf', 1, 'nan']],
  ['decimal(9,2)', ['-9999999.99', '-0.01', '0.00', '19.90']],
  ['decimal(18,0)', ['-999999999999999999', '7', '9007199254740993']],
  ['decimal(38,10)', [`-${NINES}.9999999999`, '-0.0000000001', '1.5000000000', `${NINES}.9999999999`]],
  ['string', ['', '"\\\n', 'plain', 'plainé', 'x'.repeat(200_000), '\uffff', '🎂']],
  ['binary', [Buffer.alloc(0), Buffer.from([0, 255])], ['', '00ff']],
  ['date', [-719_162, -1, 2_932_896], ['0001-01-01', '1969-12-31', '9999-12-31']],
  [
    'timestamp',
    [-1, 1_772_375_400_123_456, 253_402_300_799_999_999n],
    ['1969-12-31T23:59:59.999999+00:00', '2026-03-01T14:30:00.123456+00:00', '9999-12-31T23:59:59.999999+00:00'],
  ],
  ['timestamp_ntz', [1_772_375_400_123_456], ['2026-03-01T14:30:00.123456']],
  ['json', ['{"a":1}']],
];

test.each(types)('deltalake reads a column of %s as it was written', async (type, cells, expected = cells) => {
  const place = newPlace();
  const table = await open({ ...place, schema: `id int not null, value ${type}` });
  await commit(
    table,
    [...cells, null].map((cell, id) => [id, cell]),
  );

  const rows = [...expected, null].map((value, id) => ({ id, value }));
  expect(await deltalake(place, 'rows')).toEqual(rows);
  expect(await deltalake(place, 'sql', 'select * from t order by id')).toEqual(rows);
});

/** Cells of a type, each with what it reads as. */
function valuesOf(type: ColumnType, nullable: boolean): fc.Arbitrary<[Cell, unknown]> {
  if (nullable) return fc.option(valuesOf(type, false), { nil: [null, null], freq: 4 });
  if (type.kind === 'array') {
    const items = fc.array(valuesOf(type.element, type.containsNull), { maxLength: 3 });
    return items.map((all) => [all.map(([cell]) => cell), all.map(([, read]) => read)]);
  }
  if (type.kind === 'map') {
    const items = fc.array(valuesOf(type.value, type.containsNull), { maxLength: 3 });
    return items.map((all) => [all.map(([cell], at) => [`k${at}`, cell]), all.map(([, read], at) => [`k${at}`, read])]);
  }
  if (type.kind === 'struct') {
    const fields = fc.tuple(...type.fields.map((field) => valuesOf(field.type, field.nullable)));
    return fields.map((all) => [
      all.map(([cell]) => cell),
      Object.fromEntries(type.fields.map(({ name }, at) => [name, all[at]?.[1]])),
    ]);
  }
  const plain: fc.Arbitrary<Cell> =
    type.kind === 'string' ? fc.string({ unit: 'grapheme' }) : type.kind === 'boolean' ? fc.boolean() : fc.integer();
  return plain.map((cell) => [cell, cell]);
}

test('nested values keep their nulls and empty lists at every depth, over many pages', async () => {
  const schema = `grid array<array<long>>, flags array<boolean> not null, byName map<string, array<struct<a int, b string not null>>>,
    outer struct<inner struct<x int not null, y map<string, map<string, string>>> not null, other struct<z boolean>>`;
  const samples = fc.sample(valuesOf({ kind: 'struct', fields: parseSchema(schema) }, false), {
    numRuns: 500,
    seed: 1,
  });
  const values = range(0, 20).flatMap(() => samples);
  const place = newPlace();
  await commit(
    await open({ ...place, schema: `${schema}, id int` }),
    values.map(([row], id) => [...(row as Cell[]), id]),
  );

  for (const rows of [await deltalake(place, 'rows'), await deltalake(place, 'sql', 'select * from t')]) {
    expect(idsOf(rows)).toEqual(range(0, values.length));
    expect(
      rows.find(({ id, ...row }) => JSON.stringify(row) !== JSON.stringify(values[Number(id)]?.[1])),
    ).toBeUndefined();
  }
});

test('a batch that fills while the one before it commits does not overwrite it', async () => {
  const place = newPlace();
  const table = await open({ ...place, schema: 'id long, text string' });
  const textOf = (id: number) => createHash('md5').update(String(id)).digest('hex');
  let committing = Promise.resolve(true);
  for (const round of range(0, 4)) {
    const batch = table.batch();
    for (const id of range(40_000 * round, 40_000 * (round + 1))) {
      batch.add([id, textOf(id)], SOURCE);
      if (id % 1_000 === 0) await setImmediate();
    }
    await committing;
    committing = batch.commit([change(round || null, round + 1)], waiting);
  }
  await committing;
  const query = 'select count(distinct id) as ids from t where text = md5(cast(id as string))';
  expect(await deltalake(place, 'sql', query)).toEqual([{ ids: 160_000 }]);
});

test('odd names stay as they are', async () => {
  const place = newPlace();
  await commit(await open({ ...place, schema: '`unit price` int, `a.b` int, `größe"` int, constructor int' }), [
    [1, 2, 3, 4],
  ]);
  expect(await deltalake(place, 'rows')).toEqual([{ 'unit price': 1, 'a.b': 2, 'größe"': 3, constructor: 4 }]);
});

describe('statistics', () => {
  const statisticsOf = async (schema: string, rows: Cell[][]) => {
    const place = newPlace();
    await commit(await open({ ...place, schema }), rows);
    expect(await deltalake(place, 'rows')).toHaveLength(rows.length);
    return actionsOf(place, 1).at(-1)?.add?.stats;
  };

  test('give exact bounds and nulls, within structs but not lists', async () => {
    const schema = 'id long, tags array<int>, at struct<day date, price decimal(20,2)>, none string';
    const rows = [
      [MAX_LONG, [1], [0, '-0.05'], null],
      [-3, null, null, null],
      [null, [], [31, '123456789012345678.90'], null],
    ];
    expect(await statisticsOf(schema, rows)).toBe(
      '{"numRecords":3,"minValues":{"id":-3,"at":{"day":"1970-01-01","price":-0.05}},' +
        '"maxValues":{"id":9223372036854775807,"at":{"day":"1970-02-01","price":123456789012345678.90}},' +
        '"nullCount":{"id":1,"at":{"day":1,"price":1},"none":3}}',
    );
  });

  test.each([
    { rule: 'order text by its UTF-8', type: 'string', cells: ['🎂', '\uffff'], min: '\uffff', max: '🎂' },
    {
      rule: 'cut long text outwards',
      type: 'string',
      cells: ['b'.repeat(300)],
      min: 'b'.repeat(32),
      max: `${'b'.repeat(31)}c`,
    },
    {
      rule: 'cover every page',
      type: 'string',
      cells: range(0, 40_000).map((at) => (at === 20_000 ? 'a' : at === 7 ? 'z' : `m${at}`)),
      min: 'a',
      max: 'z',
    },
    {
      rule: 'round times outwards',
      type: 'timestamp',
      cells: [-1, 1],
      min: '1969-12-31T23:59:59.999Z',
      max: '1970-01-01T00:00:00.001Z',
    },
    { rule: 'have no bounds beside a NaN', type: 'double', cells: [1, NaN, 2], min: undefined, max: undefined },
  ])('$rule', async ({ type, cells, min, max }) => {
    const rows = cells.map((cell) => [cell]);
    const { minValues, maxValues } = JSON.parse((await statisticsOf(`v ${type}`, rows)) ?? '');
    expect([minValues.v, maxValues.v]).toEqual([min, max]);
  });

  test('never make a reader skip a file that has the row', async () => {
    const place = newPlace();
    const table = await open({ ...place, schema: 'id long, text string, at timestamp, score double, flag boolean' });
    const long = 'é'.repeat(40);
    await commit(table, [[1, `${long}a`, 1_000_001, 0.1, true]], change(null, 1));
    await commit(table, [[MAX_LONG, `${long}b`, 2_000_999, Infinity, false]], change(1, 2));

    const conditions = [
      `text = '${long}b'`,
      `id = ${MAX_LONG}`,
      "at > '1970-01-01T00:00:02.000998Z'",
      'score > 1',
      'not flag',
    ];
    for (const condition of conditions)
      expect(await deltalake(place, 'sql', `select id from t where ${condition}`), condition).toEqual([
        { id: MAX_LONG },
      ]);
    for (const filter of [
      ['text', '=', `${long}b`],
      ['score', '>', 1],
      ['flag', '=', false],
    ])
      expect(await deltalake(place, 'rows', [filter]), String(filter)).toMatchObject([{ id: MAX_LONG }]);
  });
});

describe('partitions', () => {
  const texts = ['eu', 'EU', 'a b/c=d%20+#?:*', '..', '東京🎂', 'null'];

  test.each<[string, Cell[], unknown[]?]>([
    ['string', texts],
    ['long', [MIN_LONG, 0]],
    ['boolean', [false, true]],
    ['decimal(5,2)', ['0.50', '19.90']],
    ['date', [-1, 20_513], ['1969-12-31', '2026-03-01']],
    ['timestamp', [-1, 1_000_000], ['1969-12-31T23:59:59.999999+00:00', '1970-01-01T00:00:01+00:00']],
    ['timestamp_ntz', [1_000_001], ['1970-01-01T00:00:01.000001']],
  ])('by a %s read back, also after compaction', async (type, cells, expected = cells) => {
    const place = newPlace();
    const table = await open({ ...place, schema: `part ${type}, id int`, partitionBy: ['part'] });
    const rows = [...cells, null].map((cell, id) => [id, cell]);
    await commit(table, rows, change(null, 1));
    await commit(table, rows, change(1, 2));

    const twice = [...expected, null].flatMap((part, id) => range(0, 2).map(() => ({ id, part })));
    expect((await deltalake(place, 'rows')).sort((a, b) => Number(a.id) - Number(b.id))).toEqual(twice);
    expect(await deltalake(place, 'compact')).toBe(twice.length);
    expect(await deltalake(place, 'sql', 'select * from t order by id')).toEqual(twice);
  });

  test("keep values that are too long for a folder's name", async () => {
    const place = newPlace();
    const shops = ['é'.repeat(300), `${'é'.repeat(300)}x`, 'x'.repeat(300)];
    const rows = shops.map((shop, id) => [id, shop]);
    await commit(await open({ ...place, schema: 'id int, shop string', partitionBy: ['shop'] }), rows);
    expect(await deltalake(place, 'sql', 'select shop from t order by id')).toEqual(shops.map((shop) => ({ shop })));
  });

  test("by the record's day in UTC and a field have one file each", async () => {
    const place = newPlace();
    const table = await open({ ...place, schema: 'id int, shop string', partitionBy: ['_date', 'shop'] });
    const midnight = Date.UTC(2026, 2, 1);
    const batch = table.batch();
    for (const [id, timestamp] of [midnight - 1, midnight, midnight + 1, -1, midnight].entries())
      batch.add([id, id === 4 ? 'b' : 'a'], { ...SOURCE, timestamp });
    await batch.commit([change(null, 5)], waiting);

    expect(table.columns.map(({ name }) => name)).toEqual(['id', 'shop']);
    expect(await deltalake(place, 'describe')).toMatchObject({ partitionColumns: ['_date', 'shop'], files: 4 });
    const rows = await deltalake(place, 'sql', 'select _date from t order by id');
    expect(rows.map(({ _date }) => _date)).toEqual(['2026-02-28', '2026-03-01', '2026-03-01', null, '2026-03-01']);
  });

  test('refuse an empty string, which would read as null, and keep its neighbours', async () => {
    const place = newPlace();
    const batch = (await open({ ...place, schema: 'id int, shop string', partitionBy: ['shop'] })).batch();
    batch.add([0, 'a'], SOURCE);
    expect(() => batch.add([1, ''], SOURCE)).toThrow("The field 'shop' is empty");
    batch.add([2, null], SOURCE);
    await batch.commit([change(null, 3)], waiting);
    expect(idsOf(await deltalake(place, 'rows'))).toEqual([0, 2]);
  });
});
