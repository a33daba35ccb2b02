import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startKafka } from '../../scripts/kafka/cluster.js';
import { run } from '../../scripts/run.js';
import { formatNumber, median, summary } from '../report.js';
import type { Scenario } from '../scenario.js';
import { scratchTopic } from '../scratch-topic.js';
import { BATCH, check, CONNECTIONS, partitions, rateOf, values, type Rates, type Value } from './load.js';

const RECORDS = 2_000_000;
const IDLE_CONSUMERS = 500;
/** Long enough for each to fill its prefetch, and to send a heartbeat. */
const IDLE_MS = 5_000;
const [TARGET_SHARE, TARGET_MB] = [0.5, 500];
const RECORDS_TYPE = 'application/vnd.kafka.json.v2+json';

type Polled = { offset: number; value: Value }[];

interface Bridge extends AsyncDisposable {
  /** Rejects unless it succeeds. */
  call(path: string, body?: string): Promise<string>;
  peakMb(): number;
}

/** `drover bridge` under 100 connections, beside the library doing the same work. Both sides check every record. */
export const bridge: Scenario = async ({ runs, records = RECORDS }) => {
  await using cluster = await startKafka({ jvm: 'full' });
  const { brokers } = cluster;
  const batches = Math.ceil(records / CONNECTIONS / BATCH);
  const [library, overHttp]: [Rates[], Rates[]] = [[], []];
  console.log(
    `\nbridge: ${formatNumber(batches * BATCH * CONNECTIONS)} JSON records of 100 bytes, in batches of ${BATCH}, over ` +
      `${CONNECTIONS} connections. Median (lowest to highest) of ${runs} runs, in records/s.`,
  );
  let peakMb = 0;
  // The first round is not counted: it warms the broker.
  for (let round = 0; round <= runs; round++) {
    await using ours = await scratchTopic(brokers, CONNECTIONS);
    await using theirs = await scratchTopic(brokers, CONNECTIONS);
    const args = [
      '--import',
      'tsx',
      join(import.meta.dirname, 'library.ts'),
      brokers.join(),
      ours.name,
      String(batches),
    ];
    library.push(JSON.parse(run(process.execPath, args)) as Rates);
    overHttp.push(await throughBridge(brokers, theirs.name, batches));
    if (round === runs) peakMb = await withIdleConsumers(brokers, theirs.name);
  }
  const verdict = (isMet: boolean): string => (isMet ? 'met' : 'missed');
  for (const work of ['send', 'poll'] as const) {
    const ratesOf = (side: Rates[]): number[] => side.slice(1).map((rates) => rates[work]);
    const share = median(ratesOf(overHttp)) / median(ratesOf(library));
    console.log(
      `${work}: the bridge ${summary(ratesOf(overHttp), 0)}, the library ${summary(ratesOf(library), 0)}. ` +
        `That is ${share.toFixed(2)}, so the target of ${TARGET_SHARE} is ${verdict(share >= TARGET_SHARE)}.`,
    );
  }
  console.log(
    `${IDLE_CONSUMERS} idle consumers, each in a group of its own with a backlog: ${formatNumber(peakMb)} MB at the peak. ` +
      `The target of ${TARGET_MB} MB is ${verdict(peakMb < TARGET_MB)}.`,
  );
};

async function throughBridge(brokers: string[], topic: string, batches: number): Promise<Rates> {
  await using server = await startBridge(brokers);
  const total = CONNECTIONS * BATCH * batches;
  const body = JSON.stringify({ records: values.map((value) => ({ value })) });
  const sendTo = async (partition: number): Promise<void> => {
    for (let batch = 0; batch < batches; batch++) {
      const answer = await server.call(`/topics/${topic}/partitions/${partition}`, body);
      if (answer.includes('error_code')) throw new Error(answer);
    }
  };
  const send = await rateOf(total, () => Promise.all(partitions.map(sendTo)));

  const bases = await Promise.all(
    partitions.map(async (partition) => {
      const base = await newConsumer(server, topic, partition);
      await server.call(`${base}/assignments`, JSON.stringify({ partitions: [{ topic, partition }] }));
      return base;
    }),
  );
  const read = async (base: string): Promise<void> => {
    for (let due = 0; due < batches * BATCH;)
      for (const record of JSON.parse(await server.call(`${base}/records?timeout=1000`)) as Polled)
        check(record, due++);
  };
  return { send, poll: await rateOf(total, () => Promise.all(bases.map(read))) };
}

async function withIdleConsumers(brokers: string[], topic: string): Promise<number> {
  await using server = await startBridge(brokers);
  const addConsumers = async (first: number): Promise<void> => {
    for (let index = first; index < IDLE_CONSUMERS; index += CONNECTIONS) {
      const base = await newConsumer(server, `idle-${index}`, index);
      await server.call(`${base}/subscription`, JSON.stringify({ topics: [topic] }));
      while ((await server.call(`${base}/records?timeout=1000`)) === '[]');
    }
  };
  await Promise.all(partitions.map(addConsumers));
  await sleep(IDLE_MS);
  return server.peakMb();
}

async function newConsumer(server: Bridge, group: string, index: number): Promise<string> {
  const name = `reader-${index}`;
  await server.call(`/consumers/${group}`, JSON.stringify({ name, format: 'json', 'auto.offset.reset': 'earliest' }));
  return `/consumers/${group}/instances/${name}`;
}

async function startBridge(brokers: string[]): Promise<Bridge> {
  const command = join(import.meta.dirname, '../../dist/bin/drover.js');
  const flags = [
    '--bootstrap-server',
    brokers.join(),
    '--port',
    '0',
    '--json',
    '--command-property',
    `max.poll.records=${BATCH}`,
  ];
  const child = spawn(process.execPath, [command, 'bridge', ...flags], { stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  const [line] = (await Promise.race([once(child.stdout, 'data'), exited])) as [unknown];
  const { hostname, port } = new URL((JSON.parse(String(line)) as { url: string }).url);
  const agent = new Agent({ keepAlive: true, maxSockets: CONNECTIONS });
  return {
    call: (path, body) =>
      new Promise((resolve, reject) => {
        const type = path.startsWith('/topics') ? RECORDS_TYPE : 'application/vnd.kafka.v2+json';
        const headers = body ? { 'content-type': type } : { accept: RECORDS_TYPE };
        const sent = request({ hostname, port, path, agent, headers, method: body ? 'POST' : 'GET' }, (response) => {
          let text = '';
          response.setEncoding('utf8').on('data', (part: string) => (text += part));
          response.on('end', () => ((response.statusCode ?? 0) < 300 ? resolve(text) : reject(new Error(text))));
        });
        sent.on('error', reject).end(body);
      }),
    peakMb: () => (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6,
    async [Symbol.asyncDispose]() {
      agent.destroy();
      child.kill();
      await exited;
    },
  };
}
