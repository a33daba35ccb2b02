/** The keys that limit what a TLS handshake may agree on. */
import { createSecureContext, getCiphers } from 'node:tls';
import { ifReadable, InvalidOptionError } from '../../../base/errors.js';
import type { TlsOptions } from '../../../network/tls-options.js';
import type { Given } from '../given.js';
import { badValue, listIn, type Setting } from '../setting.js';

type Version = NonNullable<TlsOptions['minVersion']>;

const PROTOCOLS = 'ssl.enabled.protocols';
const PROTOCOL = 'ssl.protocol';
const SUITES = 'ssl.cipher.suites';
const LISTS = { ecdhCurve: 'ssl.curves.list', sigalgs: 'ssl.sigalgs.list' } as const;

export const HANDSHAKE_KEYS = [PROTOCOLS, PROTOCOL, SUITES, ...Object.values(LISTS)];

/** Older versions may be listed, but are off in Java and in Node. */
const VERSIONS: readonly Version[] = ['TLSv1.2', 'TLSv1.3'];
const OLD_VERSION = /^(SSLv2Hello|SSLv[23]|TLSv1(\.1)?)$/i;
/** OpenSSL's own, which librdkafka's list leaves on. */
const SUITES_OF_1_3 = 'TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256:TLS_AES_128_GCM_SHA256';

export function handshakeFrom(given: Given): TlsOptions {
  const suites = given.filled(SUITES);
  const ciphers = suites && ciphersFrom(suites);
  const limits = [enabledBy(given.filled(PROTOCOLS)), allowedBy(given.filled(PROTOCOL)), ciphers?.versions ?? VERSIONS];
  const versions = VERSIONS.filter((version) => limits.every((limit) => limit.includes(version)));
  if (versions.length === 0) {
    const keys = [PROTOCOLS, PROTOCOL, SUITES].filter((key) => given.filled(key)).map(given.spell);
    throw new InvalidOptionError(`No version of TLS is allowed by ${keys.join(' and ')}. Allow TLSv1.2 or TLSv1.3.`);
  }
  const lists = Object.entries(LISTS).flatMap(([option, key]) => {
    const setting = given.filled(key);
    return setting ? [[option, accepted(setting, option, setting.value)] as const] : [];
  });
  return {
    ...(versions.length === 1 && { minVersion: versions[0], maxVersion: versions[0] }),
    ...(ciphers && { ciphers: ciphers.list }),
    ...Object.fromEntries(lists),
  };
}

function enabledBy(setting: Setting | undefined): readonly Version[] {
  if (!setting) return VERSIONS;
  const listed = listIn(setting);
  if (listed.every((name) => OLD_VERSION.test(name) || VERSIONS.some((version) => version === name)))
    return VERSIONS.filter((version) => listed.includes(version));
  throw badValue(setting, 'a list of versions, as in TLSv1.2,TLSv1.3');
}

/** Java's context for a version has no cipher suites for TLS 1.3, unless that is the version. */
function allowedBy(setting: Setting | undefined): readonly Version[] {
  if (!setting || /^(TLS|SSL|TLSv1\.3)$/i.test(setting.value)) return VERSIONS;
  if (/^TLSv1\.2$/i.test(setting.value) || OLD_VERSION.test(setting.value)) return ['TLSv1.2'];
  throw badValue(setting, 'TLS, TLSv1.2 or TLSv1.3');
}

/** Java lists IANA's names, for all versions. librdkafka takes OpenSSL's cipher string, which ends at TLS 1.2. */
function ciphersFrom(setting: Setting): { list: string; versions: readonly Version[] } {
  const listed = listIn(setting);
  if (!listed.every((name) => /^(TLS|SSL)_\w+$/.test(name))) {
    const list = accepted(setting, 'ciphers', setting.value.replace(/[\s,]+/g, ':'));
    return { list: list.includes('TLS_') ? list : `${SUITES_OF_1_3}:${list}`, versions: VERSIONS };
  }
  const known = getCiphers();
  const names = listed.map(inOpenSslSpelling).filter((name) => known.includes(name.toLowerCase()));
  if (names.length === 0) throw new InvalidOptionError(`${setting.subject} lists no cipher suite that Node has.`);
  const versionOf = (name: string): Version => (name.startsWith('TLS_') ? 'TLSv1.3' : 'TLSv1.2');
  return { list: names.join(':'), versions: names.map(versionOf) };
}

/** TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256 is ECDHE-RSA-AES128-SHA256. The suites of TLS 1.3 keep their names. */
function inOpenSslSpelling(name: string): string {
  if (!name.includes('_WITH_')) return name;
  return name.replace(/^(TLS|SSL)_(RSA_)?|WITH_|CBC_|(?<=AES)_|(?<=POLY1305)_SHA256/g, '').replaceAll('_', '-');
}

function accepted(setting: Setting, option: string, value: string): string {
  if (ifReadable(() => createSecureContext({ [option]: value }))) return value;
  throw badValue(setting, "a list that Node's OpenSSL knows, with colons between");
}
