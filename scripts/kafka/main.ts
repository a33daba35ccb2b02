import { Command, Option } from 'commander';
import { messageOf } from '../../src/base/errors.js';
import { wholeNumberUpTo } from '../arguments.js';
import { startKafka } from './cluster.js';
import { NEWEST, RELEASES, type Release } from './releases.js';

const command = new Command('npm run kafka --')
  .description('Runs Apache Kafka on loopback until it is interrupted. Its data is then removed.')
  .option('--port <port>', 'the port of the first broker', wholeNumberUpTo(65_535), 9092)
  .option('--nodes <count>', 'how many brokers', wholeNumberUpTo(9), 1)
  .addOption(new Option('--release <version>', 'which Kafka').choices(RELEASES).default(NEWEST))
  .parse();

const interrupted = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));

try {
  await using cluster = await startKafka(command.opts<{ port: number; nodes: number; release: Release }>());
  console.log(`Apache Kafka is ready at ${cluster.brokers.join()}. Press Ctrl-C to stop it.`);
  await interrupted;
} catch (error) {
  command.error(messageOf(error));
}
