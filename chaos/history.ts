import { openSync, readdirSync, readFileSync, writeSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Fault } from './schedule.js';
import type { Group, Queue } from './workload.js';

export const HISTORY_VERSION = 1;
const EXTENSION = '.jsonl';

export interface Position {
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
}

type ConductorEvent =
  | { type: 'run'; version: number; seed: number; groups: readonly Group[]; queue?: Queue; resumeWithinMs: number }
  /** Recorded when it is lifted. */
  | { type: 'fault'; fault: Fault; since: number; tookEffect: boolean }
  /** The last fault of a round was lifted at `since`. These were the end offsets a moment later. */
  | { type: 'calm'; since: number; ends: readonly Position[] };

type ClientEvent =
  | ({ type: 'acknowledged' | 'aborted'; id: string } & Position)
  | { type: 'assigned' | 'revoked' | 'lost'; group: string; partitions: readonly number[] }
  /** `call` numbers a process's calls of handlers. */
  | { type: 'start'; group: string; call: number; id: string; partition: number; offset: number }
  | { type: 'end'; call: number; finished: boolean }
  /** A step of an aggregation, which is synchronous and is not told offsets. */
  | { type: 'processed'; group: string; id: string }
  | ({ type: 'reset'; group: string; reason: string } & Position)
  | { type: 'warning' | 'failed'; message: string };

/** What Java's consumer finds at the end with `read_committed`, in each partition's order. */
type KafkaEvent =
  | ({ type: 'record'; key: string; value: unknown } & Position)
  | ({ type: 'commit'; group: string; metadata: string } & Position);

export type Event = ConductorEvent | ClientEvent | KafkaEvent;

/** `at` is by the clock that all processes share. Of a commit, it is when the coordinator took it. */
export type Entry = Event & { at: number };

/** What each process wrote, in its order, by its name. */
export type History = ReadonlyMap<string, readonly Entry[]>;

export type Recorder = (event: Event) => void;

export function historyFile(directory: string, name: string): string {
  return join(directory, name + EXTENSION);
}

/** Nothing is buffered: an event is with the operating system before the process goes on, and so survives SIGKILL. */
export function recorder(directory: string, name: string): Recorder {
  const file = openSync(historyFile(directory, name), 'a');
  return (event) => void writeSync(file, `${JSON.stringify({ at: Date.now(), ...event })}\n`);
}

export function readHistory(directory: string): History {
  const files = readdirSync(directory).filter((file) => file.endsWith(EXTENSION));
  return new Map(
    files.map((file) => {
      // What follows the last line break was cut short by a kill, before the process could act on it.
      const lines = readFileSync(join(directory, file), 'utf8').split('\n').slice(0, -1);
      return [basename(file, EXTENSION), lines.map((line) => JSON.parse(line) as Entry)];
    }),
  );
}
