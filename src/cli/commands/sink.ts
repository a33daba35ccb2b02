import { Option, type Command } from 'commander';
import { notEmpty } from '../flags.js';
import { addSinkFlags, columnsOption, type SinkFlags } from '../sink/flags.js';

const DELTA_HELP = `
Needs: npm install hyparquet hyparquet-writer
S3 also needs @aws-sdk/client-s3, which reads AWS_REGION, AWS_ENDPOINT_URL and the credentials from the environment.

Examples:
  drover sink delta --bootstrap-server localhost:9092 --topic orders --group orders-lake --table lake/orders --schema 'id long, total double' --until-end
  drover sink delta --bootstrap-server localhost:9092 --topic orders --group orders-lake --table s3://lake/orders --schema-registry http://localhost:8081 --partition-by _date`;

const POSTGRES_HELP = `
Needs: npm install pg pg-copy-streams

Examples:
  drover sink postgres --bootstrap-server localhost:9092 --topic orders --group orders-db --table orders --url postgres://app@localhost/shop --schema 'id long, total decimal(12,2)'
  drover sink postgres --bootstrap-server localhost:9092 --topic customers --group customers-db --table crm.customers --upsert id --dead-letter customers.dlq`;

const HELP = `
Examples:
  drover sink delta --bootstrap-server localhost:9092 --topic orders --group orders-lake --table lake/orders
  drover sink postgres --bootstrap-server localhost:9092 --topic orders --group orders-db --table orders`;

const load = () => Promise.all([import('../sink/run.js'), import('../../sinks.js')]);

export function addSink(program: Command): void {
  const sink = program
    .command('sink')
    .summary('write a topic to a table, exactly once')
    .description('Write each record of a topic to a table, exactly once. Start it again elsewhere to share the work.')
    .addHelpText('after', HELP);

  const delta = sink.command('delta').description('Append to a Delta Lake table, in a folder or on S3.');
  addSinkFlags(delta, [
    new Option('--table <location>', 'a folder, or s3://BUCKET/PATH (required)').argParser(notEmpty),
    columnsOption('--partition-by', "for a new table; _date is the day of the record's timestamp, in UTC"),
  ]).addHelpText('after', DELTA_HELP);
  delta.action(async (flags: SinkFlags & { partitionBy?: string[] }) => {
    const [{ runSinkCommand }, { deltaSink }] = await load();
    await runSinkCommand(flags, (options) => deltaSink({ ...options, partitionBy: flags.partitionBy }));
  });

  const postgres = sink.command('postgres').description('Append to a table in PostgreSQL, or upsert by key.');
  addSinkFlags(postgres, [
    new Option('--table <name>', 'the table, as name or schema.name (required)').argParser(notEmpty),
    new Option('--url <url>', 'as postgres://user@host/database; default: the PG* variables').argParser(notEmpty),
    columnsOption('--upsert', 'keep one row for each value of these columns; a tombstone deletes it'),
  ]).addHelpText('after', POSTGRES_HELP);
  postgres.action(async (flags: SinkFlags & { url?: string; upsert?: string[] }) => {
    const [{ runSinkCommand }, { postgresSink }] = await load();
    await runSinkCommand(flags, (options) => postgresSink({ ...options, url: flags.url, upsert: flags.upsert }));
  });
}
