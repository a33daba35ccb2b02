import { Counter, Gauge, type Registry } from 'prom-client';
import type { Mirror, MirrorStatus } from '../../mirror.js';

type Series = readonly [labels: Record<string, string | number>, value: number | bigint | null];

/** Reads the mirror's status when it is scraped. */
export function registerMirror(registry: Registry, mirror: Mirror): void {
  const add = (name: string, help: string, labelNames: string[], read: (status: MirrorStatus) => Series[]): void => {
    const Kind = name.endsWith('_total') ? Counter : Gauge;
    const metric: Counter | Gauge = new Kind({
      name: `drover_mirror_${name}`,
      help,
      labelNames,
      registers: [registry],
      collect() {
        metric.reset();
        for (const [labels, value] of read(mirror.status())) if (value !== null) metric.inc(labels, Number(value));
      },
    });
  };
  const byPartition = (name: 'position' | 'lag') => (status: MirrorStatus) =>
    status.partitions.map(({ topic, partition, ...figures }): Series => [{ topic, partition }, figures[name]]);

  add('up', '1 while the mirror is copying.', [], ({ problem }) => [[{}, Number(problem === null)]]);
  add('records_total', 'Records committed on the target.', [], ({ records }) => [[{}, records]]);
  add('bytes_total', 'Bytes of the batches that hold them.', [], ({ bytes }) => [[{}, bytes]]);
  add('batches_total', 'Those batches, by how they were copied.', ['way'], (status) => [
    [{ way: 'passed_through' }, status.batchesPassedThrough],
    [{ way: 'encoded' }, status.batchesEncoded],
  ]);
  add('position', 'The next offset of the source to copy.', ['topic', 'partition'], byPartition('position'));
  add('lag', 'Offsets that the source has beyond that.', ['topic', 'partition'], byPartition('lag'));
  add('group_state', "1 for each group's state.", ['consumergroup', 'state'], ({ groups }) =>
    groups.map(({ groupId, state }) => [{ consumergroup: groupId, state }, 1]),
  );
}
