import { InvalidOptionError, KafkaError, messageOf, toJsonValue } from '../../base/errors.js';
import { withDefaults } from '../../base/options.js';
import { Kafka, optionsFromProperties, type ParsedOptions } from '../../index.js';
import { Mirror, type GroupStatus, type MirrorOptions, type MirrorStatus } from '../../mirror.js';
import { counted, eraseBoard, formatCount, showStatus } from '../board.js';
import { Output } from '../console/output.js';
import { interruptSignal } from '../interrupt.js';
import { withMetricsPort, type Monitored } from '../metrics-port.js';
import { keyValues, readFlagFile } from '../properties.js';
import { report } from '../report.js';
import { forTerminal, jsonText } from '../terminal.js';
import { topicPattern } from '../topic-pattern.js';
import type { MirrorFlags } from './flags.js';
import { readMm2, refreshWithin, type Mm2Flow } from './mm2.js';

const PROGRESS_INTERVAL_MS = 250;
const logger = { warn: report };

const NOT_TRANSLATED: Partial<Record<GroupStatus['state'], string>> = {
  waiting: 'is ahead of the copy, so not all of its offsets are translated. Stop its producers, and run this again',
  active: 'has members on the target, and was left alone',
  moved: 'has run on the target, and was not moved back',
};

export async function runMirror(flags: MirrorFlags): Promise<void> {
  if (flags.flow !== undefined && flags.config === undefined)
    throw new InvalidOptionError("The option '--flow' needs '--config'.");
  const mm2 = flags.config === undefined ? undefined : readMm2(readFlagFile(flags.config), flags.config, flags.flow);
  const [from, to] = [clientOf('source', flags, mm2), clientOf('target', flags, mm2)];
  await using source = from.kafka;
  await using target = to.kafka;
  const options = withDefaults(optionsOf(flags, from.options, to.options), mm2?.options ?? {});
  const mirror = new Mirror(source, target, options);
  // An unreachable cluster fails at once, where the client alone would keep trying.
  await Promise.all([onSide('source', source.ping()), onSide('target', target.ping())]);
  if (mm2 && !options.groups && !flags.verify)
    report("No group's offsets are translated, since the file does not set sync.group.offsets.enabled=true.");
  const signal = interruptSignal();
  if (flags.untilEnd || !flags.verify) await copy(mirror, flags, signal);
  if (flags.verify) await verify(mirror, flags, signal);
}

function clientOf(
  side: 'source' | 'target',
  flags: MirrorFlags,
  mm2: Mm2Flow | undefined,
): { kafka: Kafka; options: ParsedOptions } {
  const file = flags[`${side}Config`];
  try {
    const overrides = { ...mm2?.[side], ...Object.fromEntries(keyValues(flags.commandProperty)) };
    const options = optionsFromProperties(file === undefined ? '' : readFlagFile(file), {
      logger,
      overrides,
      refusesOnUse: true,
    });
    const brokers = flags[side] ?? options.client.brokers;
    if (brokers.length === 0) throw new InvalidOptionError(`The option '--${side} <host:port>' is required.`);
    return { options, kafka: new Kafka({ clientId: 'drover-mirror', ...options.client, brokers, logger }) };
  } catch (error) {
    throw ofSide(side, error);
  }
}

function onSide(side: string, work: Promise<void>): Promise<void> {
  return work.catch((error: unknown) => Promise.reject(ofSide(side, error)));
}

function ofSide(side: string, cause: unknown): KafkaError {
  return new KafkaError('COMMAND_FAILED', `For the ${side}: ${messageOf(cause)}`, { cause });
}

