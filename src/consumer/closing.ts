import { after } from '../base/clock.js';
import { TimeoutError } from '../base/errors.js';
import { scoped } from '../base/wait.js';
import type { Runtime } from './runtime.js';

/** The rest of the time is kept for the last commit and for leaving. */
const SHARE_FOR_DRAINING = 2 / 3;
/** Then a commit or a listener is given up on, so that the group need not wait for the session to end. */
const SHARE_BEFORE_LEAVING = 9 / 10;
const SESSION_CLOSE_MS = 1_000;
/** With nothing left to commit or hand over, leaving is a courtesy that is not worth the whole time-out. */
const LEAVE_MS = 5_000;
/** A handler that waits for `close` cannot be told from a slow one. By now, it is worth a hint. */
const HINT_AFTER_MS = 3_000;

/** Drains, commits and leaves as far as time allows. The sockets are released whatever happens. */
export async function closeConsumer(
  runtime: Runtime,
  timeoutMs: number,
  signal: AbortSignal | undefined,
): Promise<void> {
  const { cluster, lifecycle, drain, group } = runtime;
  lifecycle.beginClosing();
  runtime.stopFetching();
  const onTimeout = (): Error => new TimeoutError(`The consumer did not finish closing within ${timeoutMs} ms.`);
  const giveUp = (): void => {
    warnIfOwning(runtime);
    group?.member.dispatch({ type: 'quit', why: 'the consumer is being closed', reason: 'joined' });
  };
  const lastChance = runtime.subscription.isGroup ? after(timeoutMs * SHARE_BEFORE_LEAVING, giveUp) : undefined;
  const hint = after(HINT_AFTER_MS, () => warnIfHandling(runtime));
  try {
    await scoped({ signals: [signal], timeoutMs, onTimeout }, (scope) =>
      drain.hurried(timeoutMs * SHARE_FOR_DRAINING, () =>
        Promise.all([letGo(runtime, scope), closeSessions(runtime, scope)]),
      ),
    );
  } catch {
    warnIfOwning(runtime);
  } finally {
    lastChance?.cancel();
    hint.cancel();
    drain.run?.halt('the consumer was closed');
    group?.stop();
    runtime.pollTimer.stop();
    cluster.close('consumer');
    runtime.drop(runtime.assignment.all);
    await runtime.deadLetters.close();
  }
}

function warnIfOwning({ assignment, cluster }: Runtime): void {
  if (assignment.all.length === 0) return;
  cluster.logger.warn(
    'The consumer was closed before its last commit or listener was through, so some records may be read again.',
  );
}

function warnIfHandling({ assignment, cluster, drain }: Runtime): void {
  if (!drain.run?.isBusyWith(assignment.all)) return;
  cluster.logger.warn(
    'close() is waiting for a handler, for up to drainTimeoutMs. If that handler awaits close(), each waits for the ' +
      'other, and its record will be read again: call void consumer.close() there, or abort the signal of run().',
  );
}

async function letGo(runtime: Runtime, signal: AbortSignal): Promise<void> {
  const { group, assignment, drain, lifecycle } = runtime;
  await group?.leave('the consumer is being closed', signal, LEAVE_MS);
  // What is left was assigned by hand.
  const partitions = assignment.all;
  await drain.wait(partitions);
  if (!lifecycle.fatal) await group?.commits.commitFinished(partitions);
  await group?.commits.settled();
}

async function closeSessions({ fetcher }: Runtime, signal: AbortSignal): Promise<void> {
  await scoped({ signals: [signal], timeoutMs: SESSION_CLOSE_MS }, (scope) => fetcher.closeSessions(scope)).catch(
    () => undefined,
  );
}
