/** What `consume` and `share-consume` make of the flags that say how to print. */
import { InvalidOptionError } from '../../base/errors.js';
import type { ConsumerOptions, Serde } from '../../index.js';
import { AWAITS_SERDES, decoding, withRegistry, type RegistryFlags, type RegistryUse } from '../registry.js';
import { report } from '../report.js';
import { confluentTool, type ConsoleTool } from './confluent-tool.js';
import { coordinatorFormat, coordinatorJsonOf } from './coordinator-formats.js';
import { createFormat, deserializersOf, type Format, type PrintedRecord } from './format.js';
import { ToolProperties } from './tool-properties.js';

const FORMATTER = /^(?:kafka\.tools\.|org\.apache\.kafka\.tools\.consumer\.)?(Default|Logging|NoOp)MessageFormatter$/;

export interface PrintFlags extends RegistryFlags {
  readonly maxMessages?: number;
  readonly timeoutMs?: number;
  readonly json?: boolean;
  readonly formatter?: string;
  readonly formatterConfig?: string;
  readonly formatterProperty?: readonly string[];
  readonly keyDeserializer?: string;
  readonly valueDeserializer?: string;
  readonly enableSystestEvents?: boolean;
}

/** The options of a consumer whose records go through a registry. Empty without one. */
export type Decoding = ReturnType<typeof serdesOf> & Pick<ConsumerOptions, 'onDeserializationError'>;

/** Checks the flags, before anything connects. */
export function printerOf(flags: PrintFlags) {
  const properties = formatterProperties(flags);
  const tool = confluentTool(properties, 'Formatter', flags.formatter);
  const printing = printingOf(flags, properties, tool);
  const jsonOf = coordinatorJsonOf(flags.formatter);
  const needs = properties.flag('print.schema.ids') ? '--property print.schema.ids' : undefined;
  return {
    format: jsonOf ? coordinatorFormat(jsonOf, process.stdout.isTTY) : formatOf(flags, properties, tool, printing),
    limit: orInfinity(flags.maxMessages),
    timeoutMs: orInfinity(flags.timeoutMs),
    /** How a search comes by the text that would be printed. */
    reading: () => ({ deserializers: deserializersOf(properties), hasJsonLines: printing.hasJsonLines, jsonOf }),
    /** `file` is the client's properties, which may name a registry. */
    withDecoding: <T>(file: Uint8Array, work: (decoding: Decoding, hasRegistry: boolean) => Promise<T>): Promise<T> =>
      // Values of Kafka's own topics start with a zero, which would pass for the registry's mark.
      withRegistry({ flags: jsonOf ? { ...flags, schemaRegistry: false } : flags, file, tool, needs }, (registry) =>
        work({ ...(registry && AWAITS_SERDES), ...serdesOf(registry, printing) }, registry !== undefined),
      ),
  };
}

export async function reportTotal(processed: number, { enableSystestEvents }: PrintFlags): Promise<void> {
  process.stderr.write(`Processed a total of ${processed} messages\n`);
  if (enableSystestEvents) await new Promise((resolve) => process.stdout.write('shutdown_complete\n', resolve));
}

function formatterProperties(flags: PrintFlags): ToolProperties {
  const { keyDeserializer, valueDeserializer } = flags;
  return ToolProperties.read(flags.formatterConfig, [
    ...(flags.formatterProperty ?? []),
    ...(keyDeserializer ? [`key.deserializer=${keyDeserializer}`] : []),
    ...(valueDeserializer ? [`value.deserializer=${valueDeserializer}`] : []),
  ]);
}

/** How the registry's records are printed. */
interface Printing {
  /** Those that go through the registry. A part that has a deserializer is left to it. */
  readonly parts: readonly ('key' | 'value')[];
  readonly hasJsonLines: boolean;
  readonly preserveFieldNames: boolean;
}

function printingOf({ registryKeys, json }: PrintFlags, properties: ToolProperties, tool: ConsoleTool): Printing {
  const hasJsonLines = tool.askedBy !== undefined && !json;
  const hasKeys = registryKeys ?? (hasJsonLines && properties.flag('print.key'));
  const wanted = hasKeys ? (['key', 'value'] as const) : (['value'] as const);
  const parts = wanted.filter((part) => properties.text(`${part}.deserializer`) === undefined);
  return { parts, hasJsonLines, preserveFieldNames: properties.flag('preserve.json.field.name') };
}

function serdesOf(
  use: RegistryUse | undefined,
  { parts, hasJsonLines, preserveFieldNames }: Printing,
): Partial<Record<'key' | 'value', Serde<PrintedRecord['value']>>> {
  if (!use) return {};
  const serde = decoding(use, hasJsonLines ? use.registry.consoleJson({ preserveFieldNames }) : undefined);
  return Object.fromEntries(parts.map((part) => [part, serde]));
}

function formatOf(flags: PrintFlags, properties: ToolProperties, tool: ConsoleTool, printing: Printing): Format {
  const { formatter = 'DefaultMessageFormatter' } = flags;
  const [, kind = tool.schemaType] = FORMATTER.exec(formatter) ?? [];
  if (kind === undefined) {
    throw new InvalidOptionError(
      `Drover has no formatter '${formatter}'. It has DefaultMessageFormatter, NoOpMessageFormatter, ` +
        'OffsetsMessageFormatter, GroupMetadataMessageFormatter, TransactionLogMessageFormatter, ' +
        'ShareGroupMessageFormatter, ShareGroupStateMessageFormatter, ' +
        "Confluent's for Avro, Protobuf and JSON Schema, and --json.",
    );
  }
  if (kind === 'NoOp') return () => undefined;
  const format = createFormat(properties, {
    json: flags.json,
    isTerminal: process.stdout.isTTY,
    hasJsonLines: printing.hasJsonLines,
    withIds: properties.flag('print.schema.ids') ? printing.parts : [],
  });
  properties.warnings().forEach(report);
  return format;
}

/** To Java's tool, -1 means no limit. */
function orInfinity(limit = -1): number {
  return limit < 0 ? Infinity : limit;
}
