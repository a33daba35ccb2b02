import { once } from 'node:events';
import { InvalidArgumentError, type Command } from 'commander';
import { wholeNumber } from '../flags.js';
import { interruptSignal } from '../interrupt.js';

type Topics = Record<string, number>;

interface BrokerFlags {
  readonly port: number;
  readonly topic?: Topics;
}

const HELP = `
Examples:
  drover broker
  drover broker --port 19092 --topic orders:6 --topic refunds`;

export function addBroker(program: Command): void {
  program
    .command('broker')
    .summary('run an in-memory broker, for trying things out')
    .description('Run an in-memory Kafka broker on this machine until interrupted. It keeps nothing when it stops.')
    .option('--port <port>', 'the loopback port to listen on; 0 takes a free one', wholeNumber(0, 65_535), 9092)
    .option('--topic <name[:partitions]>', 'a topic to create; may be repeated', addTopic)
    .addHelpText('after', HELP)
    .action(serve);
}

function addTopic(text: string, topics: Topics = {}): Topics {
  const [, name, partitions = '1'] = /^([^:]+)(?::([1-9]\d*))?$/.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError("Write a name, or a name and partitions, as in 'orders:6'.");
  return { ...topics, [name]: Number(partitions) };
}

async function serve({ port, topic: topics }: BrokerFlags): Promise<void> {
  const interrupted = once(interruptSignal(), 'abort');
  const { startBroker } = await import('../../testing.js');
  const broker = await startBroker({ port, topics });
  process.stdout.write(`Listening on ${broker.brokers.join(',')}. Records are kept in memory; Ctrl-C stops.\n`);
  await interrupted;
  await broker.close();
}
