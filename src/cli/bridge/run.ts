import { once } from 'node:events';
import { InvalidOptionError } from '../../base/errors.js';
import { serveBridge } from '../../bridge/bridge.js';
import type { BridgeOptions } from '../../bridge/options.js';
import { withKafka } from '../connection.js';
import { interruptSignal } from '../interrupt.js';
import { withMetricsPort } from '../metrics-port.js';
import { readFlagFile } from '../properties.js';
import { withRegistry } from '../registry.js';
import { report } from '../report.js';
import { readToken } from '../token.js';
import type { BridgeFlags } from './flags.js';

export async function runBridge(flags: BridgeFlags): Promise<void> {
  const options = optionsOf(flags);
  await withKafka(flags, { clientId: 'drover-bridge' }, (kafka, { consumer, producer }, file) =>
    withRegistry({ flags, file }, (use) =>
      withMetricsPort(flags, async (_, metrics) => {
        const interrupted = once(interruptSignal(), 'abort');
        const serde = use?.registry.consoleJson();
        await using bridge = await serveBridge(kafka, {
          ...options,
          consumer,
          producer,
          registry: serde && { value: serde, key: flags.registryKeys ? serde : undefined },
          onConsumer: (client, name) => metrics?.add(client, { consumer: name }),
        });
        metrics?.probes
          .set('/healthz', () => true)
          .set('/healthy', () => true)
          .set('/ready', () => bridge.isReady());
        const { url } = bridge;
        process.stdout.write(`${flags.json ? JSON.stringify({ url }) : `Serving Kafka at ${url}`}\n`);
        await interrupted;
      }),
    ),
  );
}

function optionsOf(flags: BridgeFlags): BridgeOptions {
  const { host, port, allowAnonymous, publicUrl, maxBodyBytes, maxConsumers, consumerMemory } = flags;
  const { tokenFile, tlsCert, tlsKey } = flags;
  if (!tlsCert !== !tlsKey) throw new InvalidOptionError("The options '--tls-cert' and '--tls-key' need each other.");
  return {
    ...{ host, port, allowAnonymous, publicUrl, maxBodyBytes, maxConsumers, consumerMemory },
    token: tokenFile && readToken(tokenFile),
    allowedHosts: flags.allowHost,
    tls: tlsCert && tlsKey ? { cert: readFlagFile(tlsCert), key: readFlagFile(tlsKey) } : undefined,
    consumerTimeoutMs: flags.consumerTimeout,
    logger: { warn: report },
  };
}
