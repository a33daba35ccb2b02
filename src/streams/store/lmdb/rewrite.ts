import { fork } from 'node:child_process';
import { once } from 'node:events';
import { renameSync, rmSync, statSync } from 'node:fs';
import { threadFlags, workerUrl } from '../../../base/bundle/workers.js';
import { lockFileOf } from './lmdb.js';

const START_MS = 30_000;
const SLOWEST_BYTES_PER_MS = 1_000;

/**
 * Replaces a file that may be damaged with a new one of the same entries, whose structure LMDB can trust. Another
 * process reads the old one, since that may crash. False if it does, or cannot start, as in a bundle.
 */
export async function rewrite(file: string, signal: AbortSignal): Promise<boolean> {
  const copy = `${file}-copy`;
  const tidy = (): void => {
    for (const path of [copy, lockFileOf(copy), lockFileOf(file)]) rmSync(path, { recursive: true, force: true });
  };
  tidy();
  try {
    const timeout = START_MS + Math.ceil(statSync(file).size / SLOWEST_BYTES_PER_MS);
    const options = { execArgv: threadFlags(), stdio: 'ignore', signal, timeout, killSignal: 'SIGKILL' } as const;
    const child = fork(workerUrl('streams/store/lmdb'), [file, copy], options);
    await once(child, 'exit');
    if (child.exitCode === 0) renameSync(copy, file);
    return child.exitCode === 0;
  } catch {
    signal.throwIfAborted();
    return false;
  } finally {
    tidy();
  }
}
