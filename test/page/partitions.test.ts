import { execFileSync } from 'node:child_process';
import { SchemaRegistry } from 'drover-kafka/schema-registry';
import { expect, test } from 'vitest';
import { served } from '../lag/served.js';
import { balanced, Member } from '../support/group.js';
import { newKafka } from '../support/kafka.js';
import { avroRecord, encode, startRegistry } from '../support/schema-registry.js';
import { open, textOf } from './browser.js';

const part = (page, name) => page.getByRole('region', { name, exact: true });
const opener = (page, name) => page.getByRole('button', { name, exact: true });

test('one click shows the stuck record as text, JSON or hex, and says where it is cut', async () => {
  const { kafka, monitor, server, commit } = await served({}, { showRecords: true });
  const value = '{"id":9007199254740993,"note":"<img src=x onerror=alert(1)>\u202e, [a]","tags":[]}';
  const headers = [
    ['trace', 'a'],
    ['trace', Buffer.from([0xff, 1])],
    ['none', null],
  ] as const;
  await kafka.producer().sendAll([
    { topic: 'orders', partition: 0, key: Buffer.from([0, 0xfe, 65]), value, headers },
    { topic: 'orders', partition: 1, value: `x${'é'.repeat(50_000)}` },
  ]);
  await commit('billing', 10n, 10n);
  await monitor.sample();
  const page = await open(`${server.url}/#group=billing`);

  await opener(page, 'orders-0').click();
  await textOf(part(page, 'Value').locator('pre')).toBe(
    String.raw`{ "id": 9007199254740993, "note": "<img src=x onerror=alert(1)>\u202e, [a]", "tags": [] }`,
  );
  await textOf(part(page, 'Key').locator('pre')).toBe('0000 00 fe 41 ..A');
  await textOf(part(page, 'Headers')).toBe('Headers 3 trace: a trace: 0xff01 none: null');
  await part(page, 'Value').getByRole('button', { name: 'Text' }).click();
  await textOf(part(page, 'Value').locator('pre')).toBe(value.replace('\u202e', String.raw`\u202e`));
  expect(await page.locator('main img').count()).toBe(0);

  await opener(page, 'orders-1').click();
  await textOf(part(page, 'Value')).toMatch(/ xé{32767} Cut at 65,536 of 100,001 bytes\.$/);
  await textOf(part(page, 'Key')).toBe('Key null');
});

test('asks for the token, decodes through the registry, and shows the bytes of what does not decode', async () => {
  await using registry = new SchemaRegistry({ url: (await startRegistry()).url });
  const token = 'a/token/with/slashes';
  const { kafka, monitor, server, commit } = await served(
    {},
    { showRecords: true, token, registrySerde: registry.any() },
  );
  const value = await encode(registry.avro({ schema: avroRecord({ shop: 'string' }), autoRegister: true }), {
    shop: 'Oslo',
  });
  await kafka.producer().send({ topic: 'orders', partition: 0, key: value.subarray(0, -2), value });
  await commit('billing', 10n);
  await monitor.sample();
  const page = await open(`${server.url}/#group=billing`);

  await opener(page, 'orders-0').click();
  await page.getByLabel('Token').fill('wrong');
  await page.keyboard.press('Enter');
  await textOf(page.getByRole('status')).toBe('That is not the token.');
  await page.getByLabel('Token').pressSequentially(`${token}\n`);

  await textOf(part(page, 'Value').locator('pre')).toBe('{ "shop": "Oslo" }');
  await textOf(part(page, 'Key')).toMatch(/It could not be decoded\..* 08 4f 73 /);
});

