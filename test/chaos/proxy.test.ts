import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { Proxy } from '../../chaos/proxy.js';
import { freePort, LOOPBACK } from '../../scripts/kafka/ports.js';

const [FETCH, OFFSET_COMMIT, INIT_PRODUCER_ID, END_TXN] = [1, 8, 22, 26];
const REQUEST_BYTES = 25;

/** A proxy before a broker that echoes. Clients have names of one letter. */
async function setUp() {
  const arrived: string[] = [];
  const broker = createServer((socket) => {
    socket.on('error', () => undefined);
    socket.on('data', (bytes) => {
      for (let at = 0; at < bytes.length; at += REQUEST_BYTES)
        arrived.push(`${bytes.toString('utf8', at + 14, at + 15)}${bytes.readInt16BE(at + 4)}`);
      socket.write(bytes);
    });
  });
  const [port, brokerPort] = [await freePort(), await freePort()];
  await once(broker.listen(brokerPort, LOOPBACK), 'listening');
  const proxy = new Proxy();
  await proxy.listen(1, port, brokerPort);
  const sockets: Socket[] = [];
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    proxy.close();
    broker.close();
  });

  async function client(name: string) {
    const socket = connect(port, LOOPBACK);
    sockets.push(socket);
    const send = (apiKey: number, bodyByte = 0) => {
      const header = Buffer.from([0, 0, 0, 21, 0, apiKey, 0, 0, 0, 0, 0, 0, 0, 1, name.charCodeAt(0)]);
      socket.write(Buffer.concat([header, Buffer.alloc(10, bodyByte)]));
    };
    send(FETCH);
    await once(socket, 'data');
    return { socket, send };
  }
  return { proxy, client, arrived };
}

test("a stall lets an abandoned request arrive after a new connection's, but for those that would undo it", async () => {
  const { proxy, client, arrived } = await setUp();
  const { socket, send } = await client('a');
  const close = proxy.open({ mode: 'stall', client: 'a' });
  send(OFFSET_COMMIT);
  send(INIT_PRODUCER_ID, 0xff);
  send(INIT_PRODUCER_ID);
  send(END_TXN);
  await once(socket.end(), 'close');
  await client('a');
  expect(arrived).toEqual(['a1', 'a1']);

  expect(close()).toBe(true);
  await expect.poll(() => arrived).toEqual(['a1', 'a1', 'a22', 'a26']);
});

test('a deaf client is obeyed and gets no answer, while others go on', async () => {
  const { proxy, client, arrived } = await setUp();
  const { socket, send } = await client('a');
  const close = proxy.open({ mode: 'deaf', client: 'a' });
  send(END_TXN);
  await expect.poll(() => arrived).toEqual(['a1', 'a26']);
  await client('b');
  close();
  await client('a');
  expect(socket.bytesRead).toBe(REQUEST_BYTES);
});

test('a hole that nothing falls into has no effect', async () => {
  const { proxy, client } = await setUp();
  const closers = [proxy.open({ mode: 'split', client: 'b' }), proxy.open({ mode: 'split', broker: 2 })];
  await client('a');
  expect(closers.map((close) => close())).toEqual([false, false]);
});
