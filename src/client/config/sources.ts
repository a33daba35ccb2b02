/** Settings from a properties file, and from variables. */
import { parseProperties } from '../../base/formats/properties.js';
import { hintFor } from '../../base/options.js';
import { isOtherClientsName } from '../../base/spelling/other-names.js';
import { HOST_CHECK } from './security/tls.js';
import type { Environment, Setting, SettingSource } from './setting.js';

const LIKE_A_KEY = /^[a-z]+([._-][a-z\d]+)*$/;

export function propertiesSource(
  text: string | Uint8Array,
  overrides: Readonly<Record<string, string>>,
  env: Environment,
): SettingSource {
  const settings = [
    ...parseProperties(text).map(({ key, value, line }) => ({
      key,
      value,
      // The rest of a broken line parses as a key, and may be a password or part of a private key.
      subject: `The property ${isShowable(key, value) ? `'${key}' ` : ''}on line ${line}`,
    })),
    ...Object.entries(overrides).map(([key, value]) => ({
      key,
      value,
      subject: isShowable(key, value) ? `The property '${key}'` : 'A property',
    })),
  ];
  return {
    settings,
    spell: (key) => key,
    env,
    isOrdered: true,
    explainUnknown: ({ key, subject }, knownKeys) =>
      `${subject} is unknown, and is ignored.${hintFor(key, knownKeys, 'key')}`,
  };
}

function isShowable(key: string, value: string): boolean {
  if (key.length > 80) return false;
  return value === ''
    ? /^[a-z]+(\.[a-z]+)+$/.test(key)
    : LIKE_A_KEY.test(key) || /^[a-z]+([._][a-z]+)+$|^spring\.kafka\./i.test(key) || isOtherClientsName(key);
}

// What Kubernetes sets for every service whose name starts like the prefix, and what Kafka's own scripts read.
const UNRELATED = /(^|\.)(port(\.\d+\.(tcp|udp).*)?|service\.(host|port).*)$|^(debug|log\.level)$/;

export function environmentSource(env: Environment, prefix: string): SettingSource {
  const lead = prefix === '' || prefix.endsWith('_') ? prefix : `${prefix}_`;
  const spell = (key: string): string => lead + key.toUpperCase().replaceAll('.', '_');
  const settings = Object.entries(env).flatMap(([name, text]): Setting[] => {
    const key = name.slice(lead.length).toLowerCase().replaceAll('_', '.');
    // Templates such as ${GROUP:-} leave a variable empty to mean that it is not set. One key has no other "off".
    const value = text?.trim();
    const isSet = value !== undefined && (value !== '' || key === HOST_CHECK);
    if (!name.startsWith(lead) || !isSet || UNRELATED.test(key)) return [];
    return [{ key, value, subject: `The variable ${name}` }];
  });
  // Much else shares the prefix, so an unknown variable is not worth a warning.
  return { settings, spell, env, isOrdered: false, explainUnknown: () => undefined };
}
