import { replaceConfigs } from '../../../../src/admin/configs/changes.js';
import {
  CONFIG_SOURCES,
  describeConfigs as describeThem,
  type ConfigSynonym,
} from '../../../../src/admin/configs/descriptions.js';
import { toWire, type ConfigResource } from '../../../../src/admin/configs/resources.js';
import { anyText, list, text } from '../../../../src/base/options.js';
import type { Admin } from '../../types/index.js';
import { checkFields, checkItems, filledList, memberOf, optional } from './arguments.js';
import { ConfigResourceTypes } from './enums.js';
import { SUCCESS, type Session } from './session.js';

const { TOPIC, BROKER, BROKER_LOGGER } = ConfigResourceTypes;
const resourceRules = { type: memberOf('ConfigResourceTypes', { TOPIC, BROKER, BROKER_LOGGER }), name: text };

export async function describeConfigs(session: Session, request: Parameters<Admin['describeConfigs']>[0]) {
  checkFields('describeConfigs', request, { resources: filledList });
  checkItems('describeConfigs', request.resources, { ...resourceRules, configNames: optional(list) });
  const queries = request.resources.map((resource) => ({
    ...toResource(resource),
    configNames: resource.configNames?.length ? resource.configNames : undefined,
  }));
  const described = await describeThem(await session.cluster(), queries, {
    includeSynonyms: request.includeSynonyms,
  });
  const resources = described.map((resource) => ({
    ...SUCCESS,
    // As Kafka has it in this one answer.
    errorMessage: '',
    ...toWire(resource),
    configEntries: resource.configs.map((entry) => ({
      ...toSynonym(entry),
      readOnly: entry.isReadOnly,
      isDefault: entry.source === 'default',
      isSensitive: entry.isSensitive,
      configSynonyms: entry.synonyms.map(toSynonym),
    })),
  }));
  return { resources };
}

export async function alterConfigs(session: Session, request: Parameters<Admin['alterConfigs']>[0]) {
  checkFields('alterConfigs', request, { resources: filledList });
  checkItems('alterConfigs', request.resources, { ...resourceRules, configEntries: list });
  const changes = request.resources.map(({ configEntries, ...resource }) => {
    checkItems(`the configEntries of '${resource.name}'`, configEntries, { name: anyText, value: anyText });
    return { ...toResource(resource), set: Object.fromEntries(configEntries.map(({ name, value }) => [name, value])) };
  });
  await replaceConfigs(await session.cluster(), changes, { validateOnly: request.validateOnly });
  return { resources: changes.map((change) => ({ ...SUCCESS, ...toWire(change) })) };
}

function toResource({ type, name }: { type: number; name: string }): ConfigResource {
  if (type === TOPIC) return { type: 'topic', name };
  return { type: type === BROKER ? 'broker' : 'brokerLogger', name };
}

function toSynonym({ name, value, source }: ConfigSynonym) {
  return { configName: name, configValue: value, configSource: CONFIG_SOURCES.indexOf(source) };
}
