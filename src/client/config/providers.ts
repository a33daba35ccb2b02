/** Java's config providers: `${name:[path:]key}` in a value stands for a variable, a file's property or a file. */
import { realpathSync } from 'node:fs';
import { basename, isAbsolute, join, relative, sep } from 'node:path';
import { ifReadable, InvalidOptionError } from '../../base/errors.js';
import { parseProperties } from '../../base/formats/properties.js';
import { decodeText } from '../../base/formats/text.js';
import type { Logger } from '../../base/logger.js';
import { Given, readNamedFile } from './given.js';
import { badValue, listIn, type Environment, type Setting, type SettingSource } from './setting.js';

export const PROVIDERS = 'config.providers';
const REFERENCE = /\$\{([^:${}]*):(?:([^:{}]*):)?([^{}]*)\}/g;
const PACKAGE = 'org.apache.kafka.common.config.provider';
const ALLOWED_CLASSES = 'org.apache.kafka.automatic.config.providers';
/** What the providers are called in Kafka's manual, and in most others. */
const USUAL_NAMES = /^(env|file|dir|directory)$/;

interface Request {
  readonly path: string;
  readonly key: string;
  /** Names the setting that holds the reference. */
  readonly subject: string;
  readonly param: (name: string) => Setting | undefined;
  readonly env: Environment;
}

const CLASSES = new Map<string, (request: Request) => string>([
  [`${PACKAGE}.EnvVarConfigProvider`, fromVariable],
  ['io.strimzi.kafka.EnvVarConfigProvider', fromVariable],
  [`${PACKAGE}.FileConfigProvider`, fromFile],
  [`${PACKAGE}.DirectoryConfigProvider`, fromDirectory],
]);

export function isProviderKey(key: string): boolean {
  return key === PROVIDERS || key.startsWith(`${PROVIDERS}.`);
}

/** Fills in the keys that are read. Java keeps a reference that leads nowhere, and would send it as the password. */
export function withProvidedValues(
  source: SettingSource,
  isRead: (key: string) => boolean,
  logger: Logger,
): SettingSource {
  const given = new Given(source.settings, source, logger);
  const declared = given.filled(PROVIDERS);
  const names = declared ? listIn(declared) : [];
  const last = new Map(source.settings.map((setting) => [setting.key, setting]));
  const settings = source.settings.map((setting) => {
    const { key, value, subject } = setting;
    if (!value.includes('${') || last.get(key) !== setting || !isRead(key)) return setting;
    const filled = value.replace(REFERENCE, (whole, name: string, path: string | undefined, wanted: string) => {
      const param = (param: string) => given.filled(`${PROVIDERS}.${name}.param.${param}`);
      if (names.includes(name))
        return providerOf(name, subject, given)({ path: path ?? '', key: wanted, subject, param, env: source.env });
      if (USUAL_NAMES.test(name))
        logger.warn(`${subject} is taken as it stands, since ${source.spell(PROVIDERS)} does not list '${name}'.`);
      return whole;
    });
    // Java trims each value after this step.
    return filled === value ? setting : { ...setting, value: filled.trim(), isSecret: true };
  });
  return { ...source, settings };
}

function providerOf(name: string, subject: string, given: Given): (request: Request) => string {
  const classKey = `${PROVIDERS}.${name}.class`;
  const className = given.filled(classKey);
  if (!className) throw new InvalidOptionError(`${subject} uses the provider '${name}'. Set ${given.spell(classKey)}.`);
  const provider = CLASSES.get(className.value);
  if (!provider)
    throw badValue(className, `EnvVarConfigProvider, FileConfigProvider or DirectoryConfigProvider, of ${PACKAGE}`);
  const allowed = given.systemProperty(ALLOWED_CLASSES);
  if (allowed && !listIn(allowed).includes(className.value))
    throw new InvalidOptionError(`${allowed.subject} does not allow the provider '${name}'.`);
  return provider;
}

function fromVariable({ path, key, subject, param, env }: Request): string {
  if (path !== '')
    throw new InvalidOptionError(`${subject} has a path or a default in a variable's name. Write it as \${env:NAME}.`);
  const allowed = param('allowlist.pattern');
  const refusal = (fault: string) => new InvalidOptionError(`${subject} needs the variable ${key}, which ${fault}.`);
  if (allowed && !patternIn(allowed).test(key)) throw refusal("the provider's allowlist.pattern does not match");
  const value = Object.hasOwn(env, key) ? env[key] : undefined;
  if (value === undefined) throw refusal('is not set');
  return value;
}

function patternIn(setting: Setting): RegExp {
  try {
    return new RegExp(`^(?:${setting.value})$`);
  } catch {
    throw badValue(setting, 'a regular expression that JavaScript reads too');
  }
}

function fromFile(request: Request): string {
  const { path, key, subject } = request;
  const found = parseProperties(readAllowed(path, request), `the file '${path}'`).findLast((each) => each.key === key);
  if (!found) throw new InvalidOptionError(`${subject} needs the key '${key}', which the file '${path}' lacks.`);
  return found.value;
}

function fromDirectory(request: Request): string {
  const { path, key, subject } = request;
  if (basename(key) !== key) throw new InvalidOptionError(`${subject} must name a file in the directory itself.`);
  const text = decodeText(readAllowed(join(path, key), request), `The file '${join(path, key)}'`);
  // An editor ends the line, and the value may stand between quotes.
  return text.replace(/\r?\n$/, '');
}

function readAllowed(file: string, { path, subject, param }: Request): Buffer {
  if (path === '') throw new InvalidOptionError(`${subject} names no path. Write it as \${provider:PATH:KEY}.`);
  const allowed = param('allowed.paths');
  if (allowed && !listIn(allowed).every(isAbsolute)) throw badValue(allowed, 'a list of absolute paths');
  if (allowed && !listIn(allowed).some((root) => isWithin(root, file)))
    throw new InvalidOptionError(`${subject} names '${file}', which is no file under the provider's allowed.paths.`);
  return readNamedFile({ key: '', value: file, subject });
}

/** By where links lead, so that neither a link nor `..` is a way out. */
function isWithin(root: string, file: string): boolean {
  const way = ifReadable(() => relative(realpathSync.native(root), realpathSync.native(file)));
  return way !== undefined && way.split(sep)[0] !== '..' && !isAbsolute(way);
}
