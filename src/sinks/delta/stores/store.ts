import { randomUUID } from 'node:crypto';
import { unusable } from '../../errors.js';

export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

/** Where a table's files are kept. Paths are relative to the table. A file appears whole, and is durable once it has. */
export interface Store {
  /** The table's place, for messages. */
  readonly name: string;
  /** Undefined if there is no such file. */
  read(path: string, signal: AbortSignal, range?: ByteRange): Promise<Buffer | undefined>;
  size(path: string, signal: AbortSignal): Promise<number | undefined>;
  /** The names in a folder that sort after `after`, in any order. */
  list(folder: string, after: string, signal: AbortSignal): Promise<string[]>;
  write(path: string, parts: readonly Uint8Array[], signal: AbortSignal): Promise<void>;
  /** False if the file exists. It may be this very call's, if an answer was lost and the request sent again. */
  create(path: string, parts: readonly Uint8Array[], signal: AbortSignal): Promise<boolean>;
  remove(path: string, signal: AbortSignal): Promise<void>;
  close(): void;
}

/** Some servers ignore the condition of a put, and some check it without a lock. Either would lose commits. */
export async function checkCreatesOnce(store: Store, signal: AbortSignal): Promise<void> {
  // Readers and VACUUM pass over a name that starts with an underscore.
  const path = `_drover-check-${randomUUID()}`;
  const create = (): Promise<boolean> => store.create(path, [Buffer.from(randomUUID())], signal);
  const outcomes = [...(await Promise.all([create(), create()])), await create()];
  // A sink works without the right to delete.
  await store.remove(path, signal).catch(() => undefined);
  if (outcomes.filter(Boolean).length > 1) throw ignoresCondition(store.name);
}

export function ignoresCondition(name: string): Error {
  return unusable(
    `The store of ${name} does not honour a conditional put (If-None-Match), so writers would overwrite each other's ` +
      'commits. Use Amazon S3, or a release of your server that does.',
  );
}
