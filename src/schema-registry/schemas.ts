import { exponentialBackoff } from '../base/backoff.js';
import { now } from '../base/clock.js';
import { ignoring, isRetriable } from '../base/errors.js';
import type { SchemaId } from '../base/formats/schema-id.js';
import { sleep } from '../base/wait.js';
import { Cache } from './cache.js';
import { badRecord, SchemaRegistryError } from './errors.js';
import { registryRules, type SchemaRegistryOptions } from './options.js';
import type { ResolvedSchema } from './resolved-schema.js';
import { rulesIn, type ContractRule } from './rules.js';
import { isReference, type SchemaReference } from './serde-options.js';
import { Refusal, transportFor, type Transport } from './transport.js';

const ErrorCode = { subjectNotFound: 40401, versionNotFound: 40402, schemaNotFound: 40403, incompatible: 409 };
const NOT_FOUND = [ErrorCode.subjectNotFound, ErrorCode.versionNotFound, ErrorCode.schemaNotFound];
const INVALID_SCHEMA = 42201;
const MAX_IMPORTS = 1_000;
const backoff = exponentialBackoff(100, 1_000);

/** A schema as the registry stores it. */
export interface Schema {
  readonly type: string;
  readonly text: string;
  readonly references: readonly SchemaReference[];
}

export interface Registered extends Schema {
  /** Its references are in the context of this subject, unless they name another. */
  readonly subject: string;
  readonly rules: readonly ContractRule[];
}

export interface Version extends Registered {
  readonly id: number;
  readonly version: number;
}

/** The registry's REST API, and a memory of what never changes in it. */
export class Schemas {
  readonly cacheSize: number;
  readonly #retryTimeoutMs: number;
  readonly #closed: AbortSignal;
  readonly #ask: Transport;
  readonly #byPath: Cache<string, Registered>;

  constructor(options: SchemaRegistryOptions, closed: AbortSignal) {
    this.cacheSize = options.cacheSize ?? registryRules.cacheSize.default;
    this.#retryTimeoutMs = options.retryTimeoutMs ?? registryRules.retryTimeoutMs.default;
    this.#closed = closed;
    this.#ask = transportFor(options, closed);
    this.#byPath = new Cache(this.cacheSize);
  }

  /** Each context counts its own ids, and the registry finds the context from the subject, which may be empty. */
  async byId(id: SchemaId, subject: string): Promise<Registered> {
    return this.#byPath.get(`${id} ${subject}`, () => this.#fetchById(id, subject));
  }

  /** Undefined if the registry lacks it. One of several servers may not know of a new id yet. */
  findById(id: SchemaId, subject: string): Promise<Registered | undefined> {
    return this.byId(id, subject).catch(ignoring('DESERIALIZATION_FAILED'));
  }

  /** Undefined if there is no such subject, or all its versions are deleted. */
  latest(subject: string): Promise<Version | undefined> {
    return this.version(subject, 'latest');
  }

