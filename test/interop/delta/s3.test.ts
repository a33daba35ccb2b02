import { expect, test } from 'vitest';
import { deferred } from '../../../src/base/wait.js';
import { startDeltalake } from '../../support/delta/oracle.js';
import { isCommit, refusal, startSeaweed, through, type S3Place } from '../../support/delta/s3.js';
import { change, commit, commitEach, idsOf, open, TXN_ID, waiting } from '../../support/delta/tables.js';
import { range } from '../../support/records.js';

const deltalake = startDeltalake();
const newPlace = await startSeaweed();
const schema = 'id long';

const idsIn = async (place: S3Place) => idsOf(await deltalake(place, 'rows'));

async function newTable(): Promise<S3Place> {
  const place = newPlace();
  await open({ ...place, schema });
  return place;
}

test('partitions with odd values read back', async () => {
  const place = newPlace();
  const shops = ['a b/c=d%20+#?', '東京', '..', null];
  const rows = shops.map((shop, id) => [id, shop]);
  await commit(await open({ ...place, schema: 'id long, shop string', partitionBy: ['shop'] }), rows);
  expect(await deltalake(place, 'sql', 'select * from t order by id')).toEqual(shops.map((shop, id) => ({ id, shop })));
});

test("goes on beside another writer's appends, compaction and checkpoints, and opens from the newest checkpoint", async () => {
  const place = await newTable();
  const table = await open(place);
  await Promise.all([commitEach(table, 0, 4), deltalake(place, 'append', [{ id: 100 }])]);
  await deltalake(place, 'compact');
  await deltalake(place, 'checkpoint');
  await commitEach(table, 4, 16);
  await table.close();
  expect(await idsIn(place)).toEqual([...range(0, 16), 100]);
  expect(await deltalake(place, 'txn', TXN_ID)).toBe(16);

  const versions: number[] = [];
  const watched = await through(place, ({ url = '' }, forward) => {
    versions.push(...(url.match(/\d{20}/g) ?? []).map(Number));
    return forward();
  });
  expect(await (await open(watched)).offsets(waiting)).toMatchObject([{ offset: 16n }]);
  expect(Math.min(...versions)).toBe(16);
});

test('one of several racing owners wins', async () => {
  const place = newPlace();
  const tables = await Promise.all(range(0, 4).map(() => open({ ...place, schema })));
  for (const id of range(0, 3)) {
    const outcomes = await Promise.all(tables.map((table) => commit(table, [[id]], change(id || null, id + 1))));
    expect(outcomes.filter(Boolean)).toHaveLength(1);
  }
  expect(await idsIn(place)).toEqual(range(0, 3));
});

test('a commit whose answer was lost is recognised when the put is sent again', async () => {
  const place = await newTable();
  const statuses: number[] = [];
  const lossy = await through(place, async (request, forward) => {
    const answer = await forward();
    return isCommit(request) && statuses.push(answer.status) === 1 ? undefined : answer;
  });
  expect(await commit(await open(lossy), [[0]])).toBe(true);
  expect(statuses).toEqual([200, 412]);
  expect(await idsIn(place)).toEqual([0]);
});

test('a commit whose every answer was lost is an outage, keeps its files, and is in the table once', async () => {
  const place = await newTable();
  const lossy = await through(place, async (request, forward) => {
    const answer = await forward();
    return isCommit(request) ? undefined : answer;
  });
  await expect(commit(await open(lossy), [[0]])).rejects.toMatchObject({ code: 'SINK_UNAVAILABLE', retriable: true });
  expect(await commit(await open(place), [[0]])).toBe(false);
  expect(await idsIn(place)).toEqual([0]);
});

test('a conflict that nobody won is an outage', async () => {
  const place = await newTable();
  const busy = await through(place, (request, forward) =>
    isCommit(request) ? refusal(409, 'ConditionalRequestConflict') : forward(),
  );
  await expect(commit(await open(busy), [[0]])).rejects.toMatchObject({ code: 'SINK_UNAVAILABLE' });
  expect(await idsIn(place)).toEqual([]);
});

test('a put that arrives after the next owner has committed does not land', async () => {
  const place = await newTable();
  const [reached, released] = [deferred(), deferred()];
  const slow = await through(place, async (request, forward) => {
    if (isCommit(request)) {
      reached.resolve();
      await released.promise;
    }
    return forward();
  });
  const late = commit(await open(slow), [[0], [1]]);
  await reached.promise;
  await commitEach(await open(place), 0, 1);
  released.resolve();
  expect(await late).toBe(false);
  expect(await idsIn(place)).toEqual([0]);
});

test('wrong keys and a missing bucket stop the sink', async () => {
  const place = newPlace();
  const s3 = { ...place.s3, secretAccessKey: 'wrong' };
  await expect(open({ ...place, s3, schema })).rejects.toThrow('cannot be used (SignatureDoesNotMatch');
  await expect(open({ ...place, table: 's3://nowhere/orders', schema })).rejects.toThrow(
    'cannot be used (NoSuchBucket',
  );
});
