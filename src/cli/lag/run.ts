import { CommanderError } from 'commander';
import { KafkaError } from '../../base/errors.js';
import { LagMonitor } from '../../lag.js';
import { withKafka } from '../connection.js';
import { Output } from '../console/output.js';
import { report } from '../report.js';
import { check, gapsOf, summaryOf } from './check.js';
import { checkFlags, monitorOptions, type LagFlags } from './flags.js';
import { serve } from './serve.js';
import { printed } from './view.js';
import { watch } from './watch.js';

const TIMEOUT_PROPERTIES = ['request.timeout.ms', 'socket.connection.setup.timeout.ms'];

export async function lag(flags: LagFlags): Promise<void> {
  checkFlags(flags);
  const { timeout } = flags;
  const overrides = Object.fromEntries(timeout ? TIMEOUT_PROPERTIES.map((key) => [key, String(timeout)]) : []);
  const options = monitorOptions(flags);
  await withKafka(flags, { clientId: 'drover-lag', overrides, waitsForCluster: flags.serve }, (kafka, _, file) => {
    const monitor = new LagMonitor(kafka, options);
    return flags.serve ? serve(monitor, flags, file) : (flags.watch ? watch : once)(monitor, flags);
  });
}

async function once(monitor: LagMonitor, flags: LagFlags): Promise<void> {
  const sample = await monitor.sample();
  await new Output().write(Buffer.from(printed(sample, flags)));
  if (flags.maxLag === undefined && flags.maxLagSeconds === undefined) {
    const gaps = gapsOf(sample);
    if (gaps.length > 0) throw new KafkaError('COMMAND_FAILED', summaryOf(gaps));
    return;
  }
  const failure = check(sample, flags);
  if (!failure) return;
  report(failure.message);
  throw new CommanderError(failure.exitCode, 'drover.lagCheck', failure.message);
}
