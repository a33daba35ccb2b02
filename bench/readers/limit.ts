import { connect, type OnReadOpts } from 'node:net';
import { Fetch } from '../../dist/protocol/apis/fetch.js';
import { decodeResponse, encodeRequest, SIZE_BYTES } from '../../dist/protocol/frames.js';
import { measure } from './tally.js';

/** The last that takes a topic's name, so that no metadata is needed. */
const VERSION = 12;
const PARTITION_BYTES = 1024 * 1024;
const RESPONSE_BYTES = 6 * PARTITION_BYTES;
const Batch = { length: 8, afterLength: 12, recordCount: 57 };

// The limit of this broker and machine: it fetches into one buffer and counts from batch headers. No group, no CRC.
await measure(async ({ brokers: [address = ''], topic, partitions, ca }, tally) => {
  const [host, port] = address.split(':');
  // Its order is the order of asking. A partition that was served goes to the back, and one that has ended is dropped.
  const offsets = new Map(Array.from({ length: partitions }, (_, partition) => [partition, 0]));
  const frame = Buffer.allocUnsafeSlow(RESPONSE_BYTES + PARTITION_BYTES);
  let filled = 0;
  const onread: OnReadOpts = {
    buffer: () => frame.subarray(filled),
    callback(bytes) {
      filled += bytes;
      if (filled < SIZE_BYTES || filled < SIZE_BYTES + frame.readInt32BE()) return true;
      count(frame.subarray(SIZE_BYTES, filled));
      filled = 0;
      if (!tally.done) fetch();
      return true;
    },
  };
  const options = { host, port: Number(port), onread, noDelay: true };
  const socket = ca === undefined ? connect(options) : (await import('node:tls')).connect({ ...options, ca });

  function fetch(): void {
    const wanted = [...offsets].slice(0, RESPONSE_BYTES / PARTITION_BYTES).map(([partition, offset]) => ({
      partition,
      fetchOffset: BigInt(offset),
      partitionMaxBytes: PARTITION_BYTES,
    }));
    const request = {
      maxWaitMs: 0,
      minBytes: 1,
      isolationLevel: 0,
      maxBytes: RESPONSE_BYTES,
      topics: [{ topic, partitions: wanted }],
    };
    socket.write(encodeRequest(Fetch, { version: VERSION, correlationId: 0, clientId: 'bench' }, request));
  }

  function count(payload: Buffer): void {
    for (const answer of decodeResponse(Fetch, VERSION, payload).responses[0]?.partitions ?? []) {
      const { partitionIndex: partition, errorCode, highWatermark, records } = answer;
      if (errorCode !== 0 || !records) throw new Error(`Partition ${partition} answered with error ${errorCode}.`);
      let found = 0;
      for (let start = 0; start + Batch.afterLength <= records.length;) {
        const end = start + Batch.afterLength + records.readInt32BE(start + Batch.length);
        if (end <= records.length) found += records.readInt32BE(start + Batch.recordCount);
        start = end;
      }
      const next = (offsets.get(partition) ?? 0) + found;
      offsets.delete(partition);
      if (next < highWatermark) offsets.set(partition, next);
      tally.add(partition, 0, found);
    }
  }

  fetch();
  await tally.finished;
});
