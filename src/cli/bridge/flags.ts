import { InvalidArgumentError, type Command } from 'commander';
import { BRIDGE_DEFAULTS, MIB } from '../../bridge/options.js';
import { typedCommand, type FlagsOf } from '../connection.js';
import { addConflicts, notEmpty, repeatedNames, wholeNumber } from '../flags.js';
import { addMetricsOptions, type MetricsFlags } from '../metrics-port.js';
import { addRegistryOptions, type RegistryFlags } from '../registry.js';
import { span } from '../times.js';

export type BridgeFlags = FlagsOf<typeof addBridgeFlags> & MetricsFlags & RegistryFlags;

export function addBridgeFlags(command: Command) {
  const { port, host, maxBodyBytes, maxConsumers, consumerMemory, consumerTimeoutMs } = BRIDGE_DEFAULTS;
  const typed = typedCommand(command)
    .option('--port <port>', `0 takes a free one; default: ${port}`, wholeNumber(0, 65_535))
    .option('--host <address>', `where to listen; default: ${host}`, notEmpty)
    .option('--token-file <file>', 'holds the bearer token that requests need; required off loopback', notEmpty)
    .option('--allow-anonymous', 'go without a token off loopback, or behind a proxy')
    .option('--allow-host <name>', 'a host name to answer to; may be repeated', repeatedNames)
    .option('--public-url <url>', "where clients reach the bridge through a proxy, for consumers' base_uri", publicUrl)
    .option('--tls-cert <file>', 'serve HTTPS with this PEM certificate chain', notEmpty)
    .option('--tls-key <file>', 'its private key', notEmpty)
    .option('--max-body-bytes <bytes>', `the largest request; default: ${maxBodyBytes}`, wholeNumber(1, 256 * MIB))
    .option('--max-consumers <count>', `default: ${maxConsumers}`, wholeNumber(1, 100_000))
    .option(
      '--consumer-memory <bytes>',
      `for all consumers' records; default: ${consumerMemory}`,
      wholeNumber(MIB, 2 ** 40),
    )
    .option(
      '--consumer-timeout <time>',
      `close a consumer that gets no call; default: ${consumerTimeoutMs / 1000}s`,
      span(1),
    )
    .option('--json', 'print the address as JSON');
  addRegistryOptions(addMetricsOptions(command));
  addConflicts(command, { allowAnonymous: ['tokenFile'] });
  return typed;
}

function publicUrl(text: string): URL {
  if (/^https?:\/\/[^@?#]+$/.test(text) && URL.canParse(text)) return new URL(text);
  throw new InvalidArgumentError('It must be an http or https URL, with no user, query or fragment.');
}
