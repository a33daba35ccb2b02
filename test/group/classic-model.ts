import { builtInAssignors } from '../../src/assignors/built-in.js';
import { exponentialBackoff } from '../../src/base/backoff.js';
import type { TopicPartition } from '../../src/base/partitions.js';
import { ClassicMembership } from '../../src/group/classic/classic-membership.js';
import type {
  ClassicAnswer,
  ClassicRequest,
  HeartbeatRequest,
  JoinRequest,
  SyncRequest,
} from '../../src/group/classic/messages.js';
import type { BrokerErrorName } from '../../src/protocol/error-codes.js';
import { asPartitions, PARTITIONS, refusal, TIMING, TOPIC, type Model, type World } from './simulation.js';

type Reply = (answer: ClassicAnswer) => void;

interface Entry {
  heardAt: number;
  join?: { request: JoinRequest; reply: Reply };
  sync?: { request: SyncRequest; reply: Reply };
}

/** A classic coordinator, reduced to what a member can observe. */
export class ClassicModel implements Model<ClassicRequest, ClassicAnswer> {
  readonly #world: World;
  readonly #assignor;
  readonly #members = new Map<string, Entry>();
  readonly #offeredIds = new Set<string>();
  #phase: 'preparing' | 'completing' | 'stable' = 'stable';
  #generationId = 0;
  #leader = '';
  #ids = 0;
  #assignments: ReadonlyMap<string, { partitions: readonly TopicPartition[] }> = new Map();

  constructor(world: World, assignor: 'range' | 'cooperative-sticky') {
    this.#world = world;
    this.#assignor = builtInAssignors[assignor];
    world.every(50, () => {
      for (const [memberId, { heardAt, join, sync }] of this.#members) {
        if (!join && !sync && world.time > heardAt + TIMING.sessionTimeoutMs) this.#remove(memberId);
      }
    });
  }

  newMachine() {
    const backoff = exponentialBackoff(100, 1_000, () => this.#world.random());
    return new ClassicMembership({
      groupId: 'g',
      ...TIMING,
      isCooperative: this.#assignor.cooperative ?? false,
      isStatic: false,
      backoff,
    });
  }

  failure(request: ClassicRequest, error: unknown): ClassicAnswer {
    if (request.type === 'leave') return { type: 'left', request };
    return request.type === 'heartbeat'
      ? { type: 'heartbeatAnswered', request, error }
      : { type: 'roundFailed', request, error };
  }

  receive(request: ClassicRequest, reply: Reply): void {
    if (request.type === 'leave') {
      this.#remove(request.memberId);
      reply({ type: 'left', request });
      return;
    }
    const problem = request.type === 'join' ? this.#join(request, reply) : this.#inGeneration(request, reply);
    if (problem) reply(this.failure(request, refusal(problem)));
  }

  #join(request: JoinRequest, reply: Reply): BrokerErrorName | undefined {
    const { memberId } = request;
    if (memberId === '') {
      const offered = `member-${++this.#ids}`;
      this.#offeredIds.add(offered);
      reply({ type: 'memberIdGiven', request, memberId: offered });
      return undefined;
    }
    if (!this.#members.has(memberId) && !this.#offeredIds.delete(memberId)) return 'UNKNOWN_MEMBER_ID';
    this.#prepare();
    this.#refuseWaiting(this.#members.get(memberId), 'REBALANCE_IN_PROGRESS');
    this.#members.set(memberId, { heardAt: this.#world.time, join: { request, reply } });
    this.#completeJoin();
    return undefined;
  }

  #inGeneration(request: SyncRequest | HeartbeatRequest, reply: Reply): BrokerErrorName | undefined {
    const member = this.#members.get(request.memberId);
    if (!member) return 'UNKNOWN_MEMBER_ID';
    if (request.generationId !== this.#generationId) return 'ILLEGAL_GENERATION';
    member.heardAt = this.#world.time;
    if (this.#phase === 'preparing') return 'REBALANCE_IN_PROGRESS';
    if (request.type === 'heartbeat') reply({ type: 'heartbeatAnswered', request });
    else member.sync = { request, reply };
    if (request.type === 'sync' && request.memberId === this.#leader) this.#phase = 'stable';
    for (const [memberId, entry] of this.#phase === 'stable' ? this.#members : []) {
      entry.sync?.reply({
        type: 'synced',
        request: entry.sync.request,
        partitions: this.#assignments.get(memberId)?.partitions ?? [],
      });
      if (entry.sync) entry.heardAt = this.#world.time;
      entry.sync = undefined;
    }
    return undefined;
  }

  #prepare(): void {
    if (this.#phase === 'completing')
      for (const entry of this.#members.values()) this.#refuseWaiting(entry, 'REBALANCE_IN_PROGRESS');
    this.#phase = 'preparing';
  }

  #completeJoin(): void {
    const joins = [...this.#members.values()].flatMap(({ join }) => join ?? []);
    if (joins.length === 0 || joins.length < this.#members.size) return;
    this.#phase = 'completing';
    this.#generationId++;
    this.#leader = joins[0].request.memberId;
    this.#assignments = this.#assignor.assign({
      members: joins.map(({ request }) => ({
        ...request,
        ownedPartitions: request.owned,
        groupInstanceId: null,
        userData: null,
        rackId: null,
      })),
      topics: new Map([[TOPIC, asPartitions(PARTITIONS).map((partition) => ({ ...partition, racks: [] }))]]),
      now: this.#world.time,
    });
    for (const { request, reply } of joins) {
      const { memberId } = request;
      this.#members.set(memberId, { heardAt: this.#world.time });
      reply({
        type: 'joined',
        request,
        generation: {
          memberId,
          generationId: this.#generationId,
          leaderId: memberId,
          protocolName: '',
          members: null,
          skipAssignment: false,
        },
      });
    }
  }

  #remove(memberId: string): void {
    this.#refuseWaiting(this.#members.get(memberId), 'UNKNOWN_MEMBER_ID');
    if (!this.#members.delete(memberId)) return;
    this.#prepare();
    this.#completeJoin();
  }

  #refuseWaiting(entry: Entry | undefined, name: BrokerErrorName): void {
    const waiting = entry?.join ?? entry?.sync;
    if (!entry || !waiting) return;
    waiting.reply(this.failure(waiting.request, refusal(name)));
    Object.assign(entry, { join: undefined, sync: undefined, heardAt: this.#world.time });
  }
}
