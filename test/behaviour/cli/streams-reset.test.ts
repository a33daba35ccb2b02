import { expect, test } from 'vitest';
import { groups, scratchFile } from '../../support/groups.js';
import { brokers, createTopic, uniqueName } from '../../support/kafka.js';
import { drover } from '../../support/process.js';
import { countKeys, newStateDir, newStreams, sendKeys } from '../../support/streams.js';

const streamsReset = (...flags: string[]) =>
  drover.run(['streams-reset', '--bootstrap-server', brokers.join(), ...flags]);

test('a rewind with drover groups stops the program, and after drover streams-reset it counts 100 again', async () => {
  const [input, applicationId, stateDir] = [await createTopic(), uniqueName('app'), newStateDir()];
  const flags = ['--application-id', applicationId, '--input-topics', input];
  const changelog = `${applicationId}-counts-changelog`;
  const counting = async () => {
    const app = newStreams({ applicationId, stateDir });
    const counts = countKeys(app, input);
    await Promise.race([app.run(), app.ready()]);
    await expect.poll(() => counts.get('key')).toEqual({ count: 100 });
    return app;
  };
  await sendKeys(input, ['key'], 100);
  const first = await counting();
  expect(await streamsReset(...flags)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('still active') });
  await first.close();

  await groups('--reset-offsets', '--group', applicationId, '--all-topics', '--to-earliest', '--execute');
  await expect(counting()).rejects.toMatchObject({ code: 'OFFSETS_REWOUND' });

  const planned = await streamsReset(...flags, '--dry-run', '--json', '--from-file', scratchFile(`${input},0,7\n`));
  expect(JSON.parse(planned.stdout)).toMatchObject({
    dryRun: true,
    offsets: [{ topic: input, partition: 0, offset: '7' }],
    deletedTopics: [changelog],
  });
  expect((await streamsReset(...flags)).lines).toEqual([
    `Reset-offsets for input topics [${input}]`,
    `Following input topics offsets will be reset to (for consumer group ${applicationId})`,
    `Topic: ${input} Partition: 0 Offset: 0`,
    'Done.',
    `Deleting inferred internal topics [${changelog}]`,
    'Done.',
  ]);
  const again = await counting();
  expect(again.metrics().tasks).toMatchObject([{ processTotal: 100 }]);
});

test.each([
  { flags: [], message: '--application-id' },
  { flags: ['--application-id', 'a', '--to-latest', '--to-offset', '3'], message: 'cannot be used with' },
  { flags: ['--application-id', 'a', '--to-latest'], message: 'needs input topics' },
])('$flags is refused', async ({ flags, message }) => {
  expect(await streamsReset(...flags)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(message) });
});
