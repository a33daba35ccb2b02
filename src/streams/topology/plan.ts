import type { Definition } from './definition.js';

/** What a program needs of Kafka. It is plain data, made without asking a broker. */
export interface Plan {
  readonly applicationId: string;
  readonly subtopologies: readonly Subtopology[];
  /** In the order of the program, so each comes after those that feed it. */
  readonly repartitions: readonly Repartition[];
  readonly copartitions: readonly Copartition[];
}

/** A task is partition N of all these topics that have one. No topic is in two subtopologies. */
export interface Subtopology {
  readonly topics: readonly string[];
  readonly stores: readonly StorePlan[];
}

export interface StorePlan {
  readonly name: string;
  /** It has a partition for each task of the subtopology. */
  readonly changelog: string;
  /** Set where rows expire by event time. */
  readonly retentionMs?: number | undefined;
  readonly definition?: Definition | undefined;
}

export interface Repartition {
  readonly topic: string;
  /** The topics whose records end up in it. */
  readonly upstream: readonly string[];
}

/** Topics that must have the same number of partitions, since a stateful step expects a key in one task. */
export interface Copartition {
  /** That step's name. */
  readonly name: string;
  readonly topics: readonly string[];
}

export function storesOf({ subtopologies }: Plan): StorePlan[] {
  return subtopologies.flatMap(({ stores }) => stores);
}
