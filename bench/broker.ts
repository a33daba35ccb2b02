import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE, fingerprint } from '../scripts/kafka/cache.js';
import { startKafka, type KafkaCluster } from '../scripts/kafka/cluster.js';
import { javaArguments } from '../scripts/kafka/jvm.js';
import { freePort, LOOPBACK } from '../scripts/kafka/ports.js';
import { run } from '../scripts/run.js';
import { selfSigned } from '../test/support/security/certificate.js';
import { checksumOf } from './checksums.js';
import { ORDERS } from './orders.js';
import type { OrderFormat } from './readers/orders.js';
import type { Workload } from './workloads.js';
import { writeOrders } from './write-orders.js';

const GENERATOR = join(import.meta.dirname, 'java/Workload.java');
const ORDERS_GENERATOR = join(import.meta.dirname, 'orders.ts');

/** A topic to read, and what it holds. */
export interface Topic {
  readonly brokers: string[];
  readonly topic: string;
  readonly partitions: number;
  readonly records: number;
  /** What a reader must have reached after so many records of each partition. */
  checksumOf(counts: readonly number[], isParsed: boolean): number;
}

/** Apache Kafka with the workloads. Its data stays in .cache/, so each is written only once. */
export class Broker implements AsyncDisposable {
  readonly brokers: string[];
  /** The same broker over TLS, and the certificate to trust. */
  readonly secured: { readonly brokers: string[]; readonly ca: string };
  readonly #cluster: KafkaCluster;
  readonly #directory: string;

  private constructor(cluster: KafkaCluster, directory: string, secured: Broker['secured']) {
    this.brokers = cluster.brokers;
    this.secured = secured;
    this.#cluster = cluster;
    this.#directory = directory;
  }

  static async start(directory = join(CACHE, `bench-${fingerprint([GENERATOR])}`)): Promise<Broker> {
    const address = `${LOOPBACK}:${await freePort()}`;
    const { cert, key } = selfSigned(LOOPBACK);
    const cluster = await startKafka({
      directory,
      jvm: 'full',
      extraListeners: [`SSL://${address}`],
      properties: {
        'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL',
        'ssl.keystore.type': 'PEM',
        'ssl.keystore.key': key,
        'ssl.keystore.certificate.chain': cert,
        // What a producer's run wrote is dropped before the system spends another run's time on saving it.
        'log.segment.delete.delay.ms': 0,
        'log.initial.task.delay.ms': 0,
      },
    });
    return new Broker(cluster, directory, { brokers: [address], ca: cert });
  }

  /** Writes the workload, unless it is there. `records` stands in for its own count. */
  topicOf(workload: Workload, records = workload.records): Topic {
    const { name, ...shape } = workload;
    const topic = records === workload.records ? name : `${name}-of-${records}`;
    const { brokers } = this;
    const checksums = this.#draftFor(topic, records);
    if (checksums !== undefined) {
      const job = { ...shape, brokers: brokers.join(), topic, records, checksums };
      run('java', javaArguments(GENERATOR, [JSON.stringify(job)], 'full'));
    }
    return this.#written(topic, workload.partitions, records, checksums);
  }

  /** The same for `orders`. */
  async ordersIn(format: OrderFormat, records: number = ORDERS.records): Promise<Topic> {
    const topic = `orders-${format}-${records}-${fingerprint([ORDERS_GENERATOR])}`;
    const checksums = this.#draftFor(topic, records);
    if (checksums !== undefined) await writeOrders(format, { brokers: this.brokers, topic, records, checksums });
    return this.#written(topic, ORDERS.partitions, records, checksums);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#cluster.close();
  }

  /** The folder for the checksums of a topic that has yet to be written. It gets its name last, which says that all is there. */
  #draftFor(topic: string, records: number): string | undefined {
    if (existsSync(this.#folderOf(topic))) return undefined;
    console.error(`Writing ${records} records to ${topic} with Java's producer...`);
    const draft = `${this.#folderOf(topic)}.draft`;
    mkdirSync(draft, { recursive: true });
    return draft;
  }

  #written(topic: string, partitions: number, records: number, draft: string | undefined): Topic {
    const { brokers } = this;
    const folder = this.#folderOf(topic);
    if (draft !== undefined) renameSync(draft, folder);
    return {
      brokers,
      topic,
      partitions,
      records,
      checksumOf: (counts, isParsed) => checksumOf(folder, counts, isParsed),
    };
  }

  #folderOf(topic: string): string {
    return join(this.#directory, 'checksums', topic);
  }
}
