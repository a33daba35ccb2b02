import { randomInt } from 'node:crypto';
import { InvalidOptionError } from '../../base/errors.js';
import { INT32_MAX } from '../../base/options.js';
import { abortable } from '../../base/wait.js';
import type { Consumer, ConsumerOptions, IsolationLevel, Kafka, ParsedOptions } from '../../index.js';
import { withKafka } from '../connection.js';
import { interruptSignal } from '../interrupt.js';
import { keyValues, propertiesIn } from '../properties.js';
import { report } from '../report.js';
import { isSearch, type SearchFlags } from '../search/flags.js';
import { Search } from '../search/search.js';
import { topicPattern } from '../topic-pattern.js';
import type { PrintedRecord } from './format.js';
import { printerOf, reportTotal, type PrintFlags } from './printer.js';
import { printRecords } from './print-records.js';
import { partitionsOf, startOffsets, stayWithinEnd, type Start } from './start.js';

export interface ConsumeFlags extends PrintFlags, SearchFlags {
  readonly topic?: string;
  readonly include?: string;
  readonly group?: string;
  readonly partition?: number;
  readonly offset?: bigint | 'earliest' | 'latest';
  readonly fromBeginning?: boolean;
  readonly fromDatetime?: number;
  readonly toDatetime?: number;
  readonly last?: number;
  readonly untilEnd?: boolean;
  readonly isolationLevel?: IsolationLevel;
  readonly skipMessageOnError?: boolean;
}

export async function consume(typed: ConsumeFlags): Promise<void> {
  const flags = withSearchStart(typed);
  const wanted = flags.include === undefined ? flags.topic : topicPattern(flags.include);
  if (wanted === undefined) throw new InvalidOptionError("The option '--topic <topic>' is required, or --include.");
  if (flags.offset !== undefined && flags.partition === undefined) {
    throw new InvalidOptionError("The option '--offset' needs '--partition'.");
  }
  if ((flags.toDatetime ?? Infinity) <= (flags.fromDatetime ?? -Infinity))
    throw new InvalidOptionError("The option '--to-datetime' must be later than '--from-datetime'.");
  const untilEnd = flags.untilEnd ?? flags.toDatetime !== undefined;
  const { format, limit, timeoutMs, reading, withDecoding } = printerOf(flags);
  const setup = { clientId: 'console-consumer', overrides: overridesOf(flags) };
  const processed = await withKafka(flags, setup, (kafka, { consumer: given }, file) =>
    withDecoding(file, async (decoding, hasRegistry) => {
      const signal = interruptSignal();
      const start = startOf(flags);
      const isSearching = isSearch(flags) || flags.toDatetime !== undefined;
      const search = isSearching ? new Search(flags, { ...reading(), hasRegistry }) : undefined;
      // A search must not commit the records that it passes over.
      // A group would add only the wait for it, where nothing is committed and no new partition is awaited.
      const isAlone = isSearching || start !== undefined || (untilEnd && given.groupId === undefined);
      reportOtherGroups(flags, file, isAlone ? undefined : given.groupId);
      const options = consumerOptions(flags, given, isAlone);
      const consumer = kafka.consumer({ ...options, ...decoding });
      if (!isAlone) consumer.subscribe(typeof wanted === 'string' ? [wanted] : wanted);
      else if (!(await assign(kafka, consumer, { flags, wanted, start, options, signal }))) return 0;
      return printRecords(consumer, {
        format,
        search,
        limit,
        timeoutMs,
        untilEnd,
        skipOnError: flags.skipMessageOnError ?? false,
        commit: options.enableAutoCommit ?? true,
        signal,
      });
    }),
  );
  await reportTotal(processed, flags);
}

/** A search that both started and stopped at the end could find nothing. */
function withSearchStart(flags: ConsumeFlags): ConsumeFlags {
  const stopsAtEnd = flags.toDatetime !== undefined || (flags.untilEnd === true && isSearch(flags));
  const hasStart = (flags.offset ?? flags.fromDatetime ?? flags.last) !== undefined;
  return stopsAtEnd && !hasStart ? { ...flags, fromBeginning: true } : flags;
}

export function overridesOf({ group, fromBeginning, isolationLevel }: ConsumeFlags): Record<string, string> {
  return {
    ...(group && { 'group.id': group }),
    ...(fromBeginning && { 'auto.offset.reset': 'earliest' }),
    ...(isolationLevel && { 'isolation.level': isolationLevel }),
  };
}

function startOf({ partition, offset, fromBeginning, fromDatetime, last }: ConsumeFlags): Start | undefined {
  if (last !== undefined) return { last };
  if (fromDatetime !== undefined) return { timestamp: fromDatetime };
  return partition === undefined ? undefined : { offset: offset ?? (fromBeginning ? 'earliest' : 'latest') };
}

/** Reading as the wrong group moves someone else's offsets, so a group that is passed over is named. */
export function reportOtherGroups(flags: ConsumeFlags, file: Uint8Array, groupId: string | undefined): void {
  const named = [propertiesIn(file), keyValues(flags.commandProperty)].flatMap((set) => set.get('group.id') ?? []);
  // Without --group the last of these is in use, though a config provider may have filled it in.
  if (groupId !== undefined && flags.group === undefined) named.pop();
  const others = [...new Set(named)].filter((id) => id !== groupId).map((id) => `'${id}'`);
  if (others.length === 0) return;
  const reading = groupId === undefined ? 'outside any group' : `as group '${groupId}'`;
  report(`Reading ${reading}, not as ${others.join(' or ')}: the command line wins.`);
}

function consumerOptions(flags: ConsumeFlags, given: ParsedOptions['consumer'], isAlone: boolean): ConsumerOptions {
  const isShared = given.groupId !== undefined && given.groupProtocol !== 'consumer';
  const options: ConsumerOptions = {
    isolationLevel: 'read_uncommitted',
    // Java's default, so that a group can be shared with clients of either kind.
    ...(isShared && { partitionAssignmentStrategy: ['range', 'cooperative-sticky'] }),
    ...given,
  };
  if (isAlone) return { ...options, groupId: undefined, groupInstanceId: undefined, enableAutoCommit: false };
  if (given.groupId !== undefined) return options;
  // Access rules often allow Java's name. With nothing committed, leaving the group behind a pager would lose the place.
  const groupId = `console-consumer-${randomInt(INT32_MAX)}`;
  // Without an `autoOffsetReset`, this throwaway group would store where it starts.
  return { enableAutoCommit: false, autoOffsetReset: 'latest', maxPollIntervalMs: INT32_MAX, ...options, groupId };
}

interface Assignment {
  readonly flags: ConsumeFlags;
  readonly wanted: string | RegExp;
  readonly start: Start | undefined;
  readonly options: ConsumerOptions;
  readonly signal: AbortSignal;
}

/** False if it was interrupted. */
async function assign(kafka: Kafka, consumer: Consumer<PrintedRecord>, assignment: Assignment): Promise<boolean> {
  const { flags, wanted, start, options, signal } = assignment;
  const listInternal = options.excludeInternalTopics === false;
  try {
    const admin = kafka.admin();
    consumer.assign(await abortable(partitionsOf(admin, wanted, { partition: flags.partition, listInternal }), signal));
    if (start) for (const offset of await startOffsets(consumer, start, signal)) consumer.seek(offset);
    if (typeof flags.offset === 'bigint' && !options.autoOffsetReset)
      await stayWithinEnd(consumer, flags.offset, signal);
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  return !signal.aborted;
}
