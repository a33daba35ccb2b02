import { checkOptions, checkValue, text } from '../base/options.js';
import type { Kafka } from '../client/kafka.js';
import { letterOf, type Letter } from './letter.js';
import { deadLetterRules, readTopic, type DeadLetterOptions } from './read.js';
import { Receipts } from './receipts.js';

/** A message that holds an id differs in every letter. */
const MAX_SUMMARIES_BY_MESSAGE = 1_000;

/** The letters that have one source and one error. */
export interface DeadLetterSummary {
  /** Where they came from, or empty for results of Streams. Null for records that are no dead letters, whose other names are null too. */
  readonly topic: string | null;
  readonly groupId: string | null;
  readonly errorClass: string | null;
  /** After 1,000 summaries, letters with further messages are counted together, under null. */
  readonly errorMessage: string | null;
  readonly count: number;
  /** How many of them have been re-driven. */
  readonly redriven: number;
  /** When the earliest was written, in milliseconds since 1970. */
  readonly firstTimestamp: number;
  readonly lastTimestamp: number;
}

/** Counts a topic's dead letters by source and error, the most frequent first. */
export async function listDeadLetters(kafka: Kafka, options: DeadLetterOptions): Promise<DeadLetterSummary[]> {
  checkOptions('listDeadLetters', options, deadLetterRules);
  checkValue("The listDeadLetters option 'topic'", options.topic, text);
  const receipts = await Receipts.read(kafka, options.topic, options.signal);
  const summaries = new Map<string, DeadLetterSummary>();
  for await (const records of readTopic(kafka, options)) {
    for (const record of records) {
      const letter = letterOf(record);
      let names = namesOf(letter);
      if (summaries.size >= MAX_SUMMARIES_BY_MESSAGE && !summaries.has(JSON.stringify(names)))
        names = { ...names, errorMessage: null };
      const id = JSON.stringify(names);
      const { count = 0, redriven = 0, firstTimestamp = Infinity, lastTimestamp = -1 } = summaries.get(id) ?? {};
      summaries.set(id, {
        ...names,
        count: count + 1,
        redriven: redriven + (letter && receipts.has(letter) ? 1 : 0),
        firstTimestamp: Math.min(firstTimestamp, record.timestamp),
        lastTimestamp: Math.max(lastTimestamp, record.timestamp),
      });
    }
  }
  return [...summaries.values()].sort((a, b) => b.count - a.count || a.firstTimestamp - b.firstTimestamp);
}

function namesOf(letter?: Letter): Pick<DeadLetterSummary, 'topic' | 'groupId' | 'errorClass' | 'errorMessage'> {
  const { source, groupId = null, errorClass = null, errorMessage = null } = letter ?? {};
  return { topic: source?.topic ?? null, groupId, errorClass, errorMessage };
}
