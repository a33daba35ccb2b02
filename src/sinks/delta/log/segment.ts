/** Finds the files that make up a table's state: its newest whole checkpoint, and the commits after that. */
import { ifReadable } from '../../../base/errors.js';
import { unavailable } from '../../errors.js';
import { unsupported } from '../features.js';
import type { Store } from '../stores/store.js';
import { commitPath, damaged, LAST_CHECKPOINT, LOG_FOLDER, versionName } from './actions.js';

const COMMIT = /^(\d{20})\.json$/;
const CHECKPOINT = /^(\d{20})\.checkpoint(?:\.\d{10}\.(\d{10}))?\.parquet$/;
const V2_CHECKPOINT = /^\d{20}\.checkpoint\.[\da-f-]{36}\.(json|parquet)$/;
const READS_AT_ONCE = 8;

export interface Segment {
  /** -1 if there is no checkpoint. */
  readonly checkpointVersion: number;
  /** The paths of the checkpoint's parts. */
  readonly checkpoint: readonly string[];
  /** The versions after it, in order. */
  readonly commits: readonly number[];
}

export async function findSegment(store: Store, signal: AbortSignal): Promise<Segment> {
  // `_last_checkpoint` only saves listing. It may be missing, old, or ahead of a log that was restored.
  const hint = await store.read(LAST_CHECKPOINT, signal);
  const hinted = ifReadable(() => (JSON.parse(String(hint)) as { version: unknown }).version);
  if (typeof hinted === 'number') {
    const segment = segmentOf(await store.list(LOG_FOLDER, versionName(hinted), signal));
    if (segment.checkpointVersion >= 0 && missingFrom(segment) === undefined) return segment;
  }
  // A listing may miss a file that is written meanwhile and still show the next, so a gap gets a second look.
  for (let look = 1; ; look++) {
    const names = await store.list(LOG_FOLDER, '', signal);
    const segment = segmentOf(names);
    const missing = missingFrom(segment);
    if (missing === undefined) return segment;
    if (names.some((name) => V2_CHECKPOINT.test(name))) throw unsupported(store.name, 'the feature v2Checkpoint');
    if (look === 2) throw damaged(store.name, `it lacks ${commitPath(missing)}, and has no whole checkpoint after it`);
  }
}

/** Reads commits in the order given, a few at once. */
export async function* readCommits(
  store: Store,
  versions: readonly number[],
  signal: AbortSignal,
): AsyncGenerator<[version: number, bytes: Buffer]> {
  for (let at = 0; at < versions.length; at += READS_AT_ONCE) {
    const reads = versions.slice(at, at + READS_AT_ONCE).map(async (version): Promise<[number, Buffer]> => {
      const path = commitPath(version);
      return [version, present(store, path, await store.read(path, signal))];
    });
    yield* await Promise.all(reads);
  }
}

/** Another writer may clean up the log between a listing and a read. */
export function present<T>(store: Store, path: string, found: T | undefined): T {
  if (found === undefined) throw unavailable(`${path} of ${store.name} was deleted while the log was being read.`);
  return found;
}

function segmentOf(names: readonly string[]): Segment {
  const partsOf = new Map<string, string[]>();
  let newest = { checkpointVersion: -1, checkpoint: [] as string[] };
  const sorted = names.toSorted();
  for (const name of sorted) {
    const [, version, count] = CHECKPOINT.exec(name) ?? [];
    if (version === undefined) continue;
    const key = `${version} ${count ?? ''}`;
    const parts = partsOf.get(key) ?? [];
    partsOf.set(key, parts);
    if (parts.push(`${LOG_FOLDER}/${name}`) === Number(count ?? 1))
      newest = { checkpointVersion: Number(version), checkpoint: parts };
  }
  const versions = sorted.map((name) => Number(COMMIT.exec(name)?.[1]));
  return { ...newest, commits: versions.filter((version) => version > newest.checkpointVersion) };
}

function missingFrom({ checkpointVersion, commits }: Segment): number | undefined {
  const gap = commits.findIndex((version, index) => version !== checkpointVersion + 1 + index);
  return gap < 0 ? undefined : checkpointVersion + 1 + gap;
}
