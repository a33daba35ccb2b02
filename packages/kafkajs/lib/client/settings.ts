import type { Log } from '../../../../src/base/logger.js';
import { INT32_MAX } from '../../../../src/base/options.js';
import { scoped } from '../../../../src/base/wait.js';
import type { ClusterSettings } from '../../../../src/cluster/cluster.js';
import { connectionDefaults } from '../../../../src/cluster/options.js';
import type { KafkaConfig, Logger } from '../../types/index.js';
import { KafkaJSNonRetriableError } from '../errors/classes.js';
import { seedsOf } from './brokers.js';
import { isCustom, loginOf } from './sasl.js';
import { socketSettings } from './sockets.js';

/** With `enforceRequestTimeout: false`. A broker that is silent for this long is gone. */
const UNENFORCED_TIMEOUT_MS = 3_600_000;

/** What a `KafkaConfig` means to the core. Like KafkaJS, it passes over options that it does not know. */
export function clusterSettings(
  config: KafkaConfig,
  metadataMaxAge: number | undefined,
  logger: Logger,
  log: Log,
): Omit<ClusterSettings, 'seeds'> {
  const { brokers, sasl, enforceRequestTimeout = true } = config;
  const requestTimeout = milliseconds('requestTimeout', config.requestTimeout, 30_000);
  const requestTimeoutMs = enforceRequestTimeout ? requestTimeout : Math.max(requestTimeout, UNENFORCED_TIMEOUT_MS);
  const loginMs = milliseconds('authenticationTimeout', config.authenticationTimeout, 10_000);
  const sockets = socketSettings(config, log);
  const findSeeds = () =>
    scoped({ timeoutMs: requestTimeout }, () => seedsOf(config)).catch((error: unknown) => {
      log.warn(`No broker answers, and the brokers function named no others. ${String(error)}`);
      return [];
    });
  return {
    ...connectionDefaults,
    ...sockets,
    clientId: clientIdOf(config),
    tls: undefined,
    login: sasl ? loginOf(sasl, logger, log) : undefined,
    isBoundToThread: sockets.isBoundToThread === true || Boolean(sasl && isCustom(sasl)),
    findSeeds: typeof brokers === 'function' ? findSeeds : undefined,
    requestTimeoutMs,
    socketOpenTimeoutMs: milliseconds('connectionTimeout', config.connectionTimeout, 1_000),
    socketConnectionSetupTimeoutMs: requestTimeout + loginMs,
    metadataMaxAgeMs: milliseconds('metadataMaxAge', metadataMaxAge, connectionDefaults.metadataMaxAgeMs),
  };
}

export function clientIdOf({ clientId }: KafkaConfig): string {
  return clientId ?? 'kafkajs';
}

/** It takes text too, as from the environment. The cap leaves room for what is added to a time-out. */
export function milliseconds(name: string, given: number | string | null | undefined, otherwise: number): number {
  const ms = Number(given ?? otherwise);
  if (ms >= 0) return Math.min(Math.max(Math.ceil(ms), 1), INT32_MAX >> 1);
  // As from parseInt() of a variable that is not set.
  if (Number.isNaN(given)) return otherwise;
  throw new KafkaJSNonRetriableError(`${name} must be a number of milliseconds, not '${String(given)}'.`);
}
