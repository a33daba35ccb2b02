import { ErrorCode } from '../../protocol/error-codes.js';
import type { Cluster } from '../cluster.js';
import type { TopicRef } from '../log/topics.js';
import type { Endpoint } from '../nodes.js';

/** Tells a client that came to the wrong node where to go, which saves it a Metadata request (KIP-951). */
export function leaderHints({ nodes, topics }: Cluster) {
  const named = new Set<number>();
  return {
    /** The addresses of the leaders named so far. */
    get nodeEndpoints(): Endpoint[] | undefined {
      const endpoints = nodes.running.filter(({ nodeId }) => named.has(nodeId));
      return endpoints.length > 0 ? endpoints : undefined;
    },

    currentLeader(ref: TopicRef, index: number, errorCode: number) {
      const isMisled = errorCode === ErrorCode.NOT_LEADER_OR_FOLLOWER || errorCode === ErrorCode.FENCED_LEADER_EPOCH;
      const partition = isMisled ? topics.find(ref)?.partitions[index] : undefined;
      if (partition) named.add(partition.leaderId);
      return partition && { leaderId: partition.leaderId, leaderEpoch: partition.leaderEpoch };
    },
  };
}
