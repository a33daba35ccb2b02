/**
 * The main thread's side of the heartbeat thread, which keeps a membership alive while the event loop is blocked.
 *
 * 1. After each step of its state machine, a member sends the thread its `HeartbeatState`.
 * 2. When a heartbeat is late, the thread pings the member. If no new state comes in answer, it starts to heartbeat.
 * 3. The thread posts the outcome of each heartbeat, and stops at the member's next message.
 * 4. The member reads those outcomes before any other event, so that it does not take its own stall for silence.
 */
import { performance } from 'node:perf_hooks';
import { MessageChannel, receiveMessageOnPort, Worker, type MessagePort } from 'node:worker_threads';
import { threadFlags, workerUrl } from '../../base/bundle/workers.js';
import { messageOf, systemCodeOf } from '../../base/errors.js';
import type { Logger } from '../../base/logger.js';
import type { Cluster } from '../../cluster/cluster.js';
import type { HeartbeatState } from '../membership.js';
import type { GroupSettings } from '../settings.js';
import type { FromThread, Registration, ToThread } from './messages.js';

type ThreadSettings = Pick<GroupSettings, 'groupId' | 'groupInstanceId' | 'rebalanceTimeoutMs'>;

/** One member's channel to the thread. */
export class HeartbeatThread {
  readonly #cluster: Cluster;
  readonly #settings: ThreadSettings;
  readonly #onMessage: () => void;
  readonly #inbox: FromThread[] = [];
  #port: MessagePort | undefined;

  constructor(cluster: Cluster, settings: ThreadSettings, onMessage: () => void) {
    this.#cluster = cluster;
    this.#settings = settings;
    this.#onMessage = onMessage;
  }

  /** Tells the thread which membership to keep alive, and that the main thread is running. */
  update(state: HeartbeatState | undefined): void {
    const { login, tunnel, isBoundToThread } = this.#cluster.settings;
    if (isBoundToThread) return;
    const credentials = state && login?.credentials();
    const tunnelRecipe = state && tunnel?.recipe();
    // The thread connects as the member does, or not at all.
    const canConnect = (!login || credentials) && (!tunnel || tunnelRecipe);
    const update: ToThread = state && canConnect ? { state, credentials, tunnelRecipe } : null;
    if (update) this.#port ??= this.#connect();
    this.#port?.postMessage(update);
  }

  /** Reads the port without waiting for the event loop, which would run timers and older answers first. */
  takeMessages(): FromThread[] {
    while (this.#port) {
      const received = receiveMessageOnPort(this.#port);
      if (!received) break;
      this.#inbox.push(received.message as FromThread);
    }
    for (const item of this.#inbox) if (item.type === 'warning') this.#cluster.warnings.warn(item.message);
    return this.#inbox.splice(0);
  }

  close(): void {
    this.#port?.close();
  }

  #connect(): MessagePort {
    const { port1: ours, port2: port } = new MessageChannel();
    const { groupId, groupInstanceId, rebalanceTimeoutMs: maxPollIntervalMs } = this.#settings;
    const cluster = {
      ...this.#cluster.settings,
      login: undefined,
      tunnel: undefined,
      observer: undefined,
      findSeeds: undefined,
    };
    logger = this.#cluster.logger;
    register({ port, cluster, groupId, groupInstanceId, maxPollIntervalMs, timeOrigin: performance.timeOrigin });
    ours.on('message', (message: FromThread) => {
      this.#inbox.push(message);
      this.#onMessage();
    });
    ours.unref();
    return ours;
  }
}

/** One thread serves every consumer of the process. It never keeps the process alive. */
let worker: Worker | 'unavailable' | undefined;
/** The logger of the member that registered last. */
let logger: Logger | undefined;

function register(registration: Registration): void {
  try {
    worker ??= start();
    if (worker !== 'unavailable') worker.postMessage(registration, [registration.port]);
  } catch (error) {
    goOnWithout(error);
  }
}

function start(): Worker {
  const started = new Worker(workerUrl('group/heartbeat-thread'), {
    name: 'drover-heartbeat',
    execArgv: threadFlags(),
    resourceLimits: { maxYoungGenerationSizeMb: 2 },
  });
  started.on('error', goOnWithout).unref();
  return started;
}

function goOnWithout(error: unknown): void {
  if (worker === 'unavailable') return;
  worker = 'unavailable';
  const remedy =
    systemCodeOf(error) === 'ERR_ACCESS_DENIED'
      ? " Node's permission model forbids it, and the thread that helps to decompress batches too. Start Node with --allow-worker."
      : '';
  logger?.warn(
    `The heartbeat thread cannot run (${messageOf(error)}). Consumers work without it, but one whose event loop is ` +
      `blocked for a whole session loses its partitions.${remedy}`,
  );
}
