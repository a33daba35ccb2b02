import { messageOf } from '../../base/errors.js';
import type { GroupAnswer, GroupsAnswer, Sent } from '../server/api.js';

const TIMEOUT_MS = 10_000;
const KEPT_GROUPS = 20;
const [MIN_PAUSE_MS, MAX_PAUSE_MS] = [1_000, 5_000];

/** Asks the server again and again, and keeps its last answers through an outage. */
export class Feed {
  overview: Sent<GroupsAnswer> | undefined;
  /** Of the group that is followed. It is `'gone'` if it was there before, and `'absent'` if it never was. */
  detail: Sent<GroupAnswer> | 'gone' | 'absent' | undefined;
  /** Why the server's last answer is missing. */
  failure: string | undefined;
  readonly #onChange: () => void;
  /** Of the groups that were opened last, for when the server is away. */
  readonly #kept = new Map<string | null, Sent<GroupAnswer>>();
  #groupId: string | null = null;
  #clockSkewMs = 0;
  #round = new AbortController();
  #timer: number | undefined;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  /** By the server's clock, so that ages are right whatever this machine's says. */
  get now(): number {
    return Date.now() + this.#clockSkewMs;
  }

  follow(groupId: string | null): void {
    if (groupId !== this.#groupId) this.detail = this.failure === undefined ? undefined : this.#kept.get(groupId);
    this.#groupId = groupId;
    void this.refresh();
  }

  async refresh(): Promise<void> {
    clearTimeout(this.#timer);
    this.#round.abort();
    const round = (this.#round = new AbortController());
    try {
      await this.#load(AbortSignal.any([round.signal, AbortSignal.timeout(TIMEOUT_MS)]));
      this.failure = undefined;
    } catch (error) {
      if (round.signal.aborted) return;
      this.failure = messageOf(error);
      this.detail ??= this.#kept.get(this.#groupId);
    }
    const pauseMs = Math.min(MAX_PAUSE_MS, Math.max(MIN_PAUSE_MS, (this.overview?.intervalMs ?? 0) / 4));
    this.#timer = window.setTimeout(() => void this.refresh(), pauseMs);
    this.#onChange();
  }

  async #load(signal: AbortSignal): Promise<void> {
    const id = this.#groupId;
    const overview = await get<GroupsAnswer>('api/groups', signal);
    if (!overview) throw new Error('It answered with status 404.');
    const isListed = id !== null && overview.groups.some(({ groupId }) => groupId === id);
    const detail = isListed ? await get<GroupAnswer>(`api/group?id=${encodeURIComponent(id)}`, signal) : undefined;
    signal.throwIfAborted();
    this.overview = overview;
    this.#clockSkewMs = overview.now - Date.now();
    this.#kept.delete(id);
    if (detail) this.#kept.set(id, detail);
    for (const old of [...this.#kept.keys()].slice(0, -KEPT_GROUPS)) this.#kept.delete(old);
    const wasThere = this.detail !== undefined && this.detail !== 'absent';
    this.detail = overview.state === 'starting' ? undefined : (detail ?? (wasThere ? 'gone' : 'absent'));
  }
}

/** Undefined for what is not there. */
async function get<Answer>(path: string, signal: AbortSignal): Promise<Sent<Answer> | undefined> {
  const response = await fetch(path, { signal }).catch((cause: unknown) => {
    throw new Error(signal.aborted ? 'It took too long.' : 'It may have been stopped.', { cause });
  });
  if (response.status === 404) return undefined;
  if (!response.ok) throw new Error(`It answered with status ${response.status}.`);
  return (await response.json()) as Sent<Answer>;
}
