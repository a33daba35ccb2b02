/** Why a restore starts where it does. With any reason but `'resumed'`, it reads the whole changelog. */
export type RestoreReason = 'resumed' | 'missing' | 'damaged' | 'topic-changed' | 'out-of-range' | 'expired';

/** How far one partition of a store has got in reading its changelog. */
export interface RestoreEvent {
  readonly store: string;
  /** The changelog. */
  readonly topic: string;
  readonly partition: number;
  readonly phase: 'start' | 'progress' | 'end';
  readonly reason: RestoreReason;
  readonly startOffset: bigint;
  /** The next offset to read. All before it is in the state folder. */
  readonly offset: bigint;
  readonly endOffset: bigint;
  /** The records read since the start. */
  readonly restored: number;
}

/** What each partition of a store last said of its restore. */
export class RestoreProgress {
  readonly #latest = new Map<string, RestoreEvent>();

  readonly note = (event: RestoreEvent): void => void this.#latest.set(`${event.partition} ${event.store}`, event);

  /** Undefined until its restore has begun. */
  of(store: string, partition: number, isRestored: boolean): RestoreEvent | undefined {
    const event = this.#latest.get(`${partition} ${store}`);
    // That would be the end of an earlier task's restore.
    return event?.phase === 'end' && !isRestored ? undefined : event;
  }
}
