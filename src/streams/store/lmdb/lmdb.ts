import { randomUUID } from 'node:crypto';
import { rmSync, statSync, writeFileSync } from 'node:fs';
import type { RootDatabase } from 'lmdb';
import { KafkaError, messageOf, systemCodeOf } from '../../../base/errors.js';

export type Environment = RootDatabase<Buffer, Buffer>;

/** Opens or creates the file, and LMDB's lock file beside it. A damaged file can crash the process. */
export type OpenEnvironment = (file: string) => Environment;

/** The address space that a file starts with. LMDB maps more as it grows. */
const FIRST_MAP_BYTES = 2 ** 20;
/** More than LMDB needs, so that it leaves the size alone. */
const LOCK_FILE_BYTES = 16 * 1024;
/** A lock file and the two pages that start a data file, at the largest page size. */
const BYTES_TO_OPEN = LOCK_FILE_BYTES + 2 * 65_536;

export function lockFileOf(file: string): string {
  return `${file}-lock`;
}

export async function loadLmdb(): Promise<OpenEnvironment> {
  try {
    const { open } = await import('lmdb');
    // Kafka keeps the state safe, so nothing waits for the disk.
    const settings = { encoding: 'binary', keyEncoding: 'binary', noSubdir: true, noSync: true } as const;
    return (path) => {
      requireRoom(path);
      allocateLockFile(path);
      // LMDB keeps each map that it outgrows, so a large file gets room to grow at once.
      const mapSize = Math.max(FIRST_MAP_BYTES, 2 * (statSync(path, { throwIfNoEntry: false })?.size ?? 0));
      return open({ ...settings, path, mapSize });
    };
  } catch (cause) {
    throw new KafkaError(
      'LMDB_UNAVAILABLE',
      `State is kept with the optional package 'lmdb', which cannot be loaded (${messageOf(cause)}). ` +
        "Run 'npm install lmdb'; in a bundle, mark it as external.",
      { cause },
    );
  }
}

/** LMDB crashes the process if it runs out of room while it opens a file. Writing shows quotas too, unlike `statfs`. */
function requireRoom(file: string): void {
  const probe = `${file}-${randomUUID()}`;
  try {
    writeFileSync(probe, Buffer.alloc(BYTES_TO_OPEN));
  } finally {
    rmSync(probe, { force: true });
  }
}

/** LMDB would make a sparse file and write to it through a map, which is a SIGBUS once the disk is full. */
function allocateLockFile(file: string): void {
  try {
    // Closing a file that exists would drop this process's locks on it. Appending spares what another has just written.
    writeFileSync(lockFileOf(file), Buffer.alloc(LOCK_FILE_BYTES), { flag: 'ax' });
  } catch (error) {
    if (systemCodeOf(error) !== 'EEXIST') throw error;
  }
}

/** For what the file system refuses: no room, no permission, a file in a folder's place. */
export function folderError(path: string, cause: unknown): KafkaError {
  if (cause instanceof KafkaError) return cause;
  return new KafkaError(
    'STATE_FOLDER_UNUSABLE',
    `Cannot keep state in ${path}: ${messageOf(cause)}. Check its permissions and free space, or choose another stateDir.`,
    { cause },
  );
}
