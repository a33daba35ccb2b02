import { serveLag } from 'drover-kafka/lag';
import { startBroker } from 'drover-kafka/testing';
import { expect, onTestFinished, test } from 'vitest';
import { served } from '../lag/served.js';
import { fill, Member } from '../support/group.js';
import { open, textOf } from './browser.js';

test('tells apart no sample, no groups, a group that never was and one that was deleted', async () => {
  const { admin, monitor, server, commit } = await served();
  const page = await open(`${server.url}/#group=billing`);
  await textOf(page.getByRole('status')).toBe('Waiting for the first sample');
  await monitor.sample();
  await textOf(page.getByRole('status')).toBe('No consumer groups No such group');
  await commit('billing', 4n);
  await monitor.sample();
  await textOf(page.locator('.tiles')).toContain('Lag 6');
  await admin.deleteGroups(['billing']);
  await monitor.sample();
  await textOf(page.getByRole('status')).toBe('No consumer groups This group is gone');
});

test('labels what is raw, estimated, unknown or lost', async () => {
  const { broker, kafka, admin, monitor, server, commit } = await served();
  broker.intercept('Fetch', () => ({ error: 'TOPIC_AUTHORIZATION_FAILED' }));
  await commit('billing', 10n);
  await monitor.sample();
  await fill('orders', 1, 5, kafka);
  await admin.deleteRecords([{ topic: 'orders', partition: 0, offset: 12n }]);
  await monitor.sample();
  const page = await open(`${server.url}/#group=billing`);
  await textOf(page.locator('.tiles')).toMatch(
    /^Lag 3 ?raw .*without 1 unknown partition Behind by [\d.]+ s ?estimate/,
  );
  await textOf(page.locator('.group .notice')).toMatch(/^Warning: orders-0: The group lost 2 records/);
  await textOf(page.locator('tbody tr').last()).toMatch(/^orders-1 UNKNOWN unknown unknown .* none 10 nobody$/);
});

test('shows a retry that is not yet due', async () => {
  const { kafka, monitor, server } = await served();
  new Member({
    kafka,
    groupId: 'billing',
    topics: ['orders'],
    autoCommitIntervalMs: 20,
    handler: ({ partition, offset }) =>
      partition === 1 && offset === 3n ? Promise.reject(new Error('No.')) : undefined,
    run: { retry: { attempts: 3, delayMs: 600_000 } },
  });
  // The other partition must be through, or it would be the worse one.
  await expect
    .poll(async () => (await monitor.sample()).groups[0])
    .toMatchObject({ waitingForRetry: 1, status: 'WARN', reason: expect.stringContaining('orders-1') });

  const page = await open(`${server.url}/#group=billing`);

  await textOf(page.locator('.verdict')).toMatch(/^orders-1: Offset 3 has failed 1 time, and its retry is not yet due/);
  await textOf(page.locator('tbody tr').first()).toMatch(/^orders-1 WARN.*1 waiting for a retry/);
});

test('says that the cluster has changed, and shows the new one', async () => {
  const { broker, monitor, server, commit } = await served();
  await commit('billing', 4n, 7n);
  await monitor.sample();
  const page = await open(server.url);
  await textOf(page.locator('.groups a')).toContain('billing');

  await broker.close();
  const next = await startBroker({ port: Number(broker.brokers[0]?.split(':')[1]) });
  onTestFinished(() => next.close());
  await monitor.sample();

  await textOf(page.getByRole('alert')).toBe('The cluster has changed.');
  await textOf(page.getByRole('status')).toBe('No consumer groups');
  await textOf(page.locator('.pulse b')).toBe('Live');
});

test('keeps the last figures, with their age, while Kafka or the server is away', async () => {
  const { broker, monitor, server, commit } = await served({ timeoutMs: 500 });
  await commit('billing', 4n, 7n);
  const sampleUntilLive = () => expect.poll(async () => (await monitor.sample()).groups[0]?.error).toBeNull();
  await sampleUntilLive();
  const page = await open(`${server.url}/#group=billing`);
  const [pulse, heading] = [page.locator('.pulse b'), page.locator('.group > header')];
  await textOf(pulse).toBe('Live');

  await broker.stopNode(1);
  await monitor.sample().catch(() => undefined);
  await textOf(page.getByRole('alert')).toBe('Kafka could not be read in full.');
  await textOf(heading).toMatch(/stale, [1-9]\d* s old/);
  await textOf(page.locator('.tiles')).toContain('Lag 9');
  await broker.startNode(1);
  await sampleUntilLive();
  await textOf(pulse).toBe('Live');
  await textOf(heading).not.toContain('stale');

  await server.close();
  await textOf(page.getByRole('alert')).toBe('The lag server is not answering.');
  await textOf(page.locator('.groups a')).toMatch(/stale, \d+ s old.* 9 /);
  const again = await serveLag(monitor, { port: Number(new URL(server.url).port) });
  onTestFinished(() => again.close());
  await monitor.sample();
  await textOf(pulse).toBe('Live');
});

test('a group that is opened while the server is down has its last figures', async () => {
  const { monitor, server, commit } = await served();
  await commit('billing', 4n, 7n);
  await commit('audit', 9n, 9n);
  await monitor.sample();
  const page = await open(`${server.url}/#group=billing`);
  await textOf(page.locator('.tiles')).toContain('Lag 9');
  await server.close();
  await textOf(page.getByRole('alert')).toBe('The lag server is not answering.');

  await page.locator('[data-group=audit]').click();
  await textOf(page.locator('.group')).toMatch(/^audit STOP ?stale.* Lag 2 /);
  await page.locator('[data-group=billing]').click();
  await textOf(page.locator('.group')).toMatch(/^billing STOP ?stale.* Lag 9 .* orders-1 /);
});
