import { LOOPBACK } from './ports.js';
import { needsZooKeeper, NEWEST, type Release } from './releases.js';

export type Properties = Readonly<Record<string, string | number | boolean>>;

/** A broker has a `port`, the controller a `controllerPort`; a single node is both, unless ZooKeeper controls it. */
export interface Placement {
  readonly id: number;
  readonly port?: number;
  readonly controllerPort?: number;
}

const shortTimers: Properties = {
  'group.initial.rebalance.delay.ms': 0,
  'group.min.session.timeout.ms': 1000,
  'group.consumer.min.session.timeout.ms': 1000,
  'group.consumer.session.timeout.ms': 6000,
  'group.consumer.min.heartbeat.interval.ms': 200,
  'group.consumer.heartbeat.interval.ms': 500,
  // A test may then give its share group short timers.
  'group.share.min.session.timeout.ms': 1000,
  'group.share.min.heartbeat.interval.ms': 200,
  'group.share.min.record.lock.duration.ms': 1000,
  'log.cleaner.backoff.ms': 500,
  // The default, but in Kafka 2.4, where that is a minute.
  'transaction.abort.timed.out.transaction.cleanup.interval.ms': 10_000,
};

export function serverProperties(
  node: Placement,
  controller: Placement,
  brokerCount: number,
  release: Release = NEWEST,
): Properties {
  return {
    ...(needsZooKeeper(release)
      ? underZooKeeper(node, controller, brokerCount)
      : underKraft(node, controller, brokerCount)),
    // Every broker holds everything, so any one of them can serve alone.
    'default.replication.factor': brokerCount,
    'offsets.topic.replication.factor': brokerCount,
    'offsets.topic.num.partitions': 4,
    'transaction.state.log.replication.factor': brokerCount,
    'transaction.state.log.min.isr': 1,
    'transaction.state.log.num.partitions': 4,
    'share.coordinator.state.topic.replication.factor': brokerCount,
    'share.coordinator.state.topic.min.isr': 1,
    'share.coordinator.state.topic.num.partitions': 4,
    // Or records with old timestamps would vanish whenever retention happened to run.
    'log.retention.ms': -1,
    'log.cleaner.dedupe.buffer.size': 8 * 1024 * 1024,
    ...shortTimers,
  };
}

function underKraft(node: Placement, controller: Placement, brokerCount: number): Properties {
  const listeners = {
    ...(node.port !== undefined && { broker: `PLAINTEXT://${LOOPBACK}:${node.port}` }),
    ...(node.controllerPort !== undefined && { controller: `CONTROLLER://${LOOPBACK}:${node.controllerPort}` }),
  };
  return {
    'node.id': node.id,
    'process.roles': Object.keys(listeners).join(),
    listeners: Object.values(listeners).join(),
    'controller.listener.names': 'CONTROLLER',
    'controller.quorum.voters': `${controller.id}@${LOOPBACK}:${controller.controllerPort}`,
    // A broker that was killed loses its leaderships within seconds.
    ...(brokerCount > 1 && { 'broker.session.timeout.ms': 4000, 'broker.heartbeat.interval.ms': 500 }),
  };
}

function underZooKeeper(node: Placement, zooKeeper: Placement, brokerCount: number): Properties {
  return {
    'broker.id': node.id,
    listeners: `PLAINTEXT://${LOOPBACK}:${node.port}`,
    'zookeeper.connect': `${LOOPBACK}:${zooKeeper.controllerPort}`,
    'zookeeper.connection.timeout.ms': 120_000,
    // A lone broker has nobody to fail over to, and must not lose its session on a busy machine.
    'zookeeper.session.timeout.ms': brokerCount > 1 ? 6000 : 40_000,
  };
}

export function zooKeeperProperties({ controllerPort }: Placement): Properties {
  return {
    clientPort: String(controllerPort),
    clientPortAddress: LOOPBACK,
    tickTime: 2000,
    // It would listen on every interface.
    'admin.enableServer': false,
    // Every new topic would wait for the disk several times.
    forceSync: 'no',
  };
}

export function formatProperties(properties: Properties): string {
  return Object.entries(properties)
    .map(([name, value]) => `${name}=${escape(String(value))}\n`)
    .join('');
}

/** Java reads these files as Latin-1. */
function escape(value: string): string {
  return value.replace(/\\|[^ -~]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
