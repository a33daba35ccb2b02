import { KafkaError } from '../../base/errors.js';
import { partitionName, type PartitionOffset } from '../../base/partitions.js';
import type { Cluster } from '../../cluster/cluster.js';
import { BrokerError, ErrorCode } from '../../protocol/error-codes.js';
import type { ConsumerRecord } from '../../records/record.js';
import type { LagSettings } from '../options.js';
import { Probe } from './probe.js';

export type RawRecord = ConsumerRecord<unknown, unknown>;

/** The record at exactly this offset, or undefined if compaction has removed it. */
export async function readRecord(
  cluster: Cluster,
  settings: LagSettings,
  at: PartitionOffset,
  signal: AbortSignal,
): Promise<RawRecord | undefined> {
  const probe = new Probe(cluster, settings);
  const scan = probe.want(at, at.offset + 1n);
  const found: RawRecord[] = [];
  scan.onFirst = (record) => found.push(record);
  await probe.read(signal);
  if (found.length > 0 || !scan.isRefused) return found.find(({ offset }) => offset === at.offset);
  const action = `read offset ${at.offset} of ${partitionName(at)}`;
  if (scan.errorCode !== ErrorCode.NONE) throw new BrokerError(scan.errorCode, action);
  throw new KafkaError('OFFSET_NOT_AVAILABLE', `Could not ${action}: its leader gave no batch that can be read.`);
}
