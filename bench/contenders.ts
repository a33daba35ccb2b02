import { spawnSync } from 'node:child_process';
import { NEWEST } from '../scripts/kafka/releases.js';
import manifest from './package.json' with { type: 'json' };

type Peer = keyof typeof manifest.dependencies;

export type Side = 'drover' | 'node' | 'java' | 'limit';

export interface Contender {
  readonly title: string;
  readonly side: Side;
  /** The package that must load for it to run. */
  readonly peer?: Peer;
}

const peer = (name: Peer, api?: string): Contender => ({
  title: `${name} ${manifest.dependencies[name]}${api === undefined ? '' : `, ${api}`}`,
  side: 'node',
  peer: name,
});

/** By the name that `--readers` takes, which is also that of its file in readers/ unless a scenario names another. */
export const contenders = {
  limit: { title: 'The limit: fetch and discard', side: 'limit' },
  'drover-columns': { title: 'Drover, columns()', side: 'drover' },
  drover: { title: 'Drover, batches()', side: 'drover' },
  'drover-run': { title: 'Drover, run(), one at a time', side: 'drover' },
  'drover-keyed': { title: 'Drover, run(), 256 in key order', side: 'drover' },
  'drover-threads': { title: 'Drover, runInThreads(), 2 threads', side: 'drover' },
  'drop-in': { title: 'drover-kafkajs, eachBatch', side: 'drover' },
  'drop-in-each': { title: 'drover-kafkajs, eachMessage', side: 'drover' },
  java: { title: `Java KafkaConsumer ${NEWEST}`, side: 'java' },
  platformatic: peer('@platformatic/kafka'),
  kafkajs: peer('kafkajs', 'eachBatch'),
  'kafkajs-each': peer('kafkajs', 'eachMessage'),
  'kafkajs-avro': peer('kafkajs', 'with its registry client'),
  crab: peer('kafka-crab-js'),
  confluent: peer('@confluentinc/kafka-javascript'),
} satisfies Record<string, Contender>;

export type ContenderName = keyof typeof contenders;

export const NODE_PEERS = ['platformatic', 'kafkajs', 'crab', 'confluent'] as const;

const NATIVE: readonly Peer[] = ['kafka-crab-js', '@confluentinc/kafka-javascript'];
const loads = new Map<Peer, { readonly obstacle?: string; readonly librdkafka?: string }>();

/** Why it cannot run here, if it cannot. */
export function obstacleTo(name: ContenderName): string | undefined {
  const { peer }: Contender = contenders[name];
  return peer && load(peer).obstacle;
}

/** The library that Confluent's client was built on, which need not be the one that its package carries. */
export function librdkafkaVersion(): string | undefined {
  return load('@confluentinc/kafka-javascript').librdkafka;
}

function load(name: Peer): { readonly obstacle?: string; readonly librdkafka?: string } {
  const known = loads.get(name);
  if (known) return known;
  const script = `import(${JSON.stringify(name)}).then((m) => process.stdout.write(m.default?.librdkafkaVersion ?? ''))`;
  const { status, stdout } = spawnSync(process.execPath, ['-e', script], {
    cwd: import.meta.dirname,
    encoding: 'utf8',
  });
  const remedy = NATIVE.includes(name) ? '; `npm run bench:native` installs its native part' : '';
  const outcome =
    status === 0 ? { librdkafka: stdout } : { obstacle: `it does not load on Node ${process.versions.node}${remedy}` };
  loads.set(name, outcome);
  return outcome;
}
