import type { ProducerOptions } from '../../../producer/options.js';
import {
  choosePartition,
  DEFAULT_PARTITIONER,
  type Partitioner,
} from '../../../producer/partitioning/partitioner-option.js';
import type { Topology } from '../../topology/topology.js';

/**
 * Applies the option `partitioner` to the user's topics alone. A key of a repartition topic must reach the task that
 * has its state, whatever the option was when that state was stored. Changelog records name their own partition.
 */
export function outputPartitioner(
  { partitioner }: Pick<ProducerOptions, 'partitioner'>,
  { sources }: Topology,
): Partitioner | undefined {
  if (partitioner === undefined || partitioner === DEFAULT_PARTITIONER) return undefined;
  return (record, count) => {
    const isInternal = sources.get(record.topic)?.kind === 'repartition';
    return choosePartition(isInternal ? DEFAULT_PARTITIONER : partitioner, record, count);
  };
}
