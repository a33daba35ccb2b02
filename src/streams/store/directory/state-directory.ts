import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { closedError, KafkaError } from '../../../base/errors.js';
import type { Log } from '../../../base/logger.js';
import { Semaphore } from '../../../base/semaphore.js';
import { scoped, sharedAbortController } from '../../../base/wait.js';
import type { KafkaCore } from '../../../client/core.js';
import type { StorePlan } from '../../topology/plan.js';
import type { BytesStore, Checkpoint, ReadableRows } from '../bytes-store.js';
import type { LmdbStore } from '../lmdb/lmdb-store.js';
import { folderError, loadLmdb, type OpenEnvironment } from '../lmdb/lmdb.js';
import { followChangelog } from '../restore/follow.js';
import { FOLLOWING, RestoreConsumer, RESTORING } from '../restore/restore-consumer.js';
import type { RestoreEvent } from '../restore/restore-event.js';
import { Restore, type RestoreContext, type Restored, type StateGuard } from '../restore/restore.js';
import { KeptPartition } from './kept-partition.js';
import { keepProcessId, makeFolder, refuseNewerFormat, storedPartitions, type StorePartition } from './layout.js';
import { lockFolder, type Unlock } from './lock.js';
import { PartitionFiles } from './partition-files.js';

const RESTORES_AT_ONCE = 4;
/** Standbys take turns among themselves, so that a task never waits for one. */
const STANDBY_RESTORES_AT_ONCE = 2;

type StoreChangelog = StorePartition & { readonly changelog: string };

/** What a standby hears of one of its stores. */
export interface StandbyListener {
  /** The rows can be read from now on or, with undefined, no longer. */
  onRows(rows: ReadableRows | undefined): void;
  /** The offsets of the changelog that are still to read. */
  onLag(lag: number): void;
}

export interface StateDirectoryOptions {
  /** Undefined for the first folder in the system's temporary folder that no other instance has. */
  readonly stateDir: string | undefined;
  readonly applicationId: string;
  /** A restore refuses changelog records that these stores' steps wrote under another definition. */
  readonly stores?: readonly StorePlan[];
  /** A store partition that has not been open for this long is deleted. Time without a process does not count. */
  readonly cleanupDelayMs: number;
  readonly guard?: StateGuard;
  readonly kafka: KafkaCore;
  readonly logger: Log;
  readonly onRestore: (event: RestoreEvent) => void;
}

/** The local state of one instance of an application, which it holds alone. */
export class StateDirectory {
  /** Stays the same through restarts on this folder. */
  readonly processId: string;
  readonly #root: string;
  readonly #newPartition: (which: StorePartition) => KeptPartition;
  readonly #unlock: Unlock;
  readonly #context: RestoreContext;
  readonly #standbyTurns = new Semaphore(STANDBY_RESTORES_AT_ONCE);
  readonly #follower: RestoreConsumer;
  readonly #partitions = new Map<string, KeptPartition>();
  readonly #closed = sharedAbortController();
  #closing: Promise<void> | undefined;

  static async open(options: StateDirectoryOptions): Promise<StateDirectory> {
    const { stateDir, applicationId } = options;
    const openEnvironment = await loadLmdb();
    for (let instance = 1; ; instance++) {
      // No applicationId has an '@'.
      const name = instance === 1 ? applicationId : `${applicationId}@${instance}`;
      const root = resolve(stateDir ?? join(tmpdir(), 'drover-streams'), name);
      let unlock: Unlock | undefined;
      try {
        refuseNewerFormat(root);
        makeFolder(root);
        unlock = await lockFolder(root, openEnvironment);
        if (unlock) return new StateDirectory(root, options, openEnvironment, unlock);
      } catch (error) {
        await unlock?.();
        throw folderError(root, error);
      }
      if (stateDir === undefined) continue;
      throw new KafkaError(
        'STATE_FOLDER_LOCKED',
        `Another instance is using the state folder ${root}. Give each instance on a machine a stateDir of its own.`,
      );
    }
  }

