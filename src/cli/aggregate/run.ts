import { KafkaError } from '../../base/errors.js';
import { counted } from '../board.js';
import { withKafka } from '../connection.js';
import { interruptSignal } from '../interrupt.js';
import { withRegistry } from '../registry.js';
import { report } from '../report.js';
import { checkFlags, type AggregateFlags } from './flags.js';
import { aggregateInMemory } from './in-memory.js';
import { runJob } from './job.js';
import { queryOf } from './query.js';
import { serdesFor } from './samples.js';
import { View } from './view.js';

export async function aggregate(flags: AggregateFlags): Promise<void> {
  const query = queryOf(flags);
  checkFlags(flags);
  const { applicationId, to } = flags;
  if (flags.grace !== undefined && applicationId === undefined)
    report('Only a job closes windows. Without --application-id no record is late, and --grace changes nothing.');

  await withKafka(flags, { clientId: 'drover-aggregate' }, (kafka, options, file) =>
    withRegistry({ flags, file }, async (registry) => {
      const interrupted = interruptSignal();
      const view = new View(query, flags, interrupted);
      try {
        const work = { kafka, options, query, view, serdes: serdesFor(query, registry, flags.registryKeys) };
        if (applicationId === undefined || to === undefined) await aggregateInMemory(work, registry !== undefined);
        else await runJob(work, { ...flags, applicationId, to });
      } finally {
        view.stop();
      }
      if (!(await view.finish())) return;
      if (view.untilEnd && interrupted.aborted) report('Stopped before the end, so the figures are partial.');
      view.skipped.lines().forEach(report);
      if (view.read > 0 && view.skipped.unusable === view.read)
        throw new KafkaError('COMMAND_FAILED', `Read ${counted(view.read, 'record')}, and could use none.`);
      process.stderr.write(`Read ${counted(view.read, 'record')}\n`);
    }),
  );
}
