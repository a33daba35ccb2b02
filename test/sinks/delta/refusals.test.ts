import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { deltaSink, type DeltaSinkOptions } from 'drover-kafka/sinks';
import { describe, expect, test } from 'vitest';
import { commitPath, versionName } from '../../../src/sinks/delta/log/actions.js';
import { logFiles, open, placesOnDisk, SOURCE, waiting, writeCommit } from '../../support/delta/tables.js';

const newPlace = placesOnDisk();
const unusable = (text: string) => ({
  code: 'SINK_UNUSABLE',
  retriable: false,
  message: expect.stringContaining(text),
});
const withFeature = (name: string) => ({ minReaderVersion: 3, minWriterVersion: 7, writerFeatures: [name] });

function tableWith({ protocol = {}, configuration = {}, field = {} }: Record<string, object | undefined>) {
  const place = newPlace();
  const fields = [{ name: 'id', type: 'long', nullable: true, metadata: {}, ...field }];
  const schemaString = JSON.stringify({ type: 'struct', fields });
  writeCommit(place, 0, [
    { protocol: { minReaderVersion: 1, minWriterVersion: 2, ...protocol } },
    { metaData: { id: 'a', format: { provider: 'parquet' }, schemaString, partitionColumns: [], configuration } },
  ]);
  return place;
}

describe("another writer's table", () => {
  const nested = { name: 'x', type: 'long', nullable: true, metadata: { 'delta.invariants': '{}' } };

  test.each<[string, Record<string, object>]>([
    ['writer version 8', { protocol: { minWriterVersion: 8 } }],
    ...['rowTracking', 'v2Checkpoint', 'clustering', 'icebergCompatV2', 'catalogManaged', 'newerThanDrover'].map(
      (name): [string, Record<string, object>] => [name, { protocol: withFeature(name) }],
    ),
    ['columnMapping', { configuration: { 'delta.columnMapping.mode': 'name' } }],
    ['inCommitTimestamp', { configuration: { 'delta.enableInCommitTimestamps': 'true' } }],
    ['CHECK constraint', { configuration: { 'delta.constraints.positive': 'id > 0' } }],
    ['setTransactionRetentionDuration', { configuration: { 'delta.setTransactionRetentionDuration': '30 days' } }],
    ['generated column', { field: { metadata: { 'delta.generationExpression': '1' } } }],
    ['identity column', { field: { metadata: { 'delta.identity.start': 1 } } }],
    ['column default', { field: { metadata: { CURRENT_DEFAULT: '1' } } }],
    ["invariant ('x')", { field: { type: { type: 'struct', fields: [nested] } } }],
    ['the type variant', { field: { type: 'variant' } }],
    ['"keyType":"long"', { field: { type: { type: 'map', keyType: 'long', valueType: 'long' } } }],
    ['the type char(2)', { field: { type: 'string', metadata: { __CHAR_VARCHAR_TYPE_STRING: 'char(2)' } } }],
  ])('is refused for %s, and left as it is', async (reason, table) => {
    const place = tableWith(table);
    await expect(open({ ...place, add: 'note string' })).rejects.toMatchObject(unusable(reason));
    expect(logFiles(place)).toHaveLength(1);
  });

  test.each([{ minWriterVersion: 6 }, withFeature('columnMapping'), withFeature('deletionVectors')])(
    'is taken with %j while nothing uses it',
    async (protocol) => {
      const table = await open(tableWith({ protocol, configuration: { 'delta.columnMapping.mode': 'none' } }));
      expect(table.columns).toEqual([{ name: 'id', type: { kind: 'long' }, nullable: true }]);
    },
  );

  test('is refused if it is partitioned otherwise', async () => {
    await expect(open({ ...tableWith({}), partitionBy: ['_date'] })).rejects.toMatchObject(
      unusable('partitioned by nothing, not by _date'),
    );
  });

  test.each([
    ['ID long', 'differ only by case'],
    ['at timestamp_ntz', 'older readers'],
  ])('does not gain the column %s', async (add, reason) => {
    await expect(open({ ...tableWith({}), add })).rejects.toMatchObject(unusable(reason));
  });

  test('is refused if a newer Drover has stored offsets in it', async () => {
    const place = tableWith({});
    writeCommit(place, 1, [{ txn: { appId: 'drover/2/orders', version: 1 } }]);
    await expect((await open(place)).offsets(waiting)).rejects.toMatchObject(unusable('A newer Drover'));
  });

  test.each([
    ['has a gap', commitPath(2), '{}', `lacks ${commitPath(1)}`],
    ['has half a commit', commitPath(1), '{"add":{', 'is no commit'],
    ['has an empty commit', commitPath(1), '', 'is no commit'],
    ['has a broken checkpoint', `_delta_log/${versionName(0)}.checkpoint.parquet`, 'PAR1', 'cannot be read'],
  ])('is refused if its log %s', async (_, path, content, reason) => {
    const place = tableWith({});
    writeFileSync(join(place.table, path), content);
    await expect(open(place)).rejects.toMatchObject(unusable(reason));
  });

  test('is not created anew over a log that has lost its start', async () => {
    const place = tableWith({});
    writeCommit(place, 1, [{ commitInfo: {} }]);
    rmSync(join(place.table, commitPath(0)));
    await expect(open({ ...place, schema: 'id long' })).rejects.toMatchObject(unusable('is damaged'));
  });
});

