import { setTimeout as sleep } from 'node:timers/promises';
import type { KafkaCluster } from '../scripts/kafka/cluster.js';
import type { ClientProcess } from './client-process.js';
import { cameTrue } from './patience.js';
import type { Proxy } from './proxy.js';
import type { Fault } from './schedule.js';
import type { Witness } from './witness.js';
import { EVENTS } from './workload.js';

/** The controller can do nothing for a partition while too many of its brokers are away. */
const CLUSTER_CHANGE_WITHIN_MS = 30_000;

export interface Stage {
  readonly cluster: KafkaCluster;
  readonly proxy: Proxy;
  readonly witness: Witness;
  readonly clients: ReadonlyMap<string, ClientProcess>;
}

/** Carries out faults. Those on one process take turns, and all others overlap. */
export class Injector {
  readonly #stage: Stage;
  readonly #turns = new Map<string | number, Promise<unknown>>();

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  /** Resolves when the fault has been lifted. */
  inject(fault: Fault): Promise<{ since: number; tookEffect: boolean }> {
    const carryOut = async () => ({ since: Date.now(), tookEffect: await this.#carryOut(fault) });
    if (fault.kind === 'black-hole') return carryOut();
    const target = 'client' in fault ? fault.client : 'broker' in fault ? fault.broker : fault.kind;
    const turn = (this.#turns.get(target) ?? Promise.resolve()).then(carryOut);
    this.#turns.set(target, turn);
    return turn;
  }

  async #carryOut(fault: Fault): Promise<boolean> {
    const { cluster, proxy, witness } = this.#stage;
    switch (fault.kind) {
      case 'kill-broker':
      case 'stop-broker':
        await cluster.stopNode(fault.broker, fault.kind === 'kill-broker' ? 'SIGKILL' : 'SIGTERM');
        await sleep(fault.forMs);
        await cluster.startNode(fault.broker);
        return true;
      case 'pause-broker':
        cluster.signalNode(fault.broker, 'SIGSTOP');
        await sleep(fault.forMs);
        cluster.signalNode(fault.broker, 'SIGCONT');
        return true;
      case 'kill-consumer':
      case 'stop-consumer':
      case 'kill-producer': {
        const client = this.#client(fault.client);
        await client.stop(fault.kind === 'stop-consumer' ? 'SIGTERM' : 'SIGKILL');
        if (fault.losesState) client.deleteState();
        await sleep(fault.forMs);
        await client.start();
        return true;
      }
      case 'pause-consumer':
      case 'pause-producer':
        this.#client(fault.client).signal('SIGSTOP');
        await sleep(fault.forMs);
        this.#client(fault.client).signal('SIGCONT');
        return true;
      case 'black-hole': {
        const close = proxy.open(fault);
        await sleep(fault.forMs);
        return close();
      }
      case 'move-leaders':
        return this.#moveLeaders(() => witness.topics());
      case 'move-group-coordinators':
        return this.#moveLeaders(() => ['__consumer_offsets']);
      case 'move-transaction-coordinators':
        return this.#moveLeaders(() => ['__transaction_state']);
      case 'add-partition':
        return cameTrue(() => witness.addPartition(EVENTS).then(() => true), CLUSTER_CHANGE_WITHIN_MS);
    }
  }

  #moveLeaders(topics: () => string[] | Promise<string[]>): Promise<boolean> {
    return cameTrue(async () => (await this.#stage.witness.moveLeaders(await topics())) > 0, CLUSTER_CHANGE_WITHIN_MS);
  }

  #client(name: string): ClientProcess {
    const client = this.#stage.clients.get(name);
    if (!client) throw new Error(`There is no client '${name}'.`);
    return client;
  }
}
