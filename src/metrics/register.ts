import { InvalidOptionError } from '../base/errors.js';
import { checkOptions, checkValue, isObject, text, withMethods, type Rule, type Rules } from '../base/options.js';
import { Collector, INDEX_LABEL, type MetricsClient, type MetricsRegistry } from './collector.js';
import { FAMILY_LABELS } from './families.js';

export interface RegisterMetricsOptions {
  /** Added to each series of this client. */
  readonly labels?: Readonly<Record<string, string>>;
}

const rules: Rules<RegisterMetricsOptions> = { labels: { expected: 'an object of strings', accepts: isObject } };
const registryRule = withMethods("prom-client's Registry", 'registerMetric', 'getSingleMetric', 'removeSingleMetric');
const clientRule: Rule = {
  expected: 'a consumer or a Streams',
  accepts: (value) => isObject(value) && typeof value.metrics === 'function' && typeof value.isClosed === 'boolean',
};

const collectors = new WeakMap<MetricsRegistry, Collector>();

/**
 * Adds the metrics of a consumer, a `Streams` or a running sink to a prom-client registry, which reads them when it is scraped. They
 * go when the client closes, or when the returned function is called.
 */
export function registerMetrics(
  registry: MetricsRegistry,
  client: MetricsClient,
  options: RegisterMetricsOptions = {},
): () => void {
  checkValue('The registry given to registerMetrics()', registry, registryRule);
  checkValue('The client given to registerMetrics()', client, clientRule);
  checkOptions('registerMetrics', options, rules);
  for (const [name, value] of Object.entries(options.labels ?? {})) checkLabel(name, value);
  const { groupId } = client;
  const collector = collectors.get(registry) ?? new Collector(registry);
  collectors.set(registry, collector);
  return collector.add(client, { ...(groupId && { consumergroup: groupId }), ...options.labels });
}

function checkLabel(name: string, value: unknown): void {
  if (!/^(?!__)[a-z_]\w*$/i.test(name))
    throw new InvalidOptionError(`'${name}' cannot name a Prometheus label. Use letters, digits and underscores.`);
  if ([...FAMILY_LABELS, INDEX_LABEL].includes(name))
    throw new InvalidOptionError(`Drover sets the label '${name}' itself. Give yours another name.`);
  checkValue(`The label '${name}'`, value, text);
}