function optionsOf(flags: MirrorFlags, source: ParsedOptions, target: ParsedOptions): MirrorOptions {
  const pattern = (text: string | undefined): RegExp | undefined =>
    text === undefined ? undefined : topicPattern(text);
  const { id, prefix, replicationFactor, syncTopicConfigs } = flags;
  const { allowRemadeTopics, allowExpiredRecords, allowForeignWrites, allowSameCluster, allowLoop } = flags;
  return {
    ...{ id, prefix, replicationFactor, syncTopicConfigs },
    ...{ allowRemadeTopics, allowExpiredRecords, allowForeignWrites, allowSameCluster, allowLoop },
    include: pattern(flags.include),
    exclude: pattern(flags.exclude),
    groups: pattern(flags.groups),
    excludeGroups: pattern(flags.excludeGroups),
    commitIntervalMs: flags.commitInterval,
    refreshIntervalMs: flags.refreshInterval ?? refreshWithin(source.client.metadataMaxAgeMs),
    clientRack: source.consumer.clientRack,
    sessionTimeoutMs: target.consumer.sessionTimeoutMs,
    transactionTimeoutMs: target.producer.transactionTimeoutMs,
  };
}

async function copy(mirror: Mirror, flags: MirrorFlags, signal: AbortSignal): Promise<void> {
  const { untilEnd, json } = flags;
  const progress = setInterval(() => showStatus(() => forTerminal(progressOf(mirror.status()))), PROGRESS_INTERVAL_MS);
  try {
    await withMetricsPort(flags, async (monitor) => {
      if (flags.metricsPort !== undefined) monitor(await monitored(mirror));
      await mirror.run({ untilEnd, signal });
    });
  } finally {
    clearInterval(progress);
    eraseBoard();
  }
  if (untilEnd && signal.aborted) throw interrupted();
  const { problem: _, ...status } = mirror.status();
  const translated = status.groups.filter(({ state }) => state === 'translated').length;
  for (const { groupId, state } of untilEnd ? status.groups : [])
    if (NOT_TRANSLATED[state]) report(`Group '${groupId}' ${NOT_TRANSLATED[state]}.`);
  if (untilEnd && flags.groups !== undefined && status.groups.length === 0)
    report(
      'No group that matches --groups has offsets in these topics. Check the names, and the right to describe groups.',
    );
  const summary = `Copied ${counted(status.records, 'record')} of ${counted(status.partitions.length, 'partition')}, and translated ${counted(translated, 'group')}.`;
  await print(json ? jsonText(toJsonValue(status)) : summary);
}

async function monitored(mirror: Mirror): Promise<Monitored> {
  const { registerMirror } = await import('./metrics.js');
  return {
    registerIn: (registry) => registerMirror(registry, mirror),
    health: () => ({ live: true, reason: mirror.status().problem }),
  };
}

async function print(line: string): Promise<void> {
  await new Output().write(Buffer.from(`${line}\n`));
}

function progressOf({ records, partitions, groups, problem }: MirrorStatus): string {
  const lag = partitions.reduce((sum, partition) => sum + (partition.lag ?? 0n), 0n);
  const figures = `${counted(partitions.length, 'partition')}, lag ${formatCount(lag)}, ${counted(groups.length, 'group')}`;
  return `Copied ${counted(records, 'record')}; ${problem ?? figures}`;
}

async function verify(mirror: Mirror, { json }: MirrorFlags, signal: AbortSignal): Promise<void> {
  const onProgress = (records: number): void => showStatus(() => `Compared ${counted(records, 'record')}`);
  const result = await mirror
    .verify({ signal, onProgress })
    .catch((error: unknown) => Promise.reject(signal.aborted ? interrupted() : error));
  const { records, partitions, compacted, difference } = result;
  eraseBoard();
  if (json) await print(jsonText(toJsonValue(result)));
  if (difference) throw new KafkaError('COMMAND_FAILED', difference.message);
  const rest = compacted === 0 ? '' : ` Compaction has removed ${formatCount(compacted)} more from one side.`;
  if (!json)
    await print(
      `Both sides have the same ${counted(records, 'record')} in ${counted(partitions, 'partition')}.${rest}`,
    );
}

function interrupted(): KafkaError {
  return new KafkaError('COMMAND_FAILED', 'Interrupted before the end. Run it again to finish.');
}
