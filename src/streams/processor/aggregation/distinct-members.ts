/**
 * The members that `countDistinct` has seen in a stream, each a row of a second store. An aggregate holds only their
 * number and the name of their set. docs/internals/formats.md describes the rows.
 */
import { changed, type AnyRecord, type Window } from '../../record.js';
import { decodeValue, encodeValue, type Encoded } from '../../store/encoding.js';
import type { KeyFormat } from '../../store/key-format.js';
import { byteId, listOf, membersOf } from '../../store/sorted-lists.js';
import type { Store } from '../../store/store.js';
import type { TaskContext } from '../operator.js';
import { inStep } from '../processing-error.js';
import type { Windowing } from '../windows/windowing.js';
import { TALLIES, type Tally } from './aggregators.js';
import type { Distinct } from './fold.js';

/** The row that counts the sets that have been made. */
const SETS_ID = 'sets';
/** Starts the id of the row that has a set's window, and falls due when that expires. */
const EXPIRY = 'x';
const MEMBERS_AT_ONCE = 100;
/** The row that says how far a merge of sessions has got. It is due at once. */
const MERGE_ID = 'merge';

/** A set whose members are yet to join those of the aggregator with this label, and the last that has. */
type Move = [label: string, set: string, after?: string];
type Merge = [session: string, moves: Move[]];

/** The first and the last time at which a member was seen in one stretch of time. */
type Seen = [first: number, last: number];

export class DistinctMembers {
  readonly #task: TaskContext;
  readonly #store: Store<Encoded>;
  readonly #step: { readonly name: string; readonly keys: KeyFormat };
  readonly #distincts: readonly Distinct[];
  readonly #windowing: Windowing | undefined;
  /** Of sliding windows: how many instants each holds. */
  readonly #stretchMs: number | undefined;
  /** The set that is being deleted, and how far that has got. */
  #expiring: { readonly id: string; readonly last: string | undefined } | undefined;

  constructor(
    task: TaskContext,
    store: Store<Encoded>,
    step: { readonly name: string; readonly keys: KeyFormat },
    distincts: readonly Distinct[],
    windowing?: Windowing,
  ) {
    this.#task = task;
    this.#store = store;
    this.#step = step;
    this.#distincts = distincts;
    this.#windowing = windowing;
    const definition = windowing?.definition;
    this.#stretchMs = definition?.kind === 'sliding' ? definition.timeDifferenceMs + 1 : undefined;
  }

