import { randomUUID } from 'node:crypto';
import { link, mkdir, open, readdir, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf, systemCodeOf } from '../../../base/errors.js';
import { unavailable, unusable } from '../../errors.js';
import type { ByteRange, Store } from './store.js';

/** Waiting does not mend these, as it may a full disk or a lost mount. */
const LASTING = new Set([
  'EACCES',
  'EPERM',
  'EROFS',
  'ENOTDIR',
  'EISDIR',
  'EEXIST',
  'ENAMETOOLONG',
  'ELOOP',
  'ENOTSUP',
]);

/** A file is written under a hidden name first. A hard link then gives it its own, and fails if that is taken. */
export class FolderStore implements Store {
  readonly name: string;

  constructor(folder: string) {
    this.name = folder;
  }

  read(path: string, signal: AbortSignal, range?: ByteRange): Promise<Buffer | undefined> {
    return this.#ifThere(path, signal, async (file) => {
      await using handle = await open(file);
      if (!range) return await handle.readFile();
      const length = range.end - range.start;
      const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, range.start);
      return buffer.subarray(0, bytesRead);
    });
  }

  size(path: string, signal: AbortSignal): Promise<number | undefined> {
    return this.#ifThere(path, signal, async (file) => (await stat(file)).size);
  }

  async list(folder: string, after: string, signal: AbortSignal): Promise<string[]> {
    const names = await this.#ifThere(folder, signal, (file) => readdir(file));
    return names?.filter((name) => name > after) ?? [];
  }

  async write(path: string, parts: readonly Uint8Array[], signal: AbortSignal): Promise<void> {
    await this.#at(path, signal, (file) => publish(file, parts, rename, signal));
  }

  create(path: string, parts: readonly Uint8Array[], signal: AbortSignal): Promise<boolean> {
    return this.#at(path, signal, (file) => publish(file, parts, link, signal));
  }

  remove(path: string, signal: AbortSignal): Promise<void> {
    return this.#at(path, signal, (file) => rm(file, { force: true }));
  }

  close(): void {
    // No file stays open between calls.
  }

  #ifThere<T>(path: string, signal: AbortSignal, work: (file: string) => Promise<T>): Promise<T | undefined> {
    return this.#at(path, signal, (file) => work(file).catch(resultFor('ENOENT', undefined)));
  }

  async #at<T>(path: string, signal: AbortSignal, work: (file: string) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    try {
      return await work(join(this.name, path));
    } catch (error) {
      signal.throwIfAborted();
      const failure = LASTING.has(systemCodeOf(error)) ? unusable : unavailable;
      throw failure(`The folder ${this.name} cannot be used: ${messageOf(error)}.`, error);
    }
  }
}

async function publish(
  file: string,
  parts: readonly Uint8Array[],
  name: typeof link,
  signal: AbortSignal,
): Promise<boolean> {
  const folder = dirname(file);
  const firstNew = await mkdir(folder, { recursive: true });
  const draft = join(folder, `.${randomUUID()}.tmp`);
  try {
    {
      await using handle = await open(draft, 'wx');
      const { bytesWritten } = await handle.writev([...parts]);
      if (bytesWritten < parts.reduce((sum, { length }) => sum + length, 0))
        throw new Error('a file was written only in part, as when the disk is full');
      await handle.sync();
    }
    signal.throwIfAborted();
    if (!(await name(draft, file).then(() => true, resultFor('EEXIST', false)))) return false;
  } finally {
    await rm(draft, { force: true });
  }
  // A name survives a power cut only once its folder is synced, and so do those of new folders.
  const top = firstNew === undefined ? folder : dirname(firstNew);
  for (let at = folder; ; at = dirname(at)) {
    await syncFolder(at);
    if (at.length <= top.length) return true;
  }
}

async function syncFolder(folder: string): Promise<void> {
  if (process.platform === 'win32') return;
  await using handle = await open(folder);
  await handle.sync();
}

function resultFor<T>(code: string, result: T): (error: unknown) => T {
  return (error) => {
    if (systemCodeOf(error) !== code) throw error;
    return result;
  };
}
