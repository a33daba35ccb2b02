import type { Window } from '../../record.js';
import type { Delay } from '../../time/timing.js';
import type { Definition } from '../../topology/definition.js';
import type { Aggregate, Fold } from '../aggregation/fold.js';

/** The rules of one kind of window. All times are stream time. */
export interface Windowing {
  readonly definition: Definition;
  readonly retentionMs: number;
  readonly graceMs: number;
  /** How far the timestamp of a final result, or of a tombstone, may lie behind the time just before it. */
  readonly delay: Delay;
  /** From then on the window takes no record. */
  closesAt(window: Window): number;
  /** Then it is deleted. Never before it closes. */
  expiresAt(window: Window): number;
  /** Places a record. False if it came too late for every window. */
  place(timestamp: number, windows: KeyWindows): boolean;
}

/** The windows of the key of the record that is being placed. */
export interface KeyWindows {
  readonly fold: Fold;
  /** The stream time that decides whether a window is closed. It includes that record. */
  readonly closingTime: number;
  /** Those that start from `from` to `to`, both included, in that order. Not for hopping windows. */
  between(from: number, to: number): Window[];
  /** The last one that starts before then. Not for hopping windows. */
  before(time: number): Window | undefined;
  get(window: Window): Aggregate | undefined;
  /** An aggregate that shares nothing with this one. */
  copy(aggregate: Aggregate): Aggregate;
  /** Adds the record to the aggregate. */
  add(window: Window, aggregate: Aggregate): void;
  /** Stores the aggregate of a window that is open, and emits its result. */
  put(window: Window, aggregate: Aggregate): void;
  /** Deletes the sessions, emits their tombstones, and returns an aggregate with their states as one. */
  takeOver(sessions: readonly Window[], merged: Window): Aggregate;
}
