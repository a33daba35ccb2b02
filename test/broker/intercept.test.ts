import type { ApiName, InterceptedRequest } from 'drover-kafka/testing';
import { expect, test } from 'vitest';
import { deferred } from '../../src/base/wait.js';
import { Fetch } from '../../src/protocol/apis/fetch.js';
import { Metadata } from '../../src/protocol/apis/metadata.js';
import { Produce } from '../../src/protocol/apis/produce.js';
import { ErrorCode } from '../../src/protocol/error-codes.js';
import { includesVersion, type FieldSpec, type FieldType } from '../../src/protocol/schema.js';
import { declaredApis } from '../support/apis.js';
import { eventually } from '../support/eventually.js';
import { ordersBroker, valuesIn } from './fixture.js';
import { batchOf, committed, describeTopic, fetchRequest, partitionsOf, produce, produceRequest } from './requests.js';
import { errorOf, versionsOf, Wire } from './wire.js';

/** The least value of a type that has one entry in every list. */
function sample(type: FieldType, version: number): unknown {
  if (type.kind === 'array') return [sample(type.element, version)];
  if (type.kind !== 'struct')
    return { string: 'orders', int16: 1, int32: 0, int64: 0n, bytes: Buffer.alloc(0) }[type.kind as string];
  const wanted = (spec: FieldSpec) =>
    includesVersion(spec.versions, version) && (spec.default ?? spec.tag) === undefined;
  const fields = Object.entries(type.shape).filter(([, { spec }]) => wanted(spec));
  return Object.fromEntries(fields.map(([name, { spec }]) => [name, sample(spec.type, version)]));
}

function errorCodesIn(value: unknown): unknown[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([name, inner]) =>
    name === 'errorCode' || name === 'partitionErrorCode' ? [inner] : errorCodesIn(inner),
  );
}

test.each(declaredApis)('every version of $name can be failed', async (api) => {
  const { broker, wire } = await ordersBroker();
  broker.intercept(api.name as ApiName, () => ({ error: 'REQUEST_TIMED_OUT' }));
  for (const version of versionsOf(api)) {
    const response = await wire.ask(api, sample({ kind: 'struct', shape: api.request }, version) as never, version);
    expect(errorCodesIn(response).filter(Boolean), `v${version}`).toEqual([ErrorCode.REQUEST_TIMED_OUT]);
  }
});

test('an interceptor sees the decoded request of its own API, until it is removed', async () => {
  const { broker, topic } = await ordersBroker({ nodes: 2 });
  const wire = new Wire(broker.brokers[1]);
  const seen: InterceptedRequest[] = [];
  const remove = broker.intercept('Metadata', (request) => void seen.push(request));
  await wire.ask(Metadata, { topics: [{ name: 'orders' }] }, 5);
  await wire.ask(Fetch, fetchRequest(topic));
  remove();
  await describeTopic(wire, 'orders');
  expect(seen).toMatchObject([
    { api: 'Metadata', version: 5, nodeId: 2, clientId: 'wire', request: { topics: [{ name: 'orders' }] } },
  ]);
});

test('the first fault wins, and a failed request is not performed', async () => {
  const { broker, wire, topic } = await ordersBroker();
  broker.intercept('Produce', () => undefined);
  broker.intercept('Produce', () => ({ error: 'NOT_ENOUGH_REPLICAS' }));
  broker.intercept('Produce', () => 'disconnect');
  expect(errorOf(await produce(wire, topic, batchOf(['a'])))).toBe('NOT_ENOUGH_REPLICAS');
  expect(valuesIn(broker)).toEqual([]);
});

test('a fetch error goes to every partition of the session, and a session error to the request', async () => {
  const { broker, wire, topic } = await ordersBroker();
  const { sessionId } = await wire.ask(Fetch, fetchRequest(topic, [{}], { sessionEpoch: 0 }));
  const next = (sessionEpoch: number) => wire.ask(Fetch, fetchRequest(topic, [], { sessionId, sessionEpoch }));
  const remove = broker.intercept('Fetch', () => ({ error: 'OFFSET_OUT_OF_RANGE' }));
  expect(partitionsOf(await next(1)).map(errorOf)).toEqual(['OFFSET_OUT_OF_RANGE']);
  remove();
  expect(errorOf(await next(2))).toBe('NONE');
  broker.intercept('Fetch', () => ({ error: 'FETCH_SESSION_ID_NOT_FOUND' }));
  expect(await next(3)).toMatchObject({ errorCode: ErrorCode.FETCH_SESSION_ID_NOT_FOUND, responses: [] });
});

