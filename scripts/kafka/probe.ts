import { connect } from 'node:net';
import type { ResponseOf } from '../../src/protocol/api.js';
import { Metadata } from '../../src/protocol/apis/metadata.js';
import { decodeResponse, SIZE_BYTES } from '../../src/protocol/frames.js';
import { encodeRequest } from './encode-request.js';
import { splitAddress } from './ports.js';

const VERSION = 8;
const TIMEOUT_MS = 5000;

/** What one broker knows of the cluster just now: one request, with no client, cache or retry in between. */
export async function probe(address: string, topics: readonly string[] = []): Promise<ResponseOf<typeof Metadata>> {
  const socket = connect({ ...splitAddress(address), signal: AbortSignal.timeout(TIMEOUT_MS) });
  const request = { topics: topics.map((name) => ({ name })), allowAutoTopicCreation: false };
  socket.write(encodeRequest(Metadata, { version: VERSION, correlationId: 0, clientId: 'probe' }, request));
  let received = Buffer.alloc(0);
  for await (const chunk of socket as AsyncIterable<Buffer>) {
    received = Buffer.concat([received, chunk]);
    if (received.length >= SIZE_BYTES && received.length >= SIZE_BYTES + received.readInt32BE()) {
      return decodeResponse(Metadata, VERSION, received.subarray(SIZE_BYTES));
    }
  }
  throw new Error(`${address} closed the connection without an answer.`);
}
