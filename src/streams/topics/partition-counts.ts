import { KafkaError } from '../../base/errors.js';
import type { TopicPartition } from '../../base/partitions.js';
import type { Plan } from '../topology/plan.js';
import { uniteOverlapping } from './overlaps.js';

/** Numbers of partitions, by topic. */
export type Counts = ReadonlyMap<string, number>;

/**
 * How many partitions each input, repartition and changelog topic has or must get. `existing` has the inputs, and any
 * internal topic that is there already.
 */
export function partitionCounts(plan: Plan, existing: Counts): Map<string, number> {
  const inputs = inputCounts(plan, existing);
  const groups = uniteOverlapping([
    ...plan.repartitions.map(({ topic }) => [topic]),
    ...plan.copartitions.map(({ topics }) => topics),
  ]);
  for (const group of groups) checkCopartitioned(plan, group, inputs);

  const counts = new Map(inputs);
  const countOf = (topic: string, seen: Set<string>): number => {
    const group = groups.find((topics) => topics.includes(topic)) ?? [topic];
    const settled = firstCount(group, inputs) ?? firstCount(group, existing);
    if (settled !== undefined) return settled;
    // A group may feed itself, as when a stream is joined with a re-keyed copy of itself.
    const unseen = plan.repartitions.filter((other) => group.includes(other.topic) && !seen.has(other.topic));
    for (const other of unseen) seen.add(other.topic);
    return Math.max(1, ...unseen.flatMap(({ upstream }) => upstream).map((feeder) => countOf(feeder, seen)));
  };
  for (const { topic } of plan.repartitions) counts.set(topic, countOf(topic, new Set()));
  for (const { topics, stores } of plan.subtopologies) {
    const tasks = Math.max(...topics.map((topic) => counts.get(topic) ?? 0));
    for (const { changelog } of stores) counts.set(changelog, tasks);
  }
  checkSizes(plan, counts, existing);
  return counts;
}

export function partitionsOf(topic: string, counts: Counts): TopicPartition[] {
  return Array.from({ length: counts.get(topic) ?? 0 }, (_, partition) => ({ topic, partition }));
}

/** The topics that the program reads and does not make. */
export function inputTopics({ subtopologies, repartitions }: Plan): string[] {
  const internal = new Set(repartitions.map(({ topic }) => topic));
  return subtopologies.flatMap(({ topics }) => topics).filter((topic) => !internal.has(topic));
}

/** The broker's `range` assignor would give the partitions of a task to several members unless its topics are of one size. */
export function checkRangeAssignable({ subtopologies }: Plan, counts: Counts): void {
  const uneven = subtopologies.find(({ topics }) => new Set(topics.map((topic) => counts.get(topic))).size > 1);
  if (!uneven) return;
  throw new KafkaError(
    'NOT_COPARTITIONED',
    `The same tasks read ${quoted(uneven.topics)}, whose numbers of partitions differ. Use groupProtocol: 'classic'.`,
  );
}

/** Once one of a task's topics has grown, that assignor splits the older tasks too, and no member can run them. */
export function checkNotGrown({ subtopologies }: Plan, counts: Counts, assigned: readonly TopicPartition[]): void {
  const grown = assigned.find(({ topic, partition }) => partition >= (counts.get(topic) ?? 0))?.topic ?? '';
  const shared = subtopologies.find(({ topics }) => topics.length > 1 && topics.includes(grown));
  if (!shared) return;
  throw new KafkaError(
    'NOT_COPARTITIONED',
    `Topic '${grown}' has gained partitions. Give ${quoted(shared.topics)} the same number, and start again.`,
  );
}

function inputCounts(plan: Plan, existing: Counts): Counts {
  const inputs = inputTopics(plan);
  const missing = inputs.filter((topic) => !existing.has(topic));
  if (missing.length === 0) return new Map([...existing].filter(([topic]) => inputs.includes(topic)));
  throw missingInputs(plan, missing);
}

export function missingInputs(plan: Plan, missing: readonly string[]): KafkaError {
  const [verb, pronoun] = missing.length === 1 ? ['does', 'it'] : ['do', 'them'];
  return new KafkaError(
    'MISSING_SOURCE_TOPIC',
    `Application '${plan.applicationId}' reads ${quoted(missing)}, which ${verb} not exist. Check the spelling, or ` +
      `create ${pronoun} first: an input's number of partitions is yours to choose.`,
  );
}

function firstCount(topics: readonly string[], counts: Counts): number | undefined {
  return topics.map((topic) => counts.get(topic)).find((count) => count !== undefined);
}

function checkCopartitioned({ copartitions }: Plan, group: readonly string[], inputs: Counts): void {
  const inputsIn = (topics: readonly string[]): string[] => topics.filter((topic) => inputs.has(topic));
  const differ = (topics: readonly string[]): boolean =>
    new Set(inputsIn(topics).map((topic) => inputs.get(topic))).size > 1;
  if (!differ(group)) return;

  const steps = copartitions.filter(({ topics }) => topics.some((topic) => group.includes(topic)));
  // If no step is at fault alone, a topic that they share ties their inputs together.
  const culprit = steps.find(({ topics }) => differ(topics));
  const subject = culprit ? `step '${culprit.name}'` : `steps ${quoted(steps.map(({ name }) => name))}`;
  const sizes = inputsIn(culprit?.topics ?? group).map((topic) => `'${topic}' has ${inputs.get(topic)}`);
  throw new KafkaError(
    'NOT_COPARTITIONED',
    `The inputs of ${subject} are not co-partitioned. They need the same number of partitions, but ` +
      `${sizes.join(' and ')}. Give them the same number, or add { repartition: true } to the options of one of ` +
      'the sources, which sends it through a repartition topic of the right size.',
  );
}

function checkSizes({ applicationId }: Plan, counts: Counts, existing: Counts): void {
  const wrong = [...counts].filter(([topic, count]) => (existing.get(topic) ?? count) !== count);
  if (wrong.length === 0) return;
  const sizes = wrong.map(([topic, count]) => `'${topic}' has ${existing.get(topic)} and needs ${count}`);
  throw new KafkaError(
    'INTERNAL_TOPIC_SIZE_MISMATCH',
    `Application '${applicationId}' has internal topics with the wrong number of partitions: ${sizes.join('; ')}. ` +
      'The program or an input has changed, and keys would no longer meet their state. Use a new applicationId, or ' +
      `stop every instance and run drover streams-reset --application-id ${applicationId} --input-topics <topics>.`,
  );
}

function quoted(names: readonly string[]): string {
  return names.map((name) => `'${name}'`).join(', ');
}
