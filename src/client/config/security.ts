import type { KafkaOptions } from '../options.js';
import type { Given } from './given.js';
import { SASL_KEYS, saslFrom } from './sasl.js';
import { badValue } from './setting.js';
import { MATERIAL_KEYS, TLS_KEYS, tlsFrom } from './tls.js';

const PROTOCOL = 'security.protocol';
const PROTOCOLS = ['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL'];

export const SECURITY_KEYS = [PROTOCOL, ...TLS_KEYS, ...SASL_KEYS];

/** As in Java, the protocol alone decides what is on. */
export function securityFrom(given: Given): Pick<KafkaOptions, 'tls' | 'sasl'> {
  const setting = given.written(PROTOCOL);
  const protocol = setting?.value.toUpperCase() ?? 'PLAINTEXT';
  if (setting && !PROTOCOLS.includes(protocol)) throw badValue(setting, `one of ${PROTOCOLS.join(', ')}`);
  const [usesTls, usesSasl] = [protocol.endsWith('SSL'), protocol.startsWith('SASL')];

  const [forTls, forSasl] = [given.filled(...MATERIAL_KEYS.keys()), given.filled(...SASL_KEYS)];
  const warnOf = (unused: typeof forTls, layer: string, remedy: string): void => {
    if (unused)
      given.logger.warn(`${unused.subject} is ignored, and ${layer} is off. Set ${given.spell(PROTOCOL)}=${remedy}.`);
  };
  if (!usesTls) warnOf(forTls, 'TLS', usesSasl || forSasl ? 'SASL_SSL' : 'SSL');
  if (!usesSasl) warnOf(forSasl, 'SASL', usesTls || forTls ? 'SASL_SSL' : 'SASL_SSL or SASL_PLAINTEXT');
  // SASL comes first: that a mechanism cannot work matters more than a missing store.
  return { ...(usesSasl && { sasl: saslFrom(given) }), ...(usesTls && { tls: tlsFrom(given) }) };
}
