import { startKafka, type KafkaCluster } from '../scripts/kafka/cluster.js';
import { freePort, isFree, LOOPBACK } from '../scripts/kafka/ports.js';
import type { Proxy } from './proxy.js';
import { BROKERS } from './schedule.js';
import type { Timing } from './timing.js';

/**
 * Starts the cluster. Each broker has a second listener, which it advertises under the proxy's port: clients that begin
 * at `proxied` stay behind the proxy, while brokers and the witness talk directly.
 */
export async function startBrokers(
  directory: string,
  proxy: Proxy,
  timing: Timing,
): Promise<{ cluster: KafkaCluster; proxied: string[] }> {
  const first = await freePorts(3 * BROKERS.length);
  const portsOf = (id: number) => {
    const direct = first + id - 1;
    return { direct, behind: direct + BROKERS.length, proxied: direct + 2 * BROKERS.length };
  };
  for (const id of BROKERS) await proxy.listen(id, portsOf(id).proxied, portsOf(id).behind);
  const cluster = await startKafka({
    nodes: BROKERS.length,
    port: first,
    directory,
    controllerProperties: { 'broker.session.timeout.ms': timing.brokerSessionMs },
    properties(id) {
      const { direct, behind, proxied } = portsOf(id);
      return {
        listeners: `PLAINTEXT://${LOOPBACK}:${direct},PROXIED://${LOOPBACK}:${behind}`,
        'advertised.listeners': `PLAINTEXT://${LOOPBACK}:${direct},PROXIED://${LOOPBACK}:${proxied}`,
        'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT',
        'auto.create.topics.enable': false,
        'min.insync.replicas': 2,
        'transaction.state.log.min.isr': 2,
        'transaction.abort.timed.out.transaction.cleanup.interval.ms': 1_000,
        'replica.lag.time.max.ms': timing.transactionTimeoutMs,
        'replica.socket.timeout.ms': timing.requestTimeoutMs,
        'request.timeout.ms': timing.requestTimeoutMs,
        'group.consumer.session.timeout.ms': timing.sessionTimeoutMs,
        'group.consumer.max.session.timeout.ms': timing.sessionTimeoutMs,
        'group.consumer.heartbeat.interval.ms': timing.heartbeatIntervalMs,
        'share.coordinator.state.topic.min.isr': 2,
        'group.share.session.timeout.ms': timing.sessionTimeoutMs,
        'group.share.heartbeat.interval.ms': timing.heartbeatIntervalMs,
        'group.share.record.lock.duration.ms': 15_000,
        'num.network.threads': 1,
        'num.io.threads': 2,
        // The checker reads every commit that was ever made.
        'offsets.topic.segment.bytes': 2 ** 31 - 1,
      };
    },
  });
  return { cluster, proxied: BROKERS.map((id) => `${LOOPBACK}:${portsOf(id).proxied}`) };
}

/** The first of so many in a row. */
async function freePorts(count: number): Promise<number> {
  for (;;) {
    const first = await freePort();
    const free = await Promise.all(Array.from({ length: count }, (_, index) => isFree(first + index)));
    if (free.every(Boolean)) return first;
  }
}
