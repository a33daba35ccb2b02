import { after } from '../base/clock.js';
import { TimeoutError } from '../base/errors.js';
import { scoped, type Limits } from '../base/wait.js';
import { CLOSE_TIMEOUT_MS, closeDrainMs } from '../reading/close-time.js';
import type { ConsumerParts } from './parts.js';

/** When a tenth of the time is left, but no more than this, the member leaves without its commit or listener, so that the group need not wait for the session to end. */
const LEAVE_RESERVE_MS = 1_500;
const SESSION_CLOSE_MS = 1_000;
/** With nothing left to commit or revoke, leaving is a courtesy that is not worth the whole time-out. */
const LEAVE_MS = 5_000;

/** Drains, commits and leaves as far as time allows. The sockets are released whatever happens. */
export async function closeConsumer(
  parts: ConsumerParts,
  { timeoutMs = CLOSE_TIMEOUT_MS, signal }: Limits,
): Promise<void> {
  const { cluster, lifecycle, active, group } = parts;
  lifecycle.beginClosing();
  stopBackgroundWork(parts);
  const onTimeout = (): Error => new TimeoutError(`The consumer did not finish closing within ${timeoutMs} ms.`);
  const giveUp = (): void => {
    warnIfOwning(parts);
    group?.member.dispatch({ type: 'quit', why: 'the consumer is being closed', reason: 'joined' });
  };
  const leaveAfterMs = timeoutMs - Math.min(timeoutMs / 10, LEAVE_RESERVE_MS);
  const lastChance = parts.subscription.isGroup ? after(leaveAfterMs, giveUp) : undefined;
  try {
    await scoped({ signals: [signal], timeoutMs, onTimeout }, (scope) =>
      active.leave(closeDrainMs(timeoutMs), () =>
        Promise.all([drainAndLeave(parts, scope), closeSessions(parts, scope)]),
      ),
    );
  } catch {
    warnIfOwning(parts);
  } finally {
    lastChance?.cancel();
    warnIfCutShort(parts, timeoutMs);
    active.reader?.halt?.('the consumer was closed');
    group?.member.stop();
    parts.pollTimer.stop();
    cluster.close('consumer');
    parts.assignment.remove(parts.assignment.all);
    await parts.deadLetters.close();
  }
}

/** After a fatal error: stops the reader and leaves the group, with no drain and no commit. */
export function haltConsumer(parts: ConsumerParts): void {
  parts.active.reader?.halt?.('the consumer has failed', parts.lifecycle.fatal);
  stopBackgroundWork(parts);
  parts.pollTimer.stop();
  parts.group?.member.dispatch({ type: 'quit', why: 'the consumer failed', reason: 'joined' });
}

function stopBackgroundWork({ fetcher, subscription, group }: ConsumerParts): void {
  fetcher.stop();
  subscription.stop();
  group?.commits.stop();
}

function warnIfOwning({ assignment, cluster }: ConsumerParts): void {
  if (assignment.size === 0) return;
  cluster.warnings.warn(
    'The consumer was closed before its last commit or listener was through, so some records may be read again.',
    {},
    // The commit that is cut short would say the same, under this name.
    'commit CLOSED',
  );
}

function warnIfCutShort({ cluster, active }: ConsumerParts, timeoutMs: number): void {
  if (!active.hasRunOutOfTime) return;
  cluster.logger.warn(
    `close() gave up on work that was still running after ${Math.round(closeDrainMs(timeoutMs))} ms, so its records will be ` +
      'read again. Give close() a longer timeoutMs.',
  );
}

async function drainAndLeave(parts: ConsumerParts, signal: AbortSignal): Promise<void> {
  const { group, assignment, active, lifecycle } = parts;
  await group?.leave('the consumer is being closed', signal, LEAVE_MS);
  // What is left was assigned by hand.
  const partitions = assignment.all;
  await active.drain(partitions);
  if (!lifecycle.fatal) await group?.commits.commitFinished(partitions);
  await group?.commits.settled();
}

async function closeSessions({ fetcher }: ConsumerParts, signal: AbortSignal): Promise<void> {
  await scoped({ signals: [signal], timeoutMs: SESSION_CLOSE_MS }, (scope) => fetcher.closeSessions(scope)).catch(
    () => undefined,
  );
}
