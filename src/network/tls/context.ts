import { X509Certificate } from 'node:crypto';
import { statSync } from 'node:fs';
import { isIP } from 'node:net';
import { createSecureContext, type ConnectionOptions, type SecureContext } from 'node:tls';
import { InvalidOptionError, messageOf } from '../../base/errors.js';
import type { Logger } from '../../base/logger.js';
import type { TlsOptions } from '../tls-options.js';
import { explained, fileOf, optionNames, pemFor, readTlsFile, textOf, type Part } from './files.js';
import { blocksIn, keyAsPem, privateKeyIn } from './pem.js';
import { chainFrom } from './store.js';

/** Each group is renewed whole or not at all, and apart from the other. */
const GROUPS: readonly (readonly Part[])[] = [
  ['ca', 'crl'],
  ['key', 'cert'],
];

/** Parsing a whole trust store for each connection would hold up the event loop. */
const contexts = new WeakMap<TlsOptions, () => SecureContext>();

/** Has `logger` hear of renewals that cannot be used. The heartbeat thread's copy of the options has none. */
export function reportRenewals(tls: TlsOptions, logger: Logger): void {
  contexts.set(tls, renewedContext(tls, logger));
}

/** `tls` has been checked, so it holds the text of each file that it names. */
export function nodeTlsOptions(host: string, tls: TlsOptions): ConnectionOptions {
  const { servername, rejectUnauthorized = true, checkHostName = true } = tls;
  const context = contexts.get(tls) ?? renewedContext(tls);
  contexts.set(tls, context);
  return {
    secureContext: context(),
    servername: servername ?? serverNameOf(host),
    rejectUnauthorized,
    ...(!checkHostName && { checkServerIdentity: () => undefined }),
  };
}

/** SNI takes names only. */
export function serverNameOf(host: string): string | undefined {
  return isIP(host) ? undefined : host;
}

/** Follows the files of one `tls` option. While they are half written, what worked last stays in use. */
function renewedContext(tls: TlsOptions, logger?: Logger): () => SecureContext {
  /** The content that each group had when it was last tried. File times can be too coarse to show a change. */
  const tried = new Map<readonly Part[], Buffer>();
  let context: SecureContext | undefined;
  let lastWarning: string | undefined;

  function current(): SecureContext {
    for (const group of GROUPS) {
      try {
        renew(group);
      } catch (error) {
        // With nothing that works to go on with, the fault itself is thrown.
        context ??= contextFor(tls);
        const warning = `TLS goes on with the certificates that it has, since the renewed ones cannot be used. ${messageOf(error)}`;
        if (warning !== lastWarning) logger?.warn((lastWarning = warning));
      }
    }
    return (context ??= contextFor(tls));
  }

  function renew(group: readonly Part[]): void {
    const files = group.flatMap((part) => {
      const file = fileOf(tls, part);
      // A pipe can be read only once.
      if (!file || isPipe(file.path)) return [];
      return { part, file, content: readTlsFile(file, optionNames(part)) };
    });
    const all = Buffer.concat(files.map(({ content }) => content));
    if (files.length === 0 || tried.get(group)?.equals(all)) return;
    tried.set(group, all);

    const { passphrase, ca } = tls;
    const texts = files.map(({ part, file, content }) => {
      const reading = { names: optionNames(part), passphrase, ca, warn: () => undefined };
      return [part, pemFor(part, content, file, reading)] as const;
    });
    const renewed = { ...tls, ...Object.fromEntries(texts) };
    if (group.includes('cert') && renewed.cert) renewed.cert = withIssuers(textOf(renewed.cert), textOf(tls.cert));
    context = contextFor(renewed);
    tls = renewed;
    lastWarning = undefined;
  }

  return current;
}

/** A chain that is written one certificate at a time looks whole after each. The old chain supplies what it lacks. */
function withIssuers(chain: string, oldChain: string): string {
  const parsed = (pem: string) => blocksIn(pem, 'CERTIFICATE').map((block) => new X509Certificate(block));
  const last = parsed(chain).at(-1);
  if (!last || last.issuer === last.subject) return chain;
  return chain + chainFrom(last, parsed(oldChain).slice(1)).slice(1).join('');
}

/** A shell's `<(…)` may be gone altogether by now. */
function isPipe(path: string): boolean {
  return path.startsWith('/dev/fd/') || statSync(path, { throwIfNoEntry: false })?.isFIFO() === true;
}

function contextFor(tls: TlsOptions): SecureContext {
  const { ca, crl, minVersion, maxVersion, ciphers, ecdhCurve, sigalgs } = tls;
  const identity = identityOf(tls);
  try {
    return createSecureContext({
      ...identity,
      ca: ca === undefined ? undefined : [ca].flat().map((pem) => Buffer.from(pem)),
      // As in Java, an intermediate authority that is named is trusted without its root.
      allowPartialTrustChain: ca !== undefined,
      // Node reads only the first list of each text.
      crl: crl === undefined ? undefined : blocksIn(textOf(crl), 'CRL'),
      ...{ minVersion, maxVersion, ciphers, ecdhCurve, sigalgs },
    });
  } catch (cause) {
    throw new InvalidOptionError(`The tls option cannot be used (${messageOf(cause)}).`, { cause });
  }
}

function identityOf({ cert, key, passphrase }: TlsOptions): { cert?: string; key?: string } {
  if (key === undefined) return cert === undefined ? {} : { cert: textOf(cert) };
  const names = (part: Part) => ({ ...optionNames(part), subject: `The tls option '${part}'` });
  const privateKey = explained(names('key'), () => privateKeyIn(textOf(key), passphrase));
  if (cert === undefined) return { key: keyAsPem(privateKey) };
  // OpenSSL notices a mismatch only between keys of one algorithm.
  if (!explained(names('cert'), () => new X509Certificate(textOf(cert)).checkPrivateKey(privateKey)))
    throw new InvalidOptionError(
      "The tls option cannot be used: the client's first certificate is not for its key. Check its key and cert.",
    );
  return { cert: textOf(cert), key: keyAsPem(privateKey) };
}
