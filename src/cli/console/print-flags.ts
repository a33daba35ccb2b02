/** The flags that `consume` and `share-consume` have in common. */
import { Option, type Command } from 'commander';
import { addSpellings, notEmpty, repeated, wholeNumber } from '../flags.js';
import { milliseconds } from '../times.js';

export const FORMATTER_HELP = `
Formatter properties:
  print.timestamp, print.partition, print.offset, print.delivery, print.epoch, print.headers, print.key, print.value
  key.separator, line.separator, headers.separator, null.literal
  key.deserializer, value.deserializer, headers.deserializer
  As in kafka-avro-console-consumer and its kin:
  schema.registry.url, print.schema.ids, schema.id.separator, preserve.json.field.name`;

export function addLimitOptions(command: Command): Command {
  return command
    .option('--max-messages <count>', 'after printing this many records', wholeNumber(-1, Number.MAX_SAFE_INTEGER))
    .option('--timeout-ms <ms>', 'when no record has come for this long', milliseconds(-1, Number.MAX_SAFE_INTEGER));
}

export function addPrintOptions(command: Command): Command {
  const property = new Option('--formatter-property <key=value>', 'see below; may be repeated');
  return addSpellings(command.optionsGroup('How to print:'), property.argParser(repeated), '--property')
    .option('--formatter-config <file>', 'a .properties file of formatter properties', notEmpty)
    .option('--key-deserializer <class>', "one of Java's built-in deserializers, such as LongDeserializer")
    .option('--value-deserializer <class>', 'the same for values')
    .option('--json', 'each whole record as a line of JSON')
    .option('--formatter <class>', "one of Kafka's, such as OffsetsMessageFormatter, or of Confluent's")
    .option('--enable-systest-events', "end with the line 'shutdown_complete'");
}
