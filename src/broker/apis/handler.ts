import type { Api, ReceivedRequest, Reply } from '../../protocol/api.js';
import type { Cluster } from '../cluster.js';
import { outcomeOf, Refusal, type Failure } from '../refusal.js';

/** What a handler knows besides the request. */
export interface Call {
  readonly cluster: Cluster;
  readonly nodeId: number;
  readonly version: number;
  readonly clientId: string;
  readonly clientHost: string;
  /** Aborts when the connection closes. */
  readonly signal: AbortSignal;
}

/** How the broker serves one API. */
export interface Handler<A extends Api = Api> {
  readonly api: A;
  /** Performs the request. A `Refusal` thrown from here is passed to `refuse`. */
  answer(request: ReceivedRequest<A>, call: Call): Reply<A> | Promise<Reply<A>>;
  /** The answer when the whole request fails, with the error wherever Kafka puts it. */
  refuse(request: ReceivedRequest<A>, failure: Failure, call: Call): Reply<A>;
  /** For a request that awaits no answer: send nothing, or hang up to show that it failed. */
  unanswered?(request: ReceivedRequest<A>, reply: Reply<A>): 'silence' | 'disconnect' | undefined;
}

/** For an API whose entries fail one by one. To refuse the request, `reply` gets an `outcome` that fails them all. */
export function byEntry<A extends Api>(
  api: A,
  reply: (request: ReceivedRequest<A>, call: Call, outcome: typeof outcomeOf) => Reply<A>,
): Handler<A> {
  return {
    api,
    answer: (request, call) => reply(request, call, outcomeOf),
    refuse: (request, failure, call) => reply(request, call, () => failure),
  };
}

/** Refuses a request for a group that another node answers for. */
export function checkCoordinator({ cluster, nodeId }: Call, groupId: string): void {
  if (cluster.groups.nodeIdOf(groupId) !== nodeId) throw new Refusal('NOT_COORDINATOR');
}

/** Also refuses the empty id. */
export function checkGroupId(call: Call, groupId: string): void {
  if (groupId === '') throw new Refusal('INVALID_GROUP_ID');
  checkCoordinator(call, groupId);
}
