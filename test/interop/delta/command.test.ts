import { expect, test } from 'vitest';
import { startDeltalake } from '../../support/delta/oracle.js';
import { actionsOf } from '../../support/delta/tables.js';
import { newFolder } from '../../support/folder.js';
import { drover } from '../../support/process.js';

const deltalake = startDeltalake();
const folder = newFolder();

/** A new broker with the topic `orders`, and the commands that fill it and write it to a table. */
async function startPipeline(name: string) {
  const broker = drover.start(['broker', '--port', '0', '--topic', 'orders:3']);
  const [address] = /127\.0\.0\.1:\d+/.exec(await broker.line(/127\.0\.0\.1:\d+/));
  const [common, table] = [['--bootstrap-server', address, '--topic', 'orders'], folder.path(name)];
  const sink = ['sink', 'delta', ...common, '--group', 'lake', '--table', table, '--until-end'];
  return {
    table,
    sink,
    produce: (stdin) => drover.run(['produce', ...common], { stdin }),
    land: (...flags) => drover.run([...sink, ...flags]),
  };
}

test('drover sink delta needs only drover broker and a folder, and a second run adds only what is new', async () => {
  const { table, produce, land } = await startPipeline('orders');
  await produce('{"id":1,"shop":"a"}\n{"id":2,"shop":"b"}\n');
  expect(await land('--schema', 'id long, shop string', '--partition-by', 'shop,_date')).toMatchObject({
    exitCode: 0,
    stderr: '',
  });
  await produce('{"id":3,"shop":"a"}\n');
  expect(await land()).toMatchObject({ exitCode: 0, stdout: 'Wrote 1 row in 1 commit.\n' });

  expect(await deltalake({ table }, 'describe')).toMatchObject({ partitionColumns: ['shop', '_date'] });
  const rows = await deltalake({ table }, 'rows');
  expect(rows.map(({ id, shop }) => [id, shop].join()).sort()).toEqual(['1,a', '2,b', '3,a']);
});

test('text reads back the same however JSON spells it, in a column, a partition and the statistics', async () => {
  const { table, produce, land } = await startPipeline('text');
  const spellings = ['"plain"', '"é東🎂"', String.raw`"\u00e9東\ud83c\udf82"`, String.raw`"a\"\n"`, '"A"'];
  await produce(spellings.map((text, id) => `{"id":${id},"note":${text},"shop":${text}}\n`).join(''));
  expect(await land('--schema', 'id long, note string, shop string', '--partition-by', 'shop')).toMatchObject({
    exitCode: 0,
  });

  const rows = spellings.map((text, id) => ({ id, note: JSON.parse(text), shop: JSON.parse(text) }));
  expect(await deltalake({ table }, 'sql', 'select id, note, shop from t order by id')).toEqual(rows);
  const files = actionsOf({ table }, 1).flatMap(({ add }) => add ?? []);
  expect(files).toHaveLength(4);
  for (const { stats, partitionValues } of files) {
    const bounds = { note: partitionValues.shop };
    expect(JSON.parse(stats)).toMatchObject({ minValues: bounds, maxValues: bounds });
  }

  await produce(String.raw`{"id":5,"note":"a\u0000"}`);
  expect(await land()).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('U+0000') });
});

test('a Node that cannot require an ES module is named as the cause, not a missing package', async () => {
  const { sink } = await startPipeline('unloadable');
  const env = { NODE_OPTIONS: '--no-experimental-require-module' };
  expect(await drover.run([...sink, '--schema', 'id long'], { env })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('Use Node 20.19, 22.12 or later'),
  });
});
