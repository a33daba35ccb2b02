/**
 * Which repartition topics are read in the order of event time, and which clocks each task keeps.
 *
 * A partition's progress is the greatest event time read from it. Every record in a repartition topic is stamped with
 * the progress of the task that sent it, and the task that receives it sorts by those stamps. So a step sees the
 * records of all upstream partitions in one order, however fast each was read, and its time at a record is that of
 * the record's own input partition. docs/internals/architecture.md has an example.
 */
import type { Subtopology } from '../topology/plan.js';
import { hashOf } from './origin.js';
import { NO_DELAY, type Holder, type Timing } from './timing.js';

/** One of the nodes that write to a repartition topic. Each task that runs it is a sender. */
export interface Feeder {
  readonly topic: string;
  readonly index: number;
  readonly timing: Timing;
}

/** Whether some of its records wait in windows until time moves on. */
export function holdsResults({ timing }: Feeder): boolean {
  return timing.delay !== NO_DELAY;
}

/** The progress of some of a task's topics together. */
export interface ClockSpec {
  /** Names it in a commit's metadata. */
  readonly id: number;
  readonly topics: readonly string[];
}

/** A step with windows. */
export interface TimedStep extends Holder {
  readonly input: Timing;
  /** Some of its results come only when time moves on. */
  readonly holdsResults: boolean;
  /** Its time must have moved, and what fell due be done, before it gets a record. */
  readonly followsClock?: boolean;
}

export interface TimeNeeds {
  readonly subtopologies: readonly Subtopology[];
  /** In the order of the program. */
  readonly feeders: readonly Feeder[];
  readonly steps: readonly TimedStep[];
  /** The topics that windows and joins read. */
  readonly timedTopics: ReadonlySet<string>;
}

export class TimePlan {
  /** The feeders of each repartition topic that is read in order. Each topic comes after those that feed it. */
  readonly ordered = new Map<string, Feeder[]>();
  readonly #needs: TimeNeeds;
  readonly #clocks = new Map<Feeder | TimedStep, ClockSpec>();
  /** The ordered topics that are fed by the very tasks that read them, in the order of the program. */
  readonly #circular: readonly string[];

  constructor(needs: TimeNeeds) {
    this.#needs = needs;
    const timed = new Set(needs.timedTopics);
    for (const { topic, timing } of needs.feeders.toReversed())
      if (timed.has(topic)) for (const upstream of timing.topics) timed.add(upstream);
    for (const feeder of needs.feeders.filter(({ topic }) => timed.has(topic))) {
      this.ordered.set(feeder.topic, [...(this.ordered.get(feeder.topic) ?? []), feeder]);
      this.#addClock(feeder, feeder.timing);
    }
    for (const step of needs.steps) {
      const { topics, delay } = step.input;
      if (
        step.followsClock === true ||
        step.feedsEventTime ||
        delay !== NO_DELAY ||
        topics.some((topic) => this.ordered.has(topic))
      )
        this.#addClock(step, step.input);
    }
    this.#circular = [...this.ordered.keys()].filter((topic) => this.upstreamOf(topic).has(topic));
  }

  /** Undefined for a feeder whose topic is read as it arrives, and for a step whose own records move its time. */
  clockOf(user: Feeder | TimedStep): ClockSpec | undefined {
    return this.#clocks.get(user);
  }

  /** The clocks that follow any of these topics. */
  clocksOn(topics: readonly string[]): ClockSpec[] {
    return [...new Set(this.#clocks.values())].filter((clock) => clock.topics.some((topic) => topics.includes(topic)));
  }

  /** Whether a task holds a record of `topic` until `other` has got as far. It cannot wait for its own output. */
  waitsFor(topic: string, other: string): boolean {
    return topic !== other && this.#circular.indexOf(other) <= this.#circular.indexOf(topic);
  }

  /** Whether a later step takes its time both from this clock and from another topic. */
  meets(clock: ClockSpec, topic: string): boolean {
    const inputsOf = (topics: readonly string[]): string[] =>
      topics.flatMap((one) => [one, ...(this.ordered.get(one) ?? []).flatMap(({ timing }) => inputsOf(timing.topics))]);
    const own = inputsOf(clock.topics);
    const hasBoth = (inputs: string[]): boolean => [topic, ...own].every((one) => inputs.includes(one));
    return !own.includes(topic) && [...this.#clocks.values()].some(({ topics }) => hasBoth(inputsOf(topics)));
  }

  /** All the topics of the tasks that feed this topic, directly or through other tasks. */
  upstreamOf(topic: string): Set<string> {
    const { subtopologies } = this.#needs;
    const feeding = (fed: string): string[] =>
      subtopologies
        .filter(({ topics }) => this.ordered.get(fed)?.some(({ timing }) => topics.includes(timing.topics[0] ?? '')))
        .flatMap(({ topics }) => topics);
    const found = new Set(feeding(topic));
    for (const upstream of found) for (const further of feeding(upstream)) found.add(further);
    return found;
  }

  #addClock(user: Feeder | TimedStep, { topics }: Timing): void {
    const id = hashOf(topics.toSorted().join());
    this.#clocks.set(user, [...this.#clocks.values()].find((clock) => clock.id === id) ?? { id, topics });
  }
}
