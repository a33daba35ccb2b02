import { closeSync, openSync, readSync } from 'node:fs';
import { MAX_DELAY_MS } from '../../../base/clock.js';
import { isRetriable, KafkaError, messageOf, systemCodeOf } from '../../../base/errors.js';
import { Krb5Code, LibraryError } from './failures.js';
import { checked, withName } from './gss.js';
import { logInWithKeytab, renewCachedTicket } from './kinit.js';
import type { Library, Out } from './library.js';
import type { KerberosSetup } from './messages.js';

const INITIATE = 1;
/** A keytab's tickets stay in this process, and never touch the user's cache. */
const OWN_CACHE = 'MEMORY:drover';
/** A ticket with less left could expire in the middle of a login. */
const MIN_LIFE_MS = 2_000;

/** Gives a GSS-API credential, for the caller to release. */
export type Tickets = () => Out;

interface Credential {
  readonly handle: Out;
  readonly lifeMs: number;
}

/** Keeps a ticket-granting ticket at hand. Times are on the wall clock, as a ticket's expiry is. */
export function ticketsOf(library: Library, setup: KerberosSetup): Tickets {
  let fromKeytab: { readonly principal: string; readonly endsAt: number; refreshAt: number } | undefined;
  let renewal: NodeJS.Timeout | undefined;

  function acquire(): Out {
    const { ticketCache, keytab, configFile } = setup;
    // The library takes a missing file for an empty one.
    if (configFile) checkReadable('Kerberos configuration', configFile);
    if (keytab === undefined) return useCache().handle;
    if (ticketCache === false) return useKeytab(keytab).handle;
    try {
      return useCache().handle;
    } catch {
      return useKeytab(keytab).handle;
    }
  }

  function useCache(): Credential {
    const credential = cached();
    // As Java's client does, which runs kinit -R. It cannot wait for the next login: an expired ticket is not renewed.
    if (!renewal) renewLater(credential.lifeMs);
    return credential;
  }

  function cached(): Credential {
    const { ticketCache, principal, variables } = setup;
    const name = typeof ticketCache === 'string' ? ticketCache : variables.KRB5CCNAME;
    selectCache(name);
    const [whose, where] = [principal ? ` for ${principal}` : '', `the ticket cache${name ? ` ${name}` : ''}`];
    try {
      return credentialOf(principal);
    } catch (error) {
      if (!(error instanceof LibraryError) || error.retriable || error.status === Krb5Code.BAD_CONFIG) throw error;
      const problem =
        error.status === Krb5Code.TICKET_EXPIRED
          ? `The ticket${whose} in ${where} has expired.`
          : `There is no ticket${whose} in ${where} (${error.reason}).`;
      throw new KafkaError(error.code, `${problem} Run kinit, or use a keytab.`);
    }
  }

  function renewLater(lifeMs: number): void {
    if (lifeMs < MIN_LIFE_MS) return;
    const endsAt = Date.now() + lifeMs;
    const renew = (): void => {
      renewal = undefined;
      try {
        // Someone else may have renewed it meanwhile.
        if (cachedLifeMs() <= lifeMs / 2 + MIN_LIFE_MS) renewCachedTicket(library, setup.principal);
        renewLater(cachedLifeMs());
      } catch (error) {
        // Not every ticket is renewable, nor every cache writable. A login says so once the ticket has expired.
        if (isRetriable(error)) renewLater(endsAt - Date.now());
      }
    };
    renewal = setTimeout(renew, Math.min(lifeMs / 2, MAX_DELAY_MS));
  }

  function cachedLifeMs(): number {
    const { handle, lifeMs } = cached();
    library.gss.releaseCred([0], handle);
    return lifeMs;
  }

  /** Gets a new ticket from half the old one's life on, which leaves the other half for an outage of the KDC. */
  function useKeytab(keytab: string): Credential {
    selectCache(OWN_CACHE);
    const held = fromKeytab;
    if (held && Date.now() < Math.min(held.refreshAt, held.endsAt)) return credentialOf(held.principal);
    try {
      checkReadable('keytab', keytab);
      const principal = logInWithKeytab(library, keytab, setup.principal);
      const credential = credentialOf(principal);
      const [time, { lifeMs }] = [Date.now(), credential];
      fromKeytab = { principal, endsAt: time + lifeMs - MIN_LIFE_MS, refreshAt: time + lifeMs / 2 };
      return credential;
    } catch (error) {
      if (!held || Date.now() >= held.endsAt) throw error;
      held.refreshAt = (Date.now() + held.endsAt) / 2;
      return credentialOf(held.principal);
    }
  }

  function credentialOf(principal: string | undefined): Credential {
    const { acquireCred, releaseCred, MECHANISMS, PRINCIPAL_NAME } = library.gss;
    const [handle, seconds] = [[null] as Out, [0] as Out<number>];
    const action = 'use the ticket';
    withName(library, principal, PRINCIPAL_NAME, (name) =>
      checked(library, action, (minor) => acquireCred(minor, name, 0, MECHANISMS, INITIATE, handle, null, seconds)),
    );
    if (seconds[0] > 0) return { handle, lifeMs: seconds[0] * 1000 };
    releaseCred([0], handle);
    throw new LibraryError(action, Krb5Code.TICKET_EXPIRED, 'it has expired');
  }

  return acquire;
}

/** Without a name, it is the one that `krb5.conf` or the system gives the user. */
function selectCache(name: string | undefined): void {
  if (name === undefined) delete process.env.KRB5CCNAME;
  else process.env.KRB5CCNAME = name;
}

function checkReadable(kind: string, path: string): void {
  let file;
  try {
    // A folder can be opened, but not read.
    readSync((file = openSync(path, 'r')), Buffer.alloc(1));
  } catch (error) {
    const code = systemCodeOf(error);
    const problem =
      code === 'ENOENT'
        ? 'does not exist. Check its path'
        : `cannot be read (${code || messageOf(error)}). Check its path and permissions`;
    throw new KafkaError('SASL_AUTHENTICATION_FAILED', `The ${kind} ${path} ${problem}.`);
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
