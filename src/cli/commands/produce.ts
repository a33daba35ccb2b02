import { Option, type Command } from 'commander';
import { addConnectionOptions } from '../connection.js';
import type { ProduceFlags } from '../console/produce.js';
import { addSpellings, notEmpty, repeated, required, wholeNumber } from '../flags.js';
import { addRegistryOptions } from '../registry.js';
import { milliseconds } from '../times.js';

const TOPIC = '--topic <topic>';

const HELP = `
Reader properties:
  parse.key, parse.headers, ignore.error, null.marker
  key.separator (tab), headers.delimiter (tab), headers.separator (,), headers.key.separator (:)
  With both parse properties, a line is h1:v1,h2:v2<tab>key<tab>value.
  As in kafka-avro-console-producer and its kin, each also with key. for value.:
  schema.registry.url, value.schema, value.schema.file, value.schema.id, value.schema.full.name, value.refs,
  key.serializer

Examples:
  echo hello | drover produce --bootstrap-server localhost:9092 --topic orders
  drover produce --bootstrap-server localhost:9092 --topic orders --compression-codec zstd < orders.jsonl
  drover produce --bootstrap-server localhost:9092 --topic orders --reader-property parse.key=true < keyed.tsv
  drover produce --bootstrap-server localhost:9092 --topic orders --json --keep-partitions < exported.jsonl`;

export function addProduce(program: Command): void {
  const command = program
    .command('produce')
    .summary('write lines to a topic')
    .description("Write each line of standard input to a topic as one record, like Kafka's console producer.");
  addConnectionOptions(command, 'producer').option(TOPIC, 'the topic to write to (required)', notEmpty);

  const property = new Option('--reader-property <key=value>', 'see below; may be repeated');
  addSpellings(command.optionsGroup('How to read a line:'), property.argParser(repeated), '--property')
    .option('--reader-config <file>', 'a .properties file of reader properties', notEmpty)
    .option('--line-reader <class>', "LineMessageReader, or one of Confluent's")
    .option('--json', "each is a whole record, as 'drover consume --json' prints it")
    .option('--no-json', 'each is a value, even if it looks like that')
    .option('--keep-partitions', 'with --json: write each record to the partition that its line names')
    .optionsGroup('How to send:')
    .option('--sync', 'wait for each line to be acknowledged before sending the next');

  const settings = settingFlags();
  for (const [option] of settings) command.addOption(option);
  addRegistryOptions(command)
    .option(
      '--value-schema <file>',
      "an .avsc, .json or .proto file to register; default: the subject's latest",
      notEmpty,
    )
    .option('--key-schema <file>', 'the same for keys', notEmpty)
    .option('--value-message <name>', "the Protobuf message to write; default: the schema's first", notEmpty)
    .addHelpText('after', HELP)
    .action(async (flags: ProduceFlags) => {
      const topic = required(flags.topic, TOPIC);
      const overrides = settings.flatMap(([option, key]): [string, string][] => {
        const value = command.getOptionValue(option.attributeName()) as string | number | undefined;
        return value === undefined ? [] : [[key, String(value)]];
      });
      const { produce } = await import('../console/produce.js');
      await produce(topic, flags, Object.fromEntries(overrides));
    });
}

/** The flags that stand for a property of the producer. Of two for one property, the later in this list wins. */
function settingFlags(): [option: Option, key: string][] {
  const number = (flags: string, key: string, description = `sets ${key}`): [Option, string] => [
    new Option(flags, description).argParser(
      (key.endsWith('.ms') ? milliseconds : wholeNumber)(0, Number.MAX_SAFE_INTEGER),
    ),
    key,
  ];
  const codec = new Option('--compression-codec [codec]', 'sets compression.type').preset('gzip');
  const acks = new Option('--request-required-acks <acks>', 'sets acks');
  return [
    [codec.choices(['none', 'gzip', 'snappy', 'lz4', 'zstd']), 'compression.type'],
    [acks.choices(['all', '-1', '0', '1']), 'acks'],
    number('--timeout <ms>', 'linger.ms'),
    number('--batch-size <bytes>', 'batch.size'),
    number('--max-partition-memory-bytes <bytes>', 'batch.size'),
    number('--max-memory-bytes <bytes>', 'buffer.memory'),
    number('--max-block-ms <ms>', 'max.block.ms'),
    number('--request-timeout-ms <ms>', 'request.timeout.ms'),
    number('--retry-backoff-ms <ms>', 'retry.backoff.ms'),
    number('--metadata-expiry-ms <ms>', 'metadata.max.age.ms'),
    number('--message-send-max-retries <count>', 'retries'),
    number('--socket-buffer-size <bytes>', 'send.buffer.bytes', 'ignored: the system sizes the buffers'),
  ];
}
