import type { ReceivedRequest, Reply } from '../../protocol/api.js';
import { FindCoordinator, KeyType } from '../../protocol/apis/find-coordinator.js';
import { NO_NODE, type Endpoint } from '../nodes.js';
import { NO_FAILURE, Refusal, type Failure } from '../refusal.js';
import type { Call, Handler } from './handler.js';

const NOWHERE: Endpoint = { nodeId: NO_NODE, host: '', port: -1 };

export const findCoordinator: Handler<typeof FindCoordinator> = {
  api: FindCoordinator,
  answer(request, call) {
    if (request.keyType !== KeyType.group && request.keyType !== KeyType.transaction)
      throw new Refusal('INVALID_REQUEST', 'The embedded broker coordinates consumer groups and transactions only');
    const { nodes, groups, transactions } = call.cluster;
    const coordinator = request.keyType === KeyType.group ? groups : transactions;
    return reply(request, call, (key) => {
      const endpoint = nodes.endpointOf(coordinator.nodeIdOf(key));
      if (!endpoint) throw new Refusal('COORDINATOR_NOT_AVAILABLE');
      return { ...endpoint, ...NO_FAILURE };
    });
  },
  refuse: (request, failure, call) => reply(request, call, () => ({ ...NOWHERE, ...failure })),
};

function reply(
  request: ReceivedRequest<typeof FindCoordinator>,
  { version }: Call,
  locate: (key: string) => Endpoint & Failure,
): Reply<typeof FindCoordinator> {
  if (version < 4) return locate(request.key);
  return { coordinators: request.coordinatorKeys.map((key) => ({ key, ...locate(key) })) };
}
