import { deferred } from '../../../../src/base/wait.js';
import { CoordinatorCommitter } from '../../../../src/group/coordinator-committer.js';
import { NO_GENERATION } from '../../../../src/group/membership.js';
import type { PendingOffset } from '../../../../src/group/pending-offset.js';
import { TransactionError } from '../../../../src/producer/transactions/errors.js';
import type { OpenTransaction } from '../../../../src/producer/transactions/open-transaction.js';
import type { Transactions } from '../../../../src/producer/transactions/transactions.js';
import { ZERO_UUID } from '../../../../src/protocol/schema.js';
import type { ProducerBatch, TopicOffsets, Transaction } from '../../types/index.js';
import type { Shared } from '../client/client.js';
import { KafkaJSNonRetriableError } from '../errors/classes.js';
import { checkedCall } from './messages.js';
import type { Writer } from './writer.js';

/** KafkaJS names only the group, so the coordinator cannot fence a member that has lost its partitions. */
const NO_MEMBER = { identity: { memberId: '', generationId: NO_GENERATION }, dispatch: () => undefined };

export interface TransactionOwner {
  readonly writer: Writer;
  readonly transactions: Transactions;
  readonly shared: Shared;
  /** Throws unless the producer may send. */
  readonly requireConnected: () => void;
  /** Another transaction may begin. */
  readonly onEnding: () => void;
}

/** The core runs a transaction around a callback. Here that callback waits for `commit` or `abort`. */
export async function beginTransaction(owner: TransactionOwner): Promise<Transaction> {
  const { writer, transactions, shared, requireConnected, onEnding } = owner;
  await writer.track(transactions.init(undefined));
  const [begun, decided] = [deferred<OpenTransaction>(), deferred()];
  const ended = transactions.run({ work: (open) => (begun.resolve(open), decided.promise) });
  ended.catch(begun.reject);
  const open = await writer.track(begun.promise);

  const unsettled = new Set<Promise<unknown>>();
  const sentOffsets: { groupId: string; offsets: PendingOffset[] }[] = [];
  let state: 'active' | 'refused' | 'ended' = 'active';
  const isActive = (): boolean => state === 'active' && !open.interrupted.aborted;

  function requireActive(): void {
    if (!isActive()) throw new KafkaJSNonRetriableError('This transaction has ended. Begin another.');
  }

  async function beforeCommit<T>(work: Promise<T>): Promise<T> {
    unsettled.add(work);
    return work.finally(() => unsettled.delete(work));
  }

  function write(batch: ProducerBatch): ReturnType<Transaction['send']> {
    const call = checkedCall(batch, true);
    requireConnected();
    return beforeCommit(
      writer.send(call, (sets) => open.send(() => transactions.pipeline.submitSets(sets, call.options))),
    );
  }

  async function commit(): Promise<void> {
    // A call that nobody has awaited belongs to the transaction too, and so does its failure.
    await Promise.all(unsettled).catch(open.fail);
    decided.resolve();
    try {
      await ended;
    } catch (error) {
      if (error instanceof TransactionError && error.outcome === 'aborted') state = 'refused';
      throw error;
    }
    for (const { groupId, offsets } of sentOffsets)
      for (const listener of shared.transactionListeners) listener(groupId, offsets);
  }

  async function abort(): Promise<void> {
    // A call that nobody has awaited would otherwise reject, and end the process.
    await Promise.allSettled(unsettled);
    decided.reject(new Error('The transaction was aborted.'));
    await ended.catch(() => undefined);
  }

  function end(): void {
    requireActive();
    state = 'ended';
    onEnding();
  }

  return {
    isActive,
    async send(record) {
      requireActive();
      return write({ ...record, topicMessages: [record] });
    },
    async sendBatch(batch) {
      requireActive();
      return write(batch);
    },
    async sendOffsets(given) {
      requireActive();
      const { consumerGroupId: groupId, topics } = given;
      const offsets = checkedOffsets(groupId, topics);
      const send = async (): Promise<void> => {
        const enlistment = await open.enlist(groupId);
        await new CoordinatorCommitter(enlistment.coordinator, NO_MEMBER, null, enlistment).commit(offsets);
        sentOffsets.push({ groupId, offsets });
      };
      if (offsets.length > 0) await beforeCommit(writer.track(open.send(send)));
    },
    async commit() {
      end();
      await writer.track(commit());
    },
    async abort() {
      // Programs abort in the `catch` around a commit, whose error this must not hide.
      if (state === 'refused') return void (state = 'ended');
      end();
      await writer.track(abort());
    },
  };
}

function checkedOffsets(groupId: unknown, topics: readonly TopicOffsets[] | undefined): PendingOffset[] {
  if (typeof groupId !== 'string' || groupId === '')
    throw new KafkaJSNonRetriableError(`sendOffsets needs a consumerGroupId, not '${String(groupId)}'.`);
  if (!topics) throw new KafkaJSNonRetriableError('sendOffsets needs topics, with their partitions and offsets.');
  return topics.flatMap(({ topic, partitions }) =>
    partitions.map((given) => {
      const { partition, offset, metadata } = given as {
        partition: number | string;
        offset: string;
        metadata?: string | null;
      };
      if (!/^-?\d+$/.test(offset))
        throw new KafkaJSNonRetriableError(`The offset '${offset}' for ${topic}-${partition} is no whole number.`);
      const facts = { leaderEpoch: -1, topicId: ZERO_UUID, fetchedAt: 0, isCurrent: () => true };
      // `uncommittedOffsets()` gives partitions as text.
      return {
        topic,
        partition: Number(partition),
        offset: BigInt(offset),
        metadata: metadata ?? '',
        ...facts,
      };
    }),
  );
}
