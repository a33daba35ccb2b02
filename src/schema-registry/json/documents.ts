/**
 * Rewrites a schema and its references into what Ajv takes. Ajv refuses ids that repeat, as generators write them, and
 * knows nothing of how the registry names a reference. So each `$ref` is resolved here, and the ids are dropped.
 */
import { unescape as unescaped } from 'node:querystring';
import { parseExactJson } from '../../base/formats/exact-json.js';
import { isObject } from '../../base/options.js';
import type { ResolvedSchema } from '../resolved-schema.js';
import { draftOf, modernize, type Draft, type Keywords } from './drafts.js';

const HOLD_VALUES = new Set(['const', 'enum', 'default', 'examples', 'dependentRequired']);
const HOLD_NAMES = new Set([
  'properties',
  'patternProperties',
  'dependencies',
  'dependentSchemas',
  'definitions',
  '$defs',
]);
/** Stands in for the address of a schema that has no id. */
const NO_BASE = 'registry:/schema/';
/** That of the schema itself, as against its references. */
export const OWN_KEY = 'schema';

export interface Document {
  /** What a rewritten `$ref` calls it. */
  readonly key: string;
  readonly schema: Keywords;
}

/** A schema, and the JSON pointer to it. */
interface Place {
  readonly document: Document;
  readonly pointer: string;
  readonly schema: Keywords;
}

/** The nearest schema around a place that has an id, or else the document. */
interface Resource extends Place {
  readonly uri: string;
}

export function documentsOf({ text, imports }: ResolvedSchema): { draft: Draft; documents: Document[] } {
  const own = { key: OWN_KEY, schema: parsed(text) };
  const draft = draftOf(own.schema) ?? 7;
  const index = new Index(draft);
  const { uri: base } = index.add(own, NO_BASE);
  const references = imports.map(({ name, text }, number) => {
    const document = { key: `reference-${number + 1}-${name.replace(/[^\w.]+/g, '-')}`, schema: parsed(text) };
    index.add(document, resolved(withoutFragment(name), base), name);
    return document;
  });
  index.rewriteRefs();
  return { draft, documents: [own, ...references] };
}

class Index {
  readonly #draft: Draft;
  readonly #byUri = new Map<string, Place>();
  readonly #byName = new Map<string, Place>();
  readonly #refs: { readonly schema: Keywords; readonly resource: Resource }[] = [];
  #anchors = 0;

  constructor(draft: Draft) {
    this.#draft = draft;
  }

  add(document: Document, uri: string, name?: string): Resource {
    const top = { document, pointer: '', schema: document.schema, uri };
    this.#note(uri, top);
    if (name !== undefined) this.#byName.set(pathOf(withoutFragment(name)), top);
    return this.#visit(top, top, draftOf(document.schema) ?? this.#draft);
  }

  /** One that leads nowhere stays, and fails the schema only if it is reached. */
  rewriteRefs(): void {
    for (const { schema, resource } of this.#refs) {
      const target = this.#find(String(schema.$ref), resource);
      if (!target) continue;
      const pointer = target.pointer.split('/').map(encodeURIComponent).join('/');
      schema.$ref = `${target.document.key}#${pointer}`;
    }
  }

