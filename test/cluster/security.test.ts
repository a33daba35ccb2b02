/** One file of tests in several parts, so that the secured broker starts once. */
import { afterAll } from 'vitest';
import { secured } from './security/set-up.js';

afterAll(() => secured.close());

// One by one, since the order in which they load is the order in which they run.
await import('./security/logins.js');
await import('./security/certificates.js');
await import('./security/refusals.js');
await import('./security/acls.js');
await import('./security/running.js');
await import('./security/sessions.js');
await import('./security/kerberos.js');
await import('./security/kafkajs.js');
