import type { ClockSpec } from './time-plan.js';
import type { Delay } from './timing.js';

/** A long jump may pass a million due times. After this many, the task can commit and let the event loop turn. */
const DUE_TIMES_AT_ONCE = 500;

export interface Clock {
  readonly spec: ClockSpec;
  /** All that falls due by then has been emitted, and nothing will be sent with an earlier stamp. */
  time: number;
  /** Where the inputs allow it to go. */
  target: number;
  /** Where later steps wait to go. It goes that way only to release what its `holders` hold, from one due time to the next. */
  wanted: number;
  /** The steps on its topics, or on some of them, that hold results for a later window or join. */
  readonly holders: Follower[];
}

/** A step whose stream time follows a clock. */
export interface Follower {
  readonly clock: Clock;
  readonly delay: Delay;
  readonly store: { readonly dueAt: number };
  /** Moves its stream time on. False if rows that are due by then are left for later. */
  advance(time: number): boolean;
}

/**
 * A task's clocks. They stop at every time at which a row falls due, so results come in the same order and with the
 * same stamps whether time arrives in one jump or in many.
 */
export class Clocks {
  readonly all: readonly Clock[];
  /** In the order of the program, so that a step has emitted before the time of the next one moves. */
  readonly followers: Follower[] = [];

  constructor(specs: readonly ClockSpec[]) {
    this.all = specs.map((spec) => ({ spec, time: -1, target: -1, wanted: -1, holders: [] }));
  }

  follow(follower: Follower, isHolder: boolean): void {
    this.followers.push(follower);
    for (const { spec, holders } of isHolder ? this.all : [])
      if (follower.clock.spec.topics.every((topic) => spec.topics.includes(topic))) holders.push(follower);
  }

  of(spec: ClockSpec | undefined): Clock | undefined {
    return this.all.find((clock) => clock.spec === spec);
  }

  /** Moves each clock to its target. False if that takes another call. */
  advance(): boolean {
    for (let left = DUE_TIMES_AT_ONCE; left > 0; left--) {
      this.#aimAtWanted();
      const dueAt = this.#firstDueAt();
      // Results are stamped just before their due time, since the receiver may close its own windows at that time.
      for (const clock of this.all) clock.time = Math.max(clock.time, Math.min(clock.target, dueAt - 1));
      for (const follower of this.followers) {
        const { clock, delay } = follower;
        if (!follower.advance(delay.timeAt(Math.max(clock.time, Math.min(clock.target, dueAt))))) return false;
      }
      if (dueAt === Infinity) return true;
    }
    return false;
  }

  #firstDueAt(): number {
    let first = Infinity;
    for (const follower of this.followers) {
      const dueAt = dueAtOf(follower);
      if (dueAt <= follower.clock.target && dueAt < first) first = dueAt;
    }
    return first;
  }

  #aimAtWanted(): void {
    for (const clock of this.all)
      for (const holder of clock.holders) {
        const dueAt = dueAtOf(holder);
        if (dueAt <= clock.wanted) for (const one of [clock, holder.clock]) one.target = Math.max(one.target, dueAt);
      }
  }
}

/** When the first of the results that its holders hold falls due, or `Infinity`. */
export function heldUntil({ holders }: Clock): number {
  let first = Infinity;
  for (const holder of holders) first = Math.min(first, dueAtOf(holder));
  return first;
}

function dueAtOf({ delay, store }: Follower): number {
  return delay.reachedAt(store.dueAt);
}