test.each([
  { error: 'NOT_COORDINATOR', group: 'NOT_COORDINATOR', partitions: [] },
  { error: 'UNSTABLE_OFFSET_COMMIT', group: 'NONE', partitions: ['UNSTABLE_OFFSET_COMMIT'] },
] as const)('OffsetFetch puts $error where Kafka does', async ({ error, group, partitions }) => {
  const { broker, wire, topic } = await ordersBroker();
  broker.intercept('OffsetFetch', () => ({ error }));
  const response = await committed(wire, 'billing', topic);
  expect([errorOf(response), response.partitions.map(errorOf)]).toEqual([group, partitions]);
});

test.each([
  { fault: 'disconnect', stored: [] },
  { fault: 'disconnect-after', stored: ['a'] },
] as const)('$fault closes the connection without an answer', async ({ fault, stored }) => {
  const { broker, wire, topic } = await ordersBroker();
  broker.intercept('Produce', () => fault);
  wire.post(Produce, produceRequest(topic, batchOf(['a'])));
  await expect(produce(wire, topic, batchOf(['b']))).rejects.toThrow('closed');
  expect(valuesIn(broker)).toEqual(stored);
});

test('a dropped request silences its own connection only', async () => {
  const { broker, topic } = await ordersBroker();
  const [wire, other] = [new Wire(broker.brokers[0]), new Wire(broker.brokers[0])];
  const dropped = deferred();
  const remove = broker.intercept('Produce', () => (dropped.resolve(), 'drop'));
  wire.post(Produce, produceRequest(topic, batchOf(['a'])));
  await dropped.promise;
  remove();
  wire.post(Produce, produceRequest(topic, batchOf(['b'])));
  for (const value of 'cd') await produce(other, topic, batchOf([value]));
  expect([valuesIn(broker), wire.answered, wire.socket.destroyed]).toEqual([['c', 'd'], [], false]);
});

test('a held request is performed when it is released, though its client has gone', async () => {
  const { broker, wire, topic } = await ordersBroker();
  const [arrived, released] = [deferred(), deferred()];
  const remove = broker.intercept('Produce', () => (arrived.resolve(), released.promise));
  wire.post(Produce, produceRequest(topic, batchOf(['held'])));
  await arrived.promise;
  remove();
  wire.socket.destroy();
  await produce(new Wire(broker.brokers[0]), topic, batchOf(['later']));
  released.resolve();
  await eventually(() => expect(valuesIn(broker)).toEqual(['later', 'held']));
});

test('a throttled request is performed, and its answer has the time', async () => {
  const { broker, wire, topic } = await ordersBroker();
  broker.intercept('Produce', () => ({ throttleTimeMs: 250 }));
  expect((await wire.ask(Produce, produceRequest(topic, batchOf(['a'])))).throttleTimeMs).toBe(250);
  expect(valuesIn(broker)).toEqual(['a']);
});

test.each([
  { interceptor: () => Promise.reject(new Error('assertion failed')), message: 'assertion failed' },
  { interceptor: () => ({ error: 'NOT_CORDINATOR' }), message: "Did you mean 'NOT_COORDINATOR'?" },
  { interceptor: () => 'hang-up', message: "must be one of 'drop'" },
  { interceptor: () => ({}), message: "either 'error' or 'throttleTimeMs'" },
])('an interceptor that goes wrong fails the request, and close says: $message', async ({ interceptor, message }) => {
  const { broker, wire } = await ordersBroker();
  broker.intercept('Metadata', interceptor as never);
  expect(errorOf(await describeTopic(wire, 'orders'))).toBe('UNKNOWN_SERVER_ERROR');
  await expect(broker.close()).rejects.toThrow(message);
});

test('an unknown API is refused, with the nearest name', async () => {
  const { broker } = await ordersBroker();
  expect(() => broker.intercept('fetch' as never, () => undefined)).toThrow("Did you mean 'Fetch'?");
});
