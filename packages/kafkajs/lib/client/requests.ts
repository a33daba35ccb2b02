import type { RequestObserver } from '../../../../src/network/observer.js';
import { KafkaJSRequestTimeoutError } from '../errors/classes.js';
import type { Instrumentation } from './instrumentation.js';

type Events = Pick<Instrumentation<'REQUEST' | 'REQUEST_TIMEOUT' | 'REQUEST_QUEUE_SIZE'>, 'emit' | 'isHeard'>;

/** Turns what the connections do into KafkaJS's three events about requests. */
export function requestObserver(events: Events, clientId: string): RequestObserver {
  return {
    queued: (broker, queueSize) => events.emit('REQUEST_QUEUE_SIZE', { broker, clientId, queueSize }),
    sent({ broker, api, version, correlationId, createdAt }) {
      const sentAt = Date.now();
      const facts = () => ({
        broker,
        clientId,
        correlationId,
        createdAt: createdAt ?? sentAt,
        sentAt,
        pendingDuration: sentAt - (createdAt ?? sentAt),
        apiName: api.name === 'FindCoordinator' ? 'GroupCoordinator' : api.name,
        apiKey: api.key,
        apiVersion: version,
      });
      return {
        answered(size) {
          if (events.isHeard('REQUEST')) events.emit('REQUEST', { ...facts(), size, duration: Date.now() - sentAt });
        },
        timedOut() {
          events.emit('REQUEST_TIMEOUT', facts());
          return new KafkaJSRequestTimeoutError(`${broker} did not answer ${api.name} in time.`, facts());
        },
      };
    },
  };
}
