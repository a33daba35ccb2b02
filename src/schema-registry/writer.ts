/** Finds the schema to write with, and its id. */
import { InvalidOptionError, KafkaError } from '../base/errors.js';
import { prefixOf, type SchemaId } from '../base/formats/schema-id.js';
import { isObject } from '../base/options.js';
import type { SerdeContext } from '../records/serde.js';
import { typeOf } from './avro/types.js';
import { SchemaRegistryError } from './errors.js';
import type { Encode, Format } from './format.js';
import { compiled, otherFormat, settingsFor, topicSubject, type SerdePlan } from './plan.js';
import { messagesOf, messageToWrite } from './protobuf/format.js';
import { checkWriteRules, type ContractRule } from './rules.js';
import { isSame, unlessDenied, type Registered, type Schema, type Version } from './schemas.js';
import { Mismatch } from './values.js';

/** `named` is the subject, unless that depends on the record's name. */
export async function writerOf(plan: SerdePlan, context: SerdeContext, named: string | undefined): Promise<Encode> {
  const { schemas, schema: given } = plan;
  const { autoRegister, schemaId, useLatestVersion, normalize, skipRules } = settingsFor(plan, context);
  // In Java's order: registering, an id, the latest version, and last a look-up.
  const mayRegister = autoRegister ?? given !== undefined;
  const fixed = schemaId === undefined || (given && mayRegister) ? undefined : await withId(plan, schemaId, named);
  const own = fixed ?? (useLatestVersion && !mayRegister ? undefined : given);
  // Another version may have the given schema's record at another place, or as a branch of a union.
  const name = given && (await compiled('The given schema', recordNameOf(plan, given, named ?? '')));
  const subject = named ?? subjectByName(plan, context, name ?? (fixed && (await nameOf(plan, fixed))));

  const latest = await (own ? unlessDenied(schemas.latest(subject)) : latestFor(plan, context, subject));
  await checkSubject(plan, context, subject, [...(fixed?.rules ?? []), ...(latest?.rules ?? [])]);
  const encoderOf = async (title: string, schema: Schema, home: string): Promise<Encode> =>
    compiled(title, formatFor(plan, title, schema).encoder(await schemas.resolve(schema, home), name));

  if (!own) {
    if (!latest) throw noSubject(subject);
    return writing(latest.id, subject, await encoderOf(`The latest schema of '${subject}'`, latest, latest.subject));
  }
  // First, so that a schema that cannot be used is not registered.
  const encode = await encoderOf(fixed ? `Schema ${fixed.id}` : 'The given schema', own, fixed?.subject ?? subject);
  if (fixed && !mayRegister) return writing(fixed.id, subject, encode);
  const { id, rules } = await schemas.idOf(subject, own, { mayRegister, normalize });
  // Older registries answer with the id alone.
  const stored = id === latest?.id ? latest : await unlessDenied(schemas.findById(id, subject));
  checkWriteRules(subject, [...rules, ...(stored?.rules ?? [])], skipRules);
  // Readers count messages in the registry's text, from which normalizing has removed the maps' entries.
  const isRewritten = stored?.type === 'PROTOBUF' && stored.text !== own.text;
  return writing(id, subject, isRewritten ? await encoderOf(`Schema ${id}`, stored, stored.subject) : encode);
}

/**
 * Bytes that go unchanged to the topic of `context` are written under the rules of its subject. `from` and `to` are
 * empty where the subject depends on the record's name.
 */
export async function passageOf(
  plan: SerdePlan,
  context: SerdeContext,
  id: SchemaId,
  from: string,
  to: string,
): Promise<{ isAlike: boolean }> {
  const { schemas } = plan;
  const subject = to || subjectByName(plan, context, await nameOf(plan, await schemas.byId(id, from)));
  await checkSubject(plan, context, subject, (await unlessDenied(schemas.latest(subject)))?.rules ?? []);
  return { isAlike: await isAlike(plan, id, from, to) };
}

/** A new version takes over the rules of the one before, and those of the subject's configuration. */
async function checkSubject(
  plan: SerdePlan,
  context: SerdeContext,
  subject: string,
  ofVersions: readonly ContractRule[],
): Promise<void> {
  const configured = await plan.schemas.configuredRules(subject);
  checkWriteRules(subject, [...ofVersions, ...configured], settingsFor(plan, context).skipRules);
}

