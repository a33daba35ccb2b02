import { randomInt } from 'node:crypto';
import { kafkaJsLegacyMurmur2 } from '../../../../src/producer/partitioning/key-hashes.js';
import { partitionForKey } from '../../../../src/producer/partitioning/partitioner.js';
import type { ICustomPartitioner, PartitionMetadata } from '../../types/index.js';

/** A message's own partition wins, then its key. Those with neither take turns at the partitions that have a leader. */
function partitionerBy(place: (key: Uint8Array | string, partitionCount: number) => number): ICustomPartitioner {
  return () => {
    const turns = new Map<string, number>();
    const nextOf = (topic: string, partitions: readonly PartitionMetadata[]): number => {
      let turn = turns.get(topic) ?? randomInt(2 ** 30);
      for (let tries = partitions.length; tries > 0; tries--) {
        turn = (turn + 1) % partitions.length;
        if ((partitions[turn]?.leader ?? -1) >= 0) break;
      }
      turns.set(topic, turn);
      return partitions[turn]?.partitionId ?? turn;
    };
    return ({ topic, partitionMetadata, message }) => {
      const { partition, key } = message as { partition?: number | null; key?: Uint8Array | string | number | null };
      if (partition !== undefined && partition !== null) return partition;
      if (key === undefined || key === null) return nextOf(topic, partitionMetadata);
      return place(ArrayBuffer.isView(key) ? key : String(key), partitionMetadata.length);
    };
  };
}

const DefaultPartitioner = partitionerBy(partitionForKey);

export const Partitioners = {
  DefaultPartitioner,
  LegacyPartitioner: partitionerBy(
    (key, count) => (kafkaJsLegacyMurmur2(typeof key === 'string' ? Buffer.from(key) : key) & 0x7fffffff) % count,
  ),
  JavaCompatiblePartitioner: DefaultPartitioner,
};
