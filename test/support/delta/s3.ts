/** SeaweedFS as S3, and a proxy that makes it fail. Clients get an endpoint, a region and keys, and so ask nobody else. */
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer, request, type IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { S3 } from '@aws-sdk/client-s3';
import type { S3Options } from 'drover-kafka/sinks';
import { afterAll, vi } from 'vitest';
import { weed } from '../../../scripts/delta/tools.js';
import { freePort, LOOPBACK } from '../../../scripts/kafka/ports.js';
import { newFolder } from '../folder.js';
import { listen } from '../servers.js';

process.env.AWS_EC2_METADATA_DISABLED = 'true';

const BUCKET = 'lake';
const KEYS = { accessKeyId: 'drover', secretAccessKey: 'only-for-tests' };

export interface S3Place {
  readonly table: string;
  readonly s3: S3Options & { readonly endpoint: string };
}

export function placeAt(address: string): S3Place {
  return {
    table: `s3://${BUCKET}/${randomUUID()}`,
    s3: { endpoint: `http://${address}`, region: 'us-east-1', ...KEYS },
  };
}

/** For one file of tests. Returns what names a new place in its bucket. */
export async function startSeaweed(): Promise<() => S3Place> {
  const { path, saved } = newFolder();
  const credentials = [{ accessKey: KEYS.accessKeyId, secretKey: KEYS.secretAccessKey }];
  const identities = [{ name: 'drover', credentials, actions: ['Admin', 'Read', 'List', 'Write'] }];
  const port = await freePort();
  const flags = [`-dir=${path('data')}`, `-ip=${LOOPBACK}`, `-ip.bind=${LOOPBACK}`, '-master.telemetry=false', '-s3'];
  flags.push(`-s3.config=${saved('keys.json', JSON.stringify({ identities }))}`, '-s3.port.iceberg=0');
  flags.push(
    `-s3.port=${port}`,
    `-s3.port.grpc=${await freePort()}`,
    '-master.volumeSizeLimitMB=64',
    '-volume.max=100',
  );
  for (const part of ['master', 'volume', 'filer'])
    flags.push(`-${part}.port=${await freePort()}`, `-${part}.port.grpc=${await freePort()}`);
  mkdirSync(path('data'));
  const server = spawn(weed(), ['server', ...flags], { cwd: path('data'), stdio: 'ignore' });
  const exited = once(server, 'exit');
  afterAll(async () => {
    server.kill('SIGKILL');
    await exited;
  });

  const newPlace = (): S3Place => placeAt(`${LOOPBACK}:${port}`);
  const { endpoint, region } = newPlace().s3;
  const client = new S3({ endpoint, region, credentials: { ...KEYS }, forcePathStyle: true });
  const patiently = { timeout: 90_000, interval: 250 };
  try {
    await vi.waitFor(() => client.createBucket({ Bucket: BUCKET }), patiently);
    await vi.waitFor(() => client.putObject({ Bucket: BUCKET, Key: 'ready', Body: Buffer.from('yes') }), patiently);
  } catch (error) {
    server.kill('SIGKILL');
    throw error;
  } finally {
    client.destroy();
  }
  return newPlace;
}

export interface Answer {
  readonly status: number;
  readonly headers?: IncomingMessage['headers'];
  readonly body?: Buffer | string;
}

/** `forward` asks the server. Returning nothing cuts the connection. */
export type Hook = (
  incoming: IncomingMessage,
  forward: () => Promise<Answer>,
) => Promise<Answer | undefined> | Answer | undefined;

/** The same place, reached through the hook. */
export async function through(place: S3Place, hook: Hook): Promise<S3Place> {
  const answer = async (incoming: IncomingMessage): Promise<Answer | undefined> => {
    const body = await buffer(incoming);
    return hook(incoming, async () => {
      const { method, url: path } = incoming;
      const outgoing = request(place.s3.endpoint, { method, path, headers: incoming.headers }).end(body);
      const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
      return { status: response.statusCode ?? 0, headers: response.headers, body: await buffer(response) };
    });
  };
  const server = createServer((incoming, response) => {
    answer(incoming).then(
      (given) => (given ? response.writeHead(given.status, given.headers).end(given.body) : response.destroy()),
      () => response.destroy(),
    );
  });
  return { ...place, s3: { ...place.s3, endpoint: `http://${await listen(server)}` } };
}

export function refusal(status: number, code: string): Answer {
  return { status, body: `<Error><Code>${code}</Code><Message>Refused by the test.</Message></Error>` };
}

export function isCommit({ method, url = '' }: IncomingMessage): boolean {
  return method === 'PUT' && /_delta_log\/\d+\.json/.test(url);
}
