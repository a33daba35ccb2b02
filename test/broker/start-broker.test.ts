import { startBroker } from 'drover-kafka/testing';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { splitAddress } from '../../scripts/kafka/ports.js';
import { DeleteRecords } from '../../src/protocol/apis/admin/delete-records.js';
import { DescribeGroups } from '../../src/protocol/apis/admin/describe-groups.js';
import { JoinGroup } from '../../src/protocol/apis/join-group.js';
import { Metadata } from '../../src/protocol/apis/metadata.js';
import { Produce } from '../../src/protocol/apis/produce.js';
import { loadCodec } from '../../src/records/compression/codecs.js';
import { compiled, nodeScript } from '../support/process.js';
import { orders, ordersBroker, valuesIn } from './fixture.js';
import { batchOf, commit, describeTopic, joinRequest, produce, produceRequest } from './requests.js';
import { errorOf, only, Wire } from './wire.js';

test.each([
  { options: { node: 2 }, message: "Did you mean 'nodes'?" },
  { options: { nodes: 0 }, message: "'nodes' must be a whole number from 1" },
  { options: { topics: ['orders'] }, message: 'maps names to numbers of partitions' },
  { options: { topics: { orders: 0 } }, message: "partitions of 'orders' must be a whole number from 1" },
  { options: { topics: { 'a b': 1 } }, message: "Cannot create the topic 'a b'" },
  { options: { consumerProtocol: { sessionTimeout: 1 } }, message: "Did you mean 'sessionTimeoutMs'?" },
  { options: { consumerProtocol: { sessionTimeoutMs: 500 } }, message: "less than 'sessionTimeoutMs' (500)" },
  { options: { port: 65_535, nodes: 2 }, message: 'would pass 65535' },
])('$options is refused', async ({ options, message }) => {
  await expect(startBroker(options as never)).rejects.toMatchObject({
    code: 'INVALID_OPTION',
    message: expect.stringContaining(message),
  });
});

test('a port in use is named in the error, and is free again after close', async () => {
  const { broker } = await ordersBroker();
  const { port } = splitAddress(only(broker.brokers));
  await expect(startBroker({ port })).rejects.toMatchObject({
    name: 'KafkaError',
    code: 'PORT_IN_USE',
    message: expect.stringContaining(`127.0.0.1:${port}`),
  });
  await broker.close();
  await using second = await startBroker({ port });
  expect(second.brokers).toEqual(broker.brokers);
});

test('autoCreateTopics can be turned off', async () => {
  const { wire } = await ordersBroker({ autoCreateTopics: false });
  await wire.ask(Metadata, { topics: [{ name: 'new' }], allowAutoTopicCreation: true });
  expect(errorOf(await describeTopic(wire, 'new'))).toBe('UNKNOWN_TOPIC_OR_PARTITION');
});

test('the process exits by itself after close, though a fetch waits and a group has a member', async () => {
  const script = nodeScript(`
    import { connect } from 'node:net';
    import { startBroker } from 'drover-kafka/testing';
    import { Fetch } from '${compiled('protocol/apis/fetch.ts')}';
    import { JoinGroup } from '${compiled('protocol/apis/join-group.ts')}';
    import { encodeRequestInParts } from '${compiled('protocol/frames.ts')}';

    const broker = await startBroker({ topics: { orders: 1 } });
    const socket = connect(Number(broker.brokers[0].split(':')[1]), '127.0.0.1').on('error', () => {}).resume();
    const send = (api, version, request) => socket.write(Buffer.concat(encodeRequestInParts(api, { version, correlationId: 0, clientId: '' }, request)));
    send(JoinGroup, 0, { groupId: 'g', sessionTimeoutMs: 900000, protocolType: 'p', protocols: [{ name: 'p' }] });
    send(Fetch, 4, { maxWaitMs: 900000, minBytes: 1, topics: [{ topic: 'orders', partitions: [{}] }] });
    await new Promise((resolve) => broker.intercept('Fetch', () => void setImmediate(resolve)));
    await broker[Symbol.asyncDispose]();
    console.log('closed');
  `);
  expect(await script.run()).toMatchObject({ lines: ['closed'], stderr: '', exitCode: 0 });
});

