import { basename } from 'node:path';
import { assert, describe, expect, test } from 'vitest';
import { Heartbeat } from '../../src/protocol/apis/heartbeat.js';
import { BrokerError, ErrorCode, meansStaleMetadata } from '../../src/protocol/error-codes.js';
import { int32, int64, optionalString, string } from '../../src/protocol/schema.js';
import { apiFiles, declaredApis } from '../support/apis.js';
import { describeDeclared, describeSpecified, readSpecification } from '../support/specification.js';
import * as consumerProtocol from '../../src/protocol/consumer-protocol.js';

const { messages, errors } = readSpecification();

function specified(name: string) {
  const message = messages[name];
  assert(message, `Kafka specifies no ${name}.`);
  return message;
}

test('every file of declarations is compared', () => {
  const files = apiFiles.map((file) => basename(file));
  const named = declaredApis.map(({ name }) => `${name.replace(/\B[A-Z]/g, '-$&').toLowerCase()}.ts`);
  expect(named).toEqual(expect.arrayContaining(files));
});

test.each(declaredApis)('$name is declared as Kafka specifies it', (api) => {
  const request = specified(`${api.name}Request`);
  const response = specified(`${api.name}Response`);
  expect(describeDeclared({ ...api, shape: api.request })).toEqual(describeSpecified(request));
  expect(describeDeclared({ ...api, shape: api.response })).toEqual(describeSpecified(response, request));
});

test.each(['ConsumerProtocolSubscription', 'ConsumerProtocolAssignment'] as const)(
  '%s is declared as Kafka specifies it',
  (name) => {
    const versions = [0, consumerProtocol.CONSUMER_PROTOCOL_VERSION] as const;
    const declared = describeDeclared({ versions, flexibleFrom: Infinity, shape: consumerProtocol[name] });
    expect(declared).toEqual(describeSpecified(specified(name)));
  },
);

test("error codes have Java's names, numbers and meanings", () => {
  const ours = Object.entries(ErrorCode).map(([name, code]) => ({
    name,
    code,
    retriable: new BrokerError(code, 'compare').retriable,
    staleMetadata: meansStaleMetadata(code),
  }));
  const javas = ours.map(({ name }) => ({
    name,
    ...errors[name],
    // Java's network layer goes back to the seed brokers before a caller sees this error; we do so by retrying.
    ...(name === 'REBOOTSTRAP_REQUIRED' && { retriable: true }),
  }));
  expect(ours).toEqual(javas);
});

describe('the comparison', () => {
  const fields = { groupId: string, generationId: int32, memberId: string, groupInstanceId: optionalString.since(3) };
  const { groupId, ...rest } = fields;
  const right = { ...Heartbeat, shape: fields };
  const expected = describeSpecified(specified('HeartbeatRequest'));

  test('accepts a right declaration', () => {
    expect(describeDeclared(right)).toEqual(expected);
  });

  test.each([
    { difference: 'key', key: 13 },
    { difference: 'first version', versions: [1, Heartbeat.versions[1]] as const },
    { difference: 'last version', versions: [0, 3] as const },
    { difference: 'first flexible version', flexibleFrom: 3 },
    { difference: 'number of fields', shape: rest },
    { difference: 'order of fields', shape: { ...rest, groupId } },
    { difference: 'name', shape: { group: groupId, ...rest } },
    { difference: 'type', shape: { ...fields, generationId: int64 } },
    { difference: 'version of a field', shape: { ...fields, groupInstanceId: optionalString.since(2) } },
    { difference: 'nullability', shape: { ...fields, memberId: string.nullable(4) } },
    { difference: 'tag', shape: { ...fields, groupInstanceId: fields.groupInstanceId.tagged(0) } },
    { difference: 'default', shape: { ...fields, generationId: int32.default(-1) } },
  ])('catches a wrong $difference', (planted) => {
    expect(describeDeclared({ ...right, ...planted })).not.toEqual(expected);
  });
});
