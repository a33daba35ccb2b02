import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { placeAt, refusal, through, type Answer } from '../../support/delta/s3.js';
import { open } from '../../support/delta/tables.js';
import { closedAddress } from '../../support/servers.js';

/** Opens a table in an empty bucket, whose server answers puts as told. */
async function openWith(onPut: () => Answer | undefined) {
  const puts: string[] = [];
  const place = await through(placeAt(await closedAddress()), ({ method, url = '' }) => {
    if (method === 'DELETE') return { status: 204 };
    if (method === 'PUT') return puts.push(url) > 0 ? onPut() : undefined;
    return url.includes('list-type') ? { status: 200, body: '<ListBucketResult/>' } : refusal(404, 'NoSuchKey');
  });
  const s3 = { ...place.s3, sessionToken: 'hunter2' };
  const error = await open({ ...place, s3, schema: 'id long' }).catch((thrown) => thrown);
  expect(inspect(error, { depth: 10, showHidden: true })).not.toMatch(/hunter2|only-for-tests/);
  return { error, puts };
}

const accepted = { status: 200 };

test.each<[string, Answer[]]>([
  ['ignores the condition', [accepted, accepted, accepted]],
  ['lets racing puts both win', [accepted, accepted, refusal(412, 'PreconditionFailed')]],
  ['does not know the condition', [refusal(501, 'NotImplemented'), refusal(501, 'NotImplemented')]],
])('a store that %s is refused before any commit', async (_, answers) => {
  const { error, puts } = await openWith(() => answers.shift());
  expect(error).toMatchObject({ code: 'SINK_UNUSABLE', message: expect.stringContaining('If-None-Match') });
  expect(puts.filter((url) => url.includes('_delta_log'))).toEqual([]);
});

test.each([
  [503, 'SlowDown', 'SINK_UNAVAILABLE'],
  [500, 'InternalError', 'SINK_UNAVAILABLE'],
  [400, 'ExpiredToken', 'SINK_UNAVAILABLE'],
  [403, 'AccessDenied', 'SINK_UNUSABLE'],
  [404, 'NoSuchBucket', 'SINK_UNUSABLE'],
])('%i %s is %s', async (status, name, code) => {
  const { error } = await openWith(() => refusal(status, name));
  expect(error).toMatchObject({ code, message: expect.stringContaining(name) });
});

test('a cut connection and a closed port are outages', async () => {
  const outage = { code: 'SINK_UNAVAILABLE', retriable: true };
  expect((await openWith(() => undefined)).error).toMatchObject(outage);
  await expect(open(placeAt(await closedAddress()))).rejects.toMatchObject(outage);
});
