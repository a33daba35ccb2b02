import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withSpark } from '../../../scripts/delta/tools.js';
import { parseExactJson } from '../../../src/base/formats/exact-json.js';
import { startDeltalake } from '../../support/delta/oracle.js';
import {
  change,
  cleanUpLog,
  commit,
  commitEach,
  idsOf,
  open,
  placesOnDisk,
  waiting,
} from '../../support/delta/tables.js';
import { program } from '../../support/process.js';
import { range } from '../../support/records.js';

const deltalake = startDeltalake();
const newPlace = placesOnDisk();
const env = withSpark();
const sparkSql = program('python3', (statements) => [
  join(import.meta.dirname, '../../support/delta/spark.py'),
  ...statements,
]);

async function spark(...statements: string[]) {
  const { exitCode, stderr, lines } = await sparkSql.run(statements, { env });
  expect(exitCode, stderr).toBe(0);
  return lines.map((line) => parseExactJson(line) as Record<string, unknown>[]);
}

test("Spark reads Drover's table, and Drover goes on in Spark's", { timeout: 600_000 }, async () => {
  const [ours, theirs, nested] = [newPlace(), newPlace(), newPlace()];
  const schema = `id long not null, \`unit price\` decimal(30,2), small decimal(4,1), at timestamp, local timestamp_ntz,
    code varchar(3), items array<struct<sku string, sizes array<byte>>>, labels map<string, boolean>, raw binary,
    ratio float, shop string`;
  const table = await open({ ...ours, schema, partitionBy: ['shop', '_date'] });
  const big = 2n ** 63n - 1n;
  const row = [
    big,
    '-123456789012345678901.25',
    '0.5',
    1_000_001,
    2_000_000,
    'é🎂',
    [['a', [1, null]], null],
    [['k', true]],
    Buffer.from('hi'),
    1.5,
    'a b/c%',
  ];
  await commit(table, [row], change(null, 1));
  for (const id of range(1, 11)) await commit(table, [[id]], change(id, id + 1));
  await table.close();
  cleanUpLog(ours);

  await open({ ...nested, schema: 'id long not null, items array<struct<sku string not null>>' });

  const [a, b, c] = [ours, theirs, nested].map((place) => `delta.\`${place.table}\``);
  const settings = "'delta.enableDeletionVectors' = true, 'delta.checkpointInterval' = 2";
  const [count, found, exact] = await spark(
    `select count(*) as rows, count(code) as codes from ${a}`,
    `select * except (\`unit price\`, at) from ${a} where id = ${big} and code = 'é🎂' and at > '1970-01-01T00:00:01Z'`,
    `select string(\`unit price\`) as price, unix_micros(at) as at from ${a} where \`unit price\` < 0`,
    `alter table ${c} add column note string`,
    `create table ${b} (id long, code varchar(2)) using delta tblproperties (${settings})`,
    `insert into ${b} select id, null from range(100, 104, 1, 1)`,
    `delete from ${b} where id = 101`,
  );
  expect(count).toEqual([{ rows: 11, codes: 1 }]);
  expect(found).toEqual([
    {
      id: big,
      small: 0.5,
      local: '1970-01-01T00:00:02.000',
      code: 'é🎂',
      items: [{ sku: 'a', sizes: [1, null] }, null],
      labels: { k: true },
      raw: 'aGk=',
      ratio: 1.5,
      shop: 'a b/c%',
      _date: '1970-01-01',
    },
  ]);
  expect(exact).toEqual([{ price: '-123456789012345678901.25', at: 1_000_001 }]);
  expect(await deltalake(ours, 'sql', 'select id from t')).toHaveLength(11);

  // Drover's checkpoint, made from Spark's, must keep the deletion vector, or row 101 comes back.
  expect(cleanUpLog(theirs)).toBe(2);
  const appended = await open(theirs);
  expect(appended.columns[1]?.type).toEqual({ kind: 'string', maxLength: 2 });
  await commitEach(appended, 0, 2);
  await appended.close();
  expect(cleanUpLog(theirs)).toBe(4);
  const ids = [0, 1, 100, 102, 103];
  const [rows = []] = await spark(`select id from ${b}`, `optimize ${b}`, `delete from ${b} where id = 103`);
  expect(idsOf(rows)).toEqual(ids);
  expect(cleanUpLog(theirs)).toBe(6);
  expect(await (await open(theirs)).offsets(waiting)).toMatchObject([{ offset: 2n }]);
  expect(idsOf(await deltalake(theirs, 'sql', 'select id from t'))).toEqual(ids.slice(0, -1));
});
