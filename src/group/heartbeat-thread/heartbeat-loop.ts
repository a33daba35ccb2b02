import { codeOf, isRetriable } from '../../base/errors.js';
import { abortable, sleep } from '../../base/wait.js';
import { Cluster } from '../../cluster/cluster.js';
import { Coordinator } from '../../cluster/coordinator.js';
import { AuthenticationError, ConnectionError } from '../../network/errors.js';
import { loginFrom } from '../../network/sasl/logins.js';
import { tunnelFrom } from '../../network/tunnel.js';
import type { HeartbeatState, ThreadHeartbeat } from '../membership.js';
import { renewLocks } from '../share/renewal.js';
import type { FromThread, Registration, Update } from './messages.js';
import * as consumerProtocol from '../consumer-protocol/requests.js';
import * as classic from '../classic/requests.js';
import * as share from '../share/requests.js';

/** One period in which this thread heartbeats for a member. It lasts until `signal` says that the main thread is back. */
export interface HeartbeatLoop extends Update {
  readonly registration: Registration;
  /** The main thread has been stuck at least since then. */
  readonly stuckSince: number;
  readonly memberTime: () => number;
  readonly post: (message: FromThread) => void;
  readonly signal: AbortSignal;
}

type Accepted = Pick<ThreadHeartbeat, 'generationId' | 'isRebalancing' | 'renewed'>;

/** One group protocol's requests, which keep a membership as it is or end it. */
interface Requests {
  beat(): Promise<Accepted>;
  leave(): Promise<void>;
  /** Resolves once no request is under way that must not be cut short. */
  settled?(): Promise<unknown>;
}

/** Heartbeats on a connection of its own, and passes on each answer. It never joins, and finishes no record. */
export async function runHeartbeatLoop(loop: HeartbeatLoop): Promise<void> {
  const { registration, state, credentials, tunnelRecipe, signal } = loop;
  const logger = { warn: () => undefined };
  const login = credentials && loginFrom(credentials, logger);
  const tunnel = tunnelRecipe && tunnelFrom(tunnelRecipe, logger);
  const cluster = new Cluster({ ...registration.cluster, login, tunnel }, logger);
  const coordinator = new Coordinator(cluster, registration.groupId);
  const { groupInstanceId } = registration;
  const requests =
    state.protocol === 'classic'
      ? classicRequests(coordinator, groupInstanceId, state)
      : state.protocol === 'consumer'
        ? consumerRequests(coordinator, groupInstanceId, state)
        : shareRequests(coordinator, state);
  try {
    await heartbeatUntilStopped(loop, requests, cluster);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await requests.settled?.();
    cluster.close('heartbeat thread');
    login?.close?.();
  }
}

async function heartbeatUntilStopped(
  { registration, state, tunnelRecipe, stuckSince, memberTime, post, signal }: HeartbeatLoop,
  requests: Requests,
  { backoff }: Cluster,
): Promise<void> {
  const { memberId, heartbeatIntervalMs } = state;
  const giveUpAt = stuckSince + registration.maxPollIntervalMs;
  let failures = 0;
  while (memberTime() < giveUpAt) {
    signal.throwIfAborted();
    const sentAt = memberTime();
    try {
      post({ type: 'heartbeat', heartbeat: { memberId, ...(await abortable(requests.beat(), signal)), sentAt } });
      failures = 0;
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof AuthenticationError || (tunnelRecipe && error instanceof ConnectionError)) {
        // The group has not refused the member: the main thread may have a better token, or a tunnel that works, once it is back.
        const action = error instanceof ConnectionError ? 'connect' : 'log in';
        if (failures === 0)
          post({ type: 'warning', message: `The heartbeat thread could not ${action}. ${error.message}` });
      } else if (!isRetriable(error)) {
        const errorCode = codeOf(error) ?? 'UNKNOWN';
        post({ type: 'heartbeat', heartbeat: { memberId, generationId: state.generationId, sentAt, errorCode } });
        return;
      }
      failures++;
    }
    const pauseMs = failures === 0 ? heartbeatIntervalMs : Math.min(heartbeatIntervalMs, backoff(failures));
    await sleep(Math.min(pauseMs, giveUpAt - memberTime()), signal);
  }
  signal.throwIfAborted();
  post({ type: 'gaveUp' });
  await requests.leave();
}

function classicRequests(
  coordinator: Coordinator,
  groupInstanceId: string | null,
  state: Extract<HeartbeatState, { protocol: 'classic' }>,
): Requests {
  const { memberId, sessionTimeoutMs } = state;
  let { generationId, isJoining } = state;
  const beat = async (): Promise<Accepted> => {
    try {
      await classic.sendHeartbeat(coordinator, { memberId, generationId, groupInstanceId }, sessionTimeoutMs);
    } catch (error) {
      if (codeOf(error) === 'ILLEGAL_GENERATION' && isJoining) {
        // The member's join has formed the next generation. The answer waits, unread, in its socket.
        isJoining = false;
        generationId++;
        return beat();
      }
      if (codeOf(error) === 'REBALANCE_IN_PROGRESS') return { generationId, isRebalancing: true };
      throw error;
    }
    return { generationId };
  };
  const leave = (): Promise<void> =>
    groupInstanceId === null
      ? classic.sendLeave(coordinator, memberId, 'the event loop is blocked past maxPollIntervalMs')
      : Promise.resolve();
  return { beat, leave };
}

function consumerRequests(
  coordinator: Coordinator,
  instanceId: string | null,
  state: Extract<HeartbeatState, { protocol: 'consumer' }>,
): Requests {
  const { memberId, sessionTimeoutMs, owned } = state;
  let memberEpoch = state.generationId;
  let isSureOfEpoch = false;
  const beat = async (): Promise<Accepted> => {
    // The coordinator forgives an epoch that is one behind only to a member that says what it holds.
    const topicPartitions = isSureOfEpoch ? null : owned;
    isSureOfEpoch = false;
    ({ memberEpoch } = await consumerProtocol.sendHeartbeat(
      coordinator,
      { memberId, memberEpoch, instanceId, topicPartitions },
      sessionTimeoutMs,
    ));
    isSureOfEpoch = true;
    return { generationId: memberEpoch };
  };
  return { beat, leave: () => consumerProtocol.sendLeave(coordinator, memberId, instanceId) };
}

function shareRequests(coordinator: Coordinator, state: Extract<HeartbeatState, { protocol: 'share' }>): Requests {
  const { memberId, sessions, heartbeatIntervalMs: timeoutMs } = state;
  let memberEpoch = state.generationId;
  let renewal: ReturnType<typeof renewLocks> | undefined;
  const heartbeat = async (): Promise<void> => {
    try {
      if (memberEpoch > 0)
        ({ memberEpoch } = await share.sendHeartbeat(coordinator, { memberId, memberEpoch }, timeoutMs));
    } catch (error) {
      // Locks belong to the leaders, so they are worth renewing whatever the coordinator says.
      if (error instanceof AuthenticationError) throw error;
    }
  };
  const beat = async (): Promise<Accepted> => {
    renewal = renewLocks(coordinator, memberId, sessions, state.sessionTimeoutMs / 3);
    const [renewed] = await Promise.all([renewal, heartbeat()]);
    return { generationId: memberEpoch, renewed };
  };
  return { beat, leave: () => share.sendLeave(coordinator, memberId), settled: async () => renewal };
}
