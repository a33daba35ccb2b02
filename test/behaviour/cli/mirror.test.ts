import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newFolder } from '../../support/folder.js';
import { createTopic, eventually, uniqueName } from '../../support/kafka.js';
import { assertCopied } from '../../support/mirror/evidence.js';
import { newPair } from '../../support/mirror/mirrors.js';
import { drover } from '../../support/process.js';

const { saved } = newFolder();

test("the manual's migration goes from start to cut-over", async () => {
  const pair = await newPair();
  const { source, topic } = pair;
  const group = uniqueName('billing');
  const page = readFileSync(join(import.meta.dirname, '../../../docs/mirroring.md'), 'utf8');
  const section = page.split(/^## /m).find((text) => text.startsWith('A migration'));
  const names = {
    'old:9092': pair.from.join(),
    'new:9092': pair.to.join(),
    orders: topic,
    billing: group,
    move: pair.id,
    9464: '0',
  };
  const commands = [...section.replaceAll('\\\n', '').matchAll(/^ *drover (.*)$/gm)].map(([, line]) =>
    line.split(/ +/).map((word) => names[word] ?? word),
  );
  expect(commands).toHaveLength(4);
  const [follow, finish, verify, resume] = commands;
  await pair.write(['1', '2', '3']);

  const mirror = drover.start(follow);
  const url = await eventually(() => /http:\S+(?=\/metrics)/.exec(mirror.stderr)[0]);
  const metrics = async () => (await fetch(`${url}/metrics`)).text();
  await expect.poll(metrics).toContain('drover_mirror_records_total 3');
  expect(await metrics()).toContain(`drover_mirror_lag{topic="${topic}",partition="0"} 0`);
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  expect(await mirror.stop()).toMatchObject({ exitCode: 0 });
  await pair.write(['4', '5', '6']);
  await source.admin().alterConsumerGroupOffsets(group, [{ topic, partition: 0, offset: 4n }]);

  expect(await drover.run(finish)).toMatchObject({
    exitCode: 0,
    lines: ['Copied 3 records of 1 partition, and translated 1 group.'],
  });
  expect(await drover.run(verify)).toMatchObject({
    exitCode: 0,
    lines: ['Both sides have the same 6 records in 1 partition.'],
  });
  expect(await drover.run(resume)).toMatchObject({ exitCode: 0, lines: ['5', '6'] });
});

test('a difference and a refusal end with 1, and --json gives the figures', async () => {
  const pair = await newPair();
  await pair.write(['a']);
  const copied = await pair.command('--until-end', '--json');
  expect(JSON.parse(copied.stdout)).toMatchObject({
    records: 1,
    partitions: [{ topic: pair.topic, position: '1', lag: '0' }],
  });
  await pair.write(['theirs'], pair.target);

  const verified = await pair.command('--verify', '--json');
  expect(verified).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('offset 2') });
  expect(JSON.parse(verified.stdout).difference).toMatchObject({ kind: 'extra', targetOffset: '2' });
  expect(await pair.command('--until-end')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('--allow-foreign-writes'),
  });
  expect(await pair.command('--until-end', '--allow-foreign-writes')).toMatchObject({ exitCode: 0 });
});

test('a migration says so when --groups matches no group', async () => {
  const pair = await newPair();
  expect((await pair.command('--until-end', '--groups', 'biling')).stderr).toContain('No group that matches --groups');
});

test("an mm2.properties runs, under MirrorMaker's names", async () => {
  const pair = await newPair();
  const alias = uniqueName('old');
  await pair.write(['a']);
  await createTopic({ name: 'new.returning', brokers: pair.from });
  const file = saved(
    'mm2.properties',
    `clusters=${alias},new\n${alias}.bootstrap.servers=${pair.from.join()}\nnew.bootstrap.servers=${pair.to.join()}\n${alias}->new.enabled=true\n`,
  );

  const outcome = await drover.run(['mirror', '--config', file, '--until-end']);

  expect(outcome).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('1 record of 1 partition'),
    stderr: expect.stringContaining('sync.group.offsets.enabled'),
  });
  await assertCopied(pair.source, pair.target, pair.topic, `${alias}.${pair.topic}`);
});

test('a fault in the settings names its side, and no password', async () => {
  const pair = await newPair();
  const file = saved(
    'target.properties',
    'security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username=app\nsasl.password=hunter2\n',
  );
  const { exitCode, stderr } = await pair.command('--target-config', file, '--until-end');
  expect(exitCode).toBe(1);
  expect(stderr).toContain('For the target');
  expect(stderr).not.toContain('hunter2');
  expect((await drover.run(['mirror', '--source', pair.from.join()])).stderr).toContain(
    "'--target <host:port>' is required",
  );
});
