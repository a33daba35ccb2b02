/** Finds the topics that a program's patterns match, at its start and while it runs. */
import { isDeepStrictEqual } from 'node:util';
import type { Admin } from '../../admin/admin.js';
import { isRetriable, KafkaError, messageOf } from '../../base/errors.js';
import type { Log } from '../../base/logger.js';
import { sleep } from '../../base/wait.js';
import type { Program } from './parts.js';

/** Each look asks for all topics, so in a large cluster they are further apart. */
const LOOK_EVERY = { leastMs: 1_000, msPerTopic: 10 };

type PatternParts = Program & { readonly admin: Admin };

/** Has the topology read what its patterns match now. It waits while one matches nothing, unless that is to end the run. */
export async function resolvePatterns(program: Program, untilEnd: boolean, signal: AbortSignal): Promise<void> {
  const { topology, kafka } = program;
  if (topology.patterns.size === 0) return;
  const admin = kafka.admin();
  try {
    for (let looks = 0; ; looks++) {
      const { matches, pauseMs } = await look({ ...program, admin }, signal);
      const [unmatched] = [...matches].find(([, topics]) => topics.length === 0) ?? [];
      if (unmatched === undefined) {
        topology.resolve(matches);
        return;
      }
      const message = `No topic matches ${unmatched}.`;
      if (untilEnd) throw new KafkaError('MISSING_SOURCE_TOPIC', `${message} Check the pattern, or create one first.`);
      if (looks === 0) kafka.logger.warn(`${message} The program starts once one does.`);
      await sleep(pauseMs, signal);
    }
  } finally {
    await admin.close();
  }
}

/** Resolves once the patterns match other topics than the topology reads. */
export async function untilMatchesChange(parts: PatternParts, signal: AbortSignal): Promise<void> {
  for (;;) {
    const { matches, pauseMs } = await look(parts, signal);
    if (!isDeepStrictEqual(matches, parts.topology.matches)) return;
    await sleep(pauseMs, signal);
  }
}

async function look({ admin, kafka, topology, settings }: PatternParts, signal: AbortSignal) {
  const all = await listTopics(admin, kafka.logger, signal);
  const deadLetters = [settings.onFailure, settings.onDeserializationError].map(
    (policy) => typeof policy === 'object' && policy.deadLetter,
  );
  const candidates = all.filter((topic) => !deadLetters.includes(topic)).sort();
  const matches = new Map(
    [...topology.patterns.keys()].map((name) => [name, candidates.filter((topic) => topology.isMatch(name, topic))]),
  );
  return { matches, pauseMs: Math.max(LOOK_EVERY.leastMs, all.length * LOOK_EVERY.msPerTopic) };
}

/** Rides out an outage of any length. */
async function listTopics(admin: Admin, logger: Log, signal: AbortSignal): Promise<string[]> {
  for (;;) {
    try {
      return await admin.listTopics({ signal });
    } catch (error) {
      if (signal.aborted || !isRetriable(error)) throw error;
      logger.warn(`${messageOf(error)} Still trying.`, { error });
      await sleep(LOOK_EVERY.leastMs, signal);
    }
  }
}
