import { exponentialBackoff } from '../base/backoff.js';
import { after, type Timer } from '../base/clock.js';
import { closedError, codeOf, illegalStateError, InvalidOptionError, isRetriable, messageOf } from '../base/errors.js';
import { Warnings } from '../base/logger.js';
import { boolean, callback, checkOptions, waitRules } from '../base/options.js';
import { onAbort, sharedAbortController, sleep, type WaitOptions } from '../base/wait.js';
import type { KafkaCore } from '../client/core.js';
import { Kafka, kafkaCoreOf } from '../client/kafka.js';
import { retryForever } from '../cluster/retry-forever.js';
import { listEnds } from './ends.js';
import { Clusters, Flow } from './flow.js';
import { takeTasks, type TaskListener } from './membership.js';
import { mirrorSettings, type MirrorOptions, type MirrorSettings } from './options.js';
import type { CopiedTotals, MirrorStatus } from './status.js';
import { createOwnTopics } from './target-topics.js';
import { verify, type Verification } from './verify.js';
import { Worker, type WorkerParts } from './worker.js';

/** A topic was deleted, or retention moved on, between two looks at it. The next worker sees what is there now. */
const CHANGED_MEANWHILE = new Set(['UNKNOWN_TOPIC_OR_PARTITION', 'OFFSET_OUT_OF_RANGE']);

const MAX_BACKOFF_MS = 5_000;
const LAST_COMMIT_MS = 5_000;
/** The reason of a stop that is no failure. */
const STOPPED = closedError('mirror');

/** What all workers of one run share. */
type Job = Omit<WorkerParts, 'clusters' | 'tasks'>;

/** Options of `mirror.run()`. */
export interface MirrorRunOptions {
  /** Stops the run, which commits what it has sent and then resolves. */
  readonly signal?: AbortSignal;
  /** Resolves once all that the source held at the start is copied, and the groups are translated. */
  readonly untilEnd?: boolean;
}

/** Options of `mirror.verify()`. */
export interface VerifyOptions extends WaitOptions {
  /** Hears now and then how many records have been compared. */
  readonly onProgress?: (records: number) => void;
}

/** Copies topics from one cluster to another, exactly once, and groups' offsets with them. */
export class Mirror implements AsyncDisposable {
  readonly #source: KafkaCore;
  readonly #target: KafkaCore;
  readonly #settings: MirrorSettings;
  readonly #warnings: Warnings;
  readonly #totals: CopiedTotals = { records: 0, bytes: 0, batchesPassedThrough: 0, batchesEncoded: 0 };
  #running: { readonly stop: AbortController; readonly done: Promise<void> } | undefined;
  #worker: Worker | undefined;
  #problem: string | null = 'The mirror is not running.';
  #isClosed = false;

  constructor(source: Kafka, target: Kafka, options: MirrorOptions = {}) {
    if (!(source instanceof Kafka && target instanceof Kafka))
      throw new InvalidOptionError('A Mirror takes a Kafka for the source, one for the target, and then its options.');
    this.#source = kafkaCoreOf(source);
    this.#target = kafkaCoreOf(target);
    this.#settings = mirrorSettings(options);
    this.#warnings = new Warnings(this.#target.logger);
  }

