import { fstatSync } from 'node:fs';
import { InvalidOptionError, KafkaError } from '../../base/errors.js';
import { withKafka } from '../connection.js';
import { interruptSignal } from '../interrupt.js';
import { withRegistry } from '../registry.js';
import { report } from '../report.js';
import { confluentTool } from './confluent-tool.js';
import { isJsonLine, MAX_BYTES_PER_BYTE, parseJsonLine } from './json-lines.js';
import { LineParser, type ParsedLine } from './parse-line.js';
import { lineSerdes, registryFlagIn, type SchemaFlags } from './schema-lines.js';
import { SCHEMA_KEYS } from './schema-properties.js';
import { sendLines } from './send-lines.js';
import { ToolProperties } from './tool-properties.js';

const MAX_REQUEST_SIZE = 1024 * 1024;
const LINE_READER = /^((org\.apache\.)?kafka\.tools\.(ConsoleProducer\$)?)?LineMessageReader$/;

export interface ProduceFlags extends SchemaFlags {
  readonly topic?: string;
  readonly readerProperty?: readonly string[];
  readonly readerConfig?: string;
  readonly lineReader?: string;
  readonly sync?: boolean;
  /** False after `--no-json`. */
  readonly json?: boolean;
  readonly keepPartitions?: boolean;
}

export async function produce(topic: string, flags: ProduceFlags, overrides: Record<string, string>): Promise<void> {
  const { lineReader, sync, json, keepPartitions } = flags;
  if (keepPartitions && !json) throw new InvalidOptionError("The option '--keep-partitions' needs '--json'.");
  if (json && (lineReader ?? flags.readerConfig ?? flags.readerProperty) !== undefined)
    throw new InvalidOptionError(
      "The option '--json' says how to read a line, so it takes no reader or its properties.",
    );
  const properties = ToolProperties.read(flags.readerConfig, flags.readerProperty);
  const tool = confluentTool(properties, 'Reader', lineReader, SCHEMA_KEYS);
  if (lineReader !== undefined && !LINE_READER.test(lineReader) && !tool.schemaType) {
    throw new InvalidOptionError(
      `Drover has no line reader '${lineReader}'. It has LineMessageReader, and Confluent's for Avro, Protobuf and JSON Schema.`,
    );
  }
  const serdesFor = lineSerdes(topic, flags, properties, tool);
  const parser = new LineParser(properties);
  properties.warnings().forEach(report);
  // Node would read it as empty, and the command would succeed.
  if (fstatSync(0).isDirectory()) throw new InvalidOptionError('Standard input is a directory. Give it a file.');

  await withKafka(flags, { clientId: 'console-producer', overrides }, (kafka, { producer: given }, file) =>
    withRegistry({ flags, file, tool, needs: registryFlagIn(flags) }, async (registry) => {
      const options = { maxRequestSize: MAX_REQUEST_SIZE, ...given, ...(sync && { lingerMs: 0 }) };
      const serdes = await serdesFor(registry);
      const producer = kafka.producer<Buffer | null, Buffer | null>({ ...options, ...serdes });
      const parse = json
        ? (line: Buffer) => parseJsonLine(line, { keepPartitions, withSchema: serdes })
        : plainLines(parser, json === false);
      if (process.stdin.isTTY) process.stderr.write('Type one record a line. Ctrl-D ends.\n');
      await sendLines(process.stdin, {
        send(line) {
          const record = parse(line);
          return record && producer.send({ topic, ...record });
        },
        // The last batch need not linger. Its failures reach the sends.
        onEnd: () => void producer.flush().catch(() => undefined),
        maxLineBytes: options.maxRequestSize * (json ? MAX_BYTES_PER_BYTE : 1),
        bufferMemory: options.bufferMemory,
        sync,
        signal: interruptSignal(),
      });
    }),
  );
}

/** An export that is written as plain lines would fill the topic with records that nobody can use. */
function plainLines(parser: LineParser, allowsExport: boolean): (line: Buffer) => ParsedLine {
  let isChecked = allowsExport;
  return (line) => {
    if (!isChecked && isJsonLine(line))
      throw new KafkaError(
        'COMMAND_FAILED',
        "It is a whole record from 'drover consume --json'. Add --json to restore such records, or --no-json to write the lines as values.",
      );
    isChecked = true;
    return parser.parse(line);
  };
}
