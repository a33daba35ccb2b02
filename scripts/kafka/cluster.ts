import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../src/base/errors.js';
import { freePort, isFree, LOOPBACK } from './ports.js';
import { probe } from './probe.js';
import { serverProperties, zooKeeperProperties, type Placement, type Properties } from './properties.js';
import { needsZooKeeper, NEWEST } from './releases.js';
import { Server, type Launch } from './server.js';

const CONTROLLER_ID = 100;
const START_TIMEOUT_MS = 150_000;
const PROBE_INTERVAL_MS = 200;

export interface ClusterOptions extends Launch {
  /** How many brokers; their ids start at 1. Several get a controller of its own, so that any may be stopped. */
  readonly nodes?: number;
  /** Of the first broker; the others follow it. Default: free ones. */
  readonly port?: number;
  /** Settings for every node, or a function that gives those of one broker. */
  readonly properties?: Properties | ((id: number) => Properties);
  /** Settings for a controller that is a process of its own. */
  readonly controllerProperties?: Properties;
  /** More listeners for a single broker, as in `SECURE://127.0.0.1:9093`. */
  readonly extraListeners?: readonly string[];
  /** Where data and logs are kept, for the next start too. Default: a temporary directory, removed on close. */
  readonly directory?: string;
}

/** Starts Apache Kafka on loopback, and resolves once every broker knows all the others. */
export async function startKafka(options: ClusterOptions = {}): Promise<KafkaCluster> {
  const { nodes = 1, port, release = NEWEST } = options;
  const placements: Placement[] = [];
  for (let index = 0; index < nodes; index++) {
    if (port !== undefined && !(await isFree(port + index))) throw new Error(`Port ${port + index} is in use.`);
    placements.push({ id: index + 1, port: port === undefined ? await freePort() : port + index });
  }
  const isCombined = nodes === 1 && !needsZooKeeper(release);
  const controller = { id: CONTROLLER_ID, controllerPort: await freePort(), ...(isCombined && placements.pop()) };
  const cluster = new KafkaCluster([...placements, controller], controller, options);
  try {
    await cluster.startAll();
  } catch (error) {
    await cluster.close();
    throw error;
  }
  return cluster;
}

export class KafkaCluster implements AsyncDisposable {
  /** `host:port` of broker 1, 2 and so on. */
  readonly brokers: string[];
  readonly #servers = new Map<number, Server>();
  readonly #stopped = new Set<number>();
  readonly #directory: string;
  readonly #keepsData: boolean;

  constructor(placements: readonly Placement[], controller: Placement, options: ClusterOptions) {
    const { properties = {}, extraListeners = [], directory, release = NEWEST } = options;
    this.brokers = placements.flatMap(({ port }) => (port === undefined ? [] : [`${LOOPBACK}:${port}`]));
    this.#directory = directory ?? mkdtempSync(join(tmpdir(), 'drover-kafka-'));
    this.#keepsData = directory !== undefined;
    for (const node of placements) {
      const home = join(this.#directory, `node-${node.id}`);
      if (node === controller && needsZooKeeper(release)) {
        this.#servers.set(node.id, new Server(home, zooKeeperProperties(node), { release }, 'zooKeeper'));
        continue;
      }
      const given = typeof properties !== 'function' ? properties : node.port === undefined ? {} : properties(node.id);
      const usual = serverProperties(node, controller, this.brokers.length, release);
      const all = { ...usual, listeners: [usual.listeners, ...extraListeners].join(), ...given };
      if (node.port === undefined) Object.assign(all, options.controllerProperties);
      this.#servers.set(node.id, new Server(home, all, options));
    }
  }

  /** Resolves when the process has ended. SIGTERM hands leaderships over first; SIGKILL is a crash. */
  async stopNode(id: number, signal: 'SIGTERM' | 'SIGKILL' = 'SIGTERM'): Promise<void> {
    const server = this.#server(id);
    this.#stopped.add(id);
    await server.stop(signal);
  }

  /** Freezes a broker with its sockets open, as a long garbage collection would, or lets it go on. */
  signalNode(id: number, signal: 'SIGSTOP' | 'SIGCONT'): void {
    this.#server(id).signal(signal);
  }

  /** Starts a stopped broker on its old port and data. Its replicas may still be catching up when this resolves. */
  async startNode(id: number): Promise<void> {
    await this.#start([id]);
  }

  /** Starts every node that is not running. */
  async startAll(): Promise<void> {
    await this.#start([...this.#servers.keys()]);
  }

  async close(): Promise<void> {
    // Data that is kept gets a clean shutdown, the controller last, which spares the next start a recovery.
    for (const server of this.#servers.values()) await server.stop(this.#keepsData ? 'SIGTERM' : 'SIGKILL');
    if (!this.#keepsData) rmSync(this.#directory, { recursive: true, force: true });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #server(id: number): Server {
    const server = this.#servers.get(id);
    if (!server) throw new Error(`There is no node ${id}; the brokers are 1 to ${this.brokers.length}.`);
    return server;
  }

  async #start(ids: readonly number[]): Promise<void> {
    const servers = ids.map((id) => this.#server(id)).filter((server) => !server.running);
    for (const id of ids) this.#stopped.delete(id);
    try {
      // All must have settled, or a late one would start after the clean-up.
      const starts = await Promise.allSettled(servers.map((server) => server.start()));
      for (const start of starts) if (start.status === 'rejected') throw start.reason;
      await this.#untilServing();
    } catch (error) {
      const logs = [...this.#servers].map(([id, server]) => `--- Log of node ${id} ---\n${server.log}`);
      throw new Error(`Kafka did not start: ${messageOf(error)}\n${logs.join('\n')}`, { cause: error });
    }
  }

  async #untilServing(): Promise<void> {
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (!(await this.#brokersKnowEachOther())) {
      for (const [id, server] of this.#servers) {
        if (!server.running && !this.#stopped.has(id)) throw new Error(`node ${id} exited`);
      }
      if (Date.now() > deadline) throw new Error(`it was not serving after ${START_TIMEOUT_MS / 1000} s`);
      await sleep(PROBE_INTERVAL_MS);
    }
  }

  async #brokersKnowEachOther(): Promise<boolean> {
    const up = this.brokers.filter((_, index) => !this.#stopped.has(index + 1));
    const answers = await Promise.all(up.map((address) => probe(address).catch(() => undefined)));
    return answers.every((answer) => {
      const known = answer?.brokers.map(({ host, port }) => `${host}:${port}`) ?? [];
      return up.every((address) => known.includes(address));
    });
  }
}
