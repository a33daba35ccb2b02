/** KafkaJS's assigners, which write and read the bytes that the members of a group exchange. */
import { roundRobin } from '../../../../src/assignors/round-robin.js';
import type { EncodedAssignor } from '../../../../src/group/settings.js';
import { versionedCodec } from '../../../../src/protocol/api.js';
import {
  ConsumerProtocolAssignment,
  ConsumerProtocolSubscription,
  decodeFirstFields,
  nestPartitions,
  withVersion,
} from '../../../../src/protocol/consumer-protocol.js';
import { Reader } from '../../../../src/protocol/reader.js';
import type { Assigner, Assignment, PartitionAssigner } from '../../types/index.js';

const NO_BYTES = Buffer.alloc(0);
// The version that an assigner names is its own. The fields are always those of Kafka's first.
const subscriptionCodec = versionedCodec(ConsumerProtocolSubscription)(0);
const assignmentCodec = versionedCodec(ConsumerProtocolAssignment)(0);

interface Versioned {
  readonly version: number;
  readonly userData?: Buffer | string | null;
}

const MemberMetadata = {
  encode({ version, topics, userData }: Versioned & { topics: readonly string[] }): Buffer {
    return withVersion(version, (writer) => subscriptionCodec.write(writer, { topics, userData: bytesOf(userData) }));
  },
  decode(encoded: Buffer) {
    const { topics, userData } = decodeFirstFields(encoded);
    return { version: encoded.readInt16BE(), topics, userData };
  },
};

const MemberAssignment = {
  encode({ version, assignment, userData }: Versioned & { assignment: Assignment }): Buffer {
    const assignedPartitions = Object.entries(assignment).map(([topic, partitions]) => ({ topic, partitions }));
    return withVersion(version, (writer) =>
      assignmentCodec.write(writer, { assignedPartitions, userData: bytesOf(userData) }),
    );
  },
  /** Null for a member that the leader has left out. */
  decode(encoded: Buffer) {
    if (encoded.length === 0) return null;
    const reader = new Reader(encoded);
    const version = reader.int16();
    const { assignedPartitions, userData } = assignmentCodec.read(reader);
    return { version, assignment: assignmentOf(assignedPartitions), userData };
  },
};

export const AssignerProtocol = { MemberMetadata, MemberAssignment };

/** Each partition goes to a member that subscribes to its topic, whatever the leader itself subscribes to. */
const roundRobinAssigner: PartitionAssigner = ({ cluster }) => ({
  name: 'RoundRobinAssigner',
  version: 0,
  protocol({ topics }) {
    return { name: this.name, metadata: MemberMetadata.encode({ version: this.version, topics }) };
  },
  // eslint-disable-next-line @typescript-eslint/require-await -- A failure must be a rejection.
  async assign({ members: joined, topics: own }) {
    const members = joined.map(({ memberId, memberMetadata }) => ({
      memberId,
      // A program that calls this from an assigner of its own may pass bare member ids.
      topics: Buffer.isBuffer(memberMetadata) ? MemberMetadata.decode(memberMetadata).topics : own,
      ...{ groupInstanceId: null, userData: null, ownedPartitions: [], generationId: -1, rackId: null },
    }));
    const partitionsOf = (topic: string) =>
      cluster
        .findTopicPartitionMetadata(topic)
        .map(({ partitionId }) => ({ topic, partition: partitionId, racks: [] }));
    const names = [...new Set([...own, ...members.flatMap(({ topics }) => topics)])];
    const topics = new Map(names.map((topic) => [topic, partitionsOf(topic)]));
    // Programs see the topics in this order, in `GROUP_JOIN` and `paused()`.
    const ranks = new Map(names.map((topic, rank) => [topic, rank]));
    const asSubscribed = (a: { topic: string }, b: { topic: string }): number =>
      (ranks.get(a.topic) ?? 0) - (ranks.get(b.topic) ?? 0);
    return Array.from(roundRobin.assign({ members, topics, now: 0 }), ([memberId, { partitions }]) => ({
      memberId,
      memberAssignment: MemberAssignment.encode({
        version: this.version,
        assignment: assignmentOf(nestPartitions(partitions).sort(asSubscribed)),
      }),
    }));
  },
});

export const PartitionAssigners = { roundRobin: roundRobinAssigner };

/** `topics` are in the order in which they were subscribed to. */
export function asAssignor(assigner: Assigner, topics: readonly string[]): EncodedAssignor {
  return {
    name: assigner.name,
    offer: () => assigner.protocol({ topics: [...topics] }).metadata,
    async assignEncoded(joined) {
      const members = joined.map(({ memberId, metadata }) => ({ memberId, memberMetadata: metadata }));
      const assigned = await assigner.assign({ members, topics: [...topics] });
      return assigned.map(({ memberId, memberAssignment }) => ({ memberId, assignment: memberAssignment }));
    },
  };
}

function assignmentOf(topics: readonly { topic: string; partitions: number[] }[]): Assignment {
  return Object.fromEntries(topics.map(({ topic, partitions }) => [topic, partitions]));
}

function bytesOf(userData: Versioned['userData'] = NO_BYTES): Buffer | null {
  return typeof userData === 'string' ? Buffer.from(userData) : userData;
}
