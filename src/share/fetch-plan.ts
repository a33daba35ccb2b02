/**
 * Shares out the records that a member can use among its leaders. A fetch may bring all that it asks for, so together
 * they never ask for more. A leader with nothing to give must then not sit on the demand while another has a backlog.
 */
import type { FetchSize, ShareSession } from './session.js';

/** While some leader has records, one that had none is asked this often, and does not wait. */
const PROBE_INTERVAL_MS = 100;
/** With fewer records wanted than there are leaders, they take turns of this length. */
const TURN_MS = 50;
/** A leader that is this late with an answer no longer holds up the others. */
const OVERDUE_MS = 1_000;

export type Candidate = Pick<ShareSession, 'inFlight' | 'hadRecords' | 'fetchedAt'>;

export function overdueAt({ inFlight }: Candidate): number {
  return inFlight ? inFlight.sentAt + (inFlight.fetch?.maxWaitMs ?? 0) + OVERDUE_MS : Infinity;
}

/** `candidates` have partitions to fetch. `limits` are those of one fetch. */
export function planFetches<Session extends Candidate>(
  candidates: readonly Session[],
  wanted: number,
  limits: FetchSize,
  time: number,
): Map<Session, FetchSize> {
  const sessions = candidates.filter((session) => time < overdueAt(session));
  let left = sessions.reduce((rest, { inFlight }) => rest - (inFlight?.fetch?.maxRecords ?? 0), wanted);
  const hasBacklog = sessions.length > 1 && sessions.some(({ hadRecords }) => hadRecords);
  const due = sessions
    .filter(
      ({ inFlight, hadRecords, fetchedAt }) =>
        !inFlight?.fetch && (!hasBacklog || hadRecords || time - fetchedAt >= PROBE_INTERVAL_MS),
    )
    .sort((a, b) => a.fetchedAt - b.fetchedAt);
  const maxWaitMs = hasBacklog ? 0 : Math.min(limits.maxWaitMs, left < due.length ? TURN_MS : Infinity);
  const plan = new Map<Session, FetchSize>();
  for (const [index, session] of due.entries()) {
    const maxRecords = Math.min(limits.maxRecords, Math.ceil(left / (due.length - index)));
    if (maxRecords <= 0) break;
    left -= maxRecords;
    plan.set(session, { maxRecords, maxWaitMs });
  }
  return plan;
}
