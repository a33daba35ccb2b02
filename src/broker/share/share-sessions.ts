import { onAbort } from '../../base/wait.js';
import { CLOSE_SESSION_EPOCH } from '../../protocol/apis/share/share-acknowledge.js';
import type { TopicIdPartition } from '../groups/topic-catalog.js';
import { Refusal } from '../refusal.js';

export interface SessionOwner {
  readonly groupId: string;
  readonly memberId: string;
}

export interface ShareSession extends SessionOwner {
  /** By `keyOf`. */
  readonly partitions: Map<string, TopicIdPartition>;
  /** What the next request must carry. */
  epoch: number;
  /** Stops watching the connection that opened it. */
  readonly detach: () => void;
}

/** The share sessions of one node. A member has one at most, and it ends with the connection that opened it. */
export class ShareSessions {
  readonly #sessions = new Map<string, ShareSession>();
  readonly #onClosed: (session: ShareSession) => void;

  constructor(onClosed: (session: ShareSession) => void) {
    this.#onClosed = onClosed;
  }

  /** Takes the place of the member's earlier session, and leaves its locks alone. */
  open(owner: SessionOwner, connection: AbortSignal): ShareSession {
    connection.throwIfAborted();
    this.#sessions.get(nameOf(owner))?.detach();
    const detach = onAbort(connection, () => this.close(session));
    const session: ShareSession = { ...owner, partitions: new Map(), epoch: 1, detach };
    this.#sessions.set(nameOf(owner), session);
    return session;
  }

  /** Counts one more request of an open session. */
  resume(owner: SessionOwner, epoch: number): ShareSession {
    const session = this.#sessions.get(nameOf(owner));
    if (!session) throw new Refusal('SHARE_SESSION_NOT_FOUND');
    if (epoch !== CLOSE_SESSION_EPOCH && epoch !== session.epoch) throw new Refusal('INVALID_SHARE_SESSION_EPOCH');
    session.epoch++;
    return session;
  }

  isOpen(session: ShareSession): boolean {
    return this.#sessions.get(nameOf(session)) === session;
  }

  close(session: ShareSession): void {
    session.detach();
    this.#sessions.delete(nameOf(session));
    this.#onClosed(session);
  }
}

function nameOf({ groupId, memberId }: SessionOwner): string {
  return JSON.stringify([groupId, memberId]);
}
