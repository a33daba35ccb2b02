import { ErrorCode } from '../../protocol/error-codes.js';
import {
  allSupport,
  bareJoin,
  ClassicMember,
  failedSync,
  namesProtocol,
  NO_BYTES,
  selectProtocol,
  type ClassicProtocol,
  type JoinRequest,
  type JoinResult,
  type MemberClaim,
  type MemberName,
  type SyncRequest,
  type SyncResult,
} from './classic-member.js';

export type ClassicGroupState = 'Empty' | 'PreparingRebalance' | 'CompletingRebalance' | 'Stable';

/** Membership under the classic protocol. It has no socket or timer: every call is told the time. */
export class ClassicGroup implements ClassicProtocol {
  readonly type = 'classic';
  state: ClassicGroupState = 'Empty';
  generationId = 0;
  protocolType: string | null = null;
  protocolName: string | null = null;
  readonly #newMemberId: (prefix: string) => string;
  /** In order of arrival. */
  readonly #members = new Set<ClassicMember>();
  /** Ids that were handed out and not yet used, each with its deadline. */
  readonly #pending = new Map<string, number>();
  #leader: ClassicMember | undefined;
  /** By when all must have joined or, after that, synced. */
  #phaseDeadline = Infinity;

  constructor(newMemberId: (prefix: string) => string) {
    this.#newMemberId = newMemberId;
  }

