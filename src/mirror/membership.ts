import type { Assignor } from '../assignors/assignor.js';
import { roundRobin } from '../assignors/round-robin.js';
import { now } from '../base/clock.js';
import { codeOf, InvalidOptionError } from '../base/errors.js';
import type { TopicPartition } from '../base/partitions.js';
import { sleep } from '../base/wait.js';
import type { KafkaCore } from '../client/core.js';
import { NO_GENERATION } from '../group/membership.js';
import { TASK_COUNT, type Flow } from './flow.js';

const HEARTBEAT_INTERVAL_MS = 1_000;
const LEAVE_TIMEOUT_MS = 10_000;
/** Giving up tasks takes 10 seconds at most, and nothing is copied while the group waits for a member. */
const REBALANCE_TIMEOUT_MS = 20_000;

export interface TaskListener {
  start(tasks: number[]): void;
  /** Resolves once all tasks have been given up. */
  stop(): Promise<void>;
}

/**
 * Is a member of the mirror's group until the signal aborts, and then rejects with its reason. A task is a partition
 * of the progress topic, which the member is assigned and never reads.
 */
export async function takeTasks(
  target: KafkaCore,
  flow: Flow,
  listener: TaskListener,
  signal: AbortSignal,
): Promise<never> {
  // A process that was killed stays a member, with its options, until its session ends.
  const patientUntil = now() + flow.settings.sessionTimeoutMs + 2 * HEARTBEAT_INTERVAL_MS;
  for (;;) {
    try {
      await beMember(target, flow, listener, signal);
    } catch (cause) {
      if (codeOf(cause) !== 'INCONSISTENT_GROUP_PROTOCOL') throw cause;
      if (now() > patientUntil) {
        const message = `Mirror '${flow.id}' is running with another source, prefix, or choice of topics or groups. Give this one the same, or an id of its own.`;
        throw new InvalidOptionError(message, { cause });
      }
      await sleep(HEARTBEAT_INTERVAL_MS, signal);
    }
  }
}

async function beMember(target: KafkaCore, flow: Flow, listener: TaskListener, signal: AbortSignal): Promise<never> {
  const { sessionTimeoutMs } = flow.settings;
  const member = target.consumer(
    {
      groupId: flow.groupId,
      enableAutoCommit: false,
      autoOffsetReset: 'latest',
      sessionTimeoutMs,
      maxPollIntervalMs: Math.max(REBALANCE_TIMEOUT_MS, sessionTimeoutMs),
      heartbeatIntervalMs: Math.min(HEARTBEAT_INTERVAL_MS, Math.floor(sessionTimeoutMs / 3)),
      partitionAssignmentStrategy: [assignorFor(flow)],
    },
    { isTraced: false, isListenerBounded: true, staysWhileBusy: true },
  );
  try {
    member.subscribe([flow.progressTopic], {
      onAssigned(partitions: readonly TopicPartition[]) {
        member.pause(partitions);
        listener.start(partitions.map(({ partition }) => partition).filter((task) => task < TASK_COUNT));
      },
      onRevoked: () => listener.stop(),
    });
    for (;;) await member.poll({ signal, timeoutMs: Infinity });
  } finally {
    await listener.stop();
    await member.close({ timeoutMs: LEAVE_TIMEOUT_MS });
  }
}

/**
 * Kafka 2.4.1 never ends the session of a new member that dies before it has fetched its assignment (KAFKA-9752), and
 * nobody would do that member's tasks. So on an old target, the leader follows an arrival with one more rebalance, which
 * drops whoever does not answer.
 */
function assignorFor(flow: Flow): Assignor {
  let hasNewMember = false;
  return {
    // Under this name, the coordinator refuses a member that would leave some of the others' topics out.
    name: `mirror-${flow.fingerprint}`,
    assign(group) {
      const { members } = group;
      hasNewMember = members.length > 1 && members.some(({ generationId }) => generationId === NO_GENERATION);
      return roundRobin.assign(group);
    },
    rejoinAfterMs() {
      const isDue = hasNewMember && flow.isTargetOld;
      hasNewMember = false;
      return isDue ? flow.settings.sessionTimeoutMs : undefined;
    },
  };
}
