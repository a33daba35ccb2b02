import { once } from 'node:events';
import { createServer, Socket } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { splitAddress } from '../../scripts/kafka/ports.js';
import { INT32_MAX } from '../../src/base/options.js';
import { deferred } from '../../src/base/wait.js';
import { connectionDefaults } from '../../src/cluster/options.js';
import { Connection, nextCorrelationId, type SendOptions } from '../../src/network/connection.js';
import type { ConnectionSettings } from '../../src/network/settings.js';
import { ApiVersions } from '../../src/protocol/apis/api-versions.js';
import { SyncGroup } from '../../src/protocol/apis/sync-group.js';
import * as frames from '../../src/protocol/frames.js';
import { blockEventLoop, listen, onFrames } from '../support/servers.js';

/** Answers with a frame that holds the request's member id, or these bytes. */
type Answer = (content?: { assignment?: Buffer; throttleTimeMs?: number; correlationId?: number }) => void;

/** A connection to a broker that agrees on versions and leaves all else to `onRequest`. */
async function connect(
  onRequest: (answer: Answer, memberId: string, socket: Socket) => void,
  settings: Partial<ConnectionSettings> = {},
) {
  const server = createServer({ noDelay: true }, (socket) => {
    onFrames(socket, (payload) => {
      const header = frames.decodeRequestHeader(payload);
      if (header.apiKey === ApiVersions.key) {
        const apiKeys = [{ apiKey: SyncGroup.key, minVersion: 0, maxVersion: 3 }];
        socket.write(frames.encodeResponse(ApiVersions, header, { errorCode: 0, apiKeys }));
        return;
      }
      const { memberId } = frames.decodeRequest(SyncGroup, payload);
      const answer: Answer = ({ correlationId = header.correlationId, ...content } = {}) => {
        const response = { errorCode: 0, assignment: Buffer.from(memberId), ...content };
        socket.write(frames.encodeResponse(SyncGroup, { ...header, correlationId }, response));
      };
      onRequest(answer, memberId, socket);
    });
  });
  const closed = deferred();
  const connection = new Connection(
    splitAddress(await listen(server)),
    { ...connectionDefaults, tls: undefined, ...settings },
    { onClose: () => closed.resolve() },
  );
  onTestFinished(() => connection.close());
  const ask = async (memberId: string, options?: SendOptions) =>
    (await connection.send(SyncGroup, { groupId: '', generationId: 0, memberId, assignments: [] }, options)).assignment;
  return { server, ask, closed: closed.promise };
}

test('the correlation id wraps before it overflows its field', () => {
  expect([0, INT32_MAX - 1, INT32_MAX].map(nextCorrelationId)).toEqual([1, INT32_MAX, 0]);
});

test('requests go out without waiting for answers, and each gets its own', async () => {
  const held: Answer[] = [];
  const { ask } = await connect((answer) => held.push(answer) === 3 && held.forEach((each) => each()));

  expect((await Promise.all(['a', 'b', 'c'].map((id) => ask(id)))).map(String)).toEqual(['a', 'b', 'c']);
});

test('an abort withdraws a request that is not yet written, and only ends the wait for one that is', async () => {
  const [early, late] = [new AbortController(), new AbortController()];
  const received: string[] = [];
  const { ask } = await connect((answer, memberId) => {
    received.push(memberId);
    late.abort('late');
    answer();
  });

  const asked = [ask('a', { signal: early.signal }), ask('b', { signal: late.signal }), ask('c')];
  early.abort('early');

  const outcomes = await Promise.allSettled(asked);
  expect(outcomes).toMatchObject([{ reason: 'early' }, { reason: 'late' }, { value: Buffer.from('c') }]);
  expect(received).toEqual(['b', 'c']);
});

test.each<{ fault: string; code: string; react: Parameters<typeof connect>[0] }>([
  { fault: 'silence', code: 'REQUEST_TIMED_OUT', react: () => undefined },
  {
    fault: 'half a frame',
    code: 'REQUEST_TIMED_OUT',
    react: (_, __, socket) => socket.write(Buffer.of(0, 0, 9, 9, 1)),
  },
  { fault: 'a hang-up', code: 'CONNECTION_LOST', react: (_, __, socket) => socket.end() },
  { fault: 'an answer out of turn', code: 'MALFORMED_MESSAGE', react: (answer) => answer({ correlationId: 99 }) },
  { fault: 'a huge frame', code: 'RESPONSE_TOO_LARGE', react: (_, __, socket) => socket.write(Buffer.alloc(4, 0xff)) },
])('$fault fails all that waits, and all later requests, with $code', async ({ react, code }) => {
  const { ask, closed } = await connect((...args) => args[1] === 'a' && react(...args));

  const timeoutMs = code === 'REQUEST_TIMED_OUT' ? 100 : undefined;
  const outcomes = await Promise.allSettled([ask('a', { timeoutMs }), ask('b')]);

  expect(outcomes).toMatchObject([{ reason: { code } }, { reason: { code } }]);
  await closed;
  await expect(ask('c')).rejects.toMatchObject({ code });
});

test('a connection closes when idle, but not while it waits for an answer', async () => {
  const { ask, closed } = await connect((answer) => setTimeout(answer, 200), { connectionsMaxIdleMs: 50 });

  expect(String(await ask('a'))).toBe('a');
  await closed;
});

test('no request is left waiting by a throttle that ends between two readings of the clock', async () => {
  const { ask } = await connect((answer) => answer({ throttleTimeMs: 1 }));
  const read = performance.now.bind(performance);
  let [lead, stride] = [0, 0];
  vi.spyOn(performance, 'now').mockImplementation(() => read() + (lead += stride));

  for (stride = 0.05; stride < 1.2; stride += 0.05) expect(String(await ask('a'))).toBe('a');
});

test('a socket probes a peer that stays quiet', async () => {
  const setKeepAlive = vi.spyOn(Socket.prototype, 'setKeepAlive');
  const { ask } = await connect((answer) => answer());

  await ask('a');

  expect(setKeepAlive).toHaveBeenCalledWith(true, 30_000);
});

test('the time for which a broker throttles does not count against the requests already sent', async () => {
  const throttleTimeMs = 1500;
  const { ask } = await connect(
    // A broker reads nothing from a connection while it throttles it.
    (answer, memberId) => (memberId === 'a' ? answer({ throttleTimeMs }) : setTimeout(answer, throttleTimeMs)),
    { requestTimeoutMs: 1000 },
  );

  expect((await Promise.all([ask('a'), ask('b')])).map(String)).toEqual(['a', 'b']);
});

test.each([
  { size: 'a small answer', bytes: 10 },
  { size: 'an answer larger than the buffers of the socket', bytes: 16 * 1024 * 1024 },
])('a blocked event loop does not time out $size', async ({ bytes }) => {
  const { ask } = await connect(
    (answer) => {
      answer({ assignment: Buffer.alloc(bytes) });
      setImmediate(blockEventLoop, 1500);
    },
    { requestTimeoutMs: 1000 },
  );

  expect((await ask('a')).length).toBe(bytes);
});

test('a blocked event loop does not time out a connection that was accepted meanwhile', async () => {
  const { server, ask } = await connect((answer) => answer(), { socketConnectionSetupTimeoutMs: 1000 });

  const asked = ask('a');
  await once(server, 'connection');
  blockEventLoop(1500);

  expect(String(await asked)).toBe('a');
});
