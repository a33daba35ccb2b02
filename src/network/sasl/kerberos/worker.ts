/** The entry of the Kerberos process. Every call in it may block. */
import { startExchange } from './exchange.js';
import { failureOf } from './failures.js';
import { loadLibrary, type Library } from './library.js';
import type { Failure, KerberosSetup, Reply, Request, Step } from './messages.js';
import { ticketsOf, type Tickets } from './tickets.js';

const exchanges = new Map<number, ReturnType<typeof startExchange>>();
let setup: KerberosSetup;
let library: Library | undefined;
let tickets: Tickets | undefined;
let hasWorked = false;

async function answer({ exchange: id, host, challenge }: Step): Promise<Reply | Failure> {
  try {
    library ??= await loadLibrary();
    tickets ??= ticketsOf(library, setup);
    const exchange = exchanges.get(id) ?? startExchange(library, tickets, setup.serviceName, host);
    exchanges.set(id, exchange);
    const reply = exchange.next(challenge);
    hasWorked = true;
    return reply;
  } catch (error) {
    return failureOf(error, hasWorked);
  }
}

async function handle(request: Request): Promise<void> {
  if ('setup' in request) {
    ({ setup } = request);
    if (setup.configFile) process.env.KRB5_CONFIG = setup.configFile;
  } else if ('step' in request) {
    process.send?.(await answer(request.step));
  } else {
    exchanges.get(request.forget)?.free();
    exchanges.delete(request.forget);
  }
}

let handled = Promise.resolve();
process.title = 'drover-kerberos';
process.on('message', (request: Request) => void (handled = handled.then(() => handle(request))));
process.on('disconnect', () => process.exit());
// These also reach an application's children, while it may still need a login to commit and leave its group.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, () => undefined);
