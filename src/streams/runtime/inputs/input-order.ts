import type { TopicPartition } from '../../../base/partitions.js';
import type { Entry, Processor, TaskPlace } from '../../processor/processor.js';
import { heldUntil, type Clock } from '../../time/clocks.js';
import { decodeProgress } from '../../time/commit-progress.js';
import { senderId, type Stamp } from '../../time/origin.js';
import { RunAhead } from '../../time/run-ahead.js';
import { greatest, type Watermark } from '../../time/watermarks.js';
import type { Input } from './input.js';
import { OrderedInput } from './ordered-input.js';

/** An input, and what its records wait for. */
interface RankedInput {
  readonly input: Input;
  readonly entry: Entry;
  /** The other inputs that must have got as far, and whether each wins a tie. */
  readonly rivals: readonly { readonly input: Input; readonly winsTie: boolean }[];
  /** The repartition topics with which it shares a clock. */
  readonly peers: readonly OrderedInput[];
  /** Of the repartition topics that it feeds. */
  readonly sends: readonly RunAhead[];
}

/** This task as one sender of a repartition topic that is read in order. */
interface Sending {
  readonly topic: string;
  readonly sender: number;
  readonly topics: readonly string[];
  readonly clock: Clock;
  readonly runAhead: RunAhead;
}

interface ClockInputs {
  readonly clock: Clock;
  /** The inputs that the clock follows. */
  readonly own: readonly Input[];
  /** Those, and all that they wait for. */
  readonly limits: readonly Input[];
  /** Where the other senders have got to while this task had nothing to read. */
  goal: number;
  /** Where its receivers would go, if it held no results. */
  wanted: number;
}

/** Decides which of a task's inputs goes next, and how far its clocks may move. */
export class InputOrder {
  readonly #inputs: readonly Input[];
  readonly #ranked: readonly RankedInput[];
  readonly #sendings: readonly Sending[];
  readonly #clocks: readonly ClockInputs[];
  #watermarks: ReadonlyMap<string, Watermark> = new Map();

  constructor({ topology: { timePlan }, partition }: TaskPlace, inputs: readonly Input[], processor: Processor) {
    const waitsFor = (input: Input, other: Input): boolean => timePlan.waitsFor(input.source.topic, other.source.topic);
    this.#inputs = inputs;
    this.#clocks = processor.clocks.all.map((clock) => {
      const own = inputs.filter(({ source }) => clock.spec.topics.includes(source.topic));
      const committed = own.map((input) => decodeProgress(input.committedMetadata, input.committed).clocks);
      clock.time = clock.target = greatest(committed.map((clocks) => clocks.get(clock.spec.id) ?? -1));
      const limits = inputs.filter((other) => own.some((one) => one === other || waitsFor(one, other)));
      return { clock, own, limits, goal: -1, wanted: -1 };
    });
    this.#sendings = [...timePlan.ordered.values()].flat().flatMap((feeder) => {
      const clock = processor.clocks.of(timePlan.clockOf(feeder));
      if (!clock) return [];
      const { topic, index, timing } = feeder;
      return {
        topic,
        sender: senderId(index, partition),
        topics: timing.topics,
        clock,
        runAhead: new RunAhead(clock.time),
      };
    });
    this.#ranked = inputs.map((input, rank) => ({
      input,
      entry: processor.entryOf(input.source),
      rivals: inputs.flatMap((other, at) => (waitsFor(input, other) ? { input: other, winsTie: at < rank } : [])),
      peers: inputs
        .filter((other) => other instanceof OrderedInput)
        .filter(
          (other) =>
            waitsFor(input, other) && this.#clocks.some(({ own }) => own.includes(input) && own.includes(other)),
        ),
      sends: this.#sendings.filter(({ topics }) => topics.includes(input.source.topic)).map(({ runAhead }) => runAhead),
    }));
  }

  get isHeld(): boolean {
    return this.#ranked.some(({ input, sends }) => input.head && isTooFar(sends));
  }

  /** The partitions that hold this task back, as far as it knows. */
  get awaited(): TopicPartition[] {
    const slowestOf = (topic: string) => this.#watermarks.get(topic)?.slowest ?? [];
    const behind = this.#inputs.filter(
      (input) => (input instanceof OrderedInput ? !input.head : input.isEmpty) && !input.isIdle,
    );
    return [
      ...behind.flatMap((input) =>
        input instanceof OrderedInput ? slowestOf(input.source.topic) : input.assigned.state,
      ),
      ...this.#sendings.flatMap(({ topic, runAhead }) => (runAhead.isTooFar ? slowestOf(topic) : [])),
    ];
  }

  /** An input whose head may be processed now. */
  next(): RankedInput | undefined {
    for (const ranked of this.#ranked)
      if (ranked.input.head && !isTooFar(ranked.sends) && this.#isFirst(ranked)) return ranked;
    return undefined;
  }

  /** Sets the clocks' targets. Returns whether any is behind its target. */
  aimClocks(): boolean {
    let isBehind = false;
    for (const inputs of this.#clocks) {
      const { clock, own, goal, wanted } = inputs;
      let target = goal;
      for (const input of own) target = Math.max(target, input.floor);
      target = this.#allow(inputs, target);
      if (target > clock.target) clock.target = target;
      clock.wanted = wanted > target ? this.#allow(inputs, wanted) : target;
      isBehind ||= clock.time < clock.target || heldUntil(clock) <= clock.wanted;
    }
    return isBehind;
  }

  sent(topic: string, { sender, progress }: Stamp, bytes: number): void {
    for (const sending of this.#sendings)
      if (sending.sender === sender && sending.topic === topic) sending.runAhead.sent(progress, bytes);
  }

  noteReceived(watermarks: ReadonlyMap<string, Watermark>): void {
    this.#watermarks = watermarks;
    for (const { topic, sender, clock, runAhead } of this.#sendings) {
      const watermark = watermarks.get(topic);
      if (!watermark) continue;
      runAhead.received(watermark.received, watermark.senders.length);
      const goal = watermark.senders.find(({ id }) => id === sender)?.goal ?? -1;
      for (const inputs of this.#clocks.filter((one) => one.clock === clock)) {
        inputs.goal = Math.max(inputs.goal, goal);
        inputs.wanted = Math.max(inputs.wanted, watermark.wanted);
      }
    }
  }

  /** How far towards `wish` the inputs let the clock go. */
  #allow({ own, limits }: ClockInputs, wish: number): number {
    let time = wish;
    for (const input of limits) if (input.floor < time && !this.#isIdle(input)) time = input.floor;
    let allowed = time;
    for (const input of own) if (input instanceof OrderedInput) allowed = Math.min(allowed, input.allow(time));
    return allowed;
  }

  #isFirst({ input: own, rivals, peers }: RankedInput): boolean {
    for (const peer of peers) if (peer.heldUntil <= own.floor && peer.floor < own.floor) return false;
    for (const { input, winsTie } of rivals) {
      const isEarlier = input.floor < own.floor || (winsTie && input.floor === own.floor);
      if (isEarlier && !this.#isIdle(input)) return false;
    }
    return true;
  }

  /** That a repartition topic's senders were idle at the last snapshot says nothing of records written since. */
  #isIdle(input: Input): boolean {
    if (!input.isIdle || !(input instanceof OrderedInput)) return input.isIdle;
    return this.#inputs.every(({ head, listedEnd }) => !head || head.offset < listedEnd);
  }
}

function isTooFar(sends: readonly RunAhead[]): boolean {
  for (const runAhead of sends) if (runAhead.isTooFar) return true;
  return false;
}
