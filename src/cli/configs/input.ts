/** The entity and the changes that the flags name. */
import { InvalidOptionError } from '../../base/errors.js';
import { suggest } from '../../base/options.js';
import type { ConfigChanges, ConfigResourceType } from '../../index.js';
import { propertiesIn, readFlagFile } from '../properties.js';
import type { ConfigsFlags } from './flags.js';

export interface Entity {
  readonly type: ConfigResourceType;
  /** Undefined for all of the type, and empty for the brokers' defaults. */
  readonly name: string | undefined;
}

/** What Java's tool calls each type. */
export const ENTITY_TYPES: Record<ConfigResourceType, string> = {
  topic: 'topics',
  broker: 'brokers',
  brokerLogger: 'broker-loggers',
  group: 'groups',
  clientMetrics: 'client-metrics',
};

const TYPES = Object.keys(ENTITY_TYPES) as ConfigResourceType[];
const QUOTA_TYPES = ['users', 'clients', 'ips'];
const QUOTA_FLAGS = ['user', 'userDefaults', 'client', 'clientDefaults', 'ip', 'ipDefaults'];

export function entityOf(flags: ConfigsFlags): Entity {
  const { entityType: types = [], entityName = [], entityDefault, brokerDefaults } = flags;
  if (QUOTA_FLAGS.some((name) => name in flags) || types.some((type) => QUOTA_TYPES.includes(type)))
    throw new InvalidOptionError(
      'Drover does not manage the quotas and credentials of users, clients and IP addresses. Use kafka-configs.sh for those.',
    );
  const names = [...entityName, ...(entityDefault ? [''] : [])];
  const [entity, ...others] = [
    ...types.map((type) => ({ type: typeOf(type), name: names[0] })),
    ...TYPES.flatMap((type) => [flags[type] ?? []].flat().map((name) => ({ type, name }))),
    ...(brokerDefaults ? [{ type: 'broker' as const, name: '' }] : []),
  ];
  if (!entity || others.length > 0 || names.length > types.length)
    throw new InvalidOptionError(
      'Name one entity: with --entity-type and --entity-name, or with a flag such as --topic.',
    );
  const { type, name } = entity;
  if (name === '' && type !== 'broker')
    throw new InvalidOptionError(`Only brokers have an --entity-default, not ${ENTITY_TYPES[type]}.`);
  if (name === undefined && (flags.alter ?? type === 'brokerLogger'))
    throw new InvalidOptionError("The option '--entity-name <name>' is required.");
  return entity;
}

function typeOf(given: string): ConfigResourceType {
  const type = TYPES.find((each) => ENTITY_TYPES[each] === given);
  if (type) return type;
  throw new InvalidOptionError(`There is no entity type '${given}'.${suggest(given, Object.values(ENTITY_TYPES))}`);
}

export function changesOf({
  addConfig = [],
  addConfigFile = [],
  deleteConfig = [],
}: ConfigsFlags): Required<Pick<ConfigChanges, 'set' | 'delete'>> {
  const added = [
    ...addConfigFile.flatMap((path) => [...propertiesIn(readFlagFile(path))]),
    ...addConfig.flatMap(settingsIn),
  ];
  const deleted = deleteConfig.flatMap((names) => names.split(',').flatMap((name) => name.trim() || []));
  if (added.length + deleted.length === 0)
    throw new InvalidOptionError('With --alter, name a config in --add-config, --add-config-file or --delete-config.');
  return { set: Object.fromEntries(added), delete: [...new Set(deleted)] };
}

/** Reads `a=1,b=[2,3]`. An error does not show the text, which may hold a password. */
function settingsIn(text: string): [string, string][] {
  const setting = /\s*([$\w.-]+)\s*=\s*(?:\[([^\]]*)\]\s*|([^,[\]]*))(?:,|$)/gy;
  const matches = [...text.matchAll(setting)];
  if (matches.reduce((length, [whole]) => length + whole.length, 0) < text.length)
    throw new InvalidOptionError('Write --add-config as name=value,name=value, and a value with commas as name=[a,b].');
  return matches.map(([, name = '', list, value]) => [name, (list ?? value ?? '').trim()]);
}
