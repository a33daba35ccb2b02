import type { Consumer, ConsumerConfig, GroupDescription } from '../../types/index.js';
import { describeGroups } from '../admin/groups.js';
import { Client, type Shared } from '../client/client.js';
import { withRetries } from '../client/retry.js';
import { KafkaJSNonRetriableError } from '../errors/classes.js';
import { offsetToCommit, seekTarget, selectionOf, subscriptionsIn } from './arguments.js';
import { PartitionAssigners } from './assigners.js';
import { clusterView } from './cluster-view.js';
import { consumerEvents, type ConsumerClient } from './events.js';
import type { Session } from './session.js';
import { consumerSettings, runSettings } from './settings.js';
import { Supervisor } from './supervisor.js';
import { Topics } from './topics.js';

/** In KafkaJS, a consumer without a `retry` of its own does not take the client's number of retries. */
const DEFAULT_RETRY = { retries: 5 };

export function newConsumer(shared: Shared, config: Partial<ConsumerConfig> = {}): Consumer {
  const { retry = DEFAULT_RETRY, metadataMaxAge, partitionAssigners = [PartitionAssigners.roundRobin] } = config;
  const settings = consumerSettings(config);
  const { groupId } = settings;
  const client: ConsumerClient = new Client(shared, 'Consumer', consumerEvents, { retry, metadataMaxAge });
  const { logger, events } = client;
  const topics = new Topics(client, settings.allowAutoCreateTopics);
  const supervisor = new Supervisor(client, groupId);
  const cluster = clusterView(() => supervisor.session?.core?.cluster, client.retry);
  const assigners = partitionAssigners.map((newAssigner) => newAssigner({ groupId, logger, cluster }));
  const isCooperative = config.cooperative === true;

  function running(method: string): Session {
    if (supervisor.session) return supervisor.session;
    throw new KafkaJSNonRetriableError(`${method}() needs a consumer that is running. Call run() first.`);
  }

  return {
    events: consumerEvents,
    on: events.on,
    logger: () => logger,

    async connect() {
      await client.connect();
      events.emit('CONNECT');
    },

    async subscribe(subscription) {
      if (supervisor.session)
        throw new KafkaJSNonRetriableError('subscribe() cannot be called while the consumer runs. Call stop() first.');
      await topics.subscribe(subscriptionsIn(subscription), subscription.fromBeginning);
    },

    async run(options = {}) {
      if (supervisor.session) {
        logger.warn('run() has no effect: the consumer is already running', { groupId });
        return;
      }
      const run = runSettings(options);
      await supervisor.run(() => ({
        shared,
        client,
        settings,
        run,
        assigners,
        isCooperative,
        topics: new Map(topics.subscribed),
      }));
    },

    stop: () => supervisor.stop(),
    disconnect: () => supervisor.stop(supervisor.disconnect),

    async commitOffsets(given = []) {
      const offsets = given.map(offsetToCommit);
      await running('commitOffsets').commit(offsets);
    },

    seek(given) {
      const target = seekTarget(given);
      running('seek').seek(target);
    },

    pause(given = []) {
      const selections = given.map(selectionOf);
      running('pause').pauses.set(selections, true);
    },

    resume(given = []) {
      const selections = given.map(selectionOf);
      running('resume').pauses.set(selections, false);
    },

    paused: () => supervisor.session?.paused() ?? [],

    async describeGroup() {
      const core = await client.connect();
      const { groups } = await withRetries(client.retry, () => describeGroups(core, [groupId]));
      return groups[0] as GroupDescription;
    },
  };
}
