import { createHash } from 'node:crypto';
import type { Hole } from './proxy.js';
import type { Timing } from './timing.js';

export const PRODUCER = 'producer';
export const BROKERS = [1, 2, 3];

export type Fault =
  | { readonly kind: 'kill-broker' | 'stop-broker' | 'pause-broker'; readonly broker: number; readonly forMs: number }
  | {
      readonly kind: `${'kill' | 'stop' | 'pause'}-consumer` | `${'kill' | 'pause'}-producer`;
      readonly client: string;
      readonly forMs: number;
      /** Whether a process that ends comes back without its state folder. */
      readonly losesState: boolean;
    }
  | { readonly kind: 'move-leaders' | `move-${'group' | 'transaction'}-coordinators` | 'add-partition' }
  | ({ readonly kind: 'black-hole'; readonly forMs: number } & Hole);

/** A fault, and how long after the one before it begins. Faults overlap. */
export interface Step {
  readonly afterMs: number;
  readonly fault: Fault;
}

/** A broker takes so long to start that a round has just these, however many decks it has. */
const BROKER_RESTARTS = ['kill-broker', 'stop-broker'] as const;

/** Faults are dealt, not drawn, so that even a short run has every kind. */
const DECK: Record<Exclude<Fault['kind'], (typeof BROKER_RESTARTS)[number]>, number> = {
  'pause-broker': 2,
  'kill-consumer': 2,
  'stop-consumer': 1,
  'pause-consumer': 3,
  'kill-producer': 1,
  'pause-producer': 1,
  'move-leaders': 2,
  'move-group-coordinators': 2,
  'move-transaction-coordinators': 1,
  'black-hole': 7,
  'add-partition': 1,
};

export interface ScheduleOptions {
  readonly seed: number;
  readonly rounds: number;
  /** In each round. */
  readonly decks: number;
  readonly consumers: number;
  /** The mean time from one fault to the next. */
  readonly gapMs: number;
  readonly timing: Timing;
}

export function consumerNames(count: number): string[] {
  return Array.from({ length: count }, (_, index) => `consumer-${index + 1}`);
}

/** The steps of each round. The same options give the same schedule. */
export function schedule({ seed, rounds, decks, consumers, gapMs, timing }: ScheduleOptions): Step[][] {
  const dice = new Dice(seed);
  const nextConsumer = dice.dealer(consumerNames(consumers));
  const kinds = Object.entries(DECK).flatMap(([kind, count]) =>
    Array<string>(count * decks).fill(kind),
  ) as Fault['kind'][];
  return Array.from({ length: rounds }, () =>
    dice.shuffled([...BROKER_RESTARTS, ...kinds]).map((kind) => ({
      afterMs: dice.between(0, 2 * gapMs),
      fault: faultOf(kind, dice, nextConsumer, timing),
    })),
  );
}

function faultOf(kind: Fault['kind'], dice: Dice, nextConsumer: () => string, { longestFaultMs }: Timing): Fault {
  // Most are over before any time-out. The others straddle those for requests, sessions and transactions.
  const isLong = dice.between(0, 3) === 0;
  const forMs = isLong ? dice.between(longestFaultMs / 3, longestFaultMs) : dice.between(300, longestFaultMs / 6);
  switch (kind) {
    case 'kill-broker':
    case 'stop-broker':
      // It takes a broker long enough to start.
      return { kind, broker: dice.pick(BROKERS), forMs: dice.between(0, 2_000) };
    case 'pause-broker':
      return { kind, broker: dice.pick(BROKERS), forMs };
    case 'kill-consumer':
    case 'stop-consumer':
    case 'pause-consumer':
      return {
        kind,
        client: nextConsumer(),
        forMs,
        losesState: kind !== 'pause-consumer' && dice.between(0, 3) === 0,
      };
    case 'kill-producer':
    case 'pause-producer':
      return { kind, client: PRODUCER, forMs, losesState: false };
    case 'black-hole': {
      const [client, broker] = [dice.between(0, 4) === 0 ? PRODUCER : nextConsumer(), dice.pick(BROKERS)];
      const between = dice.pick([{ client }, { broker }, { client, broker }]);
      return { kind, forMs, mode: dice.pick(['split', 'stall', 'deaf', 'drop'] as const), ...between };
    }
    default:
      return { kind };
  }
}

class Dice {
  readonly #seed: number;
  #throws = 0;

  constructor(seed: number) {
    this.#seed = seed;
  }

  /** `to` is left out. */
  between(from: number, to: number): number {
    const bits = createHash('sha256').update(`${this.#seed} ${this.#throws++}`).digest().readUInt32BE();
    return from + Math.floor((bits / 2 ** 32) * (to - from));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length)] as T;
  }

  /** Gives every item once before it gives any again, so that faults do not queue up at one process. */
  dealer<T>(items: readonly T[]): () => T {
    const left: T[] = [];
    return () => {
      if (left.length === 0) left.push(...this.shuffled(items));
      return left.pop() as T;
    };
  }

  shuffled<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.between(0, left.length), 1));
  }
}
