/** What the functions given to `process` work with. */
import type { HeadersInit } from '../../../records/headers.js';

/** The rows of one task. Under the record's own key, a row is the same however many partitions there are. */
export interface ProcessStore<Key, State> {
  /** A copy of the row, or undefined. */
  get(key: Key | string): State | undefined;
  /** With `ttlMs`, the row is deleted once that much event time has passed. Each call sets that anew. */
  put(key: Key | string, value: State, options?: { readonly ttlMs?: number }): void;
  delete(key: Key | string): void;
}

/** Give one of `at` and `afterMs`. */
export interface ScheduleOptions {
  /** In milliseconds since 1970. */
  readonly at?: number;
  /** From the time of the record or timer at hand or, on the wall clock, from now. */
  readonly afterMs?: number;
  /** Default: `'event'`. */
  readonly clock?: 'event' | 'wall';
  /** Replaces the key's timer of this name. Without names, a key has one timer for each time. */
  readonly name?: string;
}

/** A timer that has fallen due. */
export interface Timer<Key> {
  /** That of the record that set it. */
  readonly key: Key;
  readonly at: number;
  readonly clock: 'event' | 'wall';
  readonly name: string | undefined;
}

/** A result of `process`. */
export interface Forwarded<Key, Value> {
  readonly key: Key;
  readonly value: Value;
  /** Default: that of the record or timer at hand. */
  readonly timestamp?: number;
  /** Default: the record's, or none for a timer. */
  readonly headers?: HeadersInit;
}

/** It can be used until the function that got it returns. */
export interface ProcessContext<Key, Next, State, NextKey = Key> {
  readonly store: ProcessStore<Key, State>;
  readonly forward: (result: Forwarded<NextKey, Next>) => void;
  /** Has `onTimer` called once, for the key at hand. */
  readonly schedule: (timer: ScheduleOptions) => void;
  /** Takes back the timer of this name, if the key at hand has one. */
  readonly cancel: (name: string) => void;
}
