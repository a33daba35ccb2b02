/** Which guarantee a program runs under, and what its user is told when the brokers refuse transactions. */
import { now } from '../../base/clock.js';
import { codeOf, InvalidOptionError, isRetriable, KafkaError, messageOf } from '../../base/errors.js';
import type { Cluster } from '../../cluster/cluster.js';
import { offersVersion } from '../../cluster/versions.js';
import type { ProducerCore } from '../../producer/core.js';
import { producerRules } from '../../producer/options.js';
import { TxnOffsetCommit } from '../../protocol/apis/txn-offset-commit.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { FIRST_VERSION_WITH_MEMBER } from '../../protocol/transaction-versions.js';
import type { InstanceParts, Program } from './parts.js';

const TRANSACTION_LOG = '__transaction_state';
/** A cluster that is able to create its transaction log lists it well within this time. */
const CREATE_LOG_WITHIN_MS = 10_000;
const OTHER_REMEDY =
  "Or set processingGuarantee: 'at_least_once' (--processing-guarantee at_least_once for drover aggregate), " +
  'which may count records twice after a failure.';

/** Unless its user has chosen, a program with state runs exactly once wherever it can. */
export async function runsExactlyOnce(
  cluster: Cluster,
  { settings, topology }: Program,
  signal: AbortSignal,
): Promise<boolean> {
  if (settings.processingGuarantee !== undefined || topology.steps.length + topology.globals.length === 0)
    return settings.isExactlyOnce;
  const readsUncommitted = settings.isolationLevel === 'read_uncommitted';
  if (!readsUncommitted && (await takesOffsetsInTransactions(cluster, signal))) return true;
  const [derivation] = topology.derivations;
  if (derivation)
    throw new InvalidOptionError(
      `Step '${derivation.step}' must run exactly once, which needs Kafka 2.5 and isolationLevel: 'read_committed'. ` +
        "With processingGuarantee: 'at_least_once' it runs anyway, but a crash can leave its results wrong until a reset.",
    );
  if (!readsUncommitted) return false;
  // It would read its own aborted records back from repartition topics.
  cluster.warnings.warn(
    "With isolationLevel: 'read_uncommitted' the program runs at least once, and may count records twice after a " +
      "failure. Remove that option, or confirm it with processingGuarantee: 'at_least_once'.",
  );
  return false;
}

/** Takes the transactional id. An outage gives a retriable error, and a cluster that will never agree a final one. */
export async function startTransactions(
  producer: ProducerCore,
  { consumer: { cluster }, settings }: InstanceParts,
  signal: AbortSignal,
): Promise<void> {
  const { applicationId, maxBlockMs = producerRules.maxBlockMs.default } = settings;
  for (const giveUpAt = now() + maxBlockMs; ;) {
    try {
      await producer.initExactlyOnce(signal, Math.min(maxBlockMs, CREATE_LOG_WITHIN_MS));
      return;
    } catch (error) {
      if (codeOf(error) === 'TRANSACTIONAL_ID_AUTHORIZATION_FAILED')
        throw refusal(error, `Allow Write and Describe on transactional ids with the prefix '${applicationId}-'.`);
      if (!signal.aborted && !isRetriable(error)) throw refusal(error, 'Mend that on the brokers.');
      if (!(error instanceof Error) || codeOf(error.cause) !== 'COORDINATOR_NOT_AVAILABLE') throw error;
      const log = await stateOfLog(cluster, signal);
      if (log === 'degraded') throw error;
      if (log === 'missing' || now() >= giveUpAt) throw refusal(error.cause, replicasRemedy(cluster));
    }
  }
}

function takesOffsetsInTransactions(cluster: Cluster, signal: AbortSignal): Promise<boolean> {
  return offersVersion(cluster, TxnOffsetCommit, FIRST_VERSION_WITH_MEMBER.TxnOffsetCommit, signal);
}

/** A log that is degraded lacks a broker, which may come back. Without the right to describe it, it is 'unknown'. */
async function stateOfLog(
  cluster: Cluster,
  signal: AbortSignal,
): Promise<'missing' | 'degraded' | 'whole' | 'unknown'> {
  const [log] = await cluster.refresh([TRANSACTION_LOG], { signal });
  if (log?.errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION) return 'missing';
  if (log?.errorCode !== ErrorCode.NONE) return 'unknown';
  const isDegraded = log.partitions.some(
    (one) => one.leader === null || one.inSyncReplicas.length < one.replicas.length,
  );
  return isDegraded ? 'degraded' : 'whole';
}

function replicasRemedy({ metadata }: Cluster): string {
  return (
    'The transaction log needs three brokers by default. Start more, or set transaction.state.log.replication.factor ' +
    `and transaction.state.log.min.isr on the brokers to no more than their number, which is ${metadata.nodes.length}.`
  );
}

function refusal(cause: unknown, remedy: string): KafkaError {
  const message = `The program runs exactly once, which needs transactions. ${messageOf(cause)} ${remedy} ${OTHER_REMEDY}`;
  return new KafkaError(cause instanceof KafkaError ? cause.code : 'ILLEGAL_STATE', message, { cause });
}
