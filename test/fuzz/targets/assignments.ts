import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { decodeAssignment, encodeAssignment } from '../../../src/protocol/consumer-protocol.js';
import { TaskAssignor } from '../../../src/streams/assignment/task-assignor.js';
import { anyAssignor, firstAssignments, memberAfter } from '../groups.js';
import { mutated, sometimesMutated } from '../mutate.js';
import type { Random } from '../random.js';
import type { Target } from '../target.js';

const VERSION_BYTES = 2;

/** Streams deflates what follows the version. */
function mutatedInside(random: Random, userData: Buffer): Buffer {
  const plain = mutated(random, inflateRawSync(userData.subarray(VERSION_BYTES)));
  return Buffer.concat([userData.subarray(0, VERSION_BYTES), deflateRawSync(plain)]);
}

export const target: Target = (random, show) => {
  const assignor = anyAssignor(random);
  const [memberId, { partitions, userData }] = random.pick(firstAssignments(assignor));
  const damage = assignor instanceof TaskAssignor && random.oneIn(2) ? mutatedInside : mutated;
  const bytes = encodeAssignment({ partitions, userData: damage(random, userData ?? Buffer.alloc(0)) });

  const assignment = decodeAssignment(show(assignor.name, sometimesMutated(random, bytes)));
  assignor.onAssignment?.(assignment, { memberId, generationId: 1 });
  assignor.rejoinAfterMs?.(assignment);
  memberAfter(assignor, memberId, assignment);
  return true;
};
