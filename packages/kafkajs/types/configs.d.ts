import type { Outcome } from './helpers.js';

export enum ConfigResourceTypes {
  UNKNOWN = 0,
  TOPIC = 2,
  BROKER = 4,
  BROKER_LOGGER = 8,
}

export enum ConfigSource {
  UNKNOWN = 0,
  TOPIC_CONFIG = 1,
  DYNAMIC_BROKER_CONFIG = 2,
  DYNAMIC_DEFAULT_BROKER_CONFIG = 3,
  STATIC_BROKER_CONFIG = 4,
  DEFAULT_CONFIG = 5,
  DYNAMIC_BROKER_LOGGER_CONFIG = 6,
}

interface Resource {
  type: ConfigResourceTypes;
  name: string;
}

export interface ResourceConfigQuery extends Resource {
  /** Default: all. */
  configNames?: string[];
}

export interface IResourceConfigEntry {
  name: string;
  value: string;
}

export interface IResourceConfig extends Resource {
  configEntries: IResourceConfigEntry[];
}

export interface ConfigSynonyms {
  configSource: ConfigSource;
  configName: string;
  configValue: string;
}

export interface ConfigEntries extends ConfigSynonyms, Record<'isDefault' | 'isSensitive' | 'readOnly', boolean> {
  configSynonyms: ConfigSynonyms[];
}

export interface DescribeConfigResponse {
  resources: (Required<Outcome> & {
    resourceType: ConfigResourceTypes;
    resourceName: string;
    configEntries: ConfigEntries[];
  })[];
  throttleTime: number;
}

export {};
