import type { Cluster } from '../cluster/cluster.js';
import type { Policy } from '../processing/failure-policy.js';
import type { ActiveReader } from '../reading/active-reader.js';
import type { Lifecycle } from '../reading/lifecycle.js';
import type { Demand, ShareFetcher } from './fetcher.js';
import type { LastDeliveries } from './last-deliveries.js';
import type { Lock } from './locks.js';
import type { RecordQueue } from './queue.js';
import type { ShareSettings } from './settings.js';

/** `run` or `poll`, as the fetcher sees it. */
export interface Taker {
  /** How many records it can start soon, those that wait in the queue included. */
  readonly demand: Omit<Demand, 'bytesPerRecord'>;
  /** Is asked about last deliveries. */
  readonly onFailure?: Policy;
  onAcquired?(locks: readonly Lock[]): void;
  onLost?(locks: readonly Lock[]): void;
}

/** What `run` and `poll` need of a share consumer. */
export interface ShareParts {
  readonly cluster: Cluster;
  readonly settings: ShareSettings;
  readonly lifecycle: Lifecycle;
  readonly active: ActiveReader;
  readonly fetcher: ShareFetcher;
  readonly queue: RecordQueue;
  readonly lastDeliveries: LastDeliveries;
  /** Joins the group, if that has not begun, and fetches for this taker from now on. */
  serve(taker: Taker): void;
  /** Gives a record back to the group, and says so if that drops it. */
  release(lock: Lock): void;
}
