import { cpSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { versionName } from '../../../src/sinks/delta/log/actions.js';
import { startDeltalake, type Place } from '../../support/delta/oracle.js';
import {
  actionsOf,
  change,
  cleanUpLog,
  commit,
  commitEach,
  idsOf,
  logFiles,
  open,
  placesOnDisk,
  TXN_ID,
  waiting,
  writeCommit,
} from '../../support/delta/tables.js';
import { range } from '../../support/records.js';

const deltalake = startDeltalake();
const newPlace = placesOnDisk();
const schema = 'id long';

const idsIn = async (place: Place) => idsOf(await deltalake(place, 'rows'));
const offsetsIn = async (place: Place) => (await (await open(place)).offsets(waiting)).map(({ offset }) => offset);
const inLog = ({ table }: Place, name: string) => join(table, '_delta_log', name);

/** Closes the table, which waits for its checkpoint. */
async function append(place: Place, from: number, to: number, partition = 0) {
  const warnings: string[] = [];
  const table = await open({ ...place, schema, warnings });
  await commitEach(table, from, to, partition);
  await table.close();
  return warnings;
}

describe('offsets', () => {
  test('are one txn for each partition, which deltalake reads', async () => {
    const place = newPlace();
    const table = await open({ ...place, schema });
    const far = { ...change(null, 0, 1), offset: 2n ** 62n + 1n, topicId: null, groupId: 'a/b c' };
    expect(await table.batch().commit([change(null, 7), far], waiting)).toBe(true);

    expect(await deltalake(place, 'txn', TXN_ID)).toBe(7);
    expect(await deltalake(place, 'txn', 'drover/1/orders/1//a/b c')).toBe(far.offset);
    const stored = [change(null, 7), far].map(({ expected, ...offset }) => offset);
    expect(await (await open(place)).offsets(waiting)).toEqual(stored);
  });

  test('fence a former owner, of any group, and its files are removed', async () => {
    const place = newPlace();
    const [zombie, owner] = [await open({ ...place, schema }), await open(place)];
    await commitEach(owner, 0, 1);

    expect(await commit(zombie, [[0], [1]])).toBe(false);
    expect(await commit(zombie, [[0]], { ...change(null, 1), groupId: 'other' })).toBe(false);
    expect(await idsIn(place)).toEqual([0]);
    expect(readdirSync(place.table)).toHaveLength(2);
  });

  test('let one of many racing owners win each round, beside the owners of other partitions', async () => {
    const place = newPlace();
    const tables = await Promise.all(range(0, 8).map(() => open({ ...place, schema })));
    for (const round of range(0, 6)) {
      const commits = tables.map((table, at) =>
        commit(table, [[2 * round + (at % 2)]], change(round || null, round + 1, at % 2)),
      );
      expect((await Promise.all(commits)).filter(Boolean)).toHaveLength(2);
    }
    expect(await idsIn(place)).toEqual(range(0, 12));
  });

  test('fence a writer that slept until the commits after its own were cleaned up', async () => {
    const place = newPlace();
    const zombie = await open({ ...place, schema });
    await commitEach(zombie, 0, 2);
    await append(place, 2, 12);
    cleanUpLog(place);

    expect(await commit(zombie, [[2]], change(2, 3))).toBe(false);
    expect(await commit(zombie, [[12]], change(12, 13))).toBe(true);
    expect(await idsIn(place)).toEqual(range(0, 13));
  });

  test('go back with a table that is put back from a backup', async () => {
    const [place, backup] = [newPlace(), newPlace()];
    const table = await open({ ...place, schema });
    await commitEach(table, 0, 2);
    cpSync(place.table, backup.table, { recursive: true });
    await commitEach(table, 2, 4);
    rmSync(place.table, { recursive: true });
    renameSync(backup.table, place.table);

    expect(await commit(table, [[4]], change(4, 5))).toBe(false);
    expect(await table.offsets(waiting)).toMatchObject([{ offset: 2n }]);
    await commitEach(table, 2, 5);
    expect(await idsIn(place)).toEqual(range(0, 5));
  });

  test('are not written into a table that was dropped, or made again', async () => {
    const place = newPlace();
    const table = await open({ ...place, schema });
    rmSync(place.table, { recursive: true });
    expect(await commit(table, [[7]])).toBe(false);
    await open({ ...place, schema });
    expect(await commit(table, [[7]])).toBe(false);
    expect(await idsIn(place)).toEqual([]);
  });
});

describe('beside another writer', () => {
  test('appends to its table, through its appends, deletes, compaction, vacuum and checkpoints', async () => {
    const place = newPlace();
    await deltalake(place, 'append', [{ id: 100 }]);
    const table = await open(place);
    await commitEach(table, 0, 3);
    await deltalake(place, 'append', [{ id: 101 }]);
    await commitEach(table, 3, 4);
    await deltalake(place, 'compact');
    await deltalake(place, 'delete', 'id = 100');
    await deltalake(place, 'vacuum');
    await deltalake(place, 'checkpoint');
    const theirs = cleanUpLog(place);
    expect(await offsetsIn(place)).toEqual([4n]);

    // Our checkpoint is made from theirs, and must drop the files that were compacted since.
    await deltalake(place, 'append', [{ id: 102 }]);
    await deltalake(place, 'compact');
    await commitEach(table, 4, 20);
    await table.close();
    expect(cleanUpLog(place)).toBeGreaterThan(theirs);
    expect(await idsIn(place)).toEqual([...range(0, 20), 101, 102]);
    // It still knows the removed files: 6 and 2 that were compacted, and the one that the delete replaced.
    expect(await deltalake(place, 'vacuum')).toHaveLength(9);
  });

  test('loses nothing while that writer appends and compacts at the same time', async () => {
    const place = newPlace();
    const table = await open({ ...place, schema });
    let ours = 0;
    for (const id of range(1000, 1005)) {
      const theirs = deltalake(place, 'append', [{ id }]).then(() => deltalake(place, 'compact'));
      await Promise.all([theirs, commitEach(table, ours, (ours += 5))]);
    }
    expect(await idsIn(place)).toEqual([...range(0, ours), ...range(1000, 1005)]);
  });

  test('gives up a batch once the columns have changed', async () => {
    const place = newPlace();
    const table = await open({ ...place, schema });
    await deltalake(place, 'append', [{ id: 1, note: 'new' }], { schema_mode: 'merge' });
    expect(await commit(table, [[2]])).toBe(false);
    expect(await commit(await open(place), [[2, 'ours']])).toBe(true);
    expect(await deltalake(place, 'sql', 'select note from t order by id')).toEqual([
      { note: 'new' },
      { note: 'ours' },
    ]);
  });

  test('goes on when a harmless feature is turned on, and stops at a constraint', async () => {
    const place = newPlace();
    const table = await open({ ...place, schema });
    await deltalake(place, 'configure', { 'delta.appendOnly': 'true', 'delta.enableChangeDataFeed': 'true' });
    await commitEach(table, 0, 1);
    await deltalake(place, 'constrain', { small: 'id < 1' });
    await expect(commitEach(table, 1, 2)).rejects.toThrow('a CHECK constraint (delta.constraints.small)');
    expect(await idsIn(place)).toEqual([0]);
  });
});

describe('checkpoints', () => {
  test("stand in for the log before them, with every file and txn, others' too", async () => {
    const place = newPlace();
    await append(place, 0, 1, 1);
    writeCommit(place, 2, [{ txn: { appId: 'spark-query', version: 5 } }]);
    expect([...(await append(place, 0, 8)), ...(await append(place, 8, 18))]).toEqual([]);

    expect(cleanUpLog(place)).toBe(20);
    expect(await idsIn(place)).toEqual([0, ...range(0, 18)]);
    expect(await deltalake(place, 'txn', 'spark-query')).toBe(5);
    expect((await offsetsIn(place)).toSorted()).toEqual([18n, 1n].toSorted());
  });

  test('keep partition values and statistics, over several row groups', async () => {
    const place = newPlace();
    const options = { ...place, schema: 'id long, shop string', partitionBy: ['shop'] };
    await commit(
      await open(options),
      [
        [0, null],
        [1, 'a b'],
      ],
      change(null, 1),
    );
    // Removed files fill rows as well as live ones, and need not exist.
    const removal = (at: number) => ({
      remove: { path: `gone-${at}`, deletionTimestamp: Date.now(), dataChange: true },
    });
    writeCommit(place, 2, range(0, 4_500).map(removal));
    await deltalake(place, 'configure', { 'delta.checkpointInterval': '1' });
    for (const offset of [1, 2]) {
      const table = await open(options);
      await commit(table, [], change(offset, offset + 1));
      await table.close();
    }

    expect(cleanUpLog(place)).toBe(5);
    expect(await deltalake(place, 'sql', 'select * from t order by id')).toEqual([
      { id: 0, shop: null },
      { id: 1, shop: 'a b' },
    ]);
    const rows = await deltalake(place, 'checkpoint_rows', 5);
    expect(rows.filter(({ remove }) => remove)).toHaveLength(4_500);
    expect(rows.filter(({ add }) => add)).toMatchObject(
      range(0, 2).map(() => ({ add: { stats: expect.stringContaining('"numRecords":1') } })),
    );
  });

  test('forget a removed file once its retention is over', async () => {
    const place = newPlace();
    await append(place, 0, 1);
    await deltalake(place, 'configure', { 'delta.deletedFileRetentionDuration': 'interval 2 days' });
    const removal = (days: number) => ({
      path: `${days}`,
      deletionTimestamp: Date.now() - days * 864e5,
      dataChange: true,
    });
    writeCommit(place, 3, [{ remove: removal(1) }, { remove: removal(3) }]);
    await append(place, 1, 8);
    const rows = await deltalake(place, 'checkpoint_rows', 10);
    expect(rows.filter(({ remove }) => remove)).toMatchObject([{ remove: { path: '1' } }]);
  });

  test('are all that opening reads of the history before them', async () => {
    const place = newPlace();
    await append(place, 0, 12);
    for (const version of range(0, 10)) writeFileSync(inLog(place, `${versionName(version)}.json`), 'not JSON');
    expect(await offsetsIn(place)).toEqual([12n]);
  });

  test.each(['snappy', 'gzip', 'zstd', 'none'])(
    'are read in several parts, in %s, and only if whole',
    async (codec) => {
      const place = newPlace();
      await append(place, 0, 12);
      await deltalake(place, 'split_checkpoint', 10, codec);
      cleanUpLog(place);
      writeFileSync(inLog(place, `${versionName(12)}.checkpoint.0000000001.0000000002.parquet`), 'unfinished');

      expect(await append(place, 12, 20)).toEqual([]);
      expect(cleanUpLog(place)).toBe(20);
      expect(await idsIn(place)).toEqual(range(0, 20));
    },
  );

  test.each(['', '{"version":99}', '{"version":3}'])('are found though _last_checkpoint is %j', async (text) => {
    const place = newPlace();
    await append(place, 0, 11);
    cleanUpLog(place);
    writeFileSync(inLog(place, '_last_checkpoint'), text);
    expect(await offsetsIn(place)).toEqual([11n]);
  });

  test('with typed statistics are left to other writers', async () => {
    const place = newPlace();
    await append(place, 0, 1);
    await deltalake(place, 'configure', { 'delta.checkpoint.writeStatsAsStruct': 'true' });
    expect(await append(place, 1, 10)).toEqual([expect.stringContaining('typed statistics')]);
    expect(logFiles(place).filter((name) => name.includes('checkpoint'))).toEqual([]);

    await deltalake(place, 'checkpoint');
    cleanUpLog(place);
    expect(await append(place, 10, 11)).toEqual([]);
    expect(await idsIn(place)).toEqual(range(0, 11));
  });
});

describe('the old log', () => {
  test.each([
    { rule: 'goes up to the last checkpoint that is 30 days old', settings: {}, first: 20 },
    {
      rule: 'is kept as long as the table says',
      settings: { 'delta.logRetentionDuration': 'interval 5 weeks' },
      first: 10,
    },
    {
      rule: 'stays if that cannot be read',
      settings: { 'delta.logRetentionDuration': 'interval 1 week 1 day' },
      first: 0,
    },
    { rule: 'stays if the table says so', settings: { 'delta.enableExpiredLogCleanup': 'false' }, first: 0 },
  ])('$rule', async ({ settings, first }) => {
    const place = newPlace();
    for (const from of [0, 10, 20]) await append(place, from, from + 10);
    for (const version of range(0, 31)) {
      const days = [40, 31, 29][Math.max(0, Math.ceil(version / 10) - 1)];
      const commitInfo = { timestamp: Date.now() - days * 864e5 };
      writeCommit(place, version, [{ commitInfo }, ...actionsOf(place, version).slice(1)]);
    }
    const { metaData } = actionsOf(place, 0).at(-1);
    writeCommit(place, 31, [{ metaData: { ...metaData, configuration: settings } }]);
    expect(await append(place, 30, 39)).toEqual([]);

    const versionsOf = (ending) => logFiles(place).flatMap((name) => (name.endsWith(ending) ? parseInt(name) : []));
    expect(versionsOf('.json')).toEqual(range(first, 41));
    expect(versionsOf('.parquet')).toEqual([10, 20, 30, 40].filter((version) => version >= first));
    expect(await idsIn(place)).toEqual(range(0, 39));
    expect(await offsetsIn(place)).toEqual([39n]);
  });
});

describe('columns', () => {
  test('are added once by racing workers, within structs too, and old rows have null there', async () => {
    const place = newPlace();
    await commit(await open({ ...place, schema: 'id long, items array<struct<sku string>>' }), [[1, [['a']]]]);
    const add = 'items array<struct<sku string, price double>>, note string';
    const [table] = await Promise.all([open({ ...place, add }), open({ ...place, add })]);
    await commit(table, [[2, [['b', 1.5]], 'new']], change(1, 2));

    expect(actionsOf(place, 3).at(-1)).toHaveProperty('add');
    expect(await deltalake(place, 'sql', 'select * from t order by id')).toEqual([
      { id: 1, items: [{ sku: 'a', price: null }], note: null },
      { id: 2, items: [{ sku: 'b', price: 1.5 }], note: 'new' },
    ]);
  });

  test('keep the types that Delta stores as strings', async () => {
    const place = newPlace();
    const created = await open({ ...place, schema: 'a json, b array<uuid>, c struct<d map<string, varchar(3)>>' });
    expect(created.columns).toMatchObject([
      { type: { kind: 'json' } },
      { type: { element: { kind: 'uuid' } } },
      { type: { fields: [{ type: { value: { kind: 'string', maxLength: 3 } } }] } },
    ]);
    expect((await deltalake(place, 'describe')).fields).toMatchObject([{ type: 'string' }, {}, {}]);
  });
});
