import { InvalidOptionError, KafkaError } from '../../base/errors.js';
import { partitionName } from '../../base/partitions.js';
import {
  listDeadLetters,
  redriveDeadLetters,
  type DeadLetterOptions,
  type DeadLetterSummary,
  type Kafka,
  type RedriveResult,
} from '../../index.js';
import { counted, eraseBoard, showStatus } from '../board.js';
import { withKafka } from '../connection.js';
import { Output } from '../console/output.js';
import { required } from '../flags.js';
import { fixed, growing, table } from '../groups/table.js';
import { interruptSignal } from '../interrupt.js';
import { decoding, withRegistry, type RegistryUse } from '../registry.js';
import { report } from '../report.js';
import { isSearch } from '../search/flags.js';
import { matcherOf } from '../search/matcher.js';
import { jsonText } from '../terminal.js';
import type { DeadLetterFlags } from './flags.js';

export async function runDeadLetters(flags: DeadLetterFlags): Promise<void> {
  const topic = required(flags.topic, '--topic <topic>');
  if (!flags.list && !flags.redrive) throw new InvalidOptionError('Give one of --list and --redrive.');
  await withKafka(flags, { clientId: 'drover-dead-letters' }, (kafka, _, file) =>
    withRegistry({ flags, file }, async (registry) => {
      const signal = interruptSignal();
      const onProgress = (count: number) => showStatus(() => `Read ${counted(count, 'letter')}`);
      const options = { topic, filter: filterOf(flags, registry), onProgress, signal };
      try {
        await (flags.list ? list : redrive)(kafka, options, flags);
      } catch (error) {
        if (!signal.aborted) throw error;
        throw new KafkaError('COMMAND_FAILED', 'Interrupted before the last letter. Run it again to finish.');
      }
    }),
  );
}

function filterOf(flags: DeadLetterFlags, registry: RegistryUse | undefined): DeadLetterOptions['filter'] {
  if (!isSearch(flags)) return undefined;
  const matches = matcherOf(flags);
  if (!registry) return matches;
  const serde = decoding(registry);
  return async ({ topic, key, value, headers }) => {
    const read = async (bytes: Buffer | null, isKey: boolean) => {
      const decoded = bytes && (await serde.deserialize(bytes, { topic, headers, isKey }));
      // Many letters are here because they cannot be decoded.
      return decoded && 'error' in decoded ? bytes : decoded;
    };
    return matches({ key: flags.registryKeys ? await read(key, true) : key, value: await read(value, false), headers });
  };
}

async function list(kafka: Kafka, options: DeadLetterOptions, { json }: DeadLetterFlags): Promise<void> {
  const summaries = await listDeadLetters(kafka, options);
  const timeOf = (ms: number) => (ms < 0 ? null : new Date(ms).toJSON());
  const errorOf = ({ topic, errorClass, errorMessage }: DeadLetterSummary) =>
    topic === null ? '(not a dead letter)' : `${errorClass}: ${errorMessage ?? '(other messages)'}`;
  const text = table(summaries, [
    column('SOURCE', (row) => row.topic),
    column('GROUP', (row) => row.groupId),
    column('COUNT', (row) => row.count),
    column('REDRIVEN', (row) => row.redriven),
    column('FIRST', (row) => timeOf(row.firstTimestamp)),
    column('LAST', (row) => timeOf(row.lastTimestamp)),
    fixed('ERROR', 0, errorOf),
  ]);
  await print(json ? `${jsonText(summaries)}\n` : text);
}

async function redrive(kafka: Kafka, options: DeadLetterOptions, flags: DeadLetterFlags): Promise<void> {
  const { to, execute = false, json } = flags;
  const result = await redriveDeadLetters(kafka, { ...options, to, execute });
  const refused = result.refused.map((each) => ({
    ...each,
    example: { ...each.example, offset: String(each.example.offset) },
  }));
  await print(json ? `${jsonText({ executed: execute, ...result, refused })}\n` : textOf(result, execute));
  const topics = [...new Set(result.destinations.map(({ topic }) => `'${topic}'`))];
  if (topics.length > 0)
    report(
      `All groups that read ${topics.join(' or ')} will see these records, other groups too than the one that failed.` +
        (to === undefined && !execute ? ' To avoid that, name another topic with --to.' : ''),
    );
  if (result.restamped > 0)
    report(`The present time replaces that of ${counted(result.restamped, 'record')}, too old for the topic to keep.`);
  for (const { reason, count, example } of refused)
    report(
      `Cannot send ${counted(count, 'letter')}, as at offset ${example.offset} of ${partitionName(example)}. ${reason}`,
    );
  if (refused.length > 0) throw new KafkaError('COMMAND_FAILED', 'Some letters cannot be re-driven.');
}

function textOf({ destinations, count, alreadyRedriven }: RedriveResult, isDone: boolean): string {
  const rows = table(destinations, [
    column('TOPIC', (row) => row.topic),
    column('PARTITION', (row) => row.partition),
    fixed('RECORDS', 0, (row) => row.count),
  ]);
  const sentences = [
    `${isDone ? 'Sent' : 'Would send'} ${counted(count, 'record')}.`,
    ...(alreadyRedriven > 0 ? [`Passed over ${counted(alreadyRedriven, 'letter')} already re-driven.`] : []),
    ...(count > 0 && !isDone ? ['To send them, add --execute.'] : []),
  ];
  return `${count > 0 ? rows : ''}${sentences.join(' ')}\n`;
}

async function print(text: string): Promise<void> {
  eraseBoard();
  await new Output().write(Buffer.from(text));
}

function column<Row>(title: string, of: (row: Row) => string | number | null) {
  return growing(title, title.length, of);
}
