import { basename } from 'node:path';
import { Command, CommanderError } from 'commander';
import { messageOf } from '../base/errors.js';
import { VERSION } from '../base/version.js';
import { addAcls } from './commands/acls.js';
import { addAggregate } from './commands/aggregate.js';
import { addBridge } from './commands/bridge.js';
import { addBroker } from './commands/broker.js';
import { addConfigs } from './commands/configs.js';
import { addConsume } from './commands/consume.js';
import { addDeadLetters } from './commands/dead-letters.js';
import { addDemo } from './commands/demo.js';
import { addGroups } from './commands/groups.js';
import { addLag } from './commands/lag.js';
import { addMirror } from './commands/mirror.js';
import { addProduce } from './commands/produce.js';
import { addShareConsume } from './commands/share-consume.js';
import { addShareGroups } from './commands/share-groups.js';
import { addSink } from './commands/sink.js';
import { addStreamsReset } from './commands/streams-reset.js';
import { addTopics } from './commands/topics.js';
import { refuseLostRepeats, withAdvice } from './mistakes.js';
import { report } from './report.js';

const ORIGINALS = new Map([
  ['kafka-acls', 'acls'],
  ['kafka-configs', 'configs'],
  ['kafka-console-consumer', 'consume'],
  ['kafka-console-producer', 'produce'],
  ['kafka-console-share-consumer', 'share-consume'],
  ['kafka-consumer-groups', 'groups'],
  ['kafka-share-groups', 'share-groups'],
  ['kafka-streams-application-reset', 'streams-reset'],
  ['kafka-topics', 'topics'],
]);

const HELP = `
Examples:
  drover demo
  drover broker --topic orders:3
  echo hello | drover produce --bootstrap-server localhost:9092 --topic orders
  drover consume --bootstrap-server localhost:9092 --topic orders --from-beginning`;

/** Resolves to the exit code. */
export async function runProgram(argv: readonly string[]): Promise<number> {
  try {
    const args = argumentsOf(argv);
    await createProgram(args).parseAsync(args, { from: 'user' });
    return 0;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode;
    report(messageOf(error));
    return 1;
  }
}

/** The user's arguments. Started through a link with the name of one of Kafka's tools, the command is implied. */
export function argumentsOf([, script = '', ...given]: readonly string[]): string[] {
  const command = ORIGINALS.get(basename(script, '.sh'));
  return command === undefined ? given : [command, ...given];
}

/** Declares every command. Each imports the library only when it runs, so that the others cost nothing. */
function createProgram(args: readonly string[]): Command {
  const program = new Command('drover')
    .description('Read and write Apache Kafka topics, without a JVM.')
    .version(VERSION)
    .exitOverride()
    .configureOutput({ outputError: (message) => report(withAdvice(message.replace(/^error: /, ''), args)) })
    .addHelpText('after', HELP);
  for (const add of [
    addConsume,
    addProduce,
    addGroups,
    addShareConsume,
    addShareGroups,
    addLag,
    addDeadLetters,
    addTopics,
    addConfigs,
    addAcls,
    addAggregate,
    addStreamsReset,
    addSink,
    addMirror,
    addBridge,
    addBroker,
    addDemo,
  ])
    add(program);
  program.commands.forEach(refuseLostRepeats);
  return program;
}
