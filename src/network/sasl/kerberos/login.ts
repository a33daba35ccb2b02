import { resolve } from 'node:path';
import { closedError } from '../../../base/errors.js';
import { formatAddress } from '../../address.js';
import { AuthenticationError } from '../../errors.js';
import type { Credentials, Login } from '../login.js';
import type { KerberosOptions, SaslExchange } from '../options.js';
import type { KerberosSetup } from './messages.js';
import { KerberosProcess } from './process.js';

/** What the library, its resolver and the loading of both depend on. The application's secrets stay behind. */
const FOR_KERBEROS =
  /^(KRB5|GSS|OPENSSL_)|^((DY)?LD_LIBRARY_PATH|NODE_PATH|HOME|TMPDIR|XDG_RUNTIME_DIR|RES_OPTIONS|LOCALDOMAIN|HOSTALIASES)$/;

let lastExchange = 0;

/** SASL's GSSAPI. It carries messages between the broker and the process that makes them. */
export function kerberosLogin(setup: KerberosSetup): Login {
  let shared: KerberosProcess | undefined;
  let isClosed = false;

  async function authenticate({ host, port, send, signal }: SaslExchange): Promise<void> {
    if (isClosed) throw closedError('Kafka client');
    const kerberos = (shared ??= KerberosProcess.share(setup));
    const exchange = ++lastExchange;
    try {
      for (let challenge: Buffer | undefined; ;) {
        const reply = await kerberos.ask({ exchange, host, challenge }, signal);
        if ('problem' in reply) {
          const message = `Could not authenticate to ${formatAddress({ host, port })} with Kerberos. ${reply.problem}`;
          throw new AuthenticationError(reply.code, message, { retriable: reply.retriable });
        }
        challenge = await send(reply.message);
        if (reply.isLast) return;
      }
    } finally {
      kerberos.forget(exchange);
    }
  }

  function close(): void {
    isClosed = true;
    shared?.release();
    shared = undefined;
  }

  const credentials = (): Credentials => ({ type: 'kerberos', setup });
  return { name: 'GSSAPI', awaited: 'ticket from the Kerberos KDC', authenticate, credentials, close };
}

/** Settles what depends on the environment and the working directory, so that every thread logs in alike. */
export function setupFor(options: KerberosOptions): KerberosSetup {
  const { serviceName = 'kafka', principal, keytab, ticketCache = keytab === undefined, configFile } = options;
  // A cache may also have a name such as KEYRING:persistent:1000.
  const isPath = typeof ticketCache === 'string' && /^(?:FILE:|file:|(?![A-Z]+:))/.test(ticketCache);
  return {
    serviceName,
    principal,
    keytab: keytab && pathOf(keytab),
    ticketCache: isPath ? `FILE:${pathOf(ticketCache)}` : ticketCache,
    configFile: configFile && pathOf(configFile),
    variables: Object.fromEntries(Object.entries(process.env).filter(([name]) => isPassedOn(name))),
  };
}

/** NODE_OPTIONS may start a debugger or the application's agents. Only Yarn's loader and Node's permissions need it. */
function isPassedOn(variable: string): boolean {
  return variable === 'NODE_OPTIONS'
    ? 'pnp' in process.versions || 'permission' in process
    : FOR_KERBEROS.test(variable);
}

function pathOf(name: string): string {
  return resolve(name.replace(/^file:/i, ''));
}
