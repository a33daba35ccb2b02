import type { Command } from 'commander';
import { InvalidOptionError } from '../../base/errors.js';
import { wholeNumber } from '../flags.js';
import { interruptSignal } from '../interrupt.js';

interface DemoFlags {
  readonly serve?: boolean;
  readonly port?: number;
}

const HELP = `
Examples:
  drover demo
  drover demo --serve`;

export function addDemo(program: Command): void {
  program
    .command('demo')
    .summary('watch a group of two keep running averages; needs no Kafka')
    .description('Start an in-memory broker, produce movie ratings, and average them with a group of two members.')
    .option('--serve', 'instead, show a healthy, a slow and a stalled group on the lag page, until Ctrl-C')
    .option('--port <port>', "the page's loopback port; default: 9308; 0 takes a free one", wholeNumber(0, 65_535))
    .addHelpText('after', HELP)
    .action(demo);
}

async function demo({ serve, port }: DemoFlags): Promise<void> {
  if (serve) {
    const signal = interruptSignal();
    const { serveDemo } = await import('../demo/serve.js');
    return serveDemo(port, signal);
  }
  if (port !== undefined) throw new InvalidOptionError("The option '--port' needs '--serve'.");
  const { runDemo } = await import('../demo/story.js');
  return runDemo();
}
