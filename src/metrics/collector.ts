import { isDeepStrictEqual } from 'node:util';
import type { ConsumerMetrics } from '../consumer/metrics.js';
import type { ShareConsumerMetrics } from '../share/metrics.js';
import { families, type Family, type Labels, type Snapshot } from './families.js';

/** What Drover uses of prom-client's `Registry`. Any copy of the package will do, since Drover loads none for this. */
export interface MetricsRegistry {
  registerMetric(metric: object): void;
  getSingleMetric(name: string): unknown;
  removeSingleMetric(name: string): void;
}

/** A consumer, a share consumer, a `Streams` or a running sink. */
export interface MetricsClient {
  readonly groupId: string | undefined;
  readonly isClosed: boolean;
  metrics(): ConsumerMetrics | ShareConsumerMetrics | { readonly consumer: ConsumerMetrics | null };
}

/** Tells apart clients whose labels are otherwise the same. */
export const INDEX_LABEL = 'client_index';

interface Entry {
  readonly client: MetricsClient;
  readonly labels: Labels;
}

/** All of Drover's metrics in one registry, which takes each name once, however many clients there are. */
export class Collector {
  readonly #registry: MetricsRegistry;
  readonly #metrics = new Map(families().map((family) => [family.name, this.#metricOf(family)]));
  readonly #entries = new Set<Entry>();
  #scrape: { readonly labels: Labels; readonly snapshot: Snapshot }[] | undefined;

  constructor(registry: MetricsRegistry) {
    this.#registry = registry;
  }

  /** Returns a function that removes the client again. */
  add(client: MetricsClient, given: Labels): () => void {
    // The registry may have been cleared since the last client.
    if (this.#registered.length === 0) this.#entries.clear();
    for (const [name, metric] of this.#metrics)
      if (this.#registry.getSingleMetric(name) !== metric)
        this.#registry.registerMetric(Object.assign(metric, { name }));
    const entry = { client, labels: this.#distinct(given) };
    this.#entries.add(entry);
    return () => {
      this.#entries.delete(entry);
      if (this.#open.length === 0) for (const name of this.#registered) this.#registry.removeSingleMetric(name);
    };
  }

  get #registered(): string[] {
    return [...this.#metrics].flatMap(([name, metric]) =>
      this.#registry.getSingleMetric(name) === metric ? name : [],
    );
  }

  get #open(): Entry[] {
    for (const entry of this.#entries) if (entry.client.isClosed) this.#entries.delete(entry);
    return [...this.#entries];
  }

  #distinct(given: Labels): Labels {
    const taken = this.#open;
    for (let index = 1; ; index++) {
      const labels = index === 1 ? given : { ...given, [INDEX_LABEL]: String(index) };
      if (!taken.some((entry) => isDeepStrictEqual(entry.labels, labels))) return labels;
    }
  }

  /** A registry asks all its metrics in one tick, so each client is read once a scrape. */
  #read(family: Family): { labels: Labels; value: number }[] {
    if (!this.#scrape) queueMicrotask(() => (this.#scrape = undefined));
    this.#scrape ??= this.#open.map(({ client, labels }) => ({ labels, snapshot: client.metrics() as Snapshot }));
    return this.#scrape.flatMap(({ labels, snapshot }) =>
      family.read(snapshot).flatMap(([own, value]) => (value === null ? [] : { labels: { ...labels, ...own }, value })),
    );
  }

  #metricOf(family: Family): object {
    const { name, help } = family;
    const type = name.endsWith('_total') ? 'counter' : 'gauge';
    const metric = {
      // For OpenMetrics, a registry takes `_total` off it.
      name,
      help,
      type,
      aggregator: /_(max|age|time)_seconds$/.test(name) ? 'max' : 'sum',
      get: (): Promise<object> =>
        Promise.resolve({ name: metric.name, help, type, aggregator: metric.aggregator, values: this.#read(family) }),
      reset: () => undefined,
    };
    return metric;
  }
}