  /**
   * Returns the record with the tallies that follow from it, which is what the aggregators take. They touch no store
   * themselves, since they may be given a record again to undo a later one.
   */
  tally(key: string, states: unknown, record: AnyRecord, window?: Window): AnyRecord {
    const tallies = new Map<object, Tally>();
    for (const distinct of this.#distincts) {
      const before = (states as Tally[])[distinct.index] ?? [0];
      const member = this.#memberOf(distinct, record);
      const stretchMs = this.#stretchMs;
      tallies.set(
        distinct.memberOf,
        window && stretchMs
          ? [before[0] + (member === null || this.#isSeen(distinct, key, member, window, stretchMs) ? 0 : 1)]
          : this.#add(before, member, window),
      );
    }
    return Object.assign(changed(record, record.key, record.value), { [TALLIES]: tallies });
  }

  /**
   * Call it once a record is in all its windows. Sliding windows are too many to have a set each, so they share one
   * for each stretch of time as long as a window.
   */
  placed(key: string, record: AnyRecord): void {
    const stretchMs = this.#stretchMs;
    if (!stretchMs) return;
    const { timestamp } = record;
    const stretch = Math.floor(timestamp / stretchMs);
    const lastStart = (stretch + 1) * stretchMs - 1;
    for (const distinct of this.#distincts) {
      const member = this.#memberOf(distinct, record);
      if (member === null) continue;
      const set = this.#setOfStretch(distinct, key, stretch);
      const [first, last] = this.#seen(set, member) ?? [timestamp, timestamp];
      this.#store.put(listOf(set) + member, encodeValue([Math.min(first, timestamp), Math.max(last, timestamp)]));
      this.#keepFor(set, { start: lastStart, end: lastStart + stretchMs - 1 });
    }
  }

  /**
   * Gives the merged states of two sessions their tallies. The smaller set moves, so no member moves often. What is
   * too much for one record is left for `continueMerge`.
   */
  merge(session: string, merged: unknown, earlier: unknown, later: unknown): void {
    const moves: Move[] = [];
    for (const { index, label } of this.#distincts) {
      const [a = [0], b = [0]] = [earlier, later].map((states) => (states as Tally[])[index]);
      const [[, small], large] = a[0] < b[0] ? [a, b] : [b, a];
      (merged as Tally[])[index] = large;
      if (small === undefined) continue;
      this.#store.delete(EXPIRY + small);
      moves.push(...this.#move(merged, [label, small]));
    }
    if (moves.length === 0) return;
    this.#store.put(MERGE_ID, encodeValue([session, moves]), 0);
    this.#task.continueLater();
  }

  /** The id of the session whose tallies still lack members, if there is one. */
  get merging(): string | undefined {
    return this.#merge?.[0];
  }

  /** Moves some more members into that session's states. Returns whether all have moved. */
  continueMerge(states: unknown): boolean {
    const [session, moves = []] = this.#merge ?? [];
    const rest = moves.flatMap((move) => this.#move(states, move));
    if (rest.length === 0) this.#store.delete(MERGE_ID);
    else this.#store.put(MERGE_ID, encodeValue([session, rest]), 0);
    return rest.length === 0;
  }

  closeDue(streamTime: number): void {
    this.#task.forEachDue(this.#store, streamTime, (id) => {
      const store = this.#store;
      const encoded = store.get(id) ?? '';
      // The program may have been edited since the row got its due time.
      const expiresAt = this.#windowing?.expiresAt(decodeValue(encoded) as Window) ?? 0;
      if (expiresAt > streamTime) return store.put(id, encoded, expiresAt);
      const list = listOf(id.slice(EXPIRY.length));
      const after = this.#expiring?.id === id ? this.#expiring.last : undefined;
      const members = membersOf(store, list, after, MEMBERS_AT_ONCE);
      for (const [member] of members) store.delete(list + member);
      this.#expiring = { id, last: members.at(-1)?.[0] };
      if (members.length < MEMBERS_AT_ONCE) store.delete(id);
    });
  }

  get #merge(): Merge | undefined {
    const encoded = this.#windowing?.definition.kind === 'session' ? this.#store.get(MERGE_ID) : undefined;
    return encoded === undefined ? undefined : (decodeValue(encoded) as Merge);
  }

  /** Returns what is left of the move. */
  #move(states: unknown, [label, set, after]: Move): Move[] {
    const tallies = states as Tally[];
    // An edit of the program may have taken the aggregator away.
    const index = this.#distincts.find((distinct) => distinct.label === label)?.index;
    const members = membersOf(this.#store, listOf(set), after, MEMBERS_AT_ONCE);
    for (const [member] of members) {
      this.#store.delete(listOf(set) + member);
      if (index !== undefined) tallies[index] = this.#add(tallies[index] ?? [0], member, undefined);
    }
    const last = members[MEMBERS_AT_ONCE - 1];
    return last ? [[label, set, last[0]]] : [];
  }

  #memberOf(distinct: Distinct, record: AnyRecord): string | null {
    try {
      return distinct.memberOf(record);
    } catch (error) {
      throw inStep(this.#step.name, error);
    }
  }

  #add(tally: Tally, member: string | null, window: Window | undefined): Tally {
    const set = tally[1] ?? (member === null ? undefined : this.#newSet());
    if (set === undefined) return tally;
    // A session grows by a record without a member too.
    if (window) this.#keepFor(set, window);
    if (member === null || this.#store.get(listOf(set) + member) !== undefined) return tally;
    this.#store.put(listOf(set) + member, '1');
    return [tally[0] + 1, set];
  }

  #newSet(): string {
    const set = String(Number(this.#store.get(SETS_ID) ?? 0) + 1);
    this.#store.put(SETS_ID, set);
    return set;
  }

  #keepFor(set: string, window: Window): void {
    const encoded = `{"start":${window.start},"end":${window.end}}`;
    if (this.#store.get(EXPIRY + set) !== encoded)
      this.#store.put(EXPIRY + set, encoded, this.#windowing?.expiresAt(window));
  }

  /** A window holds the end of one stretch and the beginning of the next. */
  #isSeen(distinct: Distinct, key: string, member: string, { start, end }: Window, stretchMs: number): boolean {
    const around = (time: number) =>
      this.#seen(this.#setOfStretch(distinct, key, Math.floor(time / stretchMs)), member);
    return (around(start)?.[1] ?? -Infinity) >= start || (around(end)?.[0] ?? Infinity) <= end;
  }

  #seen(set: string, member: string): Seen | undefined {
    const encoded = this.#store.get(listOf(set) + member);
    return encoded === undefined ? undefined : (decodeValue(encoded) as Seen);
  }

  #setOfStretch({ label }: Distinct, key: string, stretch: number): string {
    return `${label}/${stretch}/${byteId(this.#step.keys, key)}`;
  }
}
