/**
 * What members tell their leader, and what it tells them. Both begin with an int16 version. A later version may only
 * add fields at the end, so that old and new members can share a group.
 */
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { versionedCodec } from '../../protocol/api.js';
import { readUserData, withVersion } from '../../protocol/consumer-protocol.js';
import { Reader } from '../../protocol/reader.js';
import { array, bool, int32, optionalString, string, structs, type Decoded } from '../../protocol/schema.js';
import { Writer } from '../../protocol/writer.js';

const VERSION = 1;
const MAX_INFLATED_BYTES = 16 * 1024 * 1024;

export const NO_OWNER = -1;
export const NO_STANDBYS = -1;

const reportShape = {
  applicationServer: optionalString,
  /** `stored` has the tasks, by partition, of which the member has state on disk. */
  subtopologies: structs({ topics: array(string), isStateful: bool, stored: array(int32) }),
  /** `NO_STANDBYS` from a member that cannot keep any. */
  numStandbyReplicas: int32.default(NO_STANDBYS).since(1),
  /** For each subtopology, the tasks of which the member has a standby that has caught up. */
  caughtUp: structs({ partitions: array(int32) }).since(1),
};

const directoryShape = {
  members: structs({ memberId: string, applicationServer: optionalString }),
  /** For each partition an index into `members`, or `NO_OWNER`. */
  topics: structs({ topic: string, owners: array(int32) }),
  /** For each of `members`. A static member that restarts finds itself by this. */
  instances: structs({ groupInstanceId: optionalString }).since(1),
  /** Indexes into `members`. One that is `warmingUp` starts a rebalance once it has caught up. */
  standbys: structs({
    topics: array(string),
    tasks: structs({ partition: int32, members: array(int32), warmingUp: array(int32) }),
  }).since(1),
};

/** In a subscription: the member's own plan, which differs from the leader's during an upgrade. */
export type Report = Decoded<typeof reportShape>;
/** In an assignment: who owns what. */
export type Directory = Decoded<typeof directoryShape>;

const reportCodec = versionedCodec(reportShape);
const directoryCodec = versionedCodec(directoryShape);

export function encodeReport(report: Report): Buffer {
  return withVersion(VERSION, (writer) => reportCodec(VERSION).write(writer, report));
}

export function decodeReport(userData: Buffer | null): Report | undefined {
  return decode(userData, (reader, version) => reportCodec(version).read(reader));
}

/** Deflated, since every member gets a copy and the coordinator stores them all in one record of at most 1 MB. */
export function encodeDirectory(directory: Directory): Buffer {
  const plain = new Writer();
  directoryCodec(VERSION).write(plain, directory);
  return withVersion(VERSION, (writer) => writer.bytes(deflateRawSync(plain.finish())));
}

export function decodeDirectory(userData: Buffer | null): Directory | undefined {
  return decode(userData, (reader, version) => {
    const plain = inflateRawSync(reader.bytes(reader.remaining), { maxOutputLength: MAX_INFLATED_BYTES });
    return directoryCodec(version).read(new Reader(plain));
  });
}

function decode<T>(userData: Buffer | null, read: (reader: Reader, version: number) => T): T | undefined {
  return readUserData(userData, (reader) => {
    const version = reader.int16();
    return version >= 0 ? read(reader, Math.min(version, VERSION)) : undefined;
  });
}