  get members(): ClassicMember[] {
    return [...this.#members];
  }

  /** When `expire` next has something to do. */
  get nextDeadline(): number {
    const sessions = this.members.map((member) => member.sessionDeadline);
    return Math.min(this.#phaseDeadline, ...this.#pending.values(), ...sessions);
  }

  join(request: JoinRequest, now: number, respond: (result: JoinResult) => void): void {
    const { memberId, groupInstanceId } = request;
    if (!this.#supports(request)) return respond(bareJoin(ErrorCode.INCONSISTENT_GROUP_PROTOCOL, memberId));
    if (memberId === '') {
      const id = this.#newMemberId(groupInstanceId ?? request.clientId);
      const predecessor = this.#findStatic(groupInstanceId);
      if (predecessor) return this.#replace(predecessor, { ...request, memberId: id }, now, respond);
      if (groupInstanceId !== null || !request.requireKnownMemberId)
        return this.#enter(new ClassicMember(id, request), request, now, respond);
      this.#pending.set(id, now + request.sessionTimeoutMs);
      return respond(bareJoin(ErrorCode.MEMBER_ID_REQUIRED, id));
    }
    if (groupInstanceId === null && this.#pending.delete(memberId))
      return this.#enter(new ClassicMember(memberId, request), request, now, respond);

    const member = this.#find(request);
    if (typeof member === 'number') return respond(bareJoin(member, memberId));
    // A member that asks for nothing new has only missed its answer. A stable group's leader, though,
    // joins again when the topics have changed.
    const settled = this.state === 'CompletingRebalance' || (this.state === 'Stable' && member !== this.#leader);
    if (settled && member.offersExactly(request.protocols)) return respond(this.#joinResult(member));
    this.#enter(member, request, now, respond);
  }

  sync(request: SyncRequest, now: number, respond: (result: SyncResult) => void): void {
    const member = this.#identify(request);
    if (typeof member === 'number') return respond(failedSync(member));
    if (!namesProtocol(request, this.protocolType, this.protocolName))
      return respond(failedSync(ErrorCode.INCONSISTENT_GROUP_PROTOCOL));
    if (this.state === 'PreparingRebalance') return respond(failedSync(ErrorCode.REBALANCE_IN_PROGRESS));

    member.synced = true;
    member.awaitSync(respond);
    if (this.members.every(({ synced }) => synced)) this.#phaseDeadline = Infinity;
    if (this.state === 'CompletingRebalance') {
      if (member !== this.#leader) return;
      const assignments = new Map(request.assignments.map(({ memberId, assignment }) => [memberId, assignment]));
      for (const each of this.#members) each.assignment = assignments.get(each.id) ?? NO_BYTES;
      this.state = 'Stable';
    }
    const result = { errorCode: ErrorCode.NONE, protocolType: this.protocolType, protocolName: this.protocolName };
    for (const each of this.#members) each.answerSync({ ...result, assignment: each.assignment }, now);
  }

  heartbeat(claim: MemberClaim, now: number): number {
    const member = this.#identify(claim);
    if (typeof member === 'number') return member;
    member.heard(now);
    return this.state === 'PreparingRebalance' ? ErrorCode.REBALANCE_IN_PROGRESS : ErrorCode.NONE;
  }

  leave(name: MemberName, now: number): number {
    // Tools remove a static member by its instance id alone.
    const member = (name.memberId === '' ? this.#findStatic(name.groupInstanceId) : undefined) ?? this.#find(name);
    if (typeof member !== 'number') this.#remove([member], now);
    else if (this.#pending.delete(name.memberId)) this.#completeJoinIfAllCame(now);
    else return member;
    return ErrorCode.NONE;
  }

  /** The error code with which a commit from this member is answered. */
  admitCommit(claim: MemberClaim, now: number): number {
    // Consumers that assign partitions themselves, and tools, may commit while the group has no members.
    if (claim.generationId < 0 && this.state === 'Empty') return ErrorCode.NONE;
    const member = this.#identify(claim);
    if (typeof member === 'number') return member;
    if (this.state === 'CompletingRebalance') return ErrorCode.REBALANCE_IN_PROGRESS;
    member.heard(now);
    return ErrorCode.NONE;
  }

  expire(now: number): void {
    for (const [id, deadline] of this.#pending) if (deadline <= now) this.#pending.delete(id);
    const overdue = this.#phaseDeadline <= now;
    const joining = this.state === 'PreparingRebalance';
    // A static member that is late to join may be restarting, and keeps its place.
    const isLate = ({ isAwaitingJoin, instanceId, synced }: ClassicMember): boolean =>
      overdue && (joining ? !isAwaitingJoin && instanceId === null : !synced);
    const gone = this.members.filter((member) => member.sessionDeadline <= now || isLate(member));
    if (gone.length > 0) this.#remove(gone, now);
    if (overdue && joining && this.state === 'PreparingRebalance') this.#completeJoin(now);
    else this.#completeJoinIfAllCame(now);
  }

  /** Another node has taken the group over. */
  coordinatorMoved(now: number): void {
    this.#pending.clear();
    if (this.#phaseDeadline !== Infinity) this.#startPhase(now);
    for (const member of this.#members) {
      member.failWaits(ErrorCode.NOT_COORDINATOR, now);
      member.heard(now);
    }
  }

  /** Takes over, as a stable group, members that already have their assignments. */
  adopt(members: readonly ClassicMember[], generationId: number, now: number): void {
    for (const member of members) {
      this.#members.add(member);
      member.synced = true;
      member.heard(now);
    }
    this.state = 'Stable';
    this.generationId = generationId;
    this.#leader = members[0];
    this.protocolType = this.#leader?.request.protocolType ?? null;
    this.protocolName = selectProtocol(members);
  }

  rebalance(now: number): void {
    if (this.state !== 'PreparingRebalance') {
      this.state = 'PreparingRebalance';
      this.#startPhase(now);
      for (const member of this.#members) member.answerSync(failedSync(ErrorCode.REBALANCE_IN_PROGRESS), now);
    }
    this.#completeJoinIfAllCame(now);
  }

  #supports({ protocolType, protocols }: JoinRequest): boolean {
    const typeFits = this.#members.size === 0 ? protocolType !== '' : protocolType === this.protocolType;
    return typeFits && protocols.some(({ name }) => allSupport(this.members, name));
  }

  #findStatic(instanceId: string | null): ClassicMember | undefined {
    return instanceId === null ? undefined : this.members.find((member) => member.instanceId === instanceId);
  }

  /** The member, or the error code that turns it away. */
  #find({ memberId, groupInstanceId }: MemberName): ClassicMember | number {
    const member =
      groupInstanceId === null ? this.members.find(({ id }) => id === memberId) : this.#findStatic(groupInstanceId);
    if (!member) return ErrorCode.UNKNOWN_MEMBER_ID;
    return member.id === memberId ? member : ErrorCode.FENCED_INSTANCE_ID;
  }

  /** The same, for a request that must be of this generation. */
  #identify(claim: MemberClaim): ClassicMember | number {
    const member = this.#find(claim);
    return typeof member === 'number' || claim.generationId === this.generationId
      ? member
      : ErrorCode.ILLEGAL_GENERATION;
  }

  /** A static member is back under a new id. It fences the old one, and a stable group goes on undisturbed. */
  #replace(member: ClassicMember, request: JoinRequest, now: number, respond: (result: JoinResult) => void): void {
    const formerLeader = this.#leader?.id ?? '';
    member.failWaits(ErrorCode.FENCED_INSTANCE_ID, now);
    member.id = request.memberId;
    member.request = request;
    if (this.state !== 'Stable' || selectProtocol(this.members) !== this.protocolName)
      return this.#enter(member, request, now, respond);
    member.heard(now);
    const result = this.#joinResult(member);
    // A leader that cannot be told to skip assigning must not learn that it leads.
    if (request.canSkipAssignment) respond({ ...result, skipAssignment: member === this.#leader });
    else respond({ ...result, leader: formerLeader, members: [] });
  }

  #enter(member: ClassicMember, request: JoinRequest, now: number, respond: (result: JoinResult) => void): void {
    this.protocolType = request.protocolType;
    this.#members.add(member);
    member.awaitJoin(request, respond);
    this.rebalance(now);
  }

  #remove(members: readonly ClassicMember[], now: number): void {
    for (const member of members) {
      member.failWaits(ErrorCode.UNKNOWN_MEMBER_ID, now);
      this.#members.delete(member);
    }
    this.rebalance(now);
  }

  #startPhase(now: number): void {
    this.#phaseDeadline = now + Math.max(0, ...this.members.map(({ request }) => request.rebalanceTimeoutMs));
  }

  #completeJoinIfAllCame(now: number): void {
    if (this.state !== 'PreparingRebalance' || this.#pending.size > 0) return;
    if (this.members.every((member) => member.isAwaitingJoin)) this.#completeJoin(now);
  }

  #completeJoin(now: number): void {
    const joined = this.members.filter((member) => member.isAwaitingJoin);
    // Only absent static members are left. Wait for one to return, or for their sessions to end.
    if (joined.length === 0 && this.#members.size > 0) return this.#startPhase(now);
    if (!this.#leader?.isAwaitingJoin) this.#leader = joined[0];
    this.generationId++;
    this.protocolName = selectProtocol(this.members);
    if (this.#members.size === 0) {
      this.state = 'Empty';
      this.#phaseDeadline = Infinity;
      return;
    }
    this.state = 'CompletingRebalance';
    this.#startPhase(now);
    for (const member of this.#members) {
      member.synced = false;
      member.heard(now);
      member.answerJoin(this.#joinResult(member), now);
    }
  }

  #joinResult(member: ClassicMember): JoinResult {
    const told = member === this.#leader ? this.members : [];
    return {
      errorCode: ErrorCode.NONE,
      memberId: member.id,
      generationId: this.generationId,
      protocolType: this.protocolType,
      protocolName: this.protocolName,
      leader: this.#leader?.id ?? '',
      skipAssignment: false,
      members: told.map((each) => ({
        memberId: each.id,
        groupInstanceId: each.instanceId,
        metadata: each.metadataFor(this.protocolName) ?? NO_BYTES,
      })),
    };
  }
}
