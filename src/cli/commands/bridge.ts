import type { Command } from 'commander';
import { addBridgeFlags, type BridgeFlags } from '../bridge/flags.js';

const HELP = `
GET /openapi describes the routes. A consumer lives in one process, so several bridges need sticky routing.

Examples:
  drover bridge --bootstrap-server localhost:9092
  drover bridge --bootstrap-server localhost:9092 --schema-registry http://localhost:8081
  drover bridge --bootstrap-server kafka:9092 --host 0.0.0.0 --token-file token --tls-cert cert.pem --tls-key key.pem`;

export function addBridge(program: Command): void {
  const command = program
    .command('bridge')
    .summary('serve Kafka over HTTP')
    .description("Send and read records over HTTP, with the routes of Strimzi's Kafka Bridge, until interrupted.");
  addBridgeFlags(command).addHelpText('after', HELP);
  command.action(async (flags: BridgeFlags) => {
    const { runBridge } = await import('../bridge/run.js');
    await runBridge(flags);
  });
}
