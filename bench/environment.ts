import { spawnSync } from 'node:child_process';
import { arch, availableParallelism, cpus, totalmem, type } from 'node:os';
import drover from '../package.json' with { type: 'json' };
import { NEWEST } from '../scripts/kafka/releases.js';
import { run } from '../scripts/run.js';
import { librdkafkaVersion } from './contenders.js';
import manifest from './package.json' with { type: 'json' };
import type { Environment } from './results.js';

export function environment(): Environment {
  const git = spawnSync('git', ['describe', '--always', '--dirty'], { cwd: import.meta.dirname, encoding: 'utf8' });
  const librdkafka = librdkafkaVersion();
  return {
    cpu: cpus()[0]?.model ?? 'an unknown processor',
    cores: availableParallelism(),
    memoryGb: Math.round(totalmem() / 2 ** 30),
    system: `${type()} ${arch()}`,
    versions: {
      Drover: git.status === 0 ? `${drover.version} (${git.stdout.trim()})` : drover.version,
      Node: process.versions.node,
      Java: run('java', ['--version']).split(' ')[1] ?? 'unknown',
      'Apache Kafka': NEWEST,
      ...manifest.dependencies,
      ...(librdkafka !== undefined && { "librdkafka in Confluent's client": librdkafka }),
    },
  };
}