  /** Copies until it is stopped. It rides out outages, and rejects with what no retry can mend. */
  async run(options: MirrorRunOptions = {}): Promise<void> {
    checkOptions('run', options, { ...waitRules, untilEnd: boolean });
    if (this.#isClosed) throw closedError('mirror');
    if (this.#running) throw illegalStateError('This mirror is running already.');
    if (options.signal?.aborted) return;
    const stop = sharedAbortController();
    const undo = [
      this.#source.closeFirst(this),
      this.#target.closeFirst(this),
      onAbort(options.signal, () => stop.abort(STOPPED)),
    ];
    this.#problem = 'The mirror is starting.';
    const done = this.#run(options.untilEnd ?? false, stop);
    this.#running = { stop, done };
    try {
      await done;
    } finally {
      for (const step of undo) step();
      this.#running = undefined;
      this.#problem = 'The mirror is not running.';
    }
  }

  /** Reads the committed records of both sides, up to the first difference. It writes nothing. */
  async verify(options: VerifyOptions = {}): Promise<Verification> {
    checkOptions('verify', options, { ...waitRules, onProgress: callback });
    if (this.#isClosed) throw closedError('mirror');
    const { signal = new AbortController().signal, onProgress = () => undefined } = options;
    using clusters = new Clusters(this.#source, this.#target);
    return await verify(await Flow.between(clusters, this.#settings, signal), clusters, onProgress, signal);
  }

  /** Of this process's share. After a run, it is how that ended. */
  status(): MirrorStatus {
    const { partitions = [], groups = [], problem = null } = this.#worker ?? {};
    return { ...this.#totals, partitions, groups, problem: this.#problem ?? problem };
  }

  /** Stops a run, and waits for its last commit. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#running?.stop.abort(STOPPED);
    await this.#running?.done.catch(() => undefined);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #run(untilEnd: boolean, stop: AbortController): Promise<void> {
    try {
      const job = await this.#prepare(untilEnd, stop.signal);
      await takeTasks(this.#target, job.flow, this.#listenerFor(job, stop), stop.signal);
    } catch (error) {
      if (error !== STOPPED) throw error;
    }
  }

  async #prepare(untilEnd: boolean, signal: AbortSignal): Promise<Job> {
    using clusters = new Clusters(this.#source, this.#target);
    // A cluster that never answered is more likely a wrong address than an outage.
    const flow = await Flow.between(clusters, this.#settings, signal);
    return await retryForever(clusters.target, signal, async () => {
      const ends = untilEnd ? await listEnds(flow, clusters.source, signal) : undefined;
      await createOwnTopics(clusters.target, flow, signal);
      // A cluster that had no topic, and is reached at two addresses, shows itself only now.
      return { flow: await Flow.between(clusters, this.#settings, signal), ends, totals: this.#totals };
    });
  }

  /** The end of the work, or its failure, becomes the reason for which the run is stopped. */
  #listenerFor(job: Job, run: AbortController): TaskListener {
    let revoked = new AbortController();
    let working = Promise.resolve();
    return {
      start: (tasks) => {
        if (run.signal.aborted) return;
        const { signal } = (revoked = sharedAbortController());
        working = working
          .then(() => this.#work(job, tasks, signal))
          .then(
            () => run.abort(STOPPED),
            (error: unknown) => {
              if (!signal.aborted) run.abort(error);
            },
          );
      },
      stop() {
        revoked.abort();
        return working;
      },
    };
  }

  async #work(job: Job, tasks: readonly number[], signal: AbortSignal): Promise<void> {
    const backoff = exponentialBackoff(this.#target.settings.retryBackoffMs, MAX_BACKOFF_MS);
    for (let failures = 1; ; failures++) {
      signal.throwIfAborted();
      try {
        await this.#workOnce(job, tasks, signal, () => (failures = 1));
        return;
      } catch (error) {
        if (signal.aborted || !(isRetriable(error) || CHANGED_MEANWHILE.has(codeOf(error) ?? ''))) throw error;
        this.#problem = messageOf(error);
        this.#warnings.warn(`${this.#problem} The mirror goes on from its last commit.`, { error });
      }
      await sleep(backoff(failures), signal);
    }
  }

  async #workOnce(job: Job, tasks: readonly number[], signal: AbortSignal, onStarted: () => void): Promise<void> {
    using clusters = new Clusters(this.#source, this.#target);
    await using worker = new Worker({ ...job, clusters, tasks });
    // Requests that take no signal, such as a commit, must not hold up a rebalance or a stop for long.
    let cutOff: Timer | undefined;
    const unwatch = onAbort(signal, () => (cutOff = after(LAST_COMMIT_MS, () => clusters[Symbol.dispose]())));
    try {
      await worker.run(signal, () => {
        this.#worker = worker;
        this.#problem = null;
        onStarted();
      });
    } finally {
      unwatch();
      cutOff?.cancel();
    }
  }
}
