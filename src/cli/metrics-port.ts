/** `--metrics-port`, which a command that runs for long takes. */
import type { Command } from 'commander';
import type { Registry } from 'prom-client';
import { InvalidOptionError } from '../base/errors.js';
import type { MetricsClient } from '../index.js';
import { notEmpty, wholeNumber } from './flags.js';
import { report } from './report.js';

export interface MetricsFlags {
  readonly metricsPort?: number;
  readonly metricsHost?: string;
}

/** A client that `registerMetrics` takes, or something with metrics of its own. */
export type Monitored = (MetricsClient | { registerIn(registry: Registry): void }) & {
  health(): { readonly live: boolean; readonly reason: string | null };
};

/** For work with clients that come and go, and so with a health of its own. */
export interface MetricsPort {
  add(client: MetricsClient, labels: Readonly<Record<string, string>>): void;
  /** By path. Each answers 204 or 500. */
  readonly probes: Map<string, () => boolean | Promise<boolean>>;
}

export function addMetricsOptions(command: Command): Command {
  return command
    .option(
      '--metrics-port <port>',
      'serve /metrics and /healthz on this port; 0 takes a free one',
      wholeNumber(0, 65_535),
    )
    .option('--metrics-host <address>', 'where to listen for that; default: 127.0.0.1', notEmpty);
}

/** Listens first, so that a port in use stops the command before its work begins. The work calls `monitor` with its client. */
export async function withMetricsPort<T>(
  { metricsPort: port, metricsHost: host }: MetricsFlags,
  work: (monitor: (client: Monitored) => void, port?: MetricsPort) => Promise<T>,
): Promise<T> {
  if (port === undefined) {
    if (host !== undefined) throw new InvalidOptionError("The option '--metrics-host' needs '--metrics-port'.");
    return work(() => undefined);
  }
  const [{ Registry }, { json, listen, refusal }, { registerMetrics }] = await Promise.all([
    import('prom-client'),
    import('../base/http/listener.js'),
    import('../index.js'),
  ]);
  const registry = new Registry();
  let monitored: Monitored | undefined;
  const probes: MetricsPort['probes'] = new Map();
  const listener = await listen('metrics server', host ?? '127.0.0.1', port, async ({ pathname }) => {
    if (pathname === '/metrics') return { status: 200, type: registry.contentType, body: await registry.metrics() };
    const probe = probes.get(pathname);
    if (probe) return { status: (await probe()) ? 204 : 500, type: 'text/plain', body: '' };
    if (pathname !== '/healthz') return refusal(404, 'Nothing is here. Try /metrics or /healthz.');
    const health = monitored?.health() ?? { live: true, reason: 'It is starting.' };
    return json(health, health.live && health.reason === null ? 200 : 503);
  });
  report(`Metrics are at ${listener.url}/metrics`);
  try {
    const monitor = (client: Monitored): void => {
      monitored = client;
      if ('registerIn' in client) client.registerIn(registry);
      else registerMetrics(registry, client);
    };
    return await work(monitor, {
      add: (client, labels) => registerMetrics(registry, client, { labels }),
      probes,
    });
  } finally {
    await listener.close();
  }
}
