import { LagMonitor } from 'drover-kafka/lag';
import { expect, test } from 'vitest';
import { commit, dated } from '../../lag/groups.js';
import { newKafka, uniqueName } from '../../support/kafka.js';
import { topicWith } from '../../support/records.js';

test('groups and topics that are left out count nowhere, nor does a group that reads only such topics', async () => {
  const [kept, noisy, prefix] = [await topicWith(dated(5)), await topicWith(dated(50)), uniqueName('team')];
  for (const name of ['both', 'temp-1', 'temp-2']) await commit(`${prefix}-${name}`, kept, 2);
  for (const name of ['both', 'noisy']) await commit(`${prefix}-${name}`, noisy, 0);
  const exclusions = { excludeGroups: /temp-\d$/g, excludeTopics: [new RegExp(`^${noisy.topic}$`)] };
  const monitor = new LagMonitor(newKafka(), { groups: new RegExp(`^${prefix}`), ...exclusions });

  expect(await monitor.sample()).toMatchObject({
    groups: [{ groupId: `${prefix}-both`, lag: 3, unknownPartitions: 0, topics: [{ topic: kept.topic }] }],
    partitions: [kept],
    missingGroups: [],
  });
});

test('a group cannot be both named and left out', () => {
  expect(() => new LagMonitor(newKafka(), { groups: ['temp-1'], excludeGroups: /temp/ })).toThrow(/'temp-1' is both/);
});
