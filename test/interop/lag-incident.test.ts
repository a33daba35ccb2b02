import { expect, test } from 'vitest';
import { freePort } from '../../scripts/kafka/ports.js';
import { commit, dated, groupAt, watch } from '../lag/groups.js';
import { newFolder } from '../support/folder.js';
import { brokers, createTopic, newKafka, uniqueName } from '../support/kafka.js';
import { drover } from '../support/process.js';
import { partitionsOf, topicWith } from '../support/records.js';

const folder = newFolder();
const lag = (...flags: string[]) => drover.run(['lag', '--bootstrap-server', brokers.join(), ...flags]);

test('the transaction that holds a group back is named with its age, and not a later one behind it', async () => {
  const topic = await createTopic({ partitions: 3 });
  const [partitions, groupId] = [partitionsOf(topic, 3), uniqueName('group')];
  for (const partition of partitions) await commit(groupId, partition, 0);
  const [first, second] = [uniqueName('pay\u001b[2J'), uniqueName('later')];
  const [{ group }, kafka, before] = [watch(groupId), newKafka(), Date.now()];

  await kafka.producer({ transactionalId: first }).transaction(async (tx) => {
    await tx.sendAll([0, 1].map((partition) => ({ topic, partition, value: 'v' })));
    const between = Date.now();
    await kafka.producer({ transactionalId: second }).transaction(async (later) => {
      await later.sendAll([1, 2].map((partition) => ({ topic, partition, value: 'v' })));
      const { openTransactions } = await group();
      const starts = partitions.map((partition) => ({ ...partition, offset: 0n }));
      expect(openTransactions).toMatchObject([
        { transactionalId: first, partitions: starts.slice(0, 2) },
        { transactionalId: second, partitions: starts.slice(2) },
      ]);
      expect(openTransactions[0]?.startedAt).toSatisfy((time: number) => time >= before && time <= between);
      const { stdout } = await lag('--group', groupId);
      expect(stdout).toMatch(new RegExp(String.raw`of 'pay\\x1b\[2J.*', open for [\d.]+s, holds back ${topic}-0`));
    });
  });

  await expect.poll(group).toMatchObject({ openTransactions: [] });
});

test("the command's patterns match whole names, which may hold a space", async () => {
  const [kept, noisy] = [await topicWith(dated(5)), await topicWith(dated(50))];
  const groupId = await groupAt(kept, 2);
  await commit(groupId, noisy, 0);
  await commit(`${groupId} copy`, kept, 0);
  const patterns = ['--exclude-group', '.* copy', '--exclude-group', 'group', '--exclude-topic', noisy.topic];

  const { groups } = JSON.parse((await lag('--json', ...patterns)).stdout);

  expect(groups.filter((each) => each.groupId.startsWith(groupId))).toMatchObject([{ groupId, lag: 3 }]);
});

test.each(['utf8', 'utf16le'] as const)(
  'a token file that Windows saved as %s guards the records',
  async (encoding) => {
    const [partition, port, token] = [await topicWith(['first', 'second']), await freePort(), 'a-token-of-some-length'];
    const groupId = await groupAt(partition, 1);
    const file = folder.saved(encoding, Buffer.from(`\ufeff${token}\r\n`, encoding));
    const flags = ['--group', groupId, '--serve', '--port', String(port), '--show-records', '--token-file', file];
    drover.start(['lag', '--bootstrap-server', brokers.join(), ...flags, '--interval', '500ms']);
    const url = `http://127.0.0.1:${port}/api/record?group=${groupId}&topic=${partition.topic}&partition=0`;

    await expect
      .poll(async () => (await fetch(url, { headers: { authorization: `Bearer ${token}` } })).json())
      .toMatchObject({ offset: '1', value: { base64: btoa('second') } });
    expect((await fetch(url)).status).toBe(401);
  },
);
