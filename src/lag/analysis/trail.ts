import type { Backlog } from '../sampling/backlog.js';

/** However short the interval, a window holds about this many steps at most. */
const MAX_STEPS = 60;
/** The first step is a little over a window old. One that is older than this many came before a gap in the samples. */
const RECENT_WINDOWS = 1.5;

/** One group in one partition, at one sample. */
export interface Step {
  readonly time: number;
  readonly committed: number;
  /** The committed offset, and what is finished beyond it. */
  readonly done: number;
  readonly start: number;
  readonly stable: number;
  readonly end: number;
  /** How far the group could read: `stable` or `end`. */
  readonly readable: number;
  readonly lag: number;
  /** Why the lag may hold no record at all. */
  readonly doubt: 'marker' | 'aborted' | null;
  readonly seconds: number | null;
  readonly isEstimate: boolean;
  readonly retry: Backlog['retry'];
  /** The group has no member, or has settled with none on this partition. */
  readonly isUnattended: boolean;
  /** Its members have all left. */
  readonly isDeserted: boolean;
}

/** The last window of a group's progress in one partition. Its first step is the latest that is a window old. */
export class Trail {
  readonly steps: Step[];
  readonly windowMs: number;
  first: Step;
  last: Step;

  constructor(step: Step, windowMs: number) {
    this.steps = [step];
    this.windowMs = windowMs;
    this.first = this.last = step;
  }

  get seconds(): number {
    return (this.last.time - this.first.time) / 1000;
  }

  get isFull(): boolean {
    return this.last.time - this.first.time >= this.windowMs;
  }

  get isStill(): boolean {
    return this.last.committed === this.first.committed;
  }

  /** The oldest unread record is older than the window. */
  get isOld(): boolean {
    return (this.last.seconds ?? 0) * 1000 >= this.windowMs;
  }

  /** Within the window it was caught up, or its commit has passed what was the end. */
  get isKeepingUp(): boolean {
    const { time, committed } = this.last;
    const since = this.isOld ? time - RECENT_WINDOWS * this.windowMs : -Infinity;
    return this.steps.some((step) => step.time >= since && (step.lag === 0 || committed >= step.readable));
  }

  add(step: Step): void {
    const { steps } = this;
    if (this.last.time - (steps.at(-2)?.time ?? -Infinity) < this.windowMs / MAX_STEPS) steps.pop();
    steps.push((this.last = step));
    while (step.time - (steps[1]?.time ?? step.time) >= this.windowMs) steps.shift();
    this.first = steps[0] ?? step;
  }

  /** Growth a second. A jump back, as at a rewind, is left out. Null until there are two steps. */
  rate(of: 'done' | 'start' | 'end'): number | null {
    if (this.seconds <= 0) return null;
    const growth = this.steps.reduce(
      (all, step, index) => all + Math.max(0, step[of] - (this.steps[index - 1] ?? step)[of]),
      0,
    );
    return growth / this.seconds;
  }
}