/** Writes a key and reads it again, with the serde's schema or the subject's latest. Without either, it changes nothing. */
export async function normalizerOf(plan: SerdePlan, subject: string | undefined): Promise<(key: unknown) => unknown> {
  const { schemas } = plan;
  const latest = plan.schema || subject === undefined ? undefined : await schemas.latest(subject);
  const schema = plan.schema ?? latest;
  if (!schema) return (key) => key;
  const title = latest ? `The latest schema of '${latest.subject}'` : 'The given schema';
  const resolved = await schemas.resolve(schema, latest?.subject ?? subject ?? '');
  const format = formatFor(plan, title, schema);
  const [encode, decode] = await compiled(title, Promise.all([format.encoder(resolved), format.decoder(resolved)]));
  const write = explaining(latest ? `schema ${latest.id} of '${latest.subject}'` : 'the given schema', encode);
  return (key) => decode(Buffer.from(write(key)));
}

async function withId({ schemas }: SerdePlan, id: number, subject = ''): Promise<Registered & { readonly id: number }> {
  const schema = await schemas.findById(id, subject);
  if (schema) return { ...schema, id };
  throw new SchemaRegistryError('SCHEMA_NOT_FOUND', `The Schema Registry has no schema with the id ${id}.`);
}

function nameOf(plan: SerdePlan, schema: Registered): Promise<string | undefined> {
  return compiled("The registry's schema", recordNameOf(plan, schema, schema.subject));
}

function subjectByName(plan: SerdePlan, context: SerdeContext, name: string | undefined): string {
  const { subjectNameStrategy } = settingsFor(plan, context);
  if (name) return subjectNameStrategy === 'record' ? name : `${context.topic}-${name}`;
  throw new InvalidOptionError(
    `The subject name strategy '${String(subjectNameStrategy)}' needs a schema to write with, and one that has a name: ` +
      'an Avro record, a Protobuf message, or a JSON Schema with a title.',
  );
}

async function latestFor(plan: SerdePlan, { isKey }: SerdeContext, subject: string): Promise<Version | undefined> {
  const { schemas, schemaTopic } = plan;
  const own = await schemas.latest(subject);
  if (own || schemaTopic === undefined) return own;
  const other = await schemas.latest(topicSubject(schemaTopic, isKey));
  return other && (await isAlike(plan, other.id, other.subject, subject)) ? other : undefined;
}

/** Whether an id that was read under one subject stands for the same schema under another. */
async function isAlike({ schemas }: SerdePlan, id: SchemaId, subject: string, other: string): Promise<boolean> {
  const here = await schemas.byId(id, subject);
  // A user who may not ask could not write the record anew either.
  return (await unlessDenied(schemas.findById(id, other).then((there) => !!there && isSame(here, there)))) ?? true;
}

function formatFor(plan: SerdePlan, title: string, { type }: Schema): Format {
  const format = plan.formats.get(type);
  if (format) return format;
  throw new SchemaRegistryError('SCHEMA_INCOMPATIBLE', `${title} is ${otherFormat(type, plan)}.`);
}

function writing(id: number, subject: string, encode: Encode): Encode {
  const [prefix, write] = [prefixOf(id), explaining(`schema ${id} of '${subject}'`, encode)];
  return (value) => Buffer.concat([prefix, write(value)]);
}

function explaining(schema: string, encode: Encode): Encode {
  return (value) => {
    try {
      return encode(value);
    } catch (error) {
      const why = error instanceof Mismatch ? error.explain() : 'it is circular, too deep, or has no encoding';
      throw new KafkaError('SERIALIZATION_FAILED', `It does not fit ${schema}: ${why}.`);
    }
  };
}

function noSubject(subject: string): SchemaRegistryError {
  const message = `The Schema Registry has no subject '${subject}'. Register a schema there, or give one to write with.`;
  return new SchemaRegistryError('SCHEMA_NOT_FOUND', message);
}

/** The name that Java's subject name strategies give a schema, if it has one. */
async function recordNameOf(plan: SerdePlan, schema: Schema, subject: string): Promise<string | undefined> {
  const resolved = await plan.schemas.resolve(schema, subject);
  if (schema.type === 'PROTOBUF') return messageToWrite(await messagesOf(resolved), plan.message).message.fullName;
  if (schema.type === 'AVRO') {
    const { kind, name } = typeOf(resolved);
    return kind === 'record' ? name : undefined;
  }
  const json: unknown = JSON.parse(schema.text);
  return isObject(json) && typeof json.title === 'string' ? json.title : undefined;
}
