import type { LogOffsets } from './logs.js';
import type { Backlog } from './backlog.js';
import type { Scan } from './scan.js';

/**
 * What a share group has yet to finish of one partition, from the broker's count.
 *
 * The broker does not say which records are finished, and its start offset trails the last acknowledgement. So the
 * oldest unfinished record lies between that offset and where it would be if the finished ones all came first.
 */
export function shareBacklogOf(
  startOffset: bigint,
  counted: bigint,
  log: LogOffsets,
  scan: (from: bigint) => Scan,
): Backlog {
  const earliest = startOffset < log.start ? log.start : startOffset;
  const room = earliest < log.end ? log.end - earliest : 0n;
  // The broker goes on counting deleted records until a member fetches.
  const lag = counted < room ? counted : room;
  const head = scan(log.end - lag);
  return {
    lost: startOffset < log.start ? Number(counted - lag) : 0,
    unfinished: 0,
    finishedAhead: 0,
    waitingForRetry: 0,
    retry: undefined,
    head,
    tail: head,
    share: { lag: Number(lag), earliest: lag === 0n ? head : scan(earliest) },
  };
}
