import { Worker } from 'node:worker_threads';
import { messageOf } from '../../base/errors.js';
import type { Logger } from '../../base/logger.js';
import { workerUrl } from '../../base/worker-url.js';
import type { Enrolment } from './messages.js';

/** One thread serves every consumer of the process. It never keeps the process alive. */
let worker: Worker | 'unavailable' | undefined;
let logger: Logger | undefined;

export function enrol(enrolment: Enrolment, warnTo: Logger): void {
  logger = warnTo;
  try {
    worker ??= start();
    if (worker !== 'unavailable') worker.postMessage(enrolment, [enrolment.port]);
  } catch (error) {
    goOnWithout(error);
  }
}

function start(): Worker {
  // Some of the application's flags would stop it from starting. NODE_OPTIONS stays, since Yarn's loader is there.
  const started = new Worker(workerUrl('group/stand-in'), {
    name: 'drover-heartbeat',
    execArgv: [],
    resourceLimits: { maxYoungGenerationSizeMb: 2 },
  });
  started.on('error', goOnWithout).unref();
  return started;
}

function goOnWithout(error: unknown): void {
  if (worker === 'unavailable') return;
  worker = 'unavailable';
  logger?.warn(
    `The heartbeat thread cannot run (${messageOf(error)}). Consumers work without it, but one whose event loop is ` +
      'blocked for a whole session loses its partitions. In a bundle, mark drover-kafka as external.',
  );
}