test('a shell reads the offered commands as the right words, whatever the group is called', async () => {
  const { monitor, server, commit } = await served({}, { connectionFlags: ['--command-config', 'my file'] });
  const ids = ['billing', `it's $(echo no) "a" \\ *`, "two\nlines\u202e'é", '--all-groups'];
  for (const id of ids) await commit(id, 4n);
  await monitor.sample();
  const page = await open(server.url, { timezoneId: 'Asia/Tokyo' });
  const wordsOf = async (title) => {
    const line = await part(page, title).locator('pre').innerText();
    const printed = execFileSync('bash', ['-c', String.raw`drover() { printf '%s\0' "$@"; }; ${line}`]);
    return String(printed).split('\0').slice(0, -1);
  };
  for (const id of ids) {
    await page.goto(`${server.url}/#group=${encodeURIComponent(id)}`);
    await opener(page, 'orders-0').and(page.locator('[aria-expanded=false]')).click();
    await page.getByLabel('Replay from').fill('2020-03-01T14:30');
    const group = id.startsWith('-') ? [`--group=${id}`] : ['--group', id];
    const reset = ['groups', '--command-config', 'my file', '--reset-offsets', ...group, '--topic', 'orders:0'];
    expect(await wordsOf('Skip this record')).toEqual([...reset, '--to-offset', '5', '--execute']);
    expect(await wordsOf('Replay this partition')).toEqual([
      ...reset,
      '--to-datetime',
      '2020-03-01T14:30:00.000Z',
      '--execute',
    ]);
  }
  await page.getByLabel('Replay from').fill('2999-01-01T00:00');
  await textOf(page.locator('.details')).toMatch(/without --show-records.*This would skip records/);
});

test('a share group is marked, and is offered its own command', async () => {
  const { admin, monitor, server } = await served();
  await admin.alterShareGroupOffsets('resize', [{ topic: 'orders', partition: 0, offset: 4n }]);
  await monitor.sample();
  const page = await open(`${server.url}/#group=resize`);

  await textOf(page.locator('[data-group=resize]')).toMatch(/resize ?share.*≤6 unread/);
  await textOf(page.locator('thead')).toMatch(/Start offset/i);
  await opener(page, 'orders-0').click();
  await textOf(part(page, 'Skip this record')).toMatch(/drover share-groups .* --to-offset 5 --execute/);
});

test("on a phone, a long name leaves room and stays in view, and a tap or a key gives the partition's reason", async () => {
  const { kafka, admin, monitor, server } = await served();
  const topic = 'long.'.repeat(37) + 'x';
  await admin.createTopics([{ topic, partitions: 1 }]);
  await kafka.producer().send({ topic, value: 'v' });
  await admin.alterConsumerGroupOffsets('billing', [{ topic, partition: 0, offset: 0n }]);
  await monitor.sample();
  const page = await open(`${server.url}/#group=billing`, { viewport: { width: 360, height: 640 }, hasTouch: true });
  const [name, details] = [opener(page, `${topic}-0`), page.locator('.details')];
  const edgesOf = (locator) => locator.boundingBox().then(({ x, width }) => [Math.round(x), Math.round(x + width)]);

  await name.tap();
  await textOf(details).toContain(`${topic}-0: No member is reading it`);
  expect((await edgesOf(page.locator('tbody .badge')))[1]).toBeLessThan(360);
  const before = [await edgesOf(name), await edgesOf(details)];
  expect(
    await page.evaluate(`(s => (s.scrollLeft = 9999, s.scrollLeft))(document.querySelector('.scroller'))`),
  ).toBeGreaterThan(200);
  for (const [index, locator] of [name, details].entries())
    expect(Math.abs((await edgesOf(locator))[0] - before[index]?.[0])).toBeLessThanOrEqual(1);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  await name.press('Enter');
  await expect.poll(() => details.count()).toBe(0);
});

test('members that share a client id are told apart', async () => {
  const { broker, monitor, server } = await served();
  const kafka = newKafka({ brokers: broker.brokers, clientId: 'checkout' });
  const join = () => new Member({ kafka, groupId: 'billing', topics: ['orders'] });
  const first = join();
  await balanced([first], 2);
  await monitor.sample();
  await balanced([first, join()], 2);
  await expect.poll(async () => (await monitor.sample()).groups[0]?.state).toBe('Stable');
  const page = await open(`${server.url}/#group=billing`);
  await textOf(page.getByRole('region', { name: 'Changes' })).toMatch(/from checkout #(\S+) to checkout #(?!\1)\S+$/);
});