  /** A number also finds a version that has been soft-deleted, which old records may need. */
  async version(subject: string, version: number | 'latest'): Promise<Version | undefined> {
    const answer = await this.#ask({
      path: `${pathOf(subject)}/versions/${version}${version === 'latest' ? '' : '?deleted=true'}`,
      read(json) {
        const [schema, id] = [schemaIn(json, subject), idIn(json)];
        return schema && id !== undefined ? { ...schema, id, version: Number(json.version) } : undefined;
      },
    });
    if (!(answer instanceof Refusal)) return answer;
    if (NOT_FOUND.includes(answer.errorCode)) return undefined;
    throw refused(`give the version ${version} of the subject '${subject}'`, answer);
  }

  /** Those that the subject's configuration, or else the registry's, adds to each new version. */
  async configuredRules(subject: string): Promise<readonly ContractRule[]> {
    const answer = await this.#ask({
      path: `/config/${encodeURIComponent(subject)}?defaultToGlobal=true`,
      isOptional: true,
      read: ({ defaultRuleSet, overrideRuleSet }) => [...rulesIn(defaultRuleSet), ...rulesIn(overrideRuleSet)],
    });
    return answer instanceof Refusal ? [] : answer;
  }

  async idOf(
    subject: string,
    { type, text, references }: Schema,
    { mayRegister, normalize = false }: { readonly mayRegister: boolean; readonly normalize?: boolean },
  ): Promise<Pick<Version, 'id' | 'rules'>> {
    // Registries from before the other formats refuse these two fields.
    const body = { schema: text, ...(type !== 'AVRO' && { schemaType: type }), ...(references[0] && { references }) };
    const answer = await this.#ask({
      path: pathOf(subject) + (mayRegister ? '/versions' : '') + (normalize ? '?normalize=true' : ''),
      body,
      read(json) {
        const id = idIn(json);
        return id === undefined ? undefined : { id, rules: rulesIn(json.ruleSet) };
      },
    });
    if (!(answer instanceof Refusal)) return answer;
    if (mayRegister) throw refused(`register the schema under the subject '${subject}'`, answer);
    throw refused(`find the schema under the subject '${subject}', and autoRegister is false`, answer);
  }

  /** `subject` is the schema's own. */
  async resolve({ type, text, references }: Schema, subject: string): Promise<ResolvedSchema> {
    const imports: { name: string; text: string }[] = [];
    const seen = new Set<string>();
    const follow = async (parent: string, { name, subject, version }: SchemaReference): Promise<void> => {
      if (seen.has(name)) return;
      if (seen.add(name).size > MAX_IMPORTS)
        throw new SchemaRegistryError('SCHEMA_INVALID', `A schema refers to over ${MAX_IMPORTS} others.`);
      const schema = await this.#reference(contextOf(subject) ? subject : contextOf(parent) + subject, version);
      for (const reference of schema.references) await follow(schema.subject, reference);
      imports.push({ name, text: schema.text });
    };
    for (const reference of references) await follow(subject, reference);
    return { type, text, imports };
  }

  /** For writes. A consumer does its own retrying, so that it can say why it waits. */
  async withRetries<T>(work: () => Promise<T>): Promise<T> {
    const deadline = now() + this.#retryTimeoutMs;
    for (let failures = 1; ; failures++) {
      try {
        return await work();
      } catch (error) {
        if (!isRetriable(error) || now() >= deadline) throw error;
        await sleep(Math.min(backoff(failures), deadline - now()), this.#closed);
      }
    }
  }

  async #fetchById(id: SchemaId, subject: string): Promise<Registered> {
    const query = subject && `?subject=${encodeURIComponent(subject)}`;
    const answer = await this.#ask({
      path: typeof id === 'number' ? `/schemas/ids/${id}${query}` : `/schemas/guids/${id}`,
      read: (json) => schemaIn(json, ''),
    });
    if (answer instanceof Refusal) {
      // Any other 404 is about the URL, and would make every record look bad.
      if (answer.errorCode !== ErrorCode.schemaNotFound) throw refused(`give schema ${id}`, answer);
      throw badRecord(`The registry has no schema with its id, ${id}.`);
    }
    // Several contexts may have one GUID, and the registry then names any of them.
    if (contextOf(subject) && typeof id === 'string') return { ...answer, subject };
    if (answer.subject) return answer;
    const isInDoubt = typeof id === 'number' && query && !contextOf(subject) && answer.references.length > 0;
    return { ...answer, subject: (isInDoubt && (await this.#subjectOf(id, query))) || subject };
  }

  /** Older registries look for an id in all contexts too, but their answer does not say where they found it. */
  async #subjectOf(id: number, query: string): Promise<string | undefined> {
    const answer = await this.#ask({
      path: `/schemas/ids/${id}/subjects${query}&deleted=true`,
      isOptional: true,
      read: ({ items }) => (Array.isArray(items) ? (items as unknown[]) : []),
    });
    return Array.isArray(answer) ? answer.find((subject) => typeof subject === 'string') : undefined;
  }

  async #reference(subject: string, version: number): Promise<Registered> {
    const path = `${pathOf(subject)}/versions/${version}`;
    return this.#byPath.get(path, async () => {
      // Old records may need a version that has since been soft-deleted.
      const answer = await this.#ask({
        path: `${path}?deleted=true`,
        read: (json) => schemaIn(json, subject),
      });
      if (answer instanceof Refusal) throw refused(`give ${path}, which a schema refers to`, answer);
      return answer;
    });
  }
}

/** For what Java's client never asks, and a user may therefore have no right to ask. */
export function unlessDenied<T>(asking: Promise<T>): Promise<T | undefined> {
  return asking.catch(ignoring('REGISTRY_AUTHORIZATION_FAILED'));
}

/** Not by id, since a record may have a GUID. */
export function isSame(one: Registered, other: Registered): boolean {
  const [a, b] = [one, other].map(({ text, references, rules }) => JSON.stringify([text, references, rules]));
  return a === b;
}

/** As in ':.prod:'. Empty if the subject names none. */
function contextOf(subject: string): string {
  return /^:\.[^:]*:/.exec(subject)?.[0] ?? '';
}

function pathOf(subject: string): string {
  return `/subjects/${encodeURIComponent(subject)}`;
}

/** The answer's subject differs from the one that was `asked` if that is an alias, or was found in another context. */
function schemaIn(json: Record<string, unknown>, asked: string): Registered | undefined {
  const { schema: text, schemaType, references, subject, ruleSet } = json;
  const [type, list] = [schemaType ?? 'AVRO', references ?? []];
  if (typeof text !== 'string' || typeof type !== 'string' || !Array.isArray(list) || !list.every(isReference))
    return undefined;
  return {
    type,
    text,
    references: list,
    subject: typeof subject === 'string' ? subject : asked,
    rules: rulesIn(ruleSet),
  };
}

function idIn({ id }: Record<string, unknown>): number | undefined {
  return typeof id === 'number' && id === (id | 0) ? id : undefined;
}

function refused(what: string, { errorCode, message }: Refusal): SchemaRegistryError {
  const text = `The Schema Registry could not ${what} (${message}).`;
  if (NOT_FOUND.includes(errorCode)) return new SchemaRegistryError('SCHEMA_NOT_FOUND', text);
  if (errorCode === INVALID_SCHEMA) return new SchemaRegistryError('SCHEMA_INVALID', text);
  // Newer registries say 40901.
  if (String(errorCode).startsWith(String(ErrorCode.incompatible)))
    return new SchemaRegistryError('SCHEMA_INCOMPATIBLE', text);
  return new SchemaRegistryError('REGISTRY_REQUEST_REFUSED', errorCode === 404 ? `${text} Check the URL.` : text);
}
