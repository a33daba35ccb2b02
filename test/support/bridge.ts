import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { parseExactJson, stringifyExactJson } from '../../src/base/formats/exact-json.js';
import { serveBridge } from '../../src/bridge/bridge.js';
import type { BridgeOptions } from '../../src/bridge/options.js';
import { newKafka, uniqueName } from './kafka.js';

interface PolledRecord {
  partition: number;
  offset: number;
}

export const V2 = 'application/vnd.kafka.v2+json';
export const typeOf = (format: string) => `application/vnd.kafka.${format}.v2+json`;

/** A string or bytes are sent as they are. Unlike `fetch`, this sends any header. */
export async function http(method: string, url: string, body?: unknown, headers = {}) {
  const sent = request(url, { method, headers: { 'content-type': V2, ...headers }, agent: false });
  sent.end(body === undefined || typeof body === 'string' || body instanceof Buffer ? body : stringifyExactJson(body));
  const [response] = (await once(sent, 'response')) as [IncomingMessage];
  const answer = await text(response);
  const json = (answer ? JSON.parse(answer) : undefined) as Record<string, unknown> & PolledRecord[];
  return {
    status: response.statusCode,
    headers: response.headers,
    text: answer,
    json,
    exact: () => parseExactJson(answer),
  };
}

/** A connection that has sent this, and reads nothing until it is told to. */
export async function rawRequest(url: string, head: string, headers: readonly string[], body = '') {
  const { port, host, pathname, search } = new URL(url);
  const socket = connect(Number(port), '127.0.0.1').pause();
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  socket.on('error', () => undefined);
  socket.write([`${head} ${pathname}${search} HTTP/1.1`, `host: ${host}`, ...headers, '', body].join('\r\n'));
  return socket;
}

/** A bridge in this process, until the test finishes. */
export async function startBridge(options: Partial<BridgeOptions> = {}, kafka = newKafka()) {
  const warnings: string[] = [];
  const logger = { warn: (message: string) => warnings.push(message) };
  const bridge = await serveBridge(kafka, {
    port: 0,
    logger,
    consumer: { fetchMaxWaitMs: 20, heartbeatIntervalMs: 200 },
    ...options,
  });
  onTestFinished(() => bridge.close());
  return { ...clientOf(bridge.url), bridge, kafka, warnings };
}

export function clientOf(url: string) {
  const send = (path: string, format: string, records: unknown) =>
    http('POST', `${url}/topics/${path}`, typeof records === 'string' ? records : { records }, {
      'content-type': typeOf(format),
    });

  /** In the format `text` and from the earliest record, unless told otherwise. */
  async function consumer(topic?: string, options = {}, group = uniqueName('group')) {
    const body = { format: 'text', 'auto.offset.reset': 'earliest', ...options };
    const created = await http('POST', `${url}/consumers/${group}`, body);
    expect(created.status, created.text).toBe(200);
    const base = created.json.base_uri as string;
    const post = (path: string, posted?: unknown) => http('POST', `${base}/${path}`, posted);
    const poll = (query = 'timeout=200') =>
      http('GET', `${base}/records?${query}`, undefined, { accept: typeOf(body.format) });

    /** The first answer that is not an empty list. */
    async function next(query = '') {
      for (;;) {
        const answer = await poll(`timeout=200&${query}`);
        if (answer.text !== '[]') return answer;
      }
    }

    async function read(count: number, query?: string) {
      const records: PolledRecord[] = [];
      while (records.length < count) {
        const answer = await next(query);
        expect(answer.status, answer.text).toBe(200);
        records.push(...answer.json);
      }
      return records;
    }

    if (topic) expect((await post('subscription', { topics: [topic] })).status).toBe(204);
    return { base, group, post, poll, next, read };
  }

  return { url, send, consumer };
}

/** What a group has committed in each partition of its one topic. */
export async function committedBy(group: string): Promise<number[]> {
  await using admin = newKafka().admin();
  return (await admin.listConsumerGroupOffsets(group)).map(({ offset }) => Number(offset));
}

export async function membersOf(group: string) {
  await using admin = newKafka().admin();
  const [described] = await admin.describeGroups([group]);
  return described && 'members' in described ? described.members.length : 0;
}
