import { expect, test } from 'vitest';
import { served } from '../lag/served.js';
import { balanced, fill, Member } from '../support/group.js';
import { newKafka } from '../support/kafka.js';
import { range } from '../support/records.js';
import { open, textOf } from './browser.js';

const names = (page) => page.locator('.groups .who b');

test(
  'lists a thousand groups with the worst first, and a search or a filter can be linked to',
  { timeout: 120_000 },
  async () => {
    const { monitor, server, commit } = await served();
    await Promise.all(range(0, 1000).map((number) => commit(`team-${number}`, number === 777 ? 3n : 10n, 10n)));
    await monitor.sample();
    const page = await open(server.url);
    await textOf(names(page)).toMatch(/^team-777 team-0 team-1 team-2 /);
    await textOf(page.locator('.groups a').first()).toMatch(/STOP.*No member is reading it.* 7 /);
    expect(await page.title()).toBe('(1) Consumer lag');

    await page.getByRole('searchbox').fill('TEAM-77 orders');
    await page.getByRole('button', { name: 'OK 10' }).click();
    await page.reload();
    await textOf(names(page)).toBe([77, 770, 771, 772, 773, 774, 775, 776, 778, 779].map((n) => `team-${n}`).join(' '));
    await page.getByRole('searchbox').fill('refunds');
    await textOf(page.getByRole('status')).toBe('No group matches');
    await page.getByRole('link', { name: 'Clear' }).click();
    await page.getByRole('button', { name: 'Show all 1,000' }).click();
    await expect.poll(() => names(page).count()).toBe(1000);
  },
);

