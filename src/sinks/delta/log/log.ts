/**
 * A table's log, read up to some version, and the one way to add to it: creating the next version's file if it is absent.
 *
 * That an absent file means "no such commit yet" holds only while the log still has the version before it. Other writers
 * delete old commits, and a table may be dropped or put back from a backup. So the last commit is read again after every
 * look ahead and every write, and if it is gone or differs, the log is read anew.
 */
import { createHash, randomUUID } from 'node:crypto';
import { VERSION } from '../../../base/version.js';
import { unavailable } from '../../errors.js';
import type { ParquetLibrary } from '../parquet/library.js';
import type { Store } from '../stores/store.js';
import {
  commitPath,
  damaged,
  decodeCommit,
  encodeCommit,
  type Action,
  type Metadata,
  type Protocol,
} from './actions.js';
import { readCheckpoint } from './read-checkpoint.js';
import { findSegment, readCommits } from './segment.js';

export interface Definition {
  readonly protocol: Protocol;
  readonly metadata: Metadata;
}

export class Log {
  readonly store: Store;
  readonly parquet: ParquetLibrary;
  /** -1 while there is no table. */
  version = -1;
  /** Of the checkpoint that the log was read from, or -1. */
  checkpointVersion = -1;
  /** Each `txn`'s version by its id, the most recently written last. */
  readonly txns = new Map<string, bigint>();
  #protocol: Protocol | undefined;
  #metadata: Metadata | undefined;
  /** Of the commit of `version`. Undefined if only a checkpoint is left of it. */
  #digest: string | undefined;

  constructor(store: Store, parquet: ParquetLibrary) {
    this.store = store;
    this.parquet = parquet;
  }

  /** Undefined while there is no table. */
  get definition(): Definition | undefined {
    if (this.version < 0) return undefined;
    if (!this.#protocol || !this.#metadata) throw damaged(this.store.name, 'it has no protocol or no metadata');
    return { protocol: this.#protocol, metadata: this.#metadata };
  }

  /** Reads what others have committed. */
  async update(signal: AbortSignal): Promise<void> {
    const [version, digest] = [this.version, this.#digest];
    if (digest === undefined) return this.#readAnew(signal);
    // If this is cut short, what it has applied is not to be trusted.
    this.#digest = undefined;
    let last = digest;
    for (let bytes; (bytes = await this.store.read(commitPath(this.version + 1), signal));)
      last = this.#applyCommit(this.version + 1, bytes);
    if ((await this.#digestOf(version, signal)) === digest) this.#digest = last;
    else await this.#readAnew(signal);
  }

  /** Writes the next version. False if another writer has, and then nothing of this commit can land any more. */
  async append(operation: object, actions: readonly Action[], signal: AbortSignal): Promise<boolean> {
    // The id makes this commit differ from any other, so that its writer can recognise it.
    const commitInfo = { timestamp: Date.now(), ...operation, engineInfo: `Drover/${VERSION}`, txnId: randomUUID() };
    const bytes = encodeCommit([{ commitInfo }, ...actions]);
    const version = this.version + 1;
    const winner = (await this.store.create(commitPath(version), [bytes], signal))
      ? bytes
      : await this.store.read(commitPath(version), signal);
    const isIntact = version === 0 || (await this.#digestOf(version - 1, signal)) === this.#digest;
    if (!winner || !isIntact)
      throw unavailable(`The log of ${this.store.name} changed during a commit, whose outcome is not known yet.`);
    this.#digest = this.#applyCommit(version, winner);
    return winner.equals(bytes);
  }

  async #readAnew(signal: AbortSignal): Promise<void> {
    this.#digest = this.#protocol = this.#metadata = undefined;
    this.txns.clear();
    const { checkpointVersion, checkpoint, commits } = await findSegment(this.store, signal);
    this.version = this.checkpointVersion = checkpointVersion;
    for await (const actions of readCheckpoint(this, checkpoint, ['protocol', 'metaData', 'txn'], signal))
      this.#apply(actions);
    let digest;
    for await (const [version, bytes] of readCommits(this.store, commits, signal))
      digest = this.#applyCommit(version, bytes);
    this.#digest = digest ?? (this.version < 0 ? undefined : await this.#digestOf(this.version, signal));
  }

  /** Returns its digest. */
  #applyCommit(version: number, bytes: Buffer): string {
    this.#apply(decodeCommit(this.store.name, version, bytes));
    this.version = version;
    return digestOf(bytes);
  }

  #apply(actions: readonly Action[]): void {
    for (const { protocol, metaData, txn } of actions) {
      this.#protocol = protocol ?? this.#protocol;
      this.#metadata = metaData ?? this.#metadata;
      if (!txn) continue;
      this.txns.delete(txn.appId);
      this.txns.set(txn.appId, BigInt(txn.version));
    }
  }

  async #digestOf(version: number, signal: AbortSignal): Promise<string | undefined> {
    const bytes = await this.store.read(commitPath(version), signal);
    return bytes && digestOf(bytes);
  }
}

function digestOf(bytes: Buffer): string {
  return createHash('sha256').update(bytes).digest('base64');
}
