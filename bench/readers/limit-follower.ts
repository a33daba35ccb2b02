import { connect } from 'node:net';
import { Fetch } from '../../dist/protocol/apis/fetch.js';
import { FrameAssembler } from '../../dist/protocol/frame-assembler.js';
import { decodeResponse, encodeRequest } from '../../dist/protocol/frames.js';
import { BATCH_HEADER_BYTES, batchEnd, nextOffsetAt } from '../../dist/records/batch-header.js';
import { VarintReader } from '../../dist/records/varint.js';
import { measureEither } from './latencies.js';

/** The last that takes a topic's name, so that no metadata is needed. */
const VERSION = 12;
const PARTITION_BYTES = 1024 * 1024;
const MAX_WAIT_MS = 500;

// The limit in `latency`: it hands over each value as the socket is read, and asks again at once. No group, no CRC.
await measureEither(async ({ brokers: [address = ''], topic, partitions }, sink) => {
  const [host, port] = address.split(':');
  const offsets = Array.from({ length: partitions }, () => 0n);
  /** The first response only says where the partitions end. */
  let isAtEnd = false;
  const frames = new FrameAssembler(() => undefined, receive);
  const callback = (length: number): boolean => {
    frames.filled(length);
    return true;
  };
  const socket = connect({ host, port: Number(port), noDelay: true, onread: { buffer: () => frames.space, callback } });

  function fetch(): void {
    const wanted = offsets.map((fetchOffset, partition) => ({
      partition,
      fetchOffset,
      partitionMaxBytes: PARTITION_BYTES,
    }));
    const request = {
      maxWaitMs: MAX_WAIT_MS,
      minBytes: 1,
      isolationLevel: 0,
      maxBytes: partitions * PARTITION_BYTES,
      topics: [{ topic, partitions: wanted }],
    };
    socket.write(encodeRequest(Fetch, { version: VERSION, correlationId: 0, clientId: 'bench' }, request));
  }

  function receive(payload: Buffer): void {
    for (const answer of decodeResponse(Fetch, VERSION, payload).responses[0]?.partitions ?? []) {
      const { partitionIndex: partition, errorCode, highWatermark, records } = answer;
      if (errorCode !== 0 || !records) throw new Error(`Partition ${partition} answered with error ${errorCode}.`);
      if (isAtEnd) handOver(partition, records);
      else offsets[partition] = highWatermark;
    }
    isAtEnd = true;
    if (!sink.done) fetch();
  }

  /** The pacer's records have no key and no header. */
  function handOver(partition: number, batches: Buffer): void {
    for (let start = 0, end; (end = batchEnd(batches, start)) >= 0; start = end) {
      for (const varints = new VarintReader(batches, start + BATCH_HEADER_BYTES); varints.at < end;) {
        const recordEnd = varints.read() + varints.at;
        // Attributes, timestamp, offset and the key's length.
        for (let field = 0; field < 4; field++) varints.read();
        const valueEnd = varints.read() + varints.at;
        sink.touch(partition, batches.subarray(varints.at, valueEnd));
        varints.at = recordEnd;
      }
      offsets[partition] = nextOffsetAt(batches, start);
    }
  }

  fetch();
  await sink.finished;
});