test.each<[string, Partial<DeltaSinkOptions>]>([
  ['differ only by case', { schema: 'a struct<id int, Id int>' }],
  ['a precision of at most 38', { schema: 'a decimal' }],
  ['a precision of at most 38', { schema: 'a array<decimal(39,0)>' }],
  ["Did you mean 'shop'?", { schema: 'id int, shop string', partitionBy: ['shops'] }],
  ['whose type is double', { schema: 'id int, a double', partitionBy: ['a'] }],
  ['all of its columns', { schema: 'id int', partitionBy: ['id'] }],
  ['day of the record', { schema: 'id int, _date string', partitionBy: ['_date'] }],
])('a new table is refused (%s), and nothing is left behind', async (reason, options) => {
  const place = newPlace();
  await expect(open({ ...place, ...options })).rejects.toMatchObject(unusable(reason));
  expect(existsSync(place.table)).toBe(false);
});

test('a file is no place for a table', async () => {
  const place = newPlace();
  writeFileSync(place.table, '');
  await expect(open({ ...place, schema: 'id int' })).rejects.toMatchObject(unusable('ENOTDIR'));
});

test.each<[string, object]>([
  ["needs the option 'table'", {}],
  ['gs: is not supported', { table: 'gs://lake/orders' }],
  ['without keys', { table: 's3://key:hunter2@lake/orders' }],
  ['needs a table at s3://', { table: 'orders', s3: {} }],
  ['both', { table: 's3://lake', s3: { secretAccessKey: 'hunter2' } }],
  ['http://', { table: 's3://lake', s3: { endpoint: 'key:hunter2@127.0.0.1' } }],
  ['twice', { table: 'orders', partitionBy: ['a', 'a'] }],
])('wrong options throw at once (%s), without a secret', (reason, options) => {
  const make = () => deltaSink(options as DeltaSinkOptions);
  expect(make).toThrow(reason);
  expect(make).toThrow(expect.toSatisfy((error) => !inspect(error).includes('hunter2')));
});

test("a batch's size counts each open table partition, and values that do not compress", async () => {
  const table = await open({ ...newPlace(), schema: 'data binary, shop int', partitionBy: ['shop'] });
  const [wide, deep] = [table.batch(), table.batch()];
  for (let at = 0; at < 1_000; at++) {
    wide.add([null, at], SOURCE);
    deep.add([crypto.getRandomValues(new Uint8Array(4_000)), 0], SOURCE);
  }
  expect(wide.bytes).toBeGreaterThan(4e6);
  expect(deep.bytes).toBeGreaterThan(4e6);
  expect(deep.bytes).toBeLessThan(4.5e6);
});
