import assert from 'node:assert';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { encodeRequest } from '../../scripts/kafka/encode-request.js';
import { KafkaError } from '../../src/base/errors.js';
import { defineApi, type Api } from '../../src/protocol/api.js';
import { decodeRequest, decodeResponse, encodeResponse, SIZE_BYTES } from '../../src/protocol/frames.js';
import { string } from '../../src/protocol/schema.js';
import { declaredApis } from '../support/apis.js';
import { messages, withoutUnknown, withUnknownTags } from './messages.js';

const directions = {
  request: {
    encode: (api: Api, version: number, message: Record<string, unknown>) =>
      encodeRequest(api, { version, correlationId: 1, clientId: 'test' }, message).subarray(SIZE_BYTES),
    decode: (api: Api, _: number, payload: Buffer) => decodeRequest(api, payload),
  },
  response: {
    encode: (api: Api, version: number, message: Record<string, unknown>) =>
      encodeResponse(api, { version, correlationId: 1 }, message).subarray(SIZE_BYTES),
    decode: decodeResponse,
  },
};

const cases = declaredApis.flatMap((api) =>
  (['request', 'response'] as const).map((direction) => [api.name, direction, api] as const),
);

test('every declaration is found, and has a key of its own', () => {
  const keys = declaredApis.map(({ key }) => key);
  expect(keys).toEqual(expect.arrayContaining([0, 1, 3, 18]));
  expect(new Set(keys).size).toBe(keys.length);
});

describe.each(cases)('%s %s', (_, direction, api) => {
  const { encode, decode } = directions[direction];
  const [min, max] = api.versions;
  const versions = Array.from({ length: max - min + 1 }, (_, index) => min + index);
  const samples = (version: number, numRuns: number) =>
    fc.sample(messages(api[direction], version), { seed: version, numRuns });

  test('round-trips in every version', () => {
    for (const version of versions) {
      fc.assert(
        fc.property(messages(api[direction], version), (message) => {
          assert.deepStrictEqual(decode(api, version, encode(api, version, message)), message);
        }),
        { seed: version, numRuns: 25 },
      );
    }
  });

  if (max >= api.flexibleFrom) {
    test('is read past tagged fields that it does not know', () => {
      const later = defineApi({ ...api, [direction]: withUnknownTags(api[direction], string) });
      for (const version of versions.filter((version) => version >= api.flexibleFrom)) {
        for (const message of fc.sample(messages(later[direction], version), { seed: version, numRuns: 10 })) {
          const payload = encode(later, version, message);
          expect(payload.length).toBeGreaterThan(encode(api, version, message).length);
          assert.deepStrictEqual(decode(api, version, payload), withoutUnknown(message));
        }
      }
    });
  }

  test('gives a KafkaError wherever it is cut', () => {
    for (const version of versions) {
      for (const message of samples(version, 2)) {
        const payload = encode(api, version, message);
        const cuts = fc.sample(fc.nat(payload.length - 1), { seed: version, numRuns: 25 });
        for (const length of [...cuts, payload.length - 1]) {
          assert.throws(() => decode(api, version, payload.subarray(0, length)), KafkaError);
        }
      }
    }
  });
});
