import { existsSync, rmSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { systemCodeOf } from '../../../base/errors.js';
import { LmdbStore } from '../lmdb/lmdb-store.js';
import { folderError, lockFileOf, type OpenEnvironment } from '../lmdb/lmdb.js';
import { rewrite } from '../lmdb/rewrite.js';
import { makeOwnFolder, partitionFolder, type StorePartition } from './layout.js';
import { closedMarker, judge, openMarker, writeMarker } from './shutdown-marker.js';

/** Hashing must not hold up a shutdown. A file that is too large for this stays marked as open. */
const MARK_TIMEOUT_MS = 10_000;

/** The files of one store partition. It keeps LMDB from opening any that may be damaged. One call at a time. */
export class PartitionFiles {
  readonly folder: string;
  readonly #file: string;
  readonly #root: string;
  readonly #openEnvironment: OpenEnvironment;
  #rows: LmdbStore | undefined;
  /** How this process last closed the file: its fingerprint then, or `'damaged'`. Until then, the marker decides. */
  #leftAs: string | undefined;

  constructor(root: string, which: StorePartition, open: OpenEnvironment) {
    this.folder = partitionFolder(root, which);
    this.#file = join(this.folder, 'rows.mdb');
    this.#root = root;
    this.#openEnvironment = open;
  }

  async openExisting(signal: AbortSignal): Promise<LmdbStore | 'missing' | 'damaged'> {
    await this.close();
    if (!existsSync(this.#file)) return 'missing';
    if (this.#leftAs !== undefined) return this.#isAsLeft ? this.#open() : 'damaged';
    try {
      const verdict = await judge(this.#file, signal);
      if (verdict === 'unproven') return await this.#check(signal);
      return verdict === 'sound' ? this.#open() : 'damaged';
    } catch (error) {
      signal.throwIfAborted();
      if (systemCodeOf(error) === 'EIO') return 'damaged';
      throw folderError(this.folder, error);
    }
  }

  async openEmpty(): Promise<LmdbStore> {
    await this.delete();
    return this.#open();
  }

  async close(): Promise<void> {
    const rows = this.#rows;
    if (!rows) return;
    this.#rows = undefined;
    await rows.close();
    this.#leftAs = rows.isDamaged ? 'damaged' : this.#fingerprint();
  }

  /** Lets the next process trust the file, on any machine. It reads the whole file. */
  async markClosed(): Promise<void> {
    await this.close();
    if (this.#isAsLeft) writeMarker(this.#file, await closedMarker(this.#file, AbortSignal.timeout(MARK_TIMEOUT_MS)));
  }

  async delete(): Promise<void> {
    await this.close();
    try {
      if (existsSync(this.folder)) await rm(this.folder, { recursive: true, force: true });
    } catch (error) {
      throw folderError(this.folder, error);
    }
    this.#leftAs = undefined;
  }

  get #isAsLeft(): boolean {
    return this.#leftAs !== undefined && this.#leftAs === this.#fingerprint();
  }

  async #check(signal: AbortSignal): Promise<LmdbStore | 'damaged'> {
    if (!(await rewrite(this.#file, signal))) return 'damaged';
    const rows = this.#open();
    try {
      return (await rows.addsUp(signal)) ? rows : 'damaged';
    } catch (error) {
      await this.close();
      // It is still unchecked.
      this.#leftAs = undefined;
      throw error;
    }
  }

  #open(): LmdbStore {
    try {
      makeOwnFolder(this.#root, this.folder);
      writeMarker(this.#file, openMarker());
      rmSync(lockFileOf(this.#file), { recursive: true, force: true });
      return (this.#rows = new LmdbStore(this.#file, this.#openEnvironment));
    } catch (error) {
      throw folderError(this.folder, error);
    }
  }

  #fingerprint(): string | undefined {
    if (!existsSync(this.#file)) return undefined;
    const { ino, size, ctimeNs } = statSync(this.#file, { bigint: true });
    return `${ino}:${size}:${ctimeNs}`;
  }
}