  #visit(place: Place, around: Resource, draft: Draft): Resource {
    const { schema } = place;
    const isHidden = draft < 2019 && typeof schema.$ref === 'string' && place.pointer !== '';
    const ids = isHidden ? [] : [schema.$id, draft < 2019 && schema.id];
    const id = ids.find((each) => typeof each === 'string') ?? '';
    const resource = withoutFragment(id) ? { ...place, uri: resolved(withoutFragment(id), around.uri) } : around;
    if (resource !== around) this.#note(resource.uri, place);
    for (const anchor of [fragmentOf(id), schema.$anchor, schema.$dynamicAnchor])
      if (typeof anchor === 'string' && anchor) this.#note(`${resource.uri}#${anchor}`, place);
    if (typeof schema.$ref === 'string') this.#refs.push({ schema, resource });
    modernize(schema, draft, this.#draft);
    // Ajv follows these anchors itself, and wants no two of a name under one id.
    if (typeof schema.$dynamicAnchor === 'string' && place.pointer) schema.$id = `anchor-${this.#anchors++}`;

    const visit = (json: unknown, pointer: string): void => {
      if (Array.isArray(json)) json.forEach((each, index) => visit(each, `${pointer}/${index}`));
      else if (isObject(json)) this.#visit({ ...place, pointer, schema: json }, resource, draft);
    };
    // Under unknown keywords too, since a `$ref` may point there, as to OpenAPI's components.
    for (const [keyword, json] of Object.entries(schema)) {
      const pointer = `${place.pointer}/${escaped(keyword)}`;
      if (HOLD_NAMES.has(keyword) && isObject(json))
        for (const [name, each] of Object.entries(json)) visit(each, `${pointer}/${escaped(name)}`);
      else if (!HOLD_VALUES.has(keyword)) visit(json, pointer);
    }
    return resource;
  }

  #note(uri: string, place: Place): void {
    if (!this.#byUri.has(uri)) this.#byUri.set(uri, place);
  }

  #find(ref: string, resource: Resource): Pick<Place, 'document' | 'pointer'> | undefined {
    const [address, fragment] = [withoutFragment(ref), fragmentOf(ref)];
    const uri = resolved(address, resource.uri);
    const { document } = resource;
    // Java looks for a pointer from the top of the document, whatever id is around it.
    const starts = address ? [this.#at(address, uri)] : [resource, { document, pointer: '', schema: document.schema }];
    for (const start of starts) {
      if (start && holds(start.schema, fragment)) return { ...start, pointer: start.pointer + fragment };
      const uris = [...this.#byUri].filter(([, place]) => place.schema === start?.schema).map(([each]) => each);
      const anchored = uris.map((each) => this.#byUri.get(`${each}#${fragment}`)).find(Boolean);
      if (anchored) return anchored;
    }
    return undefined;
  }

  /** A reference's name is most often the `$ref` as it is written, and sometimes the end of its address. */
  #at(address: string, uri: string): Place | undefined {
    const exact = this.#byUri.get(uri) ?? this.#byName.get(pathOf(address));
    if (exact) return exact;
    const path = pathOf(uri);
    const names = [...this.#byName.keys()].filter((name) => path.endsWith(name) || name.endsWith(pathOf(address)));
    return this.#byName.get(names.sort((a, b) => b.length - a.length)[0] ?? '');
  }
}

function parsed(text: string): Keywords {
  const json = parseExactJson(text);
  if (isObject(json)) return json;
  if (typeof json === 'boolean') return json ? {} : { not: {} };
  throw new Error('it is neither an object nor a boolean');
}

function holds(schema: unknown, pointer: string): boolean {
  return (pointer === '' || pointer.startsWith('/')) && at(schema, pointer) !== undefined;
}

/** Follows a JSON pointer. */
export function at(json: unknown, pointer: string): unknown {
  const steps = pointer.split('/').slice(1);
  const names = steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  return names.reduce((holder, name) => (holder as Keywords | null | undefined)?.[name], json);
}

function escaped(name: string): string {
  return name.replaceAll('~', '~0').replaceAll('/', '~1');
}

/** Nothing can be relative to a URN, so what would be stays as it is. */
function resolved(address: string, base: string): string {
  return URL.canParse(address, base) ? new URL(address, base).href : address;
}

/** With one slash before it, so that only whole parts match. */
function pathOf(address: string): string {
  return `/${unescaped(address).replace(/^(\.*\/)+/, '')}`;
}

function withoutFragment(ref: string): string {
  return ref.replace(/#.*/s, '');
}

function fragmentOf(ref: string): string {
  return unescaped(ref.slice(withoutFragment(ref).length + 1)).replace(/^\/$/, '');
}
