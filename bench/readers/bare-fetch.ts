/** The Fetch that the limit's readers send, with no metadata, session or group. */
import { encodeRequest } from '../../scripts/kafka/encode-request.js';
import { Fetch } from '../../src/protocol/apis/fetch.js';
import { decodeResponse } from '../../src/protocol/frames.js';

/** The last that takes a topic's name, so that no metadata is needed. */
const VERSION = 12;
export const PARTITION_BYTES = 1024 * 1024;

export function encodeFetch(topic: string, offsets: [partition: number, offset: bigint][], maxWaitMs: number): Buffer {
  const partitions = offsets.map(([partition, fetchOffset]) => ({
    partition,
    fetchOffset,
    partitionMaxBytes: PARTITION_BYTES,
  }));
  const request = {
    maxWaitMs,
    minBytes: 1,
    isolationLevel: 0,
    maxBytes: partitions.length * PARTITION_BYTES,
    topics: [{ topic, partitions }],
  };
  return encodeRequest(Fetch, { version: VERSION, correlationId: 0, clientId: 'bench' }, request);
}

/** Throws if any partition answered with an error. */
export function decodeFetch(payload: Buffer): { partition: number; highWatermark: bigint; records: Buffer }[] {
  const answers = decodeResponse(Fetch, VERSION, payload).responses[0]?.partitions ?? [];
  return answers.map(({ partitionIndex: partition, errorCode, highWatermark, records }) => {
    if (errorCode !== 0 || !records) throw new Error(`Partition ${partition} answered with error ${errorCode}.`);
    return { partition, highWatermark, records };
  });
}
