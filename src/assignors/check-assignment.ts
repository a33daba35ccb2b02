import { KafkaError } from '../base/errors.js';
import { isObject } from '../base/options.js';
import { partitionName, type TopicPartition } from '../base/partitions.js';
import type { Assignment } from '../protocol/consumer-protocol.js';
import type { Assignor, GroupMember } from './assignor.js';
import { Claims } from './claims.js';
import type { Topics } from './roster.js';

/** Throws if an assignor's result would have a partition read twice, or cannot be sent. It may leave partitions out. */
export function checkAssignment(
  assignor: Pick<Assignor, 'name' | 'cooperative'>,
  members: readonly GroupMember[],
  topics: Topics,
  result: ReadonlyMap<string, Assignment>,
): void {
  const invalid = (problem: string): KafkaError =>
    new KafkaError('INVALID_ASSIGNMENT', `The assignor '${assignor.name}' ${problem}.`);
  if (!isMap(result)) throw invalid('returned no Map. Return assignments by member id, and not in a promise');

  const membersById = new Map(members.map((member) => [member.memberId, member]));
  const existing = new Set([...topics.values()].flat().map(partitionName));
  const claims = new Claims(assignor.cooperative ? members : [], ({ ownedPartitions, generationId }) => ({
    partitions: ownedPartitions,
    generationId,
  }));
  const recipients = new Map<string, string>();

  for (const [memberId, assignment] of result) {
    const member = membersById.get(memberId);
    if (!member) throw invalid(`made an assignment for '${memberId}', which is no member. Use each member's memberId`);
    if (!isAssignment(assignment)) {
      throw invalid(`must give '${memberId}' { partitions: [{ topic, partition }] }, with any userData as a Buffer`);
    }
    for (const partition of assignment.partitions) {
      const name = partitionName(partition);
      if (!existing.has(name)) throw invalid(`gave '${memberId}' ${name}, which is not among the partitions in topics`);
      const earlier = recipients.get(name);
      if (earlier !== undefined) throw invalid(`gave ${name} twice: to '${earlier}' and to '${memberId}'`);
      recipients.set(name, memberId);
      const owner = displacedOwner(member, partition, claims);
      if (owner) {
        throw invalid(
          `gave ${name} to '${memberId}' while '${owner.memberId}' still owns it. A cooperative assignor gives a ` +
            'moving partition to nobody in this round, and to its new owner in the next',
        );
      }
    }
  }
}

function displacedOwner(recipient: GroupMember, partition: TopicPartition, claims: Claims): GroupMember | undefined {
  const claimants = claims.claimants(partition);
  if (claimants.length === 0 || claimants.includes(recipient)) return undefined;
  // An older client has its generation in user data, where only the assignor can read it. Its claim may be the best.
  const mayOwn =
    recipient.generationId < 0 &&
    recipient.ownedPartitions.some((owned) => partitionName(owned) === partitionName(partition));
  return mayOwn ? undefined : claimants[0];
}

function isMap(value: unknown): boolean {
  return isObject(value) && Symbol.iterator in value && typeof value.get === 'function';
}

function isAssignment(value: unknown): boolean {
  return (
    isObject(value) &&
    Array.isArray(value.partitions) &&
    value.partitions.every(
      (entry) => isObject(entry) && typeof entry.topic === 'string' && Number.isInteger(entry.partition),
    ) &&
    (value.userData === undefined || value.userData === null || value.userData instanceof Uint8Array)
  );
}
