import assert from 'node:assert';
import { checkAssignment } from '../../../src/assignors/check-assignment.js';
import { decodeSubscription, encodeSubscription } from '../../../src/protocol/consumer-protocol.js';
import { anyAssignor, firstAssignments, memberAfter, TOPICS } from '../groups.js';
import { mutated, sometimesMutated } from '../mutate.js';
import type { Target } from '../target.js';

/** Whatever a member says, if it can be read at all, the leader must still make a sound assignment. */
export const target: Target = (random, show) => {
  const assignor = anyAssignor(random);
  const staying = firstAssignments(assignor).slice(random.below(2));
  const members = staying.map(([memberId, assignment], index) => {
    const member = memberAfter(assignor, memberId, assignment);
    if (index > 0 && random.oneIn(2)) return member;
    const userData = mutated(random, member.userData ?? Buffer.alloc(0));
    const bytes = sometimesMutated(random, encodeSubscription(random.oneIn(4) ? member : { ...member, userData }));
    return { ...member, ...decodeSubscription(show(`${assignor.name}, member ${memberId}`, bytes)) };
  });
  const topics = new Map([...TOPICS].filter(([topic]) => members.some((member) => member.topics.includes(topic))));
  assert.doesNotThrow(() =>
    checkAssignment(assignor, members, topics, assignor.assign({ members, topics, now: 2000 })),
  );
  return true;
};
