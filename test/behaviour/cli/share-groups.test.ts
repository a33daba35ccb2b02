import { expect, test } from 'vitest';
import { groups, idleGroup, scratchFile } from '../../support/groups.js';
import { eventually, uniqueName } from '../../support/kafka.js';
import { idleShareGroup, joinShareGroup, shareGroups } from '../../support/share-groups.js';

const cells = (stdout: string) =>
  stdout
    .trim()
    .split('\n')
    .map((line) => line.split(/ +/));

test('lists and describes share groups alone, as tables or as JSON', async () => {
  const [{ groupId, topic }, other] = await Promise.all([idleShareGroup([4, 10]), idleGroup()]);
  const [listed, table, json] = await Promise.all([
    shareGroups('--list'),
    shareGroups('--describe', '--group', groupId),
    shareGroups('--describe', '--group', groupId, '--json'),
  ]);

  expect([listed.lines.includes(groupId), listed.lines.includes(other.groupId)]).toEqual([true, false]);
  expect(cells(table.stdout)).toEqual([
    ['GROUP', 'TOPIC', 'PARTITION', 'START-OFFSET', 'LAG'],
    [groupId, topic, '0', '4', '6'],
    [groupId, topic, '1', '10', '0'],
  ]);
  expect(JSON.parse(json.stdout)).toMatchObject([
    {
      groupId,
      type: 'share',
      state: 'Empty',
      offsets: [{ topic, partition: 0, startOffset: '4', lag: '6' }, { lag: '0' }],
    },
  ]);
});

test('resets only with --execute, within the log, and not while the group has members', async () => {
  const { groupId, topic, places } = await idleShareGroup([4, 7]);
  const reset = (...flags: string[]) => shareGroups('--reset-offsets', '--group', groupId, ...flags);

  const saved = await reset('--all-topics', '--to-current', '--export', '--dry-run');
  expect((await reset('--all-topics', '--to-earliest')).stderr).toMatch(/--execute option is missing/);
  expect(await places()).toEqual(['4+6', '7+3']);
  await reset('--topic', `${topic}:1`, '--to-offset', '99', '--execute');
  await eventually(async () => expect(await places()).toEqual(['4+6', '10+0']));
  await reset('--from-file', scratchFile(saved.stdout), '--execute');
  await eventually(async () => expect(await places()).toEqual(['4+6', '7+3']));

  await joinShareGroup(groupId, [topic]);
  const refused = await reset('--all-topics', '--to-latest', '--execute');
  expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/Stop its members first/) });
});

test('deletes offsets and groups, and exits with 1 for what it could not', async () => {
  const { groupId, topic, admin, places } = await idleShareGroup([4]);
  const missing = uniqueName('missing');

  const forgotten = await shareGroups('--delete-offsets', '--group', groupId, '--topic', topic, '--topic', missing);
  expect([forgotten.exitCode, await places()]).toEqual([1, []]);
  expect(cells(forgotten.stdout).slice(1)).toEqual([
    [missing, 'Error:', 'UNKNOWN_TOPIC_OR_PARTITION'],
    [topic, 'Successful'],
  ]);

  const deleted = await shareGroups('--delete', '--group', groupId, '--group', missing);
  expect(deleted).toMatchObject({ exitCode: 1, stderr: `drover: Share group '${missing}' does not exist.\n` });
  expect(await admin.describeGroups([groupId])).toMatchObject([{ error: { code: 'GROUP_ID_NOT_FOUND' } }]);
});

test("each command leaves the other's groups alone, and names the other", async () => {
  const [shared, classic] = await Promise.all([idleShareGroup([4]), idleGroup()]);
  for (const [command, { groupId, topic }, other] of [
    [groups, shared, 'drover share-groups'],
    [shareGroups, classic, 'drover groups'],
  ] as const) {
    const actions = [
      ['--describe'],
      ['--delete'],
      ['--delete-offsets', '--topic', topic],
      ['--reset-offsets', '--topic', topic, '--to-latest', '--execute'],
    ];
    const outcomes = await Promise.all(actions.map((action) => command(...action, '--group', groupId)));
    expect(outcomes).toMatchObject(actions.map(() => ({ exitCode: 1, stderr: expect.stringContaining(other) })));
  }
  expect([await shared.places(), await classic.committed()]).toEqual([['4+6'], [4n, 7n]]);
});
