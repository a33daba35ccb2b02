/** What a task stores in the metadata of an input's commit. It is stored data: docs/internals/formats.md describes it. */
import { decodeEnvelope, encodeEnvelope, Tag, varint, type Varints } from '../../offsets/commit-envelope.js';
import { MAX_PROGRESS } from './origin.js';

export interface CommittedProgress {
  /** The input's progress, or -1. */
  readonly time: number;
  /** The task's clocks that follow this input, by id. */
  readonly clocks: ReadonlyMap<number, number>;
  /** By sender, the last of its records that has been processed, where that lies beyond the committed offset. */
  readonly processed: ReadonlyMap<number, bigint>;
  /** By clock, when the first result that the task holds for a later step falls due. */
  readonly heldUntil?: ReadonlyMap<number, number> | undefined;
  /** The time that the task would go on to, if this input's idle senders held no results. */
  readonly wanted?: number | undefined;
}

export function encodeProgress(offset: bigint, progress: CommittedProgress): string {
  const { time, clocks, processed, heldUntil = [], wanted } = progress;
  const sections = [
    { tag: Tag.CLOCKS, body: encodeTimes(clocks) },
    { tag: Tag.PROCESSED, body: encodePairs(Array.from(processed, ([sender, last]) => [sender, last - offset])) },
    { tag: Tag.STREAM_TIME, body: time < 0 ? [] : varint(time) },
    { tag: Tag.HELD_UNTIL, body: encodeTimes(heldUntil) },
    { tag: Tag.WANTED, body: wanted === undefined ? [] : varint(wanted) },
  ].filter(({ body }) => body.length > 0);
  return sections.length === 0 ? '' : encodeEnvelope(offset, sections);
}

export function decodeProgress(metadata: string, offset: bigint | null): CommittedProgress {
  const base = offset ?? 0n;
  const sections = decodeEnvelope(metadata, base);
  const timesOf = (tag: number) => new Map(decodePairs(sections.get(tag)).map(([id, time]) => [id, timeOf(time)]));
  const wanted = timeOf(sections.get(Tag.WANTED)?.next());
  return {
    time: timeOf(sections.get(Tag.STREAM_TIME)?.next()),
    clocks: timesOf(Tag.CLOCKS),
    processed: new Map(decodePairs(sections.get(Tag.PROCESSED)).map(([sender, gap]) => [sender, base + gap])),
    heldUntil: sections.has(Tag.HELD_UNTIL) ? timesOf(Tag.HELD_UNTIL) : undefined,
    wanted: wanted < 0 ? undefined : wanted,
  };
}

function timeOf(stored: bigint | undefined): number {
  return stored === undefined || stored > MAX_PROGRESS ? -1 : Number(stored);
}

function encodeTimes(times: Iterable<[id: number, time: number]>): number[] {
  return encodePairs([...times].filter(([, time]) => time >= 0 && time <= MAX_PROGRESS));
}

/** Ids ascend, and each is written as its distance from the one before. */
function encodePairs(pairs: readonly (readonly [id: number, value: bigint | number])[]): number[] {
  return pairs
    .toSorted(([a], [b]) => a - b)
    .flatMap(([id, value], index, all) => [...varint(id - (all[index - 1]?.[0] ?? 0)), ...varint(value)]);
}

function decodePairs(body: Varints | undefined): [id: number, value: bigint][] {
  const pairs: [number, bigint][] = [];
  while (body && !body.isDone) {
    const [distance, value] = [body.next(), body.next()];
    if (distance !== undefined && value !== undefined) pairs.push([(pairs.at(-1)?.[0] ?? 0) + Number(distance), value]);
  }
  return pairs;
}
