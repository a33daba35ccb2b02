import { connect, createServer, type Socket } from 'node:net';
import { postgresSink, runSink, type PostgresSinkOptions, type SinkOptions } from 'drover-kafka/sinks';
import pg from 'pg';
import { afterAll, onTestFinished } from 'vitest';
import { LOOPBACK } from '../../scripts/kafka/ports.js';
import { startPostgres } from '../../scripts/postgres.js';
import { deferred } from '../../src/base/wait.js';
import { brokers, newKafka, uniqueName } from './kafka.js';
import { listen } from './servers.js';
import { QUICK_CONSUMER } from './sinks.js';

/** A server for one file of tests. */
export async function newPostgres() {
  const server = await startPostgres({ fsync: 'off' });
  afterAll(() => server[Symbol.asyncDispose]());

  /** The last statement's rows, as arrays of the server's text. */
  async function sql(text: string): Promise<(string | null)[][]> {
    const client = new pg.Client({ connectionString: server.url, types: { getTypeParser: () => String } });
    await client.on('error', () => undefined).connect();
    const results = await client.query({ text, rowMode: 'array' }).finally(() => client.end());
    return [results].flat().at(-1)?.rows ?? [];
  }

  /** A sink for a topic, whose `land` writes all that the topic holds. `command` has the same for `drover`. */
  function sinkFor(topic: string, own: Partial<PostgresSinkOptions> = {}) {
    const [table, groupId] = [own.table ?? uniqueName('t').replace('-', '_'), uniqueName('group')];
    const start = (options: Partial<SinkOptions> = {}, more: Partial<PostgresSinkOptions> = {}) =>
      runSink(newKafka(), postgresSink({ url: server.url, table, ...own, ...more }), {
        groupId,
        topics: [topic],
        consumer: QUICK_CONSUMER,
        ...options,
      });
    const land: typeof start = (options, more) => start({ untilEnd: true, ...options }, more);
    const target = ['--bootstrap-server', brokers.join(), '--topic', topic, '--group', groupId, '--table', table];
    return { table, start, land, command: ['sink', 'postgres', ...target] };
  }

  return { server, sql, sinkFor };
}

/** Where a connection is stopped: before the server gets the client's bytes that hold `text`, or before it can answer them. */
export interface Step {
  readonly text: string;
  readonly side: 'request' | 'response';
}

/** A proxy that lets `skip` such messages pass, and holds the connection at the next. */
export async function holdAt(url: string, { text, side }: Step, skip: number) {
  const target = new URL(url);
  const port = Number(target.port);
  const reached = deferred<{ release: () => void; cut: () => void }>();
  const servers: Socket[] = [];
  onTestFinished(() => servers.forEach((socket) => socket.destroy()));
  let seen = 0;
  target.host = await listen(
    createServer({ noDelay: true }, (client) => {
      const server = connect({ port, host: LOOPBACK, noDelay: true }).on('error', () => undefined);
      servers.push(server);
      let held: { to: Socket; chunks: Buffer[] } | undefined;
      const forward = (to: Socket, chunk: Buffer) => (held?.to === to ? held.chunks.push(chunk) : to.write(chunk));
      const release = () => {
        for (const chunk of held?.chunks ?? []) held?.to.write(chunk);
        held = undefined;
      };
      const cut = () => [client, server].forEach((socket) => socket.destroy());
      // What is held may still arrive after its sender has gone, as on a slow network.
      client.on('close', () => held?.to !== server && server.end());
      server.on('close', () => held ?? client.end());
      server.on('data', (chunk) => {
        forward(client, chunk);
        if (held?.to === client) reached.resolve({ release, cut });
      });
      client.on('data', (chunk) => {
        if (chunk.includes(text) && seen++ === skip) held = { to: side === 'request' ? server : client, chunks: [] };
        forward(server, chunk);
        if (held?.to === server) reached.resolve({ release: () => (release(), server.destroyed && client.end()), cut });
      });
    }),
  );
  return { url: target.href, reached: reached.promise };
}
