import { Cluster } from '../cluster/cluster.js';
import type { ProducerSettings } from './options.js';

/** What the parts of one `Pipeline` share. */
export interface PipelineContext {
  readonly cluster: Cluster;
  readonly settings: ProducerSettings;
  /** The pipeline has something new to look at. */
  readonly wake: () => void;
  /** No retry will mend this. */
  readonly onFatal: (error: unknown) => void;
}
