import { codeOf, InvalidOptionError, KafkaError } from '../../base/errors.js';
import { suggest } from '../../base/options.js';
import type { Admin, NewTopic, TopicDescription } from '../../index.js';
import { withKafka } from '../connection.js';
import { Output } from '../console/output.js';
import { required } from '../flags.js';
import { forTerminal, jsonText } from '../terminal.js';
import { topicPattern } from '../topic-pattern.js';
import { describe, select } from './describe.js';
import type { Action, TopicsFlags } from './flags.js';
import { describedAsJson, describedAsLines } from './views.js';

const TOPIC_NAME = /^[\w.-]+$/;

/** Does the work, and returns the lines to print. */
type Job = (admin: Admin) => Promise<string[]>;

const TOPIC = '--topic <topic>';
const NO_TOPIC_ID = 'AAAAAAAAAAAAAAAAAAAAAA';
/** Word for word, since scripts filter it out. */
const COLLISION_WARNING =
  "WARNING: Due to limitations in metric names, topics with a period ('.') or underscore ('_') could collide. " +
  'To avoid issues it is best to use either, but not both.';

/** Each checks its flags before anything connects. */
const JOBS: Record<Action, (flags: TopicsFlags) => Job> = {
  list: (flags) => async (admin) => {
    const topics = matching(await admin.listTopics({ listInternal: !flags.excludeInternal }), flags.topic);
    return [flags.json ? jsonText(topics) : topics.join('\n')];
  },

  describe: (flags) => async (admin) => {
    const described = select(await describe(admin, await toDescribe(admin, flags)), flags);
    return flags.json ? [jsonText(describedAsJson(described))] : describedAsLines(described, flags);
  },

  create(flags) {
    const newTopic = newTopicOf(flags);
    const warnings = /[._]/.test(newTopic.topic) ? [COLLISION_WARNING] : [];
    return async (admin) => {
      try {
        await admin.createTopics([newTopic]);
        return [...warnings, `Created topic ${newTopic.topic}.`];
      } catch (error) {
        if (flags.ifNotExists && codeOf(error) === 'TOPIC_ALREADY_EXISTS') return warnings;
        throw error;
      }
    };
  },

  alter(flags) {
    const wanted = required(flags.topic, TOPIC);
    const totalCount = required(flags.partitions, '--partitions <count>');
    return async (admin) => {
      const topics = await admin.describeTopics(await toChange(admin, wanted, flags));
      await admin.createPartitions(
        topics.map(({ topic, partitions }) => ({
          topic,
          totalCount,
          // The flag lists the partitions that exist too.
          assignments: flags.replicaAssignment?.slice(partitions.length),
        })),
      );
      return [];
    };
  },

  delete(flags) {
    const wanted = required(flags.topic, TOPIC);
    return async (admin) => {
      await admin.deleteTopics(await toChange(admin, wanted, flags));
      return [];
    };
  },
};

export async function runTopics(action: Action, flags: TopicsFlags): Promise<void> {
  const job = JOBS[action](flags);
  if (flags.deleteConfig !== undefined)
    throw new InvalidOptionError("The option '--delete-config' deletes nothing. Use drover configs for that.");
  const lines = await withKafka(flags, { clientId: 'drover-topics' }, (kafka, { admin }) => job(kafka.admin(admin)));
  const text = lines.map((line) => `${line}\n`).join('');
  await new Output().write(Buffer.from(forTerminal(text)));
}

function newTopicOf(flags: TopicsFlags): NewTopic {
  const { partitions, replicationFactor, replicaAssignment: assignments, config = [] } = flags;
  const topic = required(flags.topic, TOPIC);
  if (assignments && (partitions ?? replicationFactor) !== undefined) {
    throw new InvalidOptionError('With --replica-assignment, leave out --partitions and --replication-factor.');
  }
  const configs = config.map((pair): [string, string] => {
    const [, name, value] = /^\s*([^=\s]+)\s*=\s*(.*)$/s.exec(pair) ?? [];
    if (name !== undefined && value !== undefined) return [name, value];
    throw new InvalidOptionError(`Write --config as name=value, not as '${pair}'.`);
  });
  return { topic, partitions, replicationFactor, assignments, configs: Object.fromEntries(configs) };
}

function matching(topics: string[], wanted: string | undefined): string[] {
  if (wanted === undefined) return topics;
  const pattern = topicPattern(wanted);
  return topics.filter((topic) => pattern.test(topic));
}

async function toDescribe(admin: Admin, flags: TopicsFlags): Promise<TopicDescription[]> {
  const { topic, topicId = NO_TOPIC_ID, ifExists } = flags;
  const all = await admin.listTopics({ listInternal: !flags.excludeInternal });
  if (topicId !== NO_TOPIC_ID) {
    const described = await admin.describeTopics(all);
    if (described.length > 0 && described.every((description) => description.topicId === null))
      throw new KafkaError('UNSUPPORTED_VERSION', '--topic-id needs Kafka 2.8 or later: these topics have no ids.');
    const found = described.filter((description) => description.topicId === topicId);
    if (found.length > 0 || ifExists) return found;
    throw new KafkaError('UNKNOWN_TOPIC_ID', `No topic has the id '${topicId}'.`);
  }
  const topics = matching(all, topic);
  if (topic !== undefined && topics.length === 0 && !ifExists) throw await missing(admin, topic, all);
  return admin.describeTopics(topics);
}

/** Narrower than Java's choice, which for 'orders.eu' also deletes 'orders-eu', and for '.*' the groups' offsets. */
async function toChange(admin: Admin, wanted: string, { ifExists }: TopicsFlags): Promise<string[]> {
  const all = await admin.listTopics({ listInternal: true });
  if (all.includes(wanted)) return [wanted];
  const topics = TOPIC_NAME.test(wanted) ? [] : matching(await admin.listTopics(), wanted);
  if (topics.length === 0 && !ifExists) throw await missing(admin, wanted, all);
  return topics;
}

/** A list leaves out the topics that no ACL shows. Only asking by name tells those from missing ones. */
async function missing(admin: Admin, topic: string, all: readonly string[]): Promise<unknown> {
  const refusal = TOPIC_NAME.test(topic) && (await admin.describeTopics([topic]).catch((error: unknown) => error));
  if (codeOf(refusal) === 'TOPIC_AUTHORIZATION_FAILED') return refusal;
  return new KafkaError('UNKNOWN_TOPIC_OR_PARTITION', `Topic '${topic}' does not exist.${suggest(topic, all)}`);
}
