import { Option, type Command } from 'commander';
import { notEmpty } from '../flags.js';
import { addSinkFlags, columnsOption, type SinkFlags } from '../sink/flags.js';

const POSTGRES_HELP = `
Needs: npm install pg pg-copy-streams

Examples:
  drover sink postgres --bootstrap-server localhost:9092 --topic orders --group orders-db --table orders --url postgres://app@localhost/shop --schema 'id long, total decimal(12,2)'
  drover sink postgres --bootstrap-server localhost:9092 --topic customers --group customers-db --table crm.customers --upsert id --dead-letter customers.dlq`;

const HELP = `
Examples:
  drover sink postgres --bootstrap-server localhost:9092 --topic orders --group orders-db --table orders`;

export function addSink(program: Command): void {
  const sink = program
    .command('sink')
    .summary('write a topic to a table, exactly once')
    .description('Write each record of a topic to a table, exactly once. Start it again elsewhere to share the work.')
    .addHelpText('after', HELP);

  const postgres = sink.command('postgres').description('Append to a table in PostgreSQL, or upsert by key.');
  addSinkFlags(postgres, [
    new Option('--table <name>', 'the table, as name or schema.name (required)').argParser(notEmpty),
    new Option('--url <url>', 'as postgres://user@host/database; default: the PG* variables').argParser(notEmpty),
    columnsOption('--upsert', 'keep one row for each value of these columns; a tombstone deletes it'),
  ]).addHelpText('after', POSTGRES_HELP);
  postgres.action(async (flags: SinkFlags & { url?: string; upsert?: string[] }) => {
    const [{ runSinkCommand }, { postgresSink }] = await Promise.all([
      import('../sink/run.js'),
      import('../../sinks.js'),
    ]);
    await runSinkCommand(flags, (options) => postgresSink({ ...options, url: flags.url, upsert: flags.upsert }));
  });
}
