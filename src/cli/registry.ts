import { Option, type Command } from 'commander';
import { codeOf, InvalidOptionError, messageOf } from '../base/errors.js';
import { idHeaderName, schemaIdOf, withIdFirst, type SchemaId } from '../base/formats/schema-id.js';
import { isPromiseLike } from '../base/wait.js';
import type { Serde } from '../index.js';
import type { SchemaRegistry, SerdeSettings } from '../schema-registry.js';
import type { ConnectionFlags } from './connection.js';
import { notEmpty } from './flags.js';
import { keyValues } from './properties.js';
import { report } from './report.js';

export interface RegistryFlags extends ConnectionFlags {
  /** False after `--no-schema-registry`. */
  readonly schemaRegistry?: string | false;
  readonly registryKeys?: boolean;
}

export interface RegistryUse {
  readonly registry: SchemaRegistry;
  /** Only a property names it. One file serves all topics, so this topic's values may well be plain. */
  readonly isOptional: boolean;
  /** What the properties say of values. */
  readonly settings: SerdeSettings;
}

/** What the registry made of a key or a value. */
export type Decoded =
  { readonly value: unknown; readonly schemaId: SchemaId | undefined } | { readonly error: unknown };

export function addRegistryOptions(command: Command): Command {
  const keys = new Option('--registry-keys', "keys are in the registry's format too; default: only values");
  return command
    .optionsGroup('Avro, JSON Schema and Protobuf:')
    .option('--schema-registry <url>', 'a Confluent Schema Registry; default: schema.registry.url', notEmpty)
    .option('--no-schema-registry', 'pass over that property')
    .addOption(keys);
}

/** Does some work with the registry that the flags or the properties name, if any. `needs` is a flag that needs one. */
export async function withRegistry<T>(
  setup: RegistrySetup,
  work: (use: RegistryUse | undefined) => Promise<T>,
): Promise<T> {
  const { flags, tool, needs = flags.registryKeys && '--registry-keys' } = setup;
  const isOptional = flags.schemaRegistry === undefined && !tool?.askedBy;
  const use = await registryOf(setup, isOptional);
  if (!use && tool?.askedBy)
    throw new InvalidOptionError(`${tool.askedBy} needs a registry. Add --property schema.registry.url=<url>.`);
  if (!use && needs) throw new InvalidOptionError(`The option '${needs}' needs '--schema-registry'.`);
  try {
    return await work(use);
  } finally {
    await use?.registry.close();
  }
}

interface RegistrySetup {
  readonly flags: RegistryFlags;
  readonly file: Uint8Array;
  readonly needs?: string | false;
  readonly tool?: ConfluentTool;
}

/** What a command line has of Confluent's console tools, such as `kafka-avro-console-consumer`. */
export interface ConfluentTool {
  /** The registry's properties among those of the formatter or the reader. */
  readonly overrides: Readonly<Record<string, string>>;
  /** Set if keys and values are as those tools have them. It names the flag or the property that says so. */
  readonly askedBy: string | undefined;
}

async function registryOf({ flags, file, tool }: RegistrySetup, isOptional: boolean): Promise<RegistryUse | undefined> {
  const { schemaRegistry: url, commandProperty } = flags;
  if (url === false || (isOptional && file.length === 0 && !commandProperty)) return undefined;
  const { SchemaRegistry, registryOptionsFromProperties } = await import('../schema-registry.js');
  const overrides = {
    ...Object.fromEntries(keyValues(commandProperty)),
    ...tool?.overrides,
    ...(url && { 'schema.registry.url': url }),
  };
  try {
    const options = registryOptionsFromProperties(file, { overrides, logger: { warn: report } });
    return (
      options && { registry: new SchemaRegistry(options), isOptional, settings: options.serdeDefaults?.value ?? {} }
    );
  } catch (cause) {
    if (!isOptional) throw cause;
    throw new InvalidOptionError(`${messageOf(cause)} To do without the registry, add --no-schema-registry.`);
  }
}

/** Leaves a bad record to the command. An outage still makes the consumer wait, and wrong credentials stop it. */
export function decoding(
  { registry, isOptional }: RegistryUse,
  serde: Serde<unknown> = registry.any(),
): Serde<Decoded | Buffer | null> {
  const failed = (error: unknown): Decoded => {
    if (codeOf(error) !== 'DESERIALIZATION_FAILED') throw error;
    return { error };
  };
  return {
    nullable: true,
    serialize: (value, context) => serde.serialize(value, context),
    deserialize(bytes, context) {
      const schemaId = schemaIdOf(withIdFirst(bytes, context));
      const hasId = typeof schemaId === 'number' || context.headers.get(idHeaderName(context.isKey));
      if (isOptional && !context.isKey && !hasId) return bytes;
      try {
        const read = serde.deserialize(bytes, context);
        return isPromiseLike(read) ? read.then((value) => ({ value, schemaId }), failed) : { value: read, schemaId };
      } catch (error) {
        return failed(error);
      }
    },
  };
}

/** With a policy, `columns()` deserializes a batch before it hands it out, and so can wait for the registry. */
export const AWAITS_SERDES = { onDeserializationError: 'stop' } as const;