  private constructor(root: string, options: StateDirectoryOptions, openEnvironment: OpenEnvironment, unlock: Unlock) {
    const { kafka, logger, onRestore, guard, stores = [] } = options;
    const stored = storedPartitions(root);
    this.processId = keepProcessId(root);
    this.#root = root;
    this.#newPartition = (which) => new KeptPartition(new PartitionFiles(root, which, openEnvironment), options);
    this.#unlock = unlock;
    const [consumer, admin] = [new RestoreConsumer(kafka, RESTORING), kafka.admin()];
    this.#context = { consumer, admin, logger, onRestore, guard, stores, turns: new Semaphore(RESTORES_AT_ONCE) };
    this.#follower = new RestoreConsumer(kafka, FOLLOWING);
    for (const which of stored) this.#keep(which);
  }

  /** What is on disk, however far behind it may be. */
  stored(): StorePartition[] {
    return storedPartitions(this.#root);
  }

  /** Resolves to a store that holds the whole changelog partition. An earlier store of the partition is closed. */
  restore(what: StoreChangelog, signal: AbortSignal): Promise<BytesStore> {
    const { store, changelog: topic, partition } = what;
    return scoped({ signals: [signal, this.#closed.signal] }, (signal) =>
      this.#keep(what).open(
        (files) => new Restore(this.#context, files, { store, topic, partition }, signal).run(),
        signal,
      ),
    );
  }

  /** Restores the partition and keeps it up to date. Only the signal or an error ends that, and `restore` waits for it. */
  follow(what: StoreChangelog, listener: StandbyListener, signal: AbortSignal): Promise<void> {
    const where = { store: what.store, topic: what.changelog, partition: what.partition };
    const onRestore = ({ offset, endOffset }: RestoreEvent): void => listener.onLag(Number(endOffset - offset));
    const restoring = { ...this.#context, turns: this.#standbyTurns, onRestore };
    const following = { ...this.#context, consumer: this.#follower };
    return scoped({ signals: [signal, this.#closed.signal] }, (signal) => {
      const follow = (restored: Restored): Promise<void> => {
        listener.onRows(restored.rows);
        const onLag = (lag: number): void => listener.onLag(lag);
        return followChangelog(following, where, restored, onLag, signal).finally(() => listener.onRows(undefined));
      };
      return this.#keep(what).lend(
        (files) => new Restore(restoring, files, where, signal).runAndFollow(follow),
        signal,
      );
    });
  }

  /** For rows that have no changelog, and so are never used again. */
  openEmpty(store: string, signal: AbortSignal): Promise<BytesStore> {
    const checkpoint = { topicId: null, offset: 0n, caughtUpAt: 0 };
    return this.#keep({ store, partition: 0 }).open(
      async (files) => ({ rows: await files.openEmpty(), checkpoint }),
      signal,
    );
  }

  /** Gives `read` the rows as they are on disk. Resolves to undefined if there are none that can be trusted. */
  async inspect<T>(
    which: StorePartition,
    signal: AbortSignal,
    read: (rows: LmdbStore) => T | Promise<T>,
  ): Promise<T | undefined> {
    return this.#partitions.get(nameOf(which))?.lend(async (files) => {
      const rows = await files.openExisting(signal);
      return typeof rows === 'string' ? undefined : read(rows);
    }, signal);
  }

  checkpointOf(which: StorePartition, signal: AbortSignal): Promise<Checkpoint | undefined> {
    return this.inspect(which, signal, (rows) => rows.checkpoint());
  }

  /** Ends the restores, closes the stores and releases the lock. */
  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #close(): Promise<void> {
    this.#closed.abort(closedError('state folder'));
    const outcomes = await Promise.allSettled(Array.from(this.#partitions.values(), (kept) => kept.close()));
    await this.#context.admin.close();
    await this.#unlock();
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw folderError(this.#root, outcome.reason);
  }

  #keep(which: StorePartition): KeptPartition {
    const name = nameOf(which);
    const kept = this.#partitions.get(name) ?? this.#newPartition(which);
    this.#partitions.set(name, kept);
    return kept;
  }
}

function nameOf({ store, partition }: StorePartition): string {
  return `${store}/${partition}`;
}
