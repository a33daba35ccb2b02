import assert from 'node:assert';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { encodeRequest } from '../../scripts/kafka/encode-request.js';
import { ApiVersions } from '../../src/protocol/apis/api-versions.js';
import { Heartbeat } from '../../src/protocol/apis/heartbeat.js';
import { SyncGroup } from '../../src/protocol/apis/sync-group.js';
import { FrameAssembler } from '../../src/protocol/frame-assembler.js';
import { correlationIdOf, decodeRequestHeader, decodeResponse, encodeResponse } from '../../src/protocol/frames.js';

const hex = (digits: string) => Buffer.from(digits.replaceAll(' ', ''), 'hex');

describe('on the wire', () => {
  const heartbeat = { groupId: 'g', generationId: 5, memberId: 'm' };

  test.each([
    { version: 0, bytes: '00000015 000c 0000 00000007 0001 63  0001 67 00000005 0001 6d' },
    { version: 3, bytes: '00000017 000c 0003 00000007 0001 63  0001 67 00000005 0001 6d ffff' },
    { version: 4, bytes: '00000016 000c 0004 00000007 0001 63 00  02 67 00000005 02 6d 00 00' },
  ])('a request of version $version has its size, its header and its fields', ({ version, bytes }) => {
    const header = { version, correlationId: 7, clientId: 'c' };
    expect(encodeRequest(Heartbeat, header, heartbeat)).toEqual(hex(bytes));
    expect(decodeRequestHeader(hex(bytes).subarray(4))).toEqual({ ...header, apiKey: 12 });
  });

  test.each([4_095, 4_096])('fields of %i bytes arrive whole, whether they are copied or borrowed', (length) => {
    const assignments = ['a', 'b'].map((memberId) => ({ memberId, assignment: Buffer.alloc(length, memberId) }));
    const header = { version: 0, correlationId: 7, clientId: 'c' };

    const frame = encodeRequest(SyncGroup, header, { ...heartbeat, assignments });

    const entries = assignments.flatMap(({ memberId, assignment }) => [
      hex(`0001 ${Buffer.from(memberId).toString('hex')} ${length.toString(16).padStart(8, '0')}`),
      assignment,
    ]);
    const start = hex('000e 0000 00000007 0001 63  0001 67 00000005 0001 6d 00000002');
    expect(frame.subarray(4)).toEqual(Buffer.concat([start, ...entries]));
    expect(frame.readInt32BE()).toBe(frame.length - 4);
  });

  test('a string that could not be written back is malformed', () => {
    const withClientId = (byte: number) => Buffer.concat([hex('000c 0000 00000007 7fff'), Buffer.alloc(32_767, byte)]);
    expect(decodeRequestHeader(withClientId(0x78)).clientId).toHaveLength(32_767);
    expect(() => decodeRequestHeader(withClientId(0xff))).toThrow('malformed: a string takes more than 32767 bytes');
  });

  test('a tagged field in the header of a response is passed over', () => {
    const payload = hex('00000007 01 09 02 ffff  00000003 001b 00');
    expect([correlationIdOf(payload), decodeResponse(Heartbeat, 4, payload)]).toEqual([
      7,
      { throttleTimeMs: 3, errorCode: 27 },
    ]);
  });

  test('the answer to ApiVersions never has tagged fields in its header', () => {
    const frame = encodeResponse(ApiVersions, { version: 3, correlationId: 7 }, { errorCode: 35, apiKeys: [] });
    expect(frame).toEqual(hex('0000000c 00000007 0023 01 00000000 00'));
  });

  test('a string that Kafka cannot hold is refused', () => {
    const request = { ...heartbeat, groupId: 'é'.repeat(16_384) };
    expect(() => encodeRequest(Heartbeat, { version: 4, correlationId: 7, clientId: null }, request)).toThrow(
      /32768 bytes/,
    );
  });
});

describe('a frame assembler', () => {
  const feeders = {
    push(assembler: FrameAssembler, chunk: Buffer) {
      assembler.push(chunk);
    },
    'space and filled'(assembler: FrameAssembler, chunk: Buffer) {
      for (let at = 0; at < chunk.length;) {
        const copied = chunk.copy(assembler.space, 0, at);
        assert(copied > 0);
        assembler.filled(copied);
        at += copied;
      }
    },
  };
  const framed = (payload: Buffer) => Buffer.concat([hex(payload.length.toString(16).padStart(8, '0')), payload]);
  const lengths = fc.oneof(fc.nat(10), fc.nat(40_000));
  const payloads = fc.array(
    fc.tuple(lengths, fc.uint8Array({ minLength: 7 })).map(([length, fill]) => Buffer.alloc(length, fill)),
    { maxLength: 5 },
  );

  test.each(Object.entries(feeders))('fed by %s finds the same frames in any split', (_, feed) => {
    fc.assert(
      fc.property(payloads, fc.array(lengths, { minLength: 1 }), (payloads, splits) => {
        const frames: Buffer[] = [];
        const assembler = new FrameAssembler(vi.fn(), (frame) => frames.push(frame));
        const stream = Buffer.concat(payloads.map(framed));
        for (let at = 0, turn = 0; at < stream.length; turn++) {
          feed(assembler, stream.subarray(at, (at += 1 + (splits[turn % splits.length] ?? 0))));
        }
        assert.deepStrictEqual(frames, payloads);
        expect(frames.map((frame) => frame.buffer.byteLength)).toEqual(payloads.map(({ length }) => length));
      }),
      { seed: 6 },
    );
  });

  test.each(Object.entries(feeders))('fed by %s delivers what precedes a frame that is refused', (_, feed) => {
    const onFrame = vi.fn();
    const assembler = new FrameAssembler((size) => {
      if (size > 100) throw new Error(`refused ${size}`);
    }, onFrame);
    expect(() => feed(assembler, hex('00000001 61 ffffffff 62'))).toThrow('refused 4294967295');
    expect(onFrame.mock.calls).toEqual([[Buffer.from('a')]]);
  });
});
