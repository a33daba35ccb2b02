import { illegalStateError } from '../base/errors.js';
import { checkOptions, checkValue, integer, limitRules, oneOf, waitRules } from '../base/options.js';
import type { WaitOptions } from '../base/wait.js';
import type { HandlerContext } from '../processing/options.js';
import type { ConsumerHealth } from '../reading/health.js';
import type { ShareConsumerCore } from './core.js';
import type { ShareConsumerEvents } from './events.js';
import type { ShareConsumerMetrics } from './metrics.js';
import type { AcknowledgeType, SharePollOptions, ShareRecord, ShareRunOptions } from './options.js';

const pollRules = { ...limitRules, maxRecords: integer(1) };
const typeRule = oneOf('accept', 'release', 'reject');

/** @internal */
export let newShareConsumer: <R extends ShareRecord<unknown, unknown>>(core: ShareConsumerCore) => ShareConsumer<R>;

/** Takes records from a share group, as one of any number of workers. Get one from `kafka.shareConsumer()`. */
export class ShareConsumer<R extends ShareRecord<unknown, unknown> = ShareRecord> implements AsyncDisposable {
  readonly #core: ShareConsumerCore;

  static {
    newShareConsumer = (core) => new ShareConsumer(core);
  }

  private constructor(core: ShareConsumerCore) {
    this.#core = core;
  }

  get groupId(): string {
    return this.#core.settings.groupId;
  }

  /** True once `close()` has released its connections. */
  get isClosed(): boolean {
    return this.#core.cluster.closed.aborted;
  }

  /**
   * Calls the handler for each record, in no order, and keeps the record's lock meanwhile. A record is accepted when its
   * handler has resolved. Resolves after an abort or a close; rejects when a record fails and `onFailure` says to stop.
   */
  run(handler: (record: R, context: HandlerContext) => unknown, options: ShareRunOptions<R> = {}): Promise<void> {
    return this.#core.run(handler, options);
  }

  /** Acquires up to `maxPollRecords`, or none if the time runs out. Acknowledge each before the next call. */
  async poll(options: SharePollOptions = {}): Promise<R[]> {
    checkOptions('poll', options, pollRules);
    return (await this.#core.poll(options)) as ShareRecord<unknown, unknown>[] as R[];
  }

  /** Answers for a record from `poll`. The answer is sent in the background, and `commit` waits for it. */
  acknowledge(record: R, type: AcknowledgeType = 'accept'): void {
    checkValue('The type given to acknowledge()', type, typeRule);
    this.#core.lifecycle.throwIfUnusable();
    this.#core.poller.acknowledge(record, type);
  }

  /** Resolves once the acknowledgements so far are stored. Rejects if one has failed since the last call. */
  async commit(options: WaitOptions = {}): Promise<void> {
    checkOptions('commit', options, waitRules);
    await this.#core.commit(options);
  }

  /** Joins the group, and resolves once the member has partitions. It acquires no record. */
  async ready(options: WaitOptions & { readonly timeoutMs?: number } = {}): Promise<void> {
    checkOptions('ready', options, limitRules);
    await this.#core.ready(options);
  }

  health(): ConsumerHealth {
    return this.#core.health();
  }

  metrics(): ShareConsumerMetrics {
    return this.#core.metrics();
  }

  on<Name extends keyof ShareConsumerEvents>(
    name: Name,
    listener: (event: ShareConsumerEvents[Name]) => unknown,
  ): this {
    this.#core.events.add(name, listener);
    return this;
  }

  off<Name extends keyof ShareConsumerEvents>(
    name: Name,
    listener: (event: ShareConsumerEvents[Name]) => unknown,
  ): this {
    this.#core.events.listeners(name).delete(listener);
    return this;
  }

  /** Waits for running handlers, sends the last acknowledgements, releases all other records, and leaves. Default time-out: 30,000. */
  async close(options: WaitOptions & { readonly timeoutMs?: number } = {}): Promise<void> {
    checkOptions('close', options, limitRules);
    await this.#core.close(options);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

const NO_POSITION =
  "the group's leaders decide which record comes next. To move an empty group, use drover share-groups --reset-offsets";
const NO_OWNERSHIP = 'members share their partitions, and the broker assigns them. Give the topics option';
const ONLY_RUN_AND_POLL = 'each record needs an acknowledgement of its own. Use run() or poll()';

// A consumer's methods. They are not in the type, but tell a JavaScript program why.
for (const [why, names] of [
  [NO_POSITION, ['seek', 'seekToBeginning', 'seekToEnd', 'position', 'committed']],
  [NO_OWNERSHIP, ['assign', 'subscribe', 'pause', 'resume']],
  [ONLY_RUN_AND_POLL, ['records', 'batches', 'columns', 'runBatches', 'runInThreads']],
] as const) {
  for (const name of names) {
    Object.defineProperty(ShareConsumer.prototype, name, {
      value() {
        throw illegalStateError(`A share consumer has no ${name}(): ${why}.`);
      },
    });
  }
}
