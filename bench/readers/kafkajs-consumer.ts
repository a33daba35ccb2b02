import kafkajs, { type Batch, type Consumer, type TopicPartitionOffset } from 'kafkajs';
import { COMMIT_INTERVAL_MS, type ReadJob, type Sink } from './tally.js';

const { CompressionCodecs, CompressionTypes, Kafka, logLevel } = kafkajs;

type Decompress = (bytes: Buffer) => Buffer;

const XERIAL_HEADER_BYTES = 16;

/**
 * It comes with gzip alone. That codec, and the packages that add lz4 and snappy, wait on the thread pool for each
 * batch. Calling the same libraries directly takes a third to a half less CPU. Each is loaded only for its topic.
 */
const codecs: Record<string, () => Promise<[type: number, Decompress]>> = {
  gzip: async () => [CompressionTypes.GZIP, (await import('node:zlib')).gunzipSync],
  lz4: async () => [CompressionTypes.LZ4, (await import('lz4-napi')).decompressFrameSync],
  async zstd() {
    // Node 24 has it, and the types are those of Node 20.
    const zlib = (await import('node:zlib')) as unknown as { zstdDecompressSync: Decompress };
    return [CompressionTypes.ZSTD, zlib.zstdDecompressSync];
  },
  async snappy() {
    const { uncompressSync } = await import('snappy');
    return [
      CompressionTypes.Snappy,
      (bytes) => Buffer.concat(blocksOf(bytes).map((block) => uncompressSync(block) as Buffer)),
    ];
  },
};

export async function subscribed({ brokers, topic, groupId, codec }: ReadJob, isLive = false): Promise<Consumer> {
  const load = codecs[codec ?? ''];
  if (load) {
    const [type, decompress] = await load();
    Object.assign(CompressionCodecs, { [type]: () => ({ decompress }) });
  }
  // Its default fetch sizes: smaller ones save no CPU and add round trips.
  const consumer = new Kafka({ brokers, logLevel: logLevel.ERROR }).consumer({ groupId });
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: !isLive });
  return consumer;
}

/** Reads with `eachBatch` until the sink has had enough. */
export async function readBatches(
  job: ReadJob,
  sink: Sink,
  isLive: boolean,
  read: (batch: Batch) => void | Promise<void>,
): Promise<void> {
  const consumer = await subscribed(job, isLive);
  const offsets = new Map<number, TopicPartitionOffset>();
  const commit = (): Promise<void> => consumer.commitOffsets([...offsets.values()]);
  const timer = setInterval(() => void commit(), COMMIT_INTERVAL_MS);
  await consumer.run({
    // Its automatic commits wait for the broker after every batch, whatever their interval. Ours are as rare as the others'.
    autoCommit: false,
    async eachBatch({ batch }) {
      const { topic, partition } = batch;
      await read(batch);
      offsets.set(partition, { topic, partition, offset: String(Number(batch.lastOffset()) + 1) });
    },
  });
  await sink.finished;
  clearInterval(timer);
  await commit();
  await consumer.disconnect();
}

/** Java writes snappy as a header, and then blocks that each follow their size. */
function blocksOf(bytes: Buffer): Buffer[] {
  const blocks: Buffer[] = [];
  for (let position = XERIAL_HEADER_BYTES; position < bytes.length;) {
    const start = position + 4;
    position = start + bytes.readUInt32BE(position);
    blocks.push(bytes.subarray(start, position));
  }
  return blocks;
}