test("shows a group's figures, charts, partitions, members and changes of ownership", async () => {
  const { broker, monitor, server, commit } = await served();
  await commit('billing', 4n, 7n);
  await monitor.sample();
  const page = await open(`${server.url}/#group=billing`);
  await textOf(page.locator('.verdict')).toMatch(/^orders-0: No member is reading it, with 6 records unread/);
  await textOf(page.locator('.tiles')).toMatch(/^Lag 9 records Behind by [\d.]+ s .* In unknown/);
  await textOf(page.locator('tbody tr')).toMatch(/^orders-0 STOP 6 .* 4 10 nobody orders-1 STOP 3 .* 7 10 nobody$/);

  const kafka = newKafka({ brokers: broker.brokers, clientId: 'till' });
  await balanced([new Member({ kafka, groupId: 'billing', topics: ['orders'], autoCommitIntervalMs: 50 })], 2);
  await broker.waitForCommit({ groupId: 'billing', topic: 'orders' });
  await monitor.sample();
  await textOf(page.getByRole('region', { name: 'Members' })).toMatch(/^Members 1 till #\S{6} orders 0, 1 /);
  await textOf(page.getByRole('region', { name: 'Changes' })).toMatch(/orders 0, 1 .* from nobody to till #\S{6}$/);
  expect(await page.locator('.chart canvas').count()).toBe(3);

  // Only a chart that holds the points can say which is under the pointer.
  const chart = page.getByRole('img', { name: 'Lag in records. Unread went from 9 to 0.' });
  await textOf(page.locator('.legend').first()).toBe('Unread 0');
  await chart.locator('.u-over').hover({ position: { x: 2, y: 20 } });
  await textOf(page.locator('.legend').first()).toBe('Unread 9');
});

test('keeps focus, scroll and selection while figures change and rows move', async () => {
  const { kafka, monitor, server, commit } = await served();
  await Promise.all(range(0, 40).map((number) => commit(`team-${number}`, 10n, 10n)));
  await monitor.sample();
  const page = await open(server.url);
  const row = page.locator('[data-group="team-30"]');
  await row.focus();
  await commit('team-30', 1n, 10n);
  await monitor.sample();
  await textOf(names(page).first()).toBe('team-30');
  await textOf(page.locator(':focus .who b')).toBe('team-30');

  await names(page).getByText('team-20').selectText();
  const scrolled = await page.evaluate('scrollY');
  expect(scrolled).toBeGreaterThan(0);
  await fill('orders', 1, 5000, kafka);
  await Promise.all(range(0, 20).map((number) => commit(`team-${number}`, 5010n, 10n)));
  await monitor.sample();
  await textOf(page.locator('[data-group="team-20"]')).toContain('5,000');
  expect(await page.evaluate('[String(getSelection()), scrollY]')).toEqual(['team-20', scrolled]);
});

test('orders troubled groups and partitions by their figures', async () => {
  const { kafka, admin, monitor, server, commit } = await served();
  await admin.createTopics([{ topic: 'wide', partitions: 40 }]);
  const entries = range(0, 40).flatMap((partition) =>
    range(0, partition === 33 ? 949 : 2).map(() => ({ topic: 'wide', partition, value: 'v' })),
  );
  await kafka.producer().sendAll(entries);
  await admin.alterConsumerGroupOffsets(
    'wide',
    range(0, 40).map((partition) => ({ topic: 'wide', partition, offset: 0n })),
  );
  await fill('orders', 1, 9890, kafka);
  await commit('a-1000', 8900n, 10n);
  await commit('z-9900', 0n, 10n);
  await monitor.sample();

  const page = await open(`${server.url}/#group=wide`);

  await textOf(names(page)).toBe('z-9900 wide a-1000');
  await textOf(page.locator('tbody tr').first()).toMatch(/^wide-33 STOP 949 /);
});

test('spells out direction overrides in the names of groups and members', async () => {
  const { broker, monitor, server } = await served();
  const [groupId, shown] = ['pay\u202egnp.exe', String.raw`pay\u202egnp.exe`];
  const kafka = newKafka({ brokers: broker.brokers, clientId: 'till\u2066' });
  await balanced([new Member({ kafka, groupId, topics: ['orders'] })], 2);
  await monitor.sample();
  const page = await open(server.url);

  await page.getByRole('searchbox').fill(shown);
  await names(page).getByText(shown).click();

  await textOf(page.getByRole('region', { name: 'Members' })).toContain(String.raw`till\u2066`);
  const titles = await page.evaluate<string>(`[...document.querySelectorAll('[title]')].map((e) => e.title).join()`);
  expect([await page.title(), await page.innerText('body'), titles].join()).not.toMatch(/[\u202e\u2066]/);
  expect(await page.title()).toContain(shown);
});

test('works by keyboard alone', async () => {
  const { monitor, server, commit } = await served();
  for (const id of ['audit', 'billing', 'bills']) await commit(id, 4n);
  await monitor.sample();
  const page = await open(server.url);
  await names(page).first().waitFor();
  await page.keyboard.type('/bill');
  for (const key of ['ArrowDown', 'ArrowDown', 'Enter']) await page.keyboard.press(key);
  await textOf(page.locator('h2:focus')).toBe('bills');
  expect(page.url()).toBe(`${server.url}/#group=bills&search=bill`);
  await page.keyboard.press('Escape');
  await textOf(page.locator('.overview :focus .who b')).toBe('bills');
});

test('shows any name as text, opens it, and fits it into 360 pixels', async () => {
  const { monitor, server, commitAs } = await served();
  const ids = ['<img src=x onerror=alert(1)>', '../a/b?c#d&group=%', 'x'.repeat(300), ''];
  for (const id of ids) await commitAs(id, 4n);
  await monitor.sample();
  const page = await open(server.url, { viewport: { width: 360, height: 640 } });
  const width = () => page.evaluate('document.documentElement.scrollWidth');
  for (const name of ids.map((id) => id || '(empty)')) {
    await names(page).getByText(name, { exact: true }).click();
    await textOf(page.locator('.tiles')).toContain('Lag 6');
    await textOf(page.locator('h2')).toBe(name);
    expect([await width(), await page.locator('main img').count()]).toEqual([360, 0]);
    await page.getByRole('link', { name: 'All groups' }).click();
    await page.locator('.overview').waitFor();
    expect(await width()).toBe(360);
  }
});

test("follows the system's theme, unless told another", async () => {
  const { server } = await served();
  const page = await open(server.url, { colorScheme: 'dark' });
  const isDark = async () => {
    const colour = await page.evaluate<string>('getComputedStyle(document.body).backgroundColor');
    return Number(/\d+/.exec(colour)) < 128;
  };
  expect(await isDark()).toBe(true);
  await page.getByRole('button', { name: 'Theme: auto' }).click();
  await page.reload();
  await page.getByRole('button', { name: 'Theme: light' }).waitFor();
  expect(await isDark()).toBe(false);
});

test('columns sort, and Back undoes a sort, a filter and a whole search in turn', async () => {
  const { monitor, server, commit } = await served();
  await commit('b-2', 1n, 9n);
  await commit('b-10', 10n, 10n);
  await commit('a', 8n, 8n);
  await monitor.sample();
  const page = await open(server.url);
  const sortBy = (title, within = page.locator('.list')) =>
    within.getByRole('button', { name: `Sort by ${title}` }).click();
  await page.getByRole('searchbox').pressSequentially('b-');
  await sortBy('Group');
  await sortBy('Group');
  await textOf(names(page)).toBe('b-10 b-2');
  await page.getByRole('button', { name: 'OK 1' }).click();
  await textOf(names(page)).toBe('b-10');
  for (const shown of ['b-10 b-2', 'b-2 b-10', 'b-2 b-10', 'b-2 a b-10']) {
    await page.goBack();
    await textOf(names(page)).toBe(shown);
  }
  expect(await page.getByRole('searchbox').inputValue()).toBe('');

  await names(page).getByText('b-2').click();
  for (const shown of ['orders-1 orders-0', 'orders-0 orders-1']) {
    await sortBy('Committed', page.locator('table'));
    await textOf(page.locator('tbody th')).toBe(shown);
  }
});

test('Enter that ends a composition opens no group', async () => {
  const { monitor, server, commit } = await served();
  await commit('注文', 4n);
  await monitor.sample();
  const page = await open(server.url);
  await page.getByRole('searchbox').focus();
  const input = await page.context().newCDPSession(page);
  await input.send('Input.imeSetComposition', { text: '注', selectionStart: 1, selectionEnd: 1 });
  await page.keyboard.press('Enter');
  expect(await page.evaluate('location.hash')).not.toContain('group');
  await input.send('Input.insertText', { text: '注文' });
  await page.keyboard.press('Enter');
  await textOf(page.locator('h2')).toBe('注文');
});

test('a narrow chart has more than one time label', async () => {
  const { monitor, server, commit } = await served();
  await commit('billing', 4n);
  await monitor.sample();
  const page = await open(server.url, { viewport: { width: 320, height: 640 } });
  await page.evaluate(
    'window.drawn = new Set(), CanvasRenderingContext2D.prototype.fillText = (text) => drawn.add(text), 0',
  );
  await names(page).click();
  await expect
    .poll(() => page.evaluate(`[...drawn].filter((text) => String(text).includes(':')).length`))
    .toBeGreaterThan(1);
});
