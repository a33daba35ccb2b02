import type { Command as TypedCommand } from '@commander-js/extra-typings';
import { Option, type Command } from 'commander';
import { InvalidOptionError } from '../base/errors.js';
import type { Kafka, ParsedOptions } from '../index.js';
import { addSpellings, notEmpty, repeated } from './flags.js';
import { keyValues, readFlagFile } from './properties.js';
import { report } from './report.js';

const BOOTSTRAP_SERVER = '--bootstrap-server <host:port>';
const CLOSE_TIMEOUT_MS = 5_000;

/** The flags of every command that talks to a cluster. */
export interface ConnectionFlags {
  readonly bootstrapServer?: string;
  readonly commandConfig?: string;
  readonly commandProperty?: readonly string[];
}

/** What a command adds to the user's properties. */
export interface ClientSetup {
  /** Unless `client.id` is set. */
  readonly clientId: string;
  /** Properties that the command's own flags set. They win over all others. */
  readonly overrides?: Readonly<Record<string, string>>;
  /** For a command that must start while the cluster is down. */
  readonly waitsForCluster?: boolean;
}

/** With a role, also takes the console tools' older spellings, such as `--consumer.config`. */
export function addConnectionOptions(command: Command, role?: 'consumer' | 'producer'): Command {
  const server = new Option(BOOTSTRAP_SERVER, 'the brokers to connect to, separated by commas');
  const config = new Option('--command-config <file>', "a .properties file with the client's settings");
  const property = new Option('--command-property <key=value>', 'a setting that wins over the file; may be repeated');
  addSpellings(command, server, '--broker-list');
  addSpellings(command, config.argParser(notEmpty), ...(role ? [`--${role}.config`, `--${role}-config`] : []));
  return addSpellings(command, property.argParser(repeated), ...(role ? [`--${role}-property`] : []));
}

/** Does some work with a client. An unreachable cluster fails at once, where the client alone would keep trying. */
export async function withKafka<T>(
  flags: ConnectionFlags,
  { clientId, overrides, waitsForCluster = false }: ClientSetup,
  work: (kafka: Kafka, options: ParsedOptions, configFile: Uint8Array) => Promise<T>,
): Promise<T> {
  const { Kafka, optionsFromProperties } = await import('../index.js');
  let warn = report;
  const logger = { warn: (message: string) => warn(message) };
  // Read once, since it may be a pipe.
  const configFile = flags.commandConfig === undefined ? new Uint8Array() : readFlagFile(flags.commandConfig);
  const options = optionsFromProperties(configFile, {
    logger,
    refusesOnUse: true,
    overrides: { ...Object.fromEntries(keyValues(flags.commandProperty)), ...overrides },
  });
  if (flags.bootstrapServer === undefined && options.client.brokers.length === 0) {
    throw new InvalidOptionError(`The option '${BOOTSTRAP_SERVER}' is required.`);
  }
  const brokers = flags.bootstrapServer ?? options.client.brokers;
  const kafka = new Kafka({ clientId, ...options.client, brokers, logger });
  const close = (): Promise<void> => kafka.close({ timeoutMs: CLOSE_TIMEOUT_MS });
  try {
    if (!waitsForCluster) await kafka.ping();
    const result = await work(kafka, options, configFile);
    await close();
    return result;
  } catch (error) {
    // What else goes wrong while closing would only bury the cause.
    warn = () => undefined;
    await close().catch(() => undefined);
    throw error;
  }
}

/** For a command whose flags take their type from their declaration. Commander's own types do not follow them. */
export function typedCommand(command: Command): TypedCommand<[], Pick<ConnectionFlags, keyof ConnectionFlags>> {
  return addConnectionOptions(command) as never;
}

/** The flags that a function declares on such a command. */
export type FlagsOf<Add extends (command: Command) => { opts(): object }> = ReturnType<ReturnType<Add>['opts']>;
