export const CLOSE_TIMEOUT_MS = 30_000;
/** A third of the time, but no more than this, is kept for the last commit and for leaving. */
const COMMIT_RESERVE_MS = 5_000;

/** How much of a close's time-out a running handler, or a loop's body, gets. */
export function closeDrainMs(timeoutMs = CLOSE_TIMEOUT_MS): number {
  return timeoutMs - Math.min(timeoutMs / 3, COMMIT_RESERVE_MS);
}
