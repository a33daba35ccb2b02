import { expect, test } from 'vitest';
import { needs } from '../../support/features.js';
import { brokers, createTopic, uniqueName } from '../../support/kafka.js';
import { node } from '../../support/process.js';
import { range } from '../../support/records.js';
import { keysUpTo, newStateDir, sendKeys } from '../../support/streams.js';

const users = [...keysUpTo(11), 'a/b?c é'];
const patiently = { interval: 200, timeout: 60_000 };

test("any instance answers for any key, and a killed owner's keys come from their standbys", async () => {
  needs('offsets in transactions');
  const [topic, applicationId] = [await createTopic({ partitions: 6 }), uniqueName('app')];
  await sendKeys(topic, users, 2);
  const children = range(0, 3).map(() =>
    node.start(['--import', 'tsx', 'examples/state-over-http/main.ts', topic], {
      env: {
        TSX_TSCONFIG_PATH: 'examples/tsconfig.json',
        KAFKA_BOOTSTRAP_SERVERS: brokers.join(),
        APPLICATION_ID: applicationId,
        STATE_DIR: newStateDir(),
        PORT: '0',
      },
    }),
  );
  const listening = () => children.flatMap(({ stdout }) => /127\.0\.0\.1:\d+(?=\n)/.exec(stdout) ?? []);
  await expect.poll(listening, patiently).toHaveLength(3);
  const hosts = listening();
  const get = (host, path) => fetch(`http://${host}/clicks/${path}`);
  const askAll = (host, query = '') =>
    Promise.all(users.map(async (user) => (await get(host, encodeURIComponent(user) + query)).json()));
  const counted = (clicks) => users.map((user) => ({ user, clicks, isStale: false }));

  // Each has its share once it serves some keys, and each key is on just two of them.
  const copies = async () => (await Promise.all(hosts.map((host) => askAll(host, '?from=standby')))).flat();
  await expect
    .poll(async () => new Set((await askAll(hosts[0])).map((one) => one.servedBy)), patiently)
    .toEqual(new Set(hosts));
  await expect
    .poll(async () => (await copies()).filter(({ clicks }) => clicks === 2), patiently)
    .toHaveLength(2 * users.length);
  for (const host of hosts) await expect.poll(() => askAll(host), patiently).toMatchObject(counted(2));
  expect([(await get(hosts[0], 'nobody')).status, (await get(hosts[0], '%')).status]).toEqual([404, 400]);

  const before = await askAll(hosts[0]);
  children[2].process.kill('SIGKILL');
  await children[2].exited;
  expect(await askAll(hosts[0])).toMatchObject(
    before.map(({ user, servedBy }) => ({ user, clicks: 2, isStale: servedBy === hosts[2] })),
  );

  await sendKeys(topic, users);
  await expect.poll(() => askAll(hosts[0]), patiently).toMatchObject(counted(3));
  for (const child of children.slice(0, 2)) expect(await child.stop()).toMatchObject({ exitCode: 0 });
});
