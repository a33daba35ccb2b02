import { isError, messageOf } from '../../../../src/base/errors.js';
import { isObject } from '../../../../src/base/options.js';
import { sleep } from '../../../../src/base/wait.js';
import { KafkaJSNumberOfRetriesExceeded } from '../errors/classes.js';
import type { ConsumerClient } from './events.js';
import { Session, type SessionPlan } from './session.js';

/** Starts and stops a consumer's sessions. A crash goes: `STOP`, `DISCONNECT`, `restartOnFailure`, `CRASH`, and the restart. */
export class Supervisor {
  session: Session | undefined;
  readonly #client: ConsumerClient;
  readonly #groupId: string;
  /** Aborts when the user stops the consumer, or runs it anew. No restart may follow that. */
  #wanted = new AbortController();
  #stopped: Promise<unknown> = Promise.resolve();

  constructor(client: ConsumerClient, groupId: string) {
    this.#client = client;
    this.#groupId = groupId;
  }

  /** Resolves after the first join, or once a failure before that has been dealt with. */
  run(planOf: () => SessionPlan): Promise<void> {
    this.#wanted.abort();
    return this.#start(planOf, (this.#wanted = new AbortController()).signal);
  }

  /** `then` follows the stop, also if a handler that awaits this goes on earlier. */
  async stop(then?: () => Promise<void>): Promise<void> {
    const { session } = this;
    this.#wanted.abort();
    session?.stop();
    const stopped = this.#stopped.then(then).then(() => undefined);
    await (session ? session.waitUnlessInHandler(stopped) : stopped);
  }

  readonly disconnect = async (): Promise<void> => {
    await this.#client.disconnect();
    this.#client.events.emit('DISCONNECT');
  };

  async #start(planOf: () => SessionPlan, wanted: AbortSignal): Promise<void> {
    const { logger, events } = this.#client;
    const groupId = this.#groupId;
    logger.info('Starting', { groupId });
    const session = (this.session = new Session(planOf()));
    const stopped = session.ended.then((failure) => {
      this.session = undefined;
      events.emit('STOP');
      logger.info('Stopped', { groupId });
      return failure;
    });
    this.#stopped = stopped;
    const over = stopped.then(async (failure) => {
      const restartMs = failure && (await this.#crashed(failure.error, wanted));
      if (restartMs === undefined) return;
      logger.error(`The consumer restarts in ${restartMs} ms`, { groupId, retryTime: restartMs });
      // Only the sleep can reject.
      sleep(restartMs, wanted).then(
        () => this.#start(planOf, wanted),
        () => undefined,
      );
    });
    await Promise.race([session.joined, over]);
  }

  /** Returns the pause before the restart, if there is to be one. */
  async #crashed(error: unknown, wanted: AbortSignal): Promise<number | undefined> {
    const { logger, events, retry } = this.#client;
    const groupId = this.#groupId;
    const exceeded = error instanceof KafkaJSNumberOfRetriesExceeded ? error : undefined;
    const { name, stack } = isError(error) ? error : { name: 'Error', stack: undefined };
    logger.error(`The consumer has crashed. ${name}: ${messageOf(error)}`, {
      groupId,
      retryCount: exceeded?.retryCount,
      stack,
    });
    // A listener of STOP may have run it again.
    if (!this.session) await this.disconnect();
    const isRetriable = exceeded !== undefined || rootCauseOf(error)?.retriable === true;
    const restart = isRetriable && !wanted.aborted && (await this.#mayRestart(error as Error)) && !wanted.aborted;
    events.emit('CRASH', { error, groupId, restart });
    return restart ? Math.ceil(exceeded?.retryTime ?? retry.initialRetryTime) : undefined;
  }

  async #mayRestart(error: Error): Promise<boolean> {
    const { logger, retry } = this.#client;
    try {
      return retry.restartOnFailure ? await retry.restartOnFailure(error) : true;
    } catch (thrown) {
      logger.error(`restartOnFailure threw, so the consumer restarts: ${messageOf(thrown)}`, {
        groupId: this.#groupId,
      });
      return true;
    }
  }
}

function rootCauseOf(error: unknown): Record<string, unknown> | undefined {
  const chain = new Set<Record<string, unknown>>();
  for (let link = error; isObject(link) && !chain.has(link); link = link.cause) chain.add(link);
  return [...chain].at(-1);
}