test('a damaged batch is refused or stored whole, and never trips the broker', async () => {
  const { broker, wire, topic } = await ordersBroker();
  const warn = vi.spyOn(console, 'warn');
  const { length } = batchOf(['a', 'b']);
  let accepted = 0;
  await fc.assert(
    fc.asyncProperty(fc.nat(length - 1), fc.nat(255), fc.nat(length), fc.boolean(), async (at, byte, end, cut) => {
      const batch = batchOf(['a', 'b']).fill(byte, at, at + 1);
      const { responses } = await wire.ask(Produce, produceRequest(topic, cut ? batch.subarray(0, end) : batch));
      const outcome = errorOf(only(only(responses).partitionResponses));
      expect(['NONE', 'CORRUPT_MESSAGE', 'INVALID_RECORD']).toContain(outcome);
      if (outcome === 'NONE') accepted++;
    }),
    { seed: 1, numRuns: 500 },
  );
  expect(valuesIn(broker).join('')).toBe('ab'.repeat(accepted));
  expect(warn).not.toHaveBeenCalled();
  warn.mockRestore();
});

test('a name as long as a string can be gets an answer, though the answer quotes it', async () => {
  const { wire } = await ordersBroker();
  const name = 'x'.repeat(32_767);

  expect(errorOf(only((await wire.ask(DescribeGroups, { groups: [name] })).groups))).toBe('GROUP_ID_NOT_FOUND');
  expect(errorOf(await wire.ask(JoinGroup, joinRequest('group', { groupInstanceId: name })))).toBe('NONE');
});

describe('records', () => {
  test('gives what a topic holds, by partition and offset, even after close', async () => {
    const { broker, wire, topic } = await ordersBroker({ topics: { orders: 2 } });
    await loadCodec('lz4');
    await produce(wire, topic, batchOf(['c'], { timestamps: [7] }), { partition: 1 });
    await produce(wire, topic, batchOf(['a', 'b'], { compression: 'lz4' }));
    await broker.close();
    expect(broker.records('orders')).toMatchObject([
      { ...orders, offset: 0n, key: null, value: Buffer.from('a') },
      { ...orders, offset: 1n, value: Buffer.from('b') },
      { partition: 1, offset: 0n, value: Buffer.from('c'), timestamp: 7, leaderEpoch: 0 },
    ]);
  });

  test('leaves out deleted records, and cannot be used to change the log', async () => {
    const { broker, wire, topic } = await ordersBroker();
    await produce(wire, topic, batchOf(['a', 'b']));
    await wire.ask(DeleteRecords, {
      topics: [{ name: 'orders', partitions: [{ partitionIndex: 0, offset: 1n }] }],
      timeoutMs: 0,
    });
    only(broker.records('orders')).value?.fill(0);
    expect(valuesIn(broker)).toEqual(['b']);
  });

  test('suggests the nearest topic', async () => {
    const { broker } = await ordersBroker();
    expect(() => broker.records('order')).toThrow("no topic 'order'. Did you mean 'orders'?");
  });
});

describe('waitForCommit', () => {
  const billing = { groupId: 'billing', topic: 'orders' };

  async function lagging() {
    const { broker, topic } = await ordersBroker({ topics: { orders: 3 } });
    const wire = new Wire(broker.brokers[0]);
    for (const partition of [0, 1]) await produce(wire, topic, batchOf(['a', 'b']), { partition });
    await commit(wire, topic, { ...billing, partition: 0, offset: 2n });
    await commit(wire, topic, { ...billing, partition: 1, offset: 1n });
    return { broker, wire, topic };
  }

  test('resolves when every partition with records is committed to its end', async () => {
    const { broker, wire, topic } = await lagging();
    const caughtUp = broker.waitForCommit(billing);
    await commit(wire, topic, { ...billing, partition: 1, offset: 2n });
    await expect(caughtUp).resolves.toBeUndefined();
  });

  test('names the partitions that are behind when time is up', async () => {
    const { broker } = await lagging();
    await expect(broker.waitForCommit({ ...billing, timeoutMs: 1 })).rejects.toMatchObject({
      code: 'TIMEOUT',
      message: expect.stringContaining('to the end of orders-1.'),
    });
  });

  test('ends with its signal, or with the broker', async () => {
    const { broker } = await lagging();
    const controller = new AbortController();
    const waits = Promise.allSettled([
      broker.waitForCommit({ ...billing, signal: controller.signal }),
      broker.waitForCommit(billing),
    ]);
    controller.abort('enough');
    await broker.close();
    expect(await waits).toMatchObject([{ reason: 'enough' }, { reason: { code: 'CLOSED' } }]);
  });
});
