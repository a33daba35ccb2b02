/** How a node's event time follows from the progress of the topics that it comes from. */

/**
 * A step that holds results back emits them with timestamps that lie behind its input's progress. Later steps count
 * time by this much slower, so that those results are not late there.
 */
export interface Delay {
  /** The earliest timestamp that can still come once the input's progress is `progress`. */
  timeAt(progress: number): number;
  /** The least progress at which `timeAt` gives `time` or more. */
  reachedAt(time: number): number;
}

/** A step whose results come later than its records. What reads them decides how exact their timing must be. */
export interface Holder {
  /** A window or a join reads its results. */
  feedsEventTime: boolean;
}

export interface Timing {
  /** The topics whose progress moves the node's time. A table that it was joined with is not among them. */
  readonly topics: readonly string[];
  readonly delay: Delay;
  /** The holders that its records have passed. */
  readonly holders: readonly Holder[];
}

export const NO_DELAY: Delay = { timeAt: (progress) => progress, reachedAt: (time) => time };

export function timingOf(...topics: string[]): Timing {
  return { topics, delay: NO_DELAY, holders: [] };
}

/** Timestamps lie up to `ms` behind, but never before the next multiple of `alignMs`, where a window starts. */
export function delayOf(ms: number, alignMs = 1): Delay {
  return {
    timeAt: (progress) => Math.ceil((progress - ms) / alignMs) * alignMs,
    reachedAt: (time) => (Math.ceil(time / alignMs) - 1) * alignMs + 1 + ms,
  };
}

/** The timing of a holder's results. */
export function heldBy(input: Timing, holder: Holder, own: Delay): Timing {
  const delay: Delay = {
    timeAt: (progress) => own.timeAt(input.delay.timeAt(progress)),
    reachedAt: (time) => input.delay.reachedAt(own.reachedAt(time)),
  };
  return { topics: input.topics, delay: own === NO_DELAY ? input.delay : delay, holders: [...input.holders, holder] };
}

/** The timing of several nodes together, which is that of the most delayed. */
export function slowest(timings: readonly Timing[]): Timing {
  const delays = timings.map(({ delay }) => delay).filter((delay) => delay !== NO_DELAY);
  const delay: Delay = {
    timeAt: (progress) => Math.min(progress, ...delays.map((one) => one.timeAt(progress))),
    reachedAt: (time) => Math.max(time, ...delays.map((one) => one.reachedAt(time))),
  };
  return {
    topics: [...new Set(timings.flatMap(({ topics }) => topics))],
    delay: delays.length === 0 ? NO_DELAY : delay,
    holders: timings.flatMap(({ holders }) => holders),
  };
}
