import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { startKafka } from '../../scripts/kafka/cluster.js';
import { freePort } from '../../scripts/kafka/ports.js';
import { open, textOf } from '../page/browser.js';
import { newFolder } from '../support/folder.js';
import { createTopic, eventually, newKafka } from '../support/kafka.js';
import { drover } from '../support/process.js';
import { partitionsOf, range } from '../support/records.js';

const PATIENCE = { timeoutMs: 90_000 };
const folder = newFolder();
const BIN = join(import.meta.dirname, '../../dist/bin/drover.js');

/** Ten records in each partition of `orders`, and the group `billing` at the fifth. */
async function stuckGroup(brokers: string[], partitions: number) {
  const kafka = newKafka({ brokers });
  await createTopic({ name: 'orders', partitions, brokers });
  const all = partitionsOf('orders', partitions);
  await kafka
    .producer()
    .sendAll(all.flatMap((at) => range(0, 10).map((n) => ({ ...at, value: `order ${at.partition}.${n}` }))));
  await kafka.admin().alterConsumerGroupOffsets(
    'billing',
    all.map((at) => ({ ...at, offset: 4n })),
  );
  return kafka;
}

async function pageOf(...flags: string[]) {
  const port = await freePort();
  drover.start([
    'lag',
    '--serve',
    '--show-records',
    '--port',
    String(port),
    '--interval',
    '500ms',
    '--timeout',
    '3s',
    ...flags,
  ]);
  await eventually(() => fetch(`http://127.0.0.1:${port}/healthz`), PATIENCE);
  const page = await open(`http://127.0.0.1:${port}/#group=billing`);
  const shows = (selector: string, text: RegExp) =>
    eventually(
      async () => expect((await page.locator(selector).allInnerTexts()).join(' ').replace(/\s+/g, ' ')).toMatch(text),
      PATIENCE,
    );
  const toggle = (name: string) => page.getByRole('button', { name, exact: true }).click();
  const run = async (title: string) => {
    const line = await page.getByRole('region', { name: title }).locator('pre').innerText();
    await promisify(execFile)('bash', ['-c', `drover() { "$0" '${BIN}' "$@"; }; ${line}`, process.execPath]);
  };
  return { page, shows, toggle, run };
}

test('through the loss of one broker of three, the page goes on to show figures and records', async () => {
  await using cluster = await startKafka({ nodes: 3, properties: { 'default.replication.factor': 3 } });
  const kafka = await stuckGroup(cluster.brokers, 3);
  const { shows, toggle } = await pageOf('--bootstrap-server', cluster.brokers.join());
  await shows('.tiles', /^Lag 18 /);
  const [described] = await kafka.admin().describeTopics(['orders']);

  await cluster.stopNode(described?.partitions[0]?.leader ?? expect.unreachable(), 'SIGKILL');
  await kafka.producer().send({ topic: 'orders', partition: 0, value: 'after' });

  await shows('.pulse b, .group > header, .tiles', /^Live billing (?!.*stale).* Lag 19 /);
  await toggle('orders-0');
  await shows('[aria-label=Value] pre', /^order 0\.4$/);
});

test("the page says what ACLs refuse, lasts through a broker's restart, and its commands work", async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const login = 'org.apache.kafka.common.security.plain.PlainLoginModule required';
  await using cluster = await startKafka({
    extraListeners: [`GUEST://${address}`],
    properties: {
      'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,GUEST:SASL_PLAINTEXT',
      'sasl.enabled.mechanisms': 'PLAIN',
      'listener.name.guest.plain.sasl.jaas.config': `${login} user_guest="s3cret";`,
      'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
      'super.users': 'User:ANONYMOUS',
    },
  });
  const kafka = await stuckGroup(cluster.brokers, 1);
  const acls = async (change: string, rest: string) => {
    const flags = `acls --bootstrap-server ${cluster.brokers.join()} ${change} --allow-principal User:guest ${rest}`;
    expect(await drover.run(flags.split(' '))).toMatchObject({ exitCode: 0 });
  };
  const config = folder.saved(
    'guest settings.properties',
    `security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config=${login} username="guest" password="s3cret";`,
  );
  const { page, shows, toggle, run } = await pageOf(
    '--bootstrap-server',
    address,
    '--command-config',
    config,
    '--group',
    'billing',
  );
  await shows('.group .notice', /GROUP_AUTHORIZATION_FAILED/);

  await kafka.producer({ transactionalId: 'payments-7', transactionTimeoutMs: 600_000 }).transaction(async (tx) => {
    await tx.send({ topic: 'orders', value: 'pending' });
    await acls('--add', '--operation Describe --topic orders --group billing');
    await shows('.tiles', /^Lag 6 ?raw/);
    await shows('[aria-label="Open transactions"] li', /^Producer unknown age unknown/);
    await toggle('orders-0');
    await shows('.details', /Its records cannot be read/);

    await acls('--add', '--operation Read --topic orders --group billing');
    await shows('[aria-label=Value] pre', /^order 0\.4$/);
    await shows('[aria-label="Open transactions"] li', /^Producer \d+ age unknown/);
    await acls('--add', '--operation Describe --transactional-id payments-7');
    await shows('[aria-label="Open transactions"] li', /^payments-7 open for \d/);
  });
  await shows('.tiles', /^Lag 7 /);

  await cluster.stopNode(1);
  await shows('[role=alert], .group > header, .tiles', /^Kafka could not be read in full\. billing .*stale.* Lag 7 /);
  await cluster.startNode(1);
  await shows('.pulse b, .group > header', /^Live billing (?!.*stale)/);

  await run('Skip this record');
  await shows('[aria-label=Value] pre', /^order 0\.5$/);
  await run('Replay this partition');
  await shows('[aria-label=Value] pre', /^order 0\.0$/);
  expect(await page.content()).not.toContain('s3cret');

  // The monitor remembers where the record is, but the server keeps no copy.
  await acls('--remove --force', '--operation Read --topic orders');
  await toggle('orders-0');
  await toggle('orders-0');
  await textOf(page.locator('.details [role=status]')).toContain('TOPIC_AUTHORIZATION_FAILED');
});
