/** Finds how to read the records that have one schema id. */
import { KafkaError } from '../base/errors.js';
import type { SchemaId } from '../base/formats/schema-id.js';
import { avroFormat } from './avro/format.js';
import { badRecord } from './errors.js';
import type { Decode, Format } from './format.js';
import { compiled, formatName, otherFormat, type SerdePlan } from './plan.js';
import { checkMigrations, checkReadRules } from './rules.js';
import { isSame, type Registered } from './schemas.js';
import type { SerdeSettings } from './serde-options.js';

export async function readerOf(
  plan: SerdePlan,
  settings: SerdeSettings,
  id: SchemaId,
  subject: string,
): Promise<Decode> {
  const { schemas } = plan;
  const schema = await schemas.byId(id, subject);
  const own = plan.formats.get(schema.type);
  if (!own) {
    return () => {
      throw badRecord(`Its schema, ${id}, is ${otherFormat(schema.type, plan)}.`);
    };
  }
  checkReadRules(`Schema ${id}`, schema.rules, settings.skipRules);
  const format =
    (settings.useLatestVersion && (await formatOfLatest(plan, settings, schema, subject || schema.subject))) || own;
  const decode = await compiled(`Schema ${id}`, format.decoder(await schemas.resolve(schema, schema.subject)));
  const read = (payload: Buffer): unknown => {
    try {
      return decode(payload);
    } catch (error) {
      if (error instanceof KafkaError) throw error;
      throw badRecord(`It is cut short, or is not the ${formatName(schema.type)} data of its schema, ${id}.`);
    }
  };
  return Object.assign(read, { typeOf: decode.typeOf });
}

/** Undefined where records are read as they were written. Only Avro has rules for reading one schema as another. */
async function formatOfLatest(
  { schemas, avroShape }: SerdePlan,
  { skipRules }: SerdeSettings,
  written: Registered,
  subject: string,
): Promise<Format | undefined> {
  const latest = subject ? await schemas.latest(subject) : undefined;
  if (!latest) return undefined;
  checkReadRules(`Schema ${latest.id}`, latest.rules, skipRules);
  for (let number = latest.version; number > 0; number--) {
    const version = number === latest.version ? latest : await schemas.version(latest.subject, number);
    if (version && isSame(version, written)) break;
    checkMigrations(`Version ${number} of '${latest.subject}'`, version?.rules ?? [], skipRules);
  }
  if (written.type !== 'AVRO' || latest.type !== 'AVRO' || isSame(latest, written)) return undefined;
  return avroShape && avroFormat(avroShape, () => schemas.resolve(latest, latest.subject));
}
