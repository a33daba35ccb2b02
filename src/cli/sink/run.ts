import { setFlagsFromString } from 'node:v8';
import { decodeText } from '../../base/formats/text.js';
import type { ParsedOptions } from '../../index.js';
import { runSink, type Sink, type SinkMetrics, type SinkOptions, type SinkTotals } from '../../sinks.js';
import { counted, eraseBoard, formatCount, showStatus } from '../board.js';
import { withKafka } from '../connection.js';
import { Output } from '../console/output.js';
import { required } from '../flags.js';
import { interruptSignal } from '../interrupt.js';
import { withMetricsPort } from '../metrics-port.js';
import { readFlagFile } from '../properties.js';
import { withRegistry, type RegistryUse } from '../registry.js';
import { forTerminal, jsonText } from '../terminal.js';
import type { SinkFlags } from './flags.js';

const STATUS_INTERVAL_MS = 250;

export async function runSinkCommand(
  flags: SinkFlags & { readonly table?: string },
  sinkOf: (options: { table: string; schema: string | undefined }) => Sink,
): Promise<void> {
  // Under steady load V8 doubles its young generation up to 128 MB, which would gain a sink little speed.
  setFlagsFromString('--semi-space-growth-factor=1');
  const topics = required(flags.topic, '--topic <topic>');
  const { schemaFile: path, deadLetter, untilEnd, ignoreUnknownFields, skipExpired, bufferMemory } = flags;
  const schema = path === undefined ? flags.schema : decodeText(readFlagFile(path), `The file '${path}'`);
  const sink = sinkOf({ table: required(flags.table, '--table'), schema });
  const totals = await withKafka(flags, { clientId: 'drover-sink' }, (kafka, { consumer }, file) =>
    withRegistry({ flags, file }, (registry) =>
      withMetricsPort(flags, async (monitor) => {
        const running = runSink(kafka, sink, {
          groupId: required(flags.group ?? consumer.groupId, '--group <id>'),
          topics,
          ...(await serdesOf(registry, topics, flags)),
          consumer: passedOn(consumer),
          onFailure: deadLetter === undefined ? 'stop' : { deadLetter },
          flushIntervalMs: flags.flushInterval,
          ...{ untilEnd, ignoreUnknownFields, skipExpired, bufferMemory },
          signal: interruptSignal(),
        });
        monitor(running);
        const timer = setInterval(
          () => showStatus(() => statusOf(running.metrics(), running.health().reason)),
          STATUS_INTERVAL_MS,
        );
        return running.finally(() => clearInterval(timer));
      }),
    ),
  );
  eraseBoard();
  await new Output().write(Buffer.from(`${flags.json ? jsonText(totals) : `${summaryOf(totals)}.`}\n`));
}

async function serdesOf(
  use: RegistryUse | undefined,
  topics: readonly string[],
  { registryKeys }: SinkFlags,
): Promise<Pick<SinkOptions<unknown, unknown>, 'key' | 'value'>> {
  if (!use) return {};
  const { registry, isOptional, settings } = use;
  const hasSchema = async (topic: string): Promise<boolean> => registry.hasSubject(`${topic}-value`);
  // A properties file names the registry for all topics, also for those of plain JSON.
  const isPlain =
    isOptional &&
    (settings.subjectNameStrategy ?? 'topic') === 'topic' &&
    !(await Promise.all(topics.map(hasSchema))).includes(true);
  return { key: registryKeys ? registry.any() : undefined, value: isPlain ? undefined : registry.any() };
}

/** One properties file serves many consumers, and what it says of starting and committing does not apply to a sink. */
function passedOn(consumer: ParsedOptions['consumer']): SinkOptions['consumer'] {
  const unset = {
    groupId: undefined,
    autoOffsetReset: undefined,
    enableAutoCommit: undefined,
    autoCommitIntervalMs: undefined,
  };
  return { ...consumer, ...unset };
}

function summaryOf({ rowsWrittenTotal, commitTotal, deadLettersTotal }: SinkTotals): string {
  const letters = deadLettersTotal > 0 ? `, and ${counted(deadLettersTotal, 'dead letter')}` : '';
  return `Wrote ${counted(rowsWrittenTotal, 'row')} in ${counted(commitTotal, 'commit')}${letters}`;
}

function statusOf(metrics: SinkMetrics, trouble: string | null): string {
  const { recordsConsumedTotal, partitions } = metrics.consumer;
  const lag = partitions.reduce((sum, { recordsLag }) => sum + (recordsLag ?? 0), 0);
  const reading = `Read ${counted(recordsConsumedTotal, 'record')}, ${formatCount(lag)} to go`;
  return `${reading}. ${summaryOf(metrics)}. ${forTerminal(trouble ?? '')}`;
}
