import { ignoring, KafkaError } from '../../base/errors.js';
import { printable } from '../../base/formats/printable.js';
import type { Admin, ConfigResource, ConfigSource, ResourceConfigs } from '../../index.js';
import { withKafka } from '../connection.js';
import { Output } from '../console/output.js';
import { jsonText } from '../terminal.js';
import type { ConfigsFlags } from './flags.js';
import { changesOf, ENTITY_TYPES, entityOf, type Entity } from './input.js';

/** Does the work, and returns what to print: as JSON, or in the words of Java's tool, which scripts read. */
type Job = (admin: Admin) => Promise<{ json: unknown; lines: string[] }>;

const SOURCES: Record<ConfigSource, string> = {
  topic: 'DYNAMIC_TOPIC_CONFIG',
  dynamicBroker: 'DYNAMIC_BROKER_CONFIG',
  dynamicDefaultBroker: 'DYNAMIC_DEFAULT_BROKER_CONFIG',
  brokerLogger: 'DYNAMIC_BROKER_LOGGER_CONFIG',
  clientMetrics: 'DYNAMIC_CLIENT_METRICS_CONFIG',
  group: 'DYNAMIC_GROUP_CONFIG',
  staticBroker: 'STATIC_BROKER_CONFIG',
  default: 'DEFAULT_CONFIG',
  unknown: 'UNKNOWN',
};

export async function runConfigs(flags: ConfigsFlags): Promise<void> {
  const job = (flags.alter ? alter : describe)(entityOf(flags), flags);
  const { json, lines } = await withKafka(flags, { clientId: 'drover-configs' }, (kafka, { admin }) =>
    job(kafka.admin(admin)),
  );
  const shown = flags.json ? [jsonText(json)] : lines.map(printable);
  await new Output().write(Buffer.from(shown.map((line) => `${line}\n`).join('')));
}

function alter({ type, name = '' }: Entity, flags: ConfigsFlags): Job {
  const changes = changesOf(flags);
  return async (admin) => {
    await admin.incrementalAlterConfigs([{ type, name, ...changes }]);
    const what = name === '' ? 'default config for brokers in the cluster' : `config for ${singular(type)} ${name}`;
    // Values may be secrets.
    return {
      json: { type, name, set: Object.keys(changes.set), deleted: changes.delete },
      lines: [`Completed updating ${what}.`],
    };
  };
}

function describe({ type, name }: Entity, { all }: ConfigsFlags): Job {
  return async (admin) => {
    const names = name === undefined ? await namesOf(admin, type) : [name];
    const resources = names.map((name) => ({ type, name }));
    const found = await admin.describeConfigs(resources, { includeSynonyms: true });
    if (name !== undefined) await checkExists(admin, { type, name }, found);
    const described = found.map((resource) => ({
      ...resource,
      configs: (all ? resource.configs : ownConfigs(resource)).toSorted((a, b) => (a.name < b.name ? -1 : 1)),
    }));
    return { json: described, lines: described.flatMap((resource) => linesOf(resource, all ? 'All' : 'Dynamic')) };
  };
}

async function namesOf(admin: Admin, type: Entity['type']): Promise<string[]> {
  if (type === 'topic') return admin.listTopics({ listInternal: true });
  if (type === 'broker') return [...(await admin.describeCluster()).nodes.map(({ nodeId }) => String(nodeId)), ''];
  if (type !== 'group') return (await admin.listConfigResources(type)).map(({ name }) => name);
  // A group can have configs before it exists. Old brokers cannot list those, and it takes a right to the cluster.
  const configured = await admin
    .listConfigResources(type)
    .catch(ignoring('UNSUPPORTED_VERSION'))
    .catch(ignoring('CLUSTER_AUTHORIZATION_FAILED'));
  const names = [
    ...(await admin.listGroups()).map(({ groupId }) => groupId),
    ...(configured ?? []).map(({ name }) => name),
  ];
  return [...new Set(names)].filter(Boolean).sort();
}

/** A broker describes any name of these types, so a mistyped one would look like an entity without configs. */
async function checkExists(
  admin: Admin,
  { type, name }: ConfigResource,
  found: readonly ResourceConfigs[],
): Promise<void> {
  if ((type !== 'group' && type !== 'clientMetrics') || found.flatMap(ownConfigs).length > 0) return;
  if (type === 'group' && (await admin.describeGroups([name]))[0]?.error?.code !== 'GROUP_ID_NOT_FOUND') return;
  const code = type === 'group' ? 'GROUP_ID_NOT_FOUND' : 'INVALID_OPTION';
  throw new KafkaError(code, `The ${singular(type)} '${name}' does not exist, and has no configs of its own.`);
}

function ownConfigs({ type, name, configs }: ResourceConfigs): ResourceConfigs['configs'] {
  const ofBroker = name === '' ? 'dynamicDefaultBroker' : 'dynamicBroker';
  return configs.filter(({ source }) => source === (type === 'broker' ? ofBroker : type));
}

function linesOf({ type, name, configs }: ResourceConfigs, extent: string): string[] {
  return [
    name === ''
      ? 'Default configs for brokers in the cluster are:'
      : `${extent} configs for ${singular(type)} ${name} are:`,
    ...configs.map((config) => {
      const synonyms = config.synonyms.map(({ source, name, value }) => `${SOURCES[source]}:${name}=${String(value)}`);
      return `  ${config.name}=${String(config.value)} sensitive=${String(config.isSensitive)} synonyms={${synonyms.join(', ')}}`;
    }),
  ];
}

function singular(type: Entity['type']): string {
  return ENTITY_TYPES[type].slice(0, -1);
}
