/** The entry of a handler's thread. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { setEnvironmentData, workerData } from 'node:worker_threads';
import { messageOf } from '../../base/errors.js';
import { loadHandlerModule } from './handler-module.js';
import { HANDLER_THREAD, MODULE_ID, type FromThread, type ThreadData, type ToThread } from './messages.js';
import { packError } from './packed-error.js';
import { sendWrites } from './standard-streams.js';
import { TaskRunner } from './task-runner.js';

const data = workerData as ThreadData;
const post = (message: FromThread): void => data.port.postMessage(message);
/** The id of the task that set the running code going, through however many timers and promises. */
const origin = new AsyncLocalStorage<number>();
let runner: TaskRunner | undefined;

process.argv = data.argv;
setEnvironmentData(HANDLER_THREAD, true);
sendWrites(data.printPort);

// Node emits this for an uncaught error too, and still in the context of the code that threw.
process.on('exit', () => post({ type: 'exiting', id: origin.getStore() }));

data.port.on('message', (message: ToThread) => {
  // What handlers have waited for, and is now due, comes first.
  if (message.type === 'ping') setImmediate(post, { type: 'pong' });
  else if (message.type === 'close') close(message.withinMs);
  else runner?.receive(message);
});

/** Ends as a program would, so that the module's last writes go out. An open socket would keep it alive for ever. */
function close(withinMs: number): void {
  data.port.unref();
  setTimeout(() => process.exit(), withinMs).unref();
}

origin.run(MODULE_ID, loadHandlerModule, data.moduleUrl).then(
  (module) => {
    runner = new TaskRunner(module, data, origin, post);
    post({ type: 'loaded' });
  },
  (error: unknown) => post({ type: 'unusable', why: messageOf(error), error: packError(error) }),
);
