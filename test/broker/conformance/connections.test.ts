import { once } from 'node:events';
import { connect } from 'node:tls';
import { expect, test } from 'vitest';
import { encodeRequest } from '../../../scripts/kafka/encode-request.js';
import { splitAddress } from '../../../scripts/kafka/ports.js';
import { ApiVersions } from '../../../src/protocol/apis/api-versions.js';
import { Fetch } from '../../../src/protocol/apis/fetch.js';
import { Metadata } from '../../../src/protocol/apis/metadata.js';
import { Produce } from '../../../src/protocol/apis/produce.js';
import { decodeResponse } from '../../../src/protocol/frames.js';
import { declaredApis } from '../../support/apis.js';
import { eventually } from '../../support/eventually.js';
import { batchOf, fetch, fetchRequest, produceRequest, valuesOf } from '../requests.js';
import { errorOf, versionsOf, Wire } from '../wire.js';
import { address, newTopic } from './subject.js';

const software = { clientSoftwareName: 'wire', clientSoftwareVersion: '1.0' };
const header = { version: 1, correlationId: 0, clientId: 'wire' };

test.each(versionsOf(ApiVersions))(
  'ApiVersions v%i offers every declared API, and Produce from v0',
  async (version) => {
    const { apiKeys } = await new Wire(address).ask(ApiVersions, software, version);
    for (const { key, versions } of declaredApis) {
      expect(apiKeys).toContainEqual({
        apiKey: key,
        minVersion: key === Produce.key ? 0 : versions[0],
        maxVersion: versions[1],
      });
    }
  },
);

test('an ApiVersions that is too new is answered in v0, with the versions to try', async () => {
  const wire = new Wire(address);
  const response = decodeResponse(ApiVersions, 0, await wire.payloadOf(wire.post(ApiVersions, software, 99)));
  expect(errorOf(response)).toBe('UNSUPPORTED_VERSION');
  expect(response.apiKeys).toEqual([{ apiKey: 18, minVersion: 0, maxVersion: 5 }]);
  expect(errorOf(await wire.ask(ApiVersions, software))).toBe('NONE');
});

test.each([
  { given: { clientSoftwareName: 'has space' }, error: 'INVALID_REQUEST' },
  { given: { nodeId: 1 }, error: 'INVALID_REQUEST' },
  { given: { nodeId: 1, clusterId: 'another' }, error: 'REBOOTSTRAP_REQUIRED' },
])('ApiVersions with $given is $error', async ({ given, error }) => {
  expect(errorOf(await new Wire(address).ask(ApiVersions, { ...software, ...given }))).toBe(error);
});

test('a waiting fetch holds up the requests behind it', async () => {
  const { topic } = await newTopic();
  const wire = new Wire(address);
  await Promise.all([
    wire.ask(Fetch, fetchRequest(topic, [{}], { maxWaitMs: 100 })),
    wire.ask(Metadata, { topics: [] }),
  ]);
  expect(wire.answered).toEqual([0, 1]);
});

test('acks=0 is not answered, and is appended though the producer hangs up at once', async () => {
  const { wire, topic } = await newTopic();
  const producer = new Wire(address);
  const send = (value: string) => producer.post(Produce, { ...produceRequest(topic, batchOf([value])), acks: 0 });
  send('a');
  await producer.ask(Metadata, { topics: [] });
  expect(producer.answered).toEqual([1]);
  ['b', 'c', 'd'].forEach(send);
  producer.socket.end();
  await eventually(async () => expect(valuesOf((await fetch(wire, topic)).records)).toEqual(['a', 'b', 'c', 'd']));
});

test('a failure under acks=0 closes the connection', async () => {
  const { wire, topic } = await newTopic();
  wire.post(Produce, { ...produceRequest(topic, batchOf(['a']), 7), acks: 0 });
  await expect(wire.ask(Metadata, { topics: [] })).rejects.toThrow('closed');
});

function withInt32(frame: Buffer, value: number, at: number) {
  frame.writeInt32BE(value, at);
  return frame;
}

test.each([
  { what: 'a size above the limit', bytes: Buffer.from('7fffffff', 'hex') },
  { what: 'a negative size', bytes: Buffer.from('ffffffff', 'hex') },
  { what: 'a header that is cut short', bytes: Buffer.from('000000020003', 'hex') },
  { what: 'an unknown API', bytes: encodeRequest({ ...Metadata, key: 999 }, header, { topics: [] }) },
  { what: 'an unknown version', bytes: encodeRequest(Metadata, { ...header, version: 99 }, { topics: [] }) },
  { what: 'a false count', bytes: withInt32(encodeRequest(Metadata, header, { topics: [] }), 1000, 18) },
])('$what closes that connection only', async ({ bytes }) => {
  const [bystander, wire] = [new Wire(address), new Wire(address)];
  await bystander.ask(Metadata, { topics: [] });
  wire.socket.write(bytes);
  await wire.closed;
  expect(wire.answered).toEqual([]);
  expect((await bystander.ask(Metadata, { topics: [] })).brokers).toHaveLength(1);
});

test('a TLS handshake is cut off', async () => {
  await expect(once(connect(splitAddress(address ?? '')), 'secureConnect')).rejects.toMatchObject({
    code: 'ECONNRESET',
  });
});
