import { writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { javaArguments, kafkaJars, mirrorMakerJars } from '../../scripts/kafka/jvm.js';
import { freePort, LOOPBACK } from '../../scripts/kafka/ports.js';
import { formatProperties } from '../../scripts/kafka/properties.js';
import type { ContenderName } from '../contenders.js';
import type { Codec } from '../workloads.js';

export interface MirrorJob {
  readonly from: string[];
  readonly to: string[];
  readonly topic: string;
  readonly codec: Codec;
  /** New for each run. The copy is called `ID.TOPIC`. */
  readonly id: string;
  readonly folder: string;
}

export interface MirrorProgram {
  readonly title: string;
  /** What `--readers` calls it. */
  readonly reader: ContenderName;
  commandFor(job: MirrorJob): Promise<[program: string, args: string[]]>;
}

/** On its defaults. */
export const drover: MirrorProgram = {
  title: 'drover mirror',
  reader: 'drover',
  commandFor({ from, to, topic, id }) {
    const flags = [
      '--source',
      from.join(),
      '--target',
      to.join(),
      '--id',
      id,
      '--include',
      topic,
      '--prefix',
      `${id}.`,
    ];
    return Promise.resolve([
      process.execPath,
      [join(import.meta.dirname, '../../dist/bin/drover.js'), 'mirror', ...flags],
    ]);
  },
};

export const mirrorMaker: MirrorProgram = {
  title: 'MirrorMaker 2',
  reader: 'java',
  async commandFor({ from, to, topic, codec, id, folder }) {
    const ownTopics = [
      'checkpoints.topic',
      'heartbeats.topic',
      'offset-syncs.topic',
      'offset.storage',
      'status.storage',
      'config.storage',
    ];
    const properties = {
      clusters: `${id},B`,
      [`${id}.bootstrap.servers`]: from.join(),
      'B.bootstrap.servers': to.join(),
      [`${id}->B.enabled`]: true,
      topics: topic,
      'replication.factor': 1,
      ...Object.fromEntries(ownTopics.map((name) => [`${name}.replication.factor`, 1])),
      // What exactly once needs.
      'B.exactly.once.source.support': 'enabled',
      'dedicated.mode.enable.internal.rest': true,
      listeners: `http://${LOOPBACK}:${await freePort()}`,
      [`${id}.consumer.isolation.level`]: 'read_committed',
      // By default its records would become visible once a minute.
      'offset.flush.interval.ms': 1_000,
      // As one would tune it for throughput: a task for each core, and large batches in the source's codec.
      'tasks.max': availableParallelism(),
      'B.producer.batch.size': 256 * 1024,
      'B.producer.compression.type': codec,
      // Nothing is written to the source, which keeps the workloads.
      'offset-syncs.topic.location': 'target',
      'emit.heartbeats.enabled': false,
      'sync.topic.acls.enabled': false,
    };
    const file = join(folder, 'mm2.properties');
    writeFileSync(file, formatProperties(properties));
    const args = javaArguments('org.apache.kafka.connect.mirror.MirrorMaker', [file, '--clusters', 'B'], 'defaults');
    return ['java', args.map((argument) => argument.replace(kafkaJars(), mirrorMakerJars))];
  },
};
