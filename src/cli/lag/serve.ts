import { resolve } from 'node:path';
import { serveLag, type LagMonitor } from '../../lag.js';
import { interruptSignal } from '../interrupt.js';
import { withRegistry, type RegistryUse } from '../registry.js';
import { readToken } from '../token.js';
import type { LagFlags } from './flags.js';

/** `file` holds the client's properties, which may name a Schema Registry. */
export async function serve(monitor: LagMonitor, flags: LagFlags, file: Uint8Array): Promise<void> {
  const { port, host, showRecords, tokenFile } = flags;
  const token = tokenFile && readToken(tokenFile);
  const run = async (use?: RegistryUse): Promise<void> => {
    const signal = interruptSignal();
    const records = { showRecords, token, registrySerde: use?.registry.any() };
    await using server = await serveLag(monitor, { port, host, ...records, connectionFlags: connectionFlagsOf(flags) });
    process.stdout.write(`Serving lag at ${server.url} and metrics at ${new URL('metrics', server.url).href}\n`);
    await monitor.run({ signal });
  };
  await (showRecords ? withRegistry({ flags, file }, run) : run());
}

/** Never `--command-property`, which may hold a password. */
function connectionFlagsOf({ bootstrapServer, commandConfig }: LagFlags): string[] | undefined {
  const words = [
    ...(bootstrapServer === undefined ? [] : ['--bootstrap-server', bootstrapServer]),
    ...(commandConfig === undefined ? [] : ['--command-config', resolve(commandConfig)]),
  ];
  return words.length > 0 ? words : undefined;
}
