import { InvalidOptionError } from '../base/errors.js';
import { checkOptions, checkValue, integer, isObject, oneOf, suggest, text } from '../base/options.js';
import { ErrorCode, type BrokerErrorName } from '../protocol/error-codes.js';

/** The requests that the embedded broker answers, under Kafka's names. */
export type ApiName =
  | 'AddOffsetsToTxn'
  | 'AddPartitionsToTxn'
  | 'AlterConfigs'
  | 'AlterPartitionReassignments'
  | 'AlterShareGroupOffsets'
  | 'ApiVersions'
  | 'ConsumerGroupDescribe'
  | 'ConsumerGroupHeartbeat'
  | 'CreateAcls'
  | 'CreatePartitions'
  | 'CreateTopics'
  | 'DeleteAcls'
  | 'DeleteGroups'
  | 'DeleteRecords'
  | 'DeleteShareGroupOffsets'
  | 'DeleteTopics'
  | 'DescribeAcls'
  | 'DescribeConfigs'
  | 'DescribeGroups'
  | 'DescribeProducers'
  | 'DescribeShareGroupOffsets'
  | 'DescribeTopicPartitions'
  | 'DescribeTransactions'
  | 'ElectLeaders'
  | 'EndTxn'
  | 'Fetch'
  | 'FindCoordinator'
  | 'Heartbeat'
  | 'IncrementalAlterConfigs'
  | 'InitProducerId'
  | 'JoinGroup'
  | 'LeaveGroup'
  | 'ListConfigResources'
  | 'ListGroups'
  | 'ListOffsets'
  | 'ListPartitionReassignments'
  | 'ListTransactions'
  | 'Metadata'
  | 'OffsetCommit'
  | 'OffsetDelete'
  | 'OffsetFetch'
  | 'OffsetForLeaderEpoch'
  | 'Produce'
  | 'SaslAuthenticate'
  | 'SaslHandshake'
  | 'ShareAcknowledge'
  | 'ShareFetch'
  | 'ShareGroupDescribe'
  | 'ShareGroupHeartbeat'
  | 'SyncGroup'
  | 'TxnOffsetCommit';

/** A request that has arrived and is not yet performed. */
export interface InterceptedRequest {
  readonly api: ApiName;
  readonly version: number;
  /** The node that it was sent to. */
  readonly nodeId: number;
  readonly clientId: string;
  /** Its fields, named as in Kafka's specification but in camelCase. */
  readonly request: Readonly<Record<string, unknown>>;
}

/**
 * What becomes of an intercepted request.
 *
 * - `{ error }`: it is not performed, and is answered with that error, where Kafka would put it.
 * - `{ throttleTimeMs }`: it is performed, and the answer asks the client to hold off for that long.
 * - `'drop'`: it is neither performed nor answered, and nor is any later request on its connection.
 * - `'disconnect'`: it is not performed, and the connection is closed.
 * - `'disconnect-after'`: it is performed, and the connection is closed without an answer.
 */
export type Fault =
  | { readonly error: BrokerErrorName }
  | { readonly throttleTimeMs: number }
  | 'drop'
  | 'disconnect'
  | 'disconnect-after';

/** Returns a fault, or nothing to let the request go on. The request waits for a promise. */
// eslint-disable-next-line @typescript-eslint/no-invalid-void-type -- a function that only watches has no `return`
export type Interceptor = (request: InterceptedRequest) => Fault | void | PromiseLike<Fault | void>;

/** The interceptors that tests have set, in the order in which they were set. */
export class Interceptors {
  readonly #entries = new Set<{ readonly api: ApiName; readonly interceptor: Interceptor }>();
  readonly #failures: unknown[] = [];

  add(api: ApiName, interceptor: Interceptor): () => void {
    const entry = { api, interceptor };
    this.#entries.add(entry);
    return () => void this.#entries.delete(entry);
  }

  /** The first fault that any interceptor returns. */
  async faultFor(request: InterceptedRequest): Promise<Fault | undefined> {
    try {
      for (const { api, interceptor } of this.#entries) {
        const fault = api === request.api ? checkFault(await interceptor(request)) : undefined;
        if (fault) return fault;
      }
      return undefined;
    } catch (error) {
      if (this.#failures.length === 0) this.#failures.push(error);
      return { error: 'UNKNOWN_SERVER_ERROR' };
    }
  }

  /** An assertion that failed inside an interceptor must fail its test. */
  throwFirstFailure(): void {
    if (this.#failures.length > 0) throw this.#failures.pop();
  }
}

function checkFault(fault: unknown): Fault | undefined {
  if (typeof fault === 'string') {
    checkValue('A fault given as a string', fault, oneOf('drop', 'disconnect', 'disconnect-after'));
    return fault as Fault;
  }
  // Such as what `(request) => seen.push(request)` returns.
  if (!isObject(fault)) return undefined;
  checkOptions('fault', fault, { error: text, throttleTimeMs: integer() });
  const { error, throttleTimeMs } = fault as { error?: string; throttleTimeMs?: number };
  if (error === undefined && throttleTimeMs !== undefined) return { throttleTimeMs };
  if (error === undefined || throttleTimeMs !== undefined)
    throw new InvalidOptionError("A fault has either 'error' or 'throttleTimeMs'.");
  if (Object.hasOwn(ErrorCode, error)) return { error: error as BrokerErrorName };
  throw new InvalidOptionError(`Unknown Kafka error '${error}'.${suggest(error, Object.keys(ErrorCode))}`);
}
