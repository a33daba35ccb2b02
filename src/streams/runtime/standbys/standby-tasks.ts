import type { AssignedStandby, StandbyKeeper, TaskId } from '../../assignment/task-assignor.js';
import type { InstanceParts } from '../parts.js';
import type { TaskManager } from '../task-manager.js';
import { StandbyTask } from './standby-task.js';

/** Nothing announces that a task which was lost has closed. */
const LOOK_EVERY_MS = 100;

/** The standbys that the last assignment gave this instance. They follow their changelogs through rebalances. */
export class StandbyTasks implements StandbyKeeper {
  all: readonly StandbyTask[] = [];
  readonly #parts: InstanceParts;
  readonly #tasks: TaskManager;
  readonly #onFatal: (error: unknown) => void;
  /** Those that the leader knows to have caught up, or for which a rebalance has been asked. */
  #reported = new Set<StandbyTask>();
  #isClosed = false;

  constructor(parts: InstanceParts, tasks: TaskManager, onFatal: (error: unknown) => void) {
    this.#parts = parts;
    this.#tasks = tasks;
    this.#onFatal = onFatal;
  }

  get isWarmingUp(): boolean {
    return this.all.some(({ isWarmUp }) => isWarmUp);
  }

  reportCaughtUp(): readonly TaskId[] {
    this.#reported = new Set(this.all.filter(({ hasCaughtUp }) => hasCaughtUp));
    return [...this.#reported];
  }

  assign(assigned: readonly AssignedStandby[]): void {
    if (this.#isClosed) return;
    const former = this.all;
    this.all = assigned.map((id) => {
      const isSame = ({ subtopology, partition }: TaskId) =>
        subtopology === id.subtopology && partition === id.partition;
      const standby = former.find(isSame) ?? this.#open(id);
      standby.isWarmUp = id.isWarmUp;
      return standby;
    });
    for (const standby of former) if (!this.all.includes(standby)) standby.closed.abort();
    // The membership has yet to take this assignment.
    setImmediate(this.#onChange);
  }

  close(): void {
    this.assign([]);
    this.#isClosed = true;
  }

  #open(id: TaskId): StandbyTask {
    const standby = new StandbyTask(id);
    standby.hasCaughtUp = this.#tasks.of(standby.partitions).some(({ state }) => state === 'running');
    this.#follow(standby).catch((error: unknown) => {
      // Stopping aborts some of a restore's requests before the standby itself is closed.
      if (!standby.closed.signal.aborted && !this.#parts.signal.aborted) this.#onFatal(error);
    });
    return standby;
  }

  async #follow(standby: StandbyTask): Promise<void> {
    const { consumer, directory, partitionCounts } = this.#parts;
    const { partitions, partition, subtopology, closed } = standby;
    // An input has grown. Running the task is what says so, and it must not wait for this standby.
    if (subtopology.stores.some(({ changelog }) => partition >= (partitionCounts.get(changelog) ?? 0)))
      return void (standby.hasCaughtUp = true);
    // A task that is leaving this instance needs its stores for a last commit.
    const isFree = (): boolean =>
      consumer.assignment.findAll(partitions).length + this.#tasks.of(partitions).length === 0;
    while (!isFree()) await consumer.lifecycle.changed.wait({ signal: closed.signal, timeoutMs: LOOK_EVERY_MS });
    if (directory) await standby.follow(directory, this.#onChange);
  }

  /** One rebalance for all the warm-ups, once the last has caught up. */
  readonly #onChange = (): void => {
    const { consumer, signal } = this.#parts;
    consumer.lifecycle.changed.notify();
    const warmUps = this.all.filter(({ isWarmUp }) => isWarmUp);
    const isNews = warmUps.some((standby) => !this.#reported.has(standby));
    if (!isNews || signal.aborted || !warmUps.every(({ hasCaughtUp }) => hasCaughtUp)) return;
    for (const standby of warmUps) this.#reported.add(standby);
    consumer
      .requireGroup('Streams')
      .member.dispatch({ type: 'rejoin', reason: 'enforced', why: 'warm-up has caught up' });
  };
}
