import { expect, test } from 'vitest';
import { startDeltalake } from '../../support/delta/oracle.js';
import { newFolder } from '../../support/folder.js';
import { drover } from '../../support/process.js';

const deltalake = startDeltalake();
const folder = newFolder();

test('drover sink delta needs only drover broker and a folder, and a second run adds only what is new', async () => {
  const broker = drover.start(['broker', '--port', '0', '--topic', 'orders:3']);
  const [address] = /127\.0\.0\.1:\d+/.exec(await broker.line(/127\.0\.0\.1:\d+/));
  const [common, table] = [['--bootstrap-server', address, '--topic', 'orders'], folder.path('orders')];
  const land = (...flags) =>
    drover.run(['sink', 'delta', ...common, '--group', 'lake', '--table', table, '--until-end', ...flags]);

  await drover.run(['produce', ...common], { stdin: '{"id":1,"shop":"a"}\n{"id":2,"shop":"b"}\n' });
  expect(await land('--schema', 'id long, shop string', '--partition-by', 'shop,_date')).toMatchObject({
    exitCode: 0,
    stderr: '',
  });
  await drover.run(['produce', ...common], { stdin: '{"id":3,"shop":"a"}\n' });
  expect(await land()).toMatchObject({ exitCode: 0, stdout: 'Wrote 1 row in 1 commit.\n' });

  expect(await deltalake({ table }, 'describe')).toMatchObject({ partitionColumns: ['shop', '_date'] });
  const rows = await deltalake({ table }, 'rows');
  expect(rows.map(({ id, shop }) => [id, shop].join()).sort()).toEqual(['1,a', '2,b', '3,a']);
});
