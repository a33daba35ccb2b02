import type { Broker } from './broker.js';
import type { ContenderName } from './contenders.js';
import type { Section } from './results.js';

export interface Settings {
  /** In place of the workload's own count. */
  readonly records?: number;
  readonly runs: number;
  /** How long after its first record a run may stop short of the topic's end. */
  readonly seconds: number;
  /** Default: all that a comparison has. */
  readonly readers?: readonly ContenderName[];
  /** Where the broker keeps the workloads. Default: in .cache/. */
  readonly data?: string;
}

/** Measures one thing and prints its results. */
export type Scenario = (settings: Settings) => Promise<void>;

/** A scenario whose results are kept, and judged in targets.ts. All of them share one broker. */
export type Comparison = (broker: Broker, settings: Settings) => Promise<Omit<Section, 'name'>>;
