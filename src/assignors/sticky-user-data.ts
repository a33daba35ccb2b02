/** What sticky members tell their leader. No layout carries a version: only its length tells them apart. */
import { versionedCodec } from '../protocol/api.js';
import { flattenPartitions, nestPartitions, readUserData, topicPartitions } from '../protocol/consumer-protocol.js';
import { Reader } from '../protocol/reader.js';
import { Writer } from '../protocol/writer.js';
import { NO_GENERATION, type Claim } from './claims.js';

const GENERATION_BYTES = 4;
const NO_CLAIM: Claim = { partitions: [], generationId: NO_GENERATION };

const previousAssignment = versionedCodec({ partitions: topicPartitions });

export function encodeStickyUserData({ partitions, generationId }: Claim): Buffer {
  const writer = new Writer();
  previousAssignment(0).write(writer, { partitions: nestPartitions(partitions) });
  writer.int32(generationId);
  return writer.finish();
}

export function decodeStickyUserData(userData: Buffer | null): Claim {
  return readUserData(userData, readClaim) ?? NO_CLAIM;
}

function readClaim(reader: Reader): Claim {
  const partitions = flattenPartitions(previousAssignment(0).read(reader).partitions);
  // Before Kafka 2.3 there was no generation.
  return { partitions, generationId: reader.remaining >= GENERATION_BYTES ? reader.int32() : NO_GENERATION };
}

export function encodeCooperativeUserData(generationId: number): Buffer {
  const userData = Buffer.alloc(GENERATION_BYTES);
  userData.writeInt32BE(generationId);
  return userData;
}

/** Java sends the generation alone; librdkafka sends what `sticky` does. */
export function decodeCooperativeUserData(userData: Buffer | null): number {
  return userData?.length === GENERATION_BYTES ? userData.readInt32BE() : decodeStickyUserData(userData).generationId;
}
