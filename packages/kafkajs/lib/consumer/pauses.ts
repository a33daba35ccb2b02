import type { TopicPartition } from '../../../../src/base/partitions.js';
import type { AssignedPartition } from '../../../../src/reading/assignment.js';
import type { Selection } from './arguments.js';

/** What the user has paused, whether it is assigned or not. So a pause outlives a rebalance. */
export class Pauses {
  readonly #topics = new Map<string, { readonly isPaused: boolean; readonly partitions: Map<number, boolean> }>();
  readonly #assigned: () => readonly AssignedPartition[];

  constructor(assigned: () => readonly AssignedPartition[]) {
    this.#assigned = assigned;
  }

  includes({ topic, partition }: TopicPartition): boolean {
    const entry = this.#topics.get(topic);
    return entry?.partitions.get(partition) ?? entry?.isPaused ?? false;
  }

  set(selections: readonly Selection[], isPaused: boolean): void {
    for (const { topic, partitions } of selections) {
      const entry = partitions
        ? (this.#topics.get(topic) ?? { isPaused: false, partitions: new Map<number, boolean>() })
        : { isPaused, partitions: new Map<number, boolean>() };
      for (const partition of partitions ?? []) entry.partitions.set(partition, isPaused);
      this.#topics.set(topic, entry);
    }
    this.apply();
  }

  /** A handler's `pause`. */
  pauserOf({ topic, partition }: TopicPartition): () => () => void {
    return () => {
      const selections = [{ topic, partitions: [partition] }];
      this.set(selections, true);
      return () => this.set(selections, false);
    };
  }

  /** Call when partitions have been assigned. */
  apply(): void {
    for (const partition of this.#assigned()) {
      if (this.includes(partition)) partition.hold('paused');
      else partition.release('paused');
    }
  }
}
