import { expect, test } from 'vitest';
import { DescribeConfigs } from '../../../src/protocol/apis/admin/describe-configs.js';
import { freshName } from '../requests.js';
import { errorOf, only, versionsOf, Wire } from '../wire.js';
import { address, newTopic } from './subject.js';

const TOPIC = 2;
const GROUP = 32;

async function configsOf(resourceType: number, resourceName: string, keys: string[] | null, version?: number) {
  const request = { resources: [{ resourceType, resourceName, configurationKeys: keys }], includeSynonyms: false };
  return only((await new Wire(address).ask(DescribeConfigs, request, version)).results);
}

test.each(versionsOf(DescribeConfigs))('v%i tells the session timeout of a group yet to be made', async (version) => {
  const name = 'consumer.session.timeout.ms';
  expect((await configsOf(GROUP, freshName(), [name], version)).configs).toMatchObject([{ name, value: '6000' }]);
});

test('a topic has the configs that it was made with', async () => {
  const { topic } = await newTopic(1, { 'retention.ms': '1234567' });
  expect((await configsOf(TOPIC, topic.name, null)).configs).toContainEqual(
    expect.objectContaining({ name: 'retention.ms', value: '1234567', configSource: 1 }),
  );
});

test.each([
  { type: TOPIC, name: 'never-made', error: 'UNKNOWN_TOPIC_OR_PARTITION' },
  { type: TOPIC, name: 'a b', error: 'INVALID_TOPIC_EXCEPTION' },
  { type: GROUP, name: '', error: 'INVALID_REQUEST' },
])('the resource $name of type $type is $error', async ({ type, name, error }) => {
  expect(errorOf(await configsOf(type, name, null))).toBe(error);
});
