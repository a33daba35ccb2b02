import { partitionName, toTopics, type TopicPartition } from '../../base/partitions.js';
import { VERSION } from '../../base/version.js';
import type { Cluster, RouteOptions } from '../../cluster/cluster.js';
import { Coordinator } from '../../cluster/coordinator.js';
import type { Api, RequestOf, ResponseOf } from '../../protocol/api.js';
import { AddOffsetsToTxn } from '../../protocol/apis/add-offsets-to-txn.js';
import { AddPartitionsToTxn, LAST_VERSION_FOR_CLIENTS } from '../../protocol/apis/add-partitions-to-txn.js';
import { ApiVersions } from '../../protocol/apis/api-versions.js';
import { EndTxn } from '../../protocol/apis/end-txn.js';
import { InitProducerId } from '../../protocol/apis/init-producer-id.js';
import { Produce } from '../../protocol/apis/produce.js';
import { TxnOffsetCommit } from '../../protocol/apis/txn-offset-commit.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import {
  FIRST_IMPLICIT_VERSION,
  FIRST_VERSION_WITH_EPOCH,
  FIRST_VERSION_WITH_MEMBER,
  IMPLICIT_LEVEL,
  TRANSACTION_VERSION,
} from '../../protocol/transaction-versions.js';
import type { ProducerEpoch } from '../producer-id.js';

/** What a cluster can do for transactions. */
export interface TransactionFeatures {
  /** KIP-890. */
  readonly implicitFlow: boolean;
  /** KIP-360. */
  readonly newEpochs: boolean;
  /** KIP-447. */
  readonly offsets: boolean;
}

/** Notes a request that got no answer, since that one may still arrive, in the middle of a later transaction. */
export class WatchedCoordinator extends Coordinator {
  hasUnanswered = false;

  override async send<A extends Api>(api: A, request: RequestOf<A>, options?: RouteOptions): Promise<ResponseOf<A>> {
    try {
      return await super.send(api, request, options);
    } catch (error) {
      this.hasUnanswered = true;
      throw error;
    }
  }
}

/** The requests to the coordinator of one transactional id. Each method is one try. */
export class TransactionCoordinator extends WatchedCoordinator {
  readonly transactionalId: string;

  constructor(cluster: Cluster, transactionalId: string) {
    super(cluster, transactionalId, 'transaction');
    this.transactionalId = transactionalId;
  }

  /** Asked anew, not taken from the connection's greeting: a cluster's features change while it runs. */
  async features(signal: AbortSignal): Promise<TransactionFeatures> {
    const request = { clientSoftwareName: 'drover-kafka', clientSoftwareVersion: VERSION };
    const { errorCode, apiKeys, finalizedFeatures } = await this.send(ApiVersions, request, { signal, maxVersion: 3 });
    this.check(errorCode, "read the cluster's features");
    const speaks = ({ key }: Api, version: number): boolean =>
      apiKeys.some(({ apiKey, maxVersion }) => apiKey === key && maxVersion >= version);
    return {
      implicitFlow:
        finalizedFeatures.some((each) => each.name === TRANSACTION_VERSION && each.maxVersionLevel >= IMPLICIT_LEVEL) &&
        speaks(Produce, FIRST_IMPLICIT_VERSION.Produce) &&
        speaks(TxnOffsetCommit, FIRST_IMPLICIT_VERSION.TxnOffsetCommit) &&
        speaks(EndTxn, FIRST_IMPLICIT_VERSION.EndTxn),
      newEpochs: speaks(InitProducerId, FIRST_VERSION_WITH_EPOCH.InitProducerId),
      offsets: speaks(TxnOffsetCommit, FIRST_VERSION_WITH_MEMBER.TxnOffsetCommit),
    };
  }

  /** With `held`, it is refused if another producer has taken the id. Without, it fences whoever has it. */
  async init(
    held: ProducerEpoch | undefined,
    transactionTimeoutMs: number,
    signal: AbortSignal,
  ): Promise<ProducerEpoch> {
    const { transactionalId } = this;
    const request = { transactionalId, transactionTimeoutMs, ...held };
    const minVersion = held ? FIRST_VERSION_WITH_EPOCH.InitProducerId : 0;
    const response = await this.send(InitProducerId, request, { signal, minVersion });
    this.check(response.errorCode, `take transactionalId '${transactionalId}'`);
    return { producerId: response.producerId, producerEpoch: response.producerEpoch };
  }

  async addPartitions(epoch: ProducerEpoch, partitions: readonly TopicPartition[], signal: AbortSignal): Promise<void> {
    const request = {
      v3AndBelowTransactionalId: this.transactionalId,
      v3AndBelowProducerId: epoch.producerId,
      v3AndBelowProducerEpoch: epoch.producerEpoch,
      v3AndBelowTopics: toTopics(partitions, ({ partition }) => partition),
    };
    const response = await this.send(AddPartitionsToTxn, request, { signal, maxVersion: LAST_VERSION_FOR_CLIENTS });
    const results = response.resultsByTopicV3AndBelow.flatMap(({ name: topic, resultsByPartition }) =>
      resultsByPartition.map((each) => ({ topic, partition: each.partitionIndex, errorCode: each.partitionErrorCode })),
    );
    // All are added or none, and those that are not at fault say only that.
    const isBlameless = ({ errorCode }: { errorCode: number }): number =>
      Number(errorCode === ErrorCode.OPERATION_NOT_ATTEMPTED);
    for (const result of results.sort((a, b) => isBlameless(a) - isBlameless(b)))
      this.check(result.errorCode, `add ${partitionName(result)} to the transaction`);
  }

  async addGroup(epoch: ProducerEpoch, groupId: string, signal: AbortSignal): Promise<void> {
    const request = { transactionalId: this.transactionalId, ...epoch, groupId };
    const { errorCode } = await this.send(AddOffsetsToTxn, request, { signal });
    this.check(errorCode, `add group '${groupId}' to the transaction`);
  }

  /** Returns the epoch for the next transaction. */
  async end(
    epoch: ProducerEpoch,
    committed: boolean,
    isImplicit: boolean,
    signal: AbortSignal,
  ): Promise<ProducerEpoch> {
    const request = { transactionalId: this.transactionalId, ...epoch, committed };
    const first = FIRST_IMPLICIT_VERSION.EndTxn;
    const versions = isImplicit ? { minVersion: first } : { maxVersion: first - 1 };
    const { errorCode, producerId, producerEpoch } = await this.send(EndTxn, request, { signal, ...versions });
    this.check(errorCode, `${committed ? 'commit' : 'abort'} the transaction`);
    return isImplicit ? { producerId, producerEpoch } : epoch;
  }
}
