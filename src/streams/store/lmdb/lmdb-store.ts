import { setImmediate as nextTurn } from 'node:timers/promises';
import { closedError, KafkaError, messageOf } from '../../../base/errors.js';
import type { Change, Checkpoint, Due } from '../bytes-store.js';
import { dueAtOf } from '../encoding.js';
import {
  CHECKPOINT_KEY,
  checksumIn,
  contentOf,
  decodeCheckpoint,
  decodeDueKey,
  DUE,
  dueKey,
  encodeCheckpoint,
  ROW,
  rowKey,
} from './entries.js';
import { EntryTree } from './entry-tree.js';
import { folderError, type Environment, type OpenEnvironment } from './lmdb.js';

/** MDB_PAGE_NOTFOUND, MDB_CORRUPTED, MDB_CURSOR_FULL, MDB_PAGE_FULL, MDB_BAD_TXN and MDB_PROBLEM. */
const DAMAGE_CODES: unknown[] = [-30797, -30796, -30787, -30786, -30782, -30779];
const NOTHING = Buffer.alloc(0);

export type RowChange = Pick<Change, 'key' | 'value' | 'isNew'>;

/** The open LMDB file of a store partition: its rows, their index by due time, and the checkpoint. */
export class LmdbStore {
  readonly #path: string;
  readonly #environment: Environment;
  readonly #entries: EntryTree;
  #isClosed = false;
  #damage: KafkaError | undefined;

  /** A file whose structure is damaged can crash the process. */
  constructor(path: string, open: OpenEnvironment) {
    this.#path = path;
    this.#environment = open(path);
    this.#entries = new EntryTree(this.#environment, (how) => this.#damaged(how));
  }

  get isDamaged(): boolean {
    return this.#damage !== undefined;
  }

  get isUsable(): boolean {
    return !this.#isClosed && !this.isDamaged;
  }

  /** Undefined until the first write. */
  checkpoint(): Checkpoint | undefined {
    return this.#use(() => this.#checkpoint());
  }

  get(key: Buffer): Buffer | undefined {
    const value = this.#use(() => this.#entries.get(rowKey(key)));
    return value && contentOf(value);
  }

  range(from: Buffer, to: Buffer | undefined, limit: number): [key: Buffer, value: Buffer][] {
    const entries = this.#use(() => this.#entries.scan(rowKey(from), to ? rowKey(to) : Buffer.of(ROW + 1), limit));
    return entries.map(({ key, content }) => [key.subarray(1), content]);
  }

  due(after: Due | undefined, limit: number): Due[] {
    // Nothing sorts between a key and the same with a zero added.
    const start = after && after.dueAt >= 0 ? Buffer.concat([dueKey(after.dueAt, after.key), Buffer.of(0)]) : undefined;
    const entries = this.#use(() => this.#entries.scan(start ?? Buffer.of(DUE), Buffer.of(DUE + 1), limit));
    return entries.map(({ key }) => decodeDueKey(key));
  }

  /** Whether the file holds exactly the entries that its last write left there. If not, it counts as damaged. */
  async addsUp(signal: AbortSignal): Promise<boolean> {
    try {
      const checksums = this.#entries.checksums();
      let digest = 0;
      for (let next = this.#use(() => checksums.next()); !next.done; next = this.#use(() => checksums.next())) {
        digest = (digest + next.value) >>> 0;
        await nextTurn(undefined, { signal });
      }
      if (digest !== this.#use(() => this.#checkpoint())?.digest) this.#damaged('its checksums do not add up');
    } catch (error) {
      if (!this.isDamaged) throw error;
    }
    return !this.isDamaged;
  }

  /** All or nothing. */
  write(changes: Iterable<RowChange>, checkpoint: Checkpoint): void {
    this.#use(() =>
      this.#environment.transactionSync(() => {
        let digest = this.#checkpoint()?.digest ?? 0;
        for (const change of changes) digest = (digest + this.#apply(change)) >>> 0;
        this.#entries.put(CHECKPOINT_KEY, encodeCheckpoint(checkpoint, digest));
      }),
    );
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    await this.#environment.close();
  }

  /** Returns what this adds to the digest. */
  #apply({ key, value, isNew }: RowChange): number {
    const entries = this.#entries;
    const row = rowKey(key);
    const old = isNew ? undefined : entries.get(row);
    const oldChecksum = old ? checksumIn(old) : 0;
    const wasDueAt = (old && dueAtOf(old)) ?? Infinity;
    const dueAt = (value && dueAtOf(value)) ?? Infinity;
    let added = 0;
    if (value) added += entries.put(row, value) - oldChecksum;
    else if (old) added += entries.remove(row);
    if (dueAt === wasDueAt) return added;
    if (wasDueAt !== Infinity) added += entries.remove(dueKey(wasDueAt, key));
    if (dueAt !== Infinity) added += entries.put(dueKey(dueAt, key), NOTHING);
    return added;
  }

  #checkpoint(): ReturnType<typeof decodeCheckpoint> | undefined {
    const value = this.#entries.get(CHECKPOINT_KEY);
    return value && decodeCheckpoint(contentOf(value));
  }

  #use<T>(work: () => T): T {
    if (this.#damage) throw this.#damage;
    if (this.#isClosed) throw closedError('store partition');
    try {
      return work();
    } catch (cause) {
      if (cause instanceof KafkaError) throw cause;
      if (DAMAGE_CODES.includes((cause as { code?: unknown }).code)) throw this.#damaged(messageOf(cause));
      throw folderError(this.#path, cause);
    }
  }

  #damaged(how: string): KafkaError {
    const message = `The state in ${this.#path} is damaged: ${how}. The next restore rebuilds it from the changelog.`;
    return (this.#damage = new KafkaError('STATE_DAMAGED', message));
  }
}
