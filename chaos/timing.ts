/**
 * Short, so that faults of a few seconds outlast the time-outs. On a machine that is short of CPU they would expire
 * with no fault at all, so `slowdown` stretches them all, and the faults with them.
 */
export function timing(slowdown: number) {
  return {
    commitIntervalMs: 500 * slowdown,
    heartbeatIntervalMs: 1_000 * slowdown,
    connectTimeoutMs: 3_000 * slowdown,
    brokerSessionMs: 4_000 * slowdown,
    requestTimeoutMs: 5_000 * slowdown,
    sessionTimeoutMs: 6_000 * slowdown,
    transactionTimeoutMs: 10_000 * slowdown,
    longestFaultMs: 12_000 * slowdown,
    maxPollIntervalMs: 15_000 * slowdown,
    /** `close()` gives consumers 30 s, and then producers a transaction's time-out. */
    stopWithinMs: 30_000 + 15_000 * slowdown,
    resumeWithinMs: 60_000 * slowdown,
    /** For what waits only on Kafka and the machine. */
    setUpWithinMs: 120_000 * slowdown,
  };
}

export type Timing = ReturnType<typeof timing>;
