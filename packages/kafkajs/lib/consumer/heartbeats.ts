import type { MemberIdentity } from '../../../../src/group/membership.js';
import type { ConsumerClient } from './events.js';
import type { ConsumerSettings } from './settings.js';

/**
 * The `HEARTBEAT` event, which health checks take for a sign of life. The core's heartbeats go on while a handler hangs. So
 * an answer is only noted, and told of where KafkaJS would send one: when a handler gets on, or a fetch has waited in vain.
 */
export class Heartbeats {
  readonly #client: ConsumerClient;
  readonly #settings: ConsumerSettings;
  #answered: MemberIdentity | undefined;
  #toldAt = Date.now();

  constructor(client: ConsumerClient, settings: ConsumerSettings) {
    this.#client = client;
    this.#settings = settings;
  }

  noteAnswer(identity: MemberIdentity): void {
    this.#answered = identity;
  }

  /** Tells of the last answer, unless the last event is more recent than `heartbeatInterval` or than `gapMs`. */
  tell(gapMs = 0): void {
    if (!this.#answered) return;
    const { groupId, heartbeatIntervalMs } = this.#settings;
    const sinceMs = Date.now() - this.#toldAt;
    // It is negative if the clock was set back.
    if (sinceMs >= 0 && sinceMs < Math.max(gapMs, heartbeatIntervalMs)) return;
    const { memberId, generationId: groupGenerationId } = this.#answered;
    this.#answered = undefined;
    this.#client.events.emit('HEARTBEAT', { groupId, memberId, groupGenerationId });
    this.#toldAt = Date.now();
  }
}
