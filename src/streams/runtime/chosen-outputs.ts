import { retryForever } from '../../cluster/retry-forever.js';
import { refuseCompactedOutputs, requireOutputs } from '../topics/outputs.js';
import type { InstanceParts } from './parts.js';

/** Makes the checks of a program's start for each topic that a function chooses later, once for all tasks. */
export function outputPreparer(
  { admin, consumer: { cluster }, kafka, readLimits }: InstanceParts,
  signal: AbortSignal,
) {
  const prepared = new Set<string>();
  return async (topic: string, windowedBy: string | undefined): Promise<void> => {
    const name = `${topic} ${windowedBy ?? ''}`;
    if (prepared.has(name)) return;
    const windowed = new Map(windowedBy === undefined ? [] : [[topic, windowedBy]]);
    await retryForever(cluster, signal, async () => {
      await requireOutputs(cluster, [topic], signal);
      await refuseCompactedOutputs(admin, windowed, { logger: kafka.logger, signal });
      await readLimits([topic], signal);
    });
    prepared.add(name);
  };
}
