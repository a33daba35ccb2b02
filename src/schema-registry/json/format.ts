import type { Ajv, Options, ValidateFunction } from 'ajv';
import { parseExactJson, stringifyExactJson } from '../../base/formats/exact-json.js';
import { flawText, jsonFlawOf } from '../../records/flaws.js';
import { textOf } from '../../records/text.js';
import { badRecord, missingLibrary } from '../errors.js';
import type { Format } from '../format.js';
import type { ResolvedSchema } from '../resolved-schema.js';
import { Mismatch } from '../values.js';
import { at, documentsOf, OWN_KEY, type Document } from './documents.js';
import { DRAFT_URIS, type Draft } from './drafts.js';
import { useExactKeywords } from './keywords.js';
import { patternOf } from './patterns.js';

/** Says what is wrong with this JSON, if anything. */
type Validate = (text: string) => string | undefined;

export function jsonSchemaFormat(validateOnRead = false): Format {
  return {
    async decoder(schema) {
      const validate = validateOnRead ? await validatorOf(schema) : undefined;
      const decode = (payload: Buffer): unknown => {
        // Java's reader passes over a byte-order mark, which .NET's writers may leave.
        const text = textOf(payload)?.replace(/^\uFEFF/, '');
        if (text === undefined) throw badRecord('It is not UTF-8, as JSON must be.');
        const problem = validate?.(text);
        if (problem) throw badRecord(`It ${problem}.`);
        return parseExactJson(text);
      };
      return Object.assign(decode, { typeOf: () => schema });
    },
    async encoder(schema) {
      const validate = await validatorOf(schema);
      return (value) => {
        // The text is what is checked: in it, a Date is a string and NaN is null.
        const text = stringifyExactJson(value);
        const problem = validate(text);
        if (problem) throw new Mismatch(problem);
        const flaw = jsonFlawOf(value, { hasBigint: false });
        if (flaw) throw new Mismatch(`has ${flawText(flaw)}, which JSON cannot hold`);
        return Buffer.from(text);
      };
    },
  };
}

async function validatorOf(schema: ResolvedSchema): Promise<Validate> {
  const { draft, documents } = documentsOf(schema);
  const ajv = new (await ajvFor(draft))({
    // The registry has accepted the schema, with whatever keywords of its own.
    strict: false,
    validateSchema: false,
    validateFormats: false,
    logger: false,
    ownProperties: true,
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- Ajv has no other way to follow the drafts before 2019.
    ignoreKeywordsWithRef: draft < 2019,
    code: { regExp: Object.assign((pattern: string) => patternOf(pattern), { code: 'patternOf' }) },
  });
  ajv.removeKeyword('id');
  let current: { readonly json: string; exact?: unknown } | undefined;
  useExactKeywords(ajv, (pointer) => current && at((current.exact ??= parseExactJson(current.json)), pointer));
  const validate = compiled(ajv, documents);
  return (json) => {
    current = { json };
    const isValid = validate(JSON.parse(json));
    current = undefined;
    if (isValid) return undefined;
    // The path into the value may hold a map's keys, so the path into the schema is given.
    const { schemaPath, message } = validate.errors?.at(-1) ?? {};
    return `breaks the rule at ${withoutOwnKey(String(schemaPath))} (${String(message)})`;
  };
}

function compiled(ajv: Ajv, documents: readonly Document[]): ValidateFunction {
  for (const { key, schema } of documents) ajv.addSchema(schema, key);
  // A field that holds a schema refers to its draft, and each Ajv has only its own.
  for (const uri of DRAFT_URIS) if (!ajv.schemas[uri]) ajv.addSchema({ type: ['object', 'boolean'] }, uri);
  try {
    return ajv.getSchema(OWN_KEY) as ValidateFunction;
  } catch (cause) {
    // A `$ref` is never fetched.
    const { missingRef } = cause as { missingRef?: string };
    if (missingRef === undefined) throw cause;
    throw new Error(`the $ref '${withoutOwnKey(missingRef)}' is not in it, and not among its references`, {
      cause,
    });
  }
}

function withoutOwnKey(ref: string): string {
  return ref.startsWith(`${OWN_KEY}#`) ? ref.slice(OWN_KEY.length) : ref;
}

async function ajvFor(draft: Draft): Promise<new (options: Options) => Ajv> {
  const missing = missingLibrary('ajv', 'JSON Schema');
  if (draft === 2020) return (await import('ajv/dist/2020.js').catch(missing)).Ajv2020;
  if (draft === 2019) return (await import('ajv/dist/2019.js').catch(missing)).Ajv2019;
  return (await import('ajv/dist/ajv.js').catch(missing)).Ajv;
}
