import { randomInt } from 'node:crypto';
import { INT32_MAX } from '../../base/options.js';
import type { Assignment } from '../../protocol/consumer-protocol.js';
import type { Assignor, GroupMember, PreviousAssignment } from '../assignor.js';
import { Claims, NO_GENERATION } from '../claims.js';
import { assignmentsOf, rosterOf, subscribedTopics, type Assignee, type Topics } from '../roster.js';
import { fillCooperatively } from '../sticky.js';
import { fillWithoutMoves } from './hold.js';
import { encodeLedger, memberTag, type Ledger, type Tag } from './ledger.js';
import { recall } from './recall.js';
import { succession, type Succession } from './succession.js';
import { decodeNotice, decodeReport, encodeNotice, encodeReport, type Notice } from './user-data.js';

export const DELAYED_STICKY_NAME = 'drover-delayed-sticky';

const NO_LEDGER = Buffer.alloc(0);
/**
 * For all copies of the ledger together. The coordinator stores a whole group in one record of at most 1 MB, and there
 * each copy counts twice: in an assignment, and in the subscription that brought the last one back.
 */
const LEDGER_BUDGET_BYTES = 100_000;

/**
 * `cooperative-sticky`, but a departed member's partitions wait up to `maxDelayMs` for it or for a replacement, as
 * Kafka Connect's tasks do (KIP-415). All that it remembers travels in user data, so any member can lead next.
 */
export function delayedSticky(maxDelayMs: number): Assignor {
  const self = { maxDelayMs: Math.min(maxDelayMs, INT32_MAX), clockId: randomInt(INT32_MAX) };
  return {
    name: DELAYED_STICKY_NAME,
    cooperative: true,
    userData: ({ now, previous }) =>
      encodeReport({
        ...self,
        sentAt: now,
        generationId: previous?.generationId ?? NO_GENERATION,
        notice: previous && noticeAt(now, previous),
      }),
    assign({ members, topics, now }) {
      const reports = members.flatMap(({ userData }) => decodeReport(userData) ?? []);
      const { ledger, waitMs } = recall(reports, { ...self, now });
      return assign(members, topics, ledger, waitMs);
    },
    rejoinAfterMs: ({ userData }) => decodeNotice(userData)?.leftMs,
  };
}

function noticeAt(now: number, { assignor, userData, receivedAt }: PreviousAssignment): Notice | undefined {
  const notice = assignor === DELAYED_STICKY_NAME ? decodeNotice(userData) : undefined;
  return notice?.leftMs === undefined ? notice : { ...notice, leftMs: Math.max(0, notice.leftMs - (now - receivedAt)) };
}

function assign(
  members: readonly GroupMember[],
  topics: Topics,
  ledger: Ledger,
  waitMs: number,
): Map<string, Assignment> {
  const roster = rosterOf(members);
  const present = new Map(roster.map((assignee) => [memberTag(assignee.member), assignee]));
  const subscribed = subscribedTopics(roster, topics);
  const claims = claimsOf(members, new Map());
  const { inherited, waiting } = succession(present, subscribed, claims, ledger);
  const wishes = claimsOf(members, inherited);

  if (waiting.size === 0 || waitMs <= 0) {
    fillCooperatively(roster, topics, claims, wishes);
    return withNotices(roster, present, encodeLedger(new Map(holdingsOf(present))), undefined);
  }
  fillWithoutMoves(roster, subscribed, wishes, new Set([...waiting.values()].flat()));
  // A newcomer that got nothing stays out of the ledger, and so may still replace the next to depart.
  const holdings = holdingsOf(present).filter(([tag, partitions]) => partitions.length > 0 || ledger.members.has(tag));
  return withNotices(roster, present, encodeLedger(new Map([...holdings, ...waiting])), waitMs);
}

function claimsOf(members: readonly GroupMember[], inherited: Succession['inherited']): Claims {
  return new Claims(members, (member) => ({
    partitions: member.ownedPartitions.concat(inherited.get(member) ?? []),
    generationId: member.generationId,
  }));
}

function holdingsOf(present: ReadonlyMap<Tag, Assignee>): [Tag, Assignee['partitions']][] {
  return Array.from(present, ([tag, { partitions }]) => [tag, partitions]);
}

/** Everybody hears the time left. The ledger goes to as many as the budget allows. */
function withNotices(
  roster: readonly Assignee[],
  present: ReadonlyMap<Tag, Assignee>,
  ledger: Buffer,
  leftMs: number | undefined,
): Map<string, Assignment> {
  // Tags are hashes, so their order has nothing to do with hosts, racks or the order of a deploy.
  const keeperTags = [...present.keys()].sort().slice(0, Math.floor(LEDGER_BUDGET_BYTES / ledger.length));
  const keepers = new Set(keeperTags.map((tag) => present.get(tag)?.member.memberId));
  const full = encodeNotice({ leftMs, ledger });
  const brief = encodeNotice({ leftMs, ledger: NO_LEDGER });
  return new Map(
    Array.from(assignmentsOf(roster), ([memberId, { partitions }]) => [
      memberId,
      { partitions, userData: keepers.has(memberId) ? full : brief },
    ]),
  );
}
