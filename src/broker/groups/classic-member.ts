import type { ReceivedRequest, ResponseOf } from '../../protocol/api.js';
import type { JoinGroup } from '../../protocol/apis/join-group.js';
import type { SyncGroup } from '../../protocol/apis/sync-group.js';
import { ErrorCode } from '../../protocol/error-codes.js';

export const NO_BYTES: Buffer = Buffer.alloc(0);

/** One way of assigning that a member offers, such as `range`, with its subscription. */
export interface Protocol {
  readonly name: string;
  readonly metadata: Buffer;
}

/** Who a request says that it is from. */
export interface MemberName {
  readonly memberId: string;
  /** A static member's lasting name (KIP-345). */
  readonly groupInstanceId: string | null;
}

export interface MemberClaim extends MemberName {
  readonly generationId: number;
}

/** The member id is empty for a new member, and for a static one that has restarted. */
export interface JoinRequest extends MemberName {
  readonly clientId: string;
  readonly clientHost: string;
  readonly sessionTimeoutMs: number;
  readonly rebalanceTimeoutMs: number;
  readonly protocolType: string;
  /** In order of preference. */
  readonly protocols: readonly Protocol[];
  /** Whether a new member must first come back with the id that it is given (KIP-394). */
  readonly requireKnownMemberId: boolean;
  /** Whether it understands being told that it leads, but is not to assign (KIP-814). */
  readonly canSkipAssignment: boolean;
}

export type JoinResult = Omit<ResponseOf<typeof JoinGroup>, 'throttleTimeMs'>;
export type SyncRequest = Omit<ReceivedRequest<typeof SyncGroup>, 'groupId'>;
export type SyncResult = Omit<ResponseOf<typeof SyncGroup>, 'throttleTimeMs'>;

/** An answer that names no generation, leader or members. */
export function bareJoin(errorCode: number, memberId: string): JoinResult {
  return {
    errorCode,
    memberId,
    generationId: -1,
    protocolType: null,
    protocolName: null,
    leader: '',
    skipAssignment: false,
    members: [],
  };
}

export function failedSync(errorCode: number): SyncResult {
  return { errorCode, protocolType: null, protocolName: null, assignment: NO_BYTES };
}

/** A member of a classic group, with the requests that it is waiting on. */
export class ClassicMember {
  /** A static member gets a new one with each restart. */
  id: string;
  readonly instanceId: string | null;
  /** Its latest JoinGroup. */
  request: JoinRequest;
  assignment = NO_BYTES;
  /** Whether it has sent SyncGroup in this generation. */
  synced = false;
  #heardAt = -Infinity;
  #onJoined: ((result: JoinResult) => void) | undefined;
  #onSynced: ((result: SyncResult) => void) | undefined;

  constructor(id: string, request: JoinRequest) {
    this.id = id;
    this.instanceId = request.groupInstanceId;
    this.request = request;
  }

  get isAwaitingJoin(): boolean {
    return this.#onJoined !== undefined;
  }

  /** A member that waits on the coordinator cannot send heartbeats, so its session does not run. */
  get sessionDeadline(): number {
    return this.#onJoined || this.#onSynced ? Infinity : this.#heardAt + this.request.sessionTimeoutMs;
  }

  heard(now: number): void {
    this.#heardAt = now;
  }

  awaitJoin(request: JoinRequest, respond: (result: JoinResult) => void): void {
    // An earlier JoinGroup, left unanswered, would block its connection for ever.
    this.#onJoined?.(bareJoin(ErrorCode.REBALANCE_IN_PROGRESS, this.id));
    this.request = request;
    this.#onJoined = respond;
  }

  awaitSync(respond: (result: SyncResult) => void): void {
    this.#onSynced?.(failedSync(ErrorCode.REBALANCE_IN_PROGRESS));
    this.#onSynced = respond;
  }

  answerJoin(result: JoinResult, now: number): void {
    if (!this.#onJoined) return;
    this.#onJoined(result);
    this.#onJoined = undefined;
    this.heard(now);
  }

  answerSync(result: SyncResult, now: number): void {
    if (!this.#onSynced) return;
    this.#onSynced(result);
    this.#onSynced = undefined;
    this.heard(now);
  }

  failWaits(errorCode: number, now: number): void {
    this.answerJoin(bareJoin(errorCode, this.id), now);
    this.answerSync(failedSync(errorCode), now);
  }

  metadataFor(protocolName: string | null): Buffer | undefined {
    return this.request.protocols.find(({ name }) => name === protocolName)?.metadata;
  }

  offersExactly(protocols: readonly Protocol[]): boolean {
    const own = this.request.protocols;
    return (
      own.length === protocols.length &&
      own.every(({ name, metadata }, at) => protocols[at]?.name === name && protocols[at].metadata.equals(metadata))
    );
  }
}

export function allSupport(members: readonly ClassicMember[], protocolName: string): boolean {
  return members.every((member) => member.metadataFor(protocolName) !== undefined);
}

/** Each member votes for its favourite among the protocols that all support. */
export function selectProtocol(members: readonly ClassicMember[]): string | null {
  const votes = new Map<string, number>();
  for (const { request } of members) {
    const choice = request.protocols.find(({ name }) => allSupport(members, name));
    if (choice) votes.set(choice.name, (votes.get(choice.name) ?? 0) + 1);
  }
  return [...votes].sort(([, a], [, b]) => b - a)[0]?.[0] ?? null;
}

/** The requests of the classic protocol, which groups of both types serve. Numbers are error codes. */
export interface ClassicProtocol {
  join(request: JoinRequest, now: number, respond: (result: JoinResult) => void): void;
  sync(request: SyncRequest, now: number, respond: (result: SyncResult) => void): void;
  heartbeat(claim: MemberClaim, now: number): number;
  leave(name: MemberName, now: number): number;
}

/** Older versions of the request name none, and so fit any. */
export function namesProtocol(request: SyncRequest, type: string | null, name: string | null): boolean {
  return (request.protocolType ?? type) === type && (request.protocolName ?? name) === name;
}
