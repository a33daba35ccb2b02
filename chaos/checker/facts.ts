import { HISTORY_VERSION, type Entry, type History, type Position } from '../history.js';
import type { Input } from '../workload.js';

export type EntryOf<Type extends Entry['type']> = Entry & { type: Type };
export type InputRecord = Omit<EntryOf<'record'>, 'value'> & { readonly value: Input };

/** One call of a handler. Its lines are those of its process's history. */
export interface Call extends EntryOf<'start'> {
  readonly process: string;
  /** Names the process, the group, the partition and its assignment. Undefined if the partition was not owned. */
  readonly ownership: string | undefined;
  readonly startLine: number;
  endLine: number;
  finished: boolean;
}

/** A history, indexed for the rules. */
export class Facts {
  readonly run: EntryOf<'run'>;
  readonly #entries: Map<string, Entry[]>;
  readonly #records: Map<string, EntryOf<'record'>[]>;
  readonly #calls = new Map<string, Call[]>();
  readonly #finishedAt = new Map<string, number>();

  constructor(history: History) {
    this.#entries = groupBy([...history.values()].flat(), ({ type }) => type);
    const [run] = this.all('run');
    if (run?.version !== HISTORY_VERSION) throw new Error(`This is not a history of version ${HISTORY_VERSION}.`);
    this.run = run;
    this.#records = groupBy(this.all('record'), ({ topic }) => topic);
    for (const [process, entries] of history) this.#follow(process, entries);
  }

  all<Type extends Entry['type']>(type: Type): readonly EntryOf<Type>[] {
    return (this.#entries.get(type) ?? []) as EntryOf<Type>[];
  }

  /** What a topic holds, without aborted records, and in order within each partition. */
  records(topic: string): readonly EntryOf<'record'>[] {
    return this.#records.get(topic) ?? [];
  }

  /** The same, of an input topic or a copy of one. */
  inputs(topic: string): readonly InputRecord[] {
    return this.records(topic) as InputRecord[];
  }

  /** In each process's order. */
  calls(group: string): readonly Call[] {
    return this.#calls.get(group) ?? [];
  }

  /** When a member of the group first finished the record; Infinity if none did. */
  finishedAt(group: string, id: string): number {
    return this.#finishedAt.get(`${group} ${id}`) ?? Infinity;
  }

  #follow(process: string, entries: readonly Entry[]): void {
    const ownerships = new Map<string, string>();
    const running = new Map<number, Call>();
    for (const [line, entry] of entries.entries()) {
      if (entry.type === 'assigned') {
        for (const key of entry.partitions.map((partition) => `${entry.group} ${partition}`))
          if (!ownerships.has(key)) ownerships.set(key, `${process} ${key} ${line}`);
      } else if (entry.type === 'revoked' || entry.type === 'lost') {
        for (const partition of entry.partitions) ownerships.delete(`${entry.group} ${partition}`);
      } else if (entry.type === 'start') {
        const ownership = ownerships.get(`${entry.group} ${entry.partition}`);
        const call = { ...entry, process, ownership, startLine: line, endLine: Infinity, finished: false };
        running.set(entry.call, call);
        append(this.#calls, entry.group, call);
      } else if (entry.type === 'end') {
        const call = running.get(entry.call);
        if (!call) throw new Error(`In ${process}, call ${entry.call} ends without having started.`);
        running.delete(entry.call);
        call.endLine = line;
        call.finished = entry.finished;
        if (entry.finished) this.#finish(call, entry.at);
      } else if (entry.type === 'processed') {
        this.#finish(entry, entry.at);
      }
    }
  }

  #finish({ group, id }: { group: string; id: string }, at: number): void {
    this.#finishedAt.set(`${group} ${id}`, Math.min(at, this.finishedAt(group, id)));
  }
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) append(groups, keyOf(item), item);
  return groups;
}

function append<Item, Key>(groups: Map<Key, Item[]>, key: Key, item: Item): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}

export function byId(records: readonly InputRecord[]): Map<string, InputRecord> {
  return new Map(records.map((record) => [record.value.id, record]));
}

export function place({ topic, partition, offset }: Position): string {
  return `${topic}-${partition}@${offset}`;
}

/** A group's partition. */
export function lane(group: string, { topic, partition }: Omit<Position, 'offset'>): string {
  return `${group} on ${topic}-${partition}`;
}

export function time(at: number): string {
  return new Date(at).toISOString().slice(11, -1);
}
