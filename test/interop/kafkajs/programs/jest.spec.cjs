const { expect, jest: mocks, test } = require('@jest/globals');
const { newKafka, prefix, roundTrip } = require('./setting.cjs');

test('sends and reads', async () => {
  const messages = [{ key: 'a', value: 'b', headers: { via: 'jest' } }];
  const [{ key, value, headers }] = await roundTrip(newKafka(), prefix, { compression: 1, messages });
  expect({ key, value, headers }).toEqual({
    key: Buffer.from('a'),
    value: Buffer.from('b'),
    headers: { via: Buffer.from('jest') },
  });
}, 60_000);

test('can be mocked', () => {
  const { Kafka } = mocks.createMockFromModule('kafkajs');
  expect(mocks.isMockFunction(new Kafka({}).consumer)).toBe(true);
});
