import { messageOf, TimeoutError } from '../base/errors.js';
import { comparePartitions, topicPartition, type TopicPartition } from '../base/partitions.js';
import { scoped } from '../base/wait.js';
import type { Commits } from '../offsets/commits.js';
import type { AssignedPartition } from '../reading/assignment.js';
import type { SourceParts } from '../reading/consumer-source.js';
import type { RebalanceListener } from './options.js';

export interface RebalanceParts extends Pick<SourceParts, 'cluster' | 'lifecycle' | 'active' | 'assignment'> {
  readonly settings: { readonly maxPollIntervalMs: number };
  readonly commits: Commits;
  /** The listener is Drover's own, and its every wait has a deadline already. */
  readonly isListenerBounded: boolean;
}

/**
 * Takes on and gives up partitions as the group decides, around the user's listener.
 *
 * - Assigned: the partitions are added on hold, `onAssigned` runs, and only then are they fetched.
 * - Revoked: they are put on hold, the reader drains them, what is finished is committed, `onRevoked` runs, and only
 *   once every commit has settled are they removed.
 * - Lost: they are removed at once, with no commit, and then `onLost` runs. A loss may overtake a revocation.
 */
export class Rebalances {
  listener: RebalanceListener = {};
  readonly #parts: RebalanceParts;
  #lastCall: Promise<unknown> = Promise.resolve();

  constructor(parts: RebalanceParts) {
    this.#parts = parts;
  }

  /** Resolves once the listener has returned from the calls so far. */
  settled(): Promise<unknown> {
    return this.#lastCall;
  }

  async assign(partitions: readonly TopicPartition[]): Promise<void> {
    const added = this.#parts.assignment.add(partitions);
    try {
      await this.#call('onAssigned', partitions);
      for (const partition of added) partition.release('rebalance');
    } catch (error) {
      this.#parts.lifecycle.fail(error);
    }
  }

  async revoke(partitions: readonly TopicPartition[]): Promise<void> {
    const { assignment, commits } = this.#parts;
    const going = assignment.findAll(partitions);
    const wasLost = (): boolean => going.some(({ isRevoked }) => isRevoked);
    for (const { state } of going) {
      state.hold('rebalance');
      state.dropBuffer();
    }
    await this.#parts.active.drain(going);
    if (!wasLost()) await commits.commitFinished(going);
    if (!wasLost()) await this.#callAndReport('onRevoked', partitions);
    await commits.settled();
    this.#remove(going);
  }

  async lose(partitions: readonly TopicPartition[]): Promise<void> {
    this.#remove(this.#parts.assignment.findAll(partitions));
    await this.#callAndReport(this.listener.onLost ? 'onLost' : 'onRevoked', partitions);
  }

  #remove(partitions: readonly AssignedPartition[]): void {
    for (const partition of partitions) partition.isRevoked = true;
    this.#parts.assignment.remove(partitions);
  }

  /** The rebalance goes on whatever the listener throws; the reader hears of it afterwards. */
  async #callAndReport(name: keyof RebalanceListener, partitions: readonly TopicPartition[]): Promise<void> {
    const { cluster, lifecycle } = this.#parts;
    try {
      await this.#call(name, partitions);
    } catch (error) {
      if (lifecycle.isClosing || lifecycle.fatal) cluster.logger.warn(`${name} failed: ${messageOf(error)}`, { error });
      else lifecycle.report(error);
    }
  }

  #call(name: keyof RebalanceListener, partitions: readonly TopicPartition[]): Promise<unknown> {
    const { listener } = this;
    const { cluster, lifecycle, settings, isListenerBounded } = this.#parts;
    const { maxPollIntervalMs } = settings;
    const timeoutMs = isListenerBounded ? undefined : maxPollIntervalMs;
    const onTimeout = (): Error =>
      new TimeoutError(`${name} did not finish within maxPollIntervalMs (${maxPollIntervalMs} ms).`, {
        retriable: false,
      });
    const invoke = (): Promise<unknown> =>
      lifecycle.callbacks.follow(
        Promise.resolve(listener[name]?.(partitions.map(topicPartition).sort(comparePartitions))),
      );
    const call = this.#lastCall.then(() => scoped({ signals: [cluster.closed], timeoutMs, onTimeout }, invoke));
    this.#lastCall = call.catch(() => undefined);
    return call;
  }
}
