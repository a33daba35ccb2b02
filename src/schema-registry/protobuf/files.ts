/** A schema's file and all that it imports, each parsed by itself: protobufjs would look for a name in any scope. */
import type protobuf from 'protobufjs';
import { messageOf } from '../../base/errors.js';
import type { ResolvedSchema } from '../resolved-schema.js';
import { builtIn } from './built-ins.js';
import { protoTextOf } from './descriptor.js';
import { SERVICE_TYPE, sourceOf } from './source.js';

export type Protobuf = typeof protobuf;
export type Declared = protobuf.Type | protobuf.Enum;

export interface File {
  /** 'proto2', 'proto3', or an edition such as '2023'. */
  readonly syntax: string;
  /** Those at its top, in order. */
  readonly messages: readonly protobuf.Type[];
  /** At any depth, by full name with a leading dot. */
  readonly types: ReadonlyMap<string, Declared>;
  /** The fields of its `extend` blocks. */
  readonly extensions: readonly protobuf.Field[];
  readonly imports: { readonly file: File; readonly isPublic: boolean }[];
}

export class Files {
  readonly all: File[] = [];
  readonly #library: Protobuf;
  readonly #schema: ResolvedSchema;
  readonly #byPath = new Map<string, File>();
  readonly #byRoot = new Map<protobuf.Root, File>();
  readonly #missing = new Set<string>();

  constructor(library: Protobuf, schema: ResolvedSchema) {
    this.#library = library;
    this.#schema = schema;
  }

  /** The messages that a record's indexes count. A file that has only an `import public` stands for the imported one. */
  async load(): Promise<readonly protobuf.Type[]> {
    const main = await this.#add(this.#schema.text);
    return [...exportedBy([main])].find(({ messages }) => messages.length > 0)?.messages ?? [];
  }

  fileOf(declared: protobuf.ReflectionObject): File {
    return this.#byRoot.get(declared.root) as File;
  }

  /** What a name means where a field is declared: the innermost scope that has it counts. */
  find(name: string, field: protobuf.FieldBase): Declared | undefined {
    const file = this.fileOf(field);
    const scopes = name.startsWith('.') ? [] : String(field.parent?.fullName).split('.');
    const fullNames = scopes.map((_, outwards) => [...scopes.slice(0, scopes.length - outwards), name].join('.'));
    const visible = [file, ...exportedBy(file.imports.map((each) => each.file))];
    // Types that only an imported file imports come second, so that they hide none of those.
    for (const files of [visible, this.all])
      for (const fullName of name.startsWith('.') ? [name] : fullNames)
        for (const { types } of files) if (types.has(fullName)) return types.get(fullName);
    return undefined;
  }

  typeOf(field: protobuf.FieldBase): Declared {
    const type = this.find(field.type === SERVICE_TYPE ? 'service' : field.type, field);
    if (type) return type;
    const hint = this.#missing.size > 0 ? `; it has no reference for ${[...this.#missing].join(', ')}` : '';
    throw new Error(`the type ${field.type} of ${field.fullName.slice(1)} is not defined${hint}`);
  }

  async #add(text: string, path?: string): Promise<File> {
    const { file, root, imports } = await parse(this.#library, text, path);
    this.all.push(file);
    this.#byRoot.set(root, file);
    if (path !== undefined) this.#byPath.set(path, file);
    for (const { path, isPublic } of imports) {
      const imported = this.#byPath.get(path) ?? (await this.#import(path));
      if (imported) file.imports.push({ file: imported, isPublic });
    }
    return file;
  }

  async #import(path: string): Promise<File | undefined> {
    const text = this.#schema.imports.find(({ name }) => name === path)?.text ?? (await builtIn(path));
    // A file that is not found may hold only options. If it holds a type that is used, `typeOf` says so.
    if (text === undefined) this.#missing.add(path);
    return text === undefined ? undefined : this.#add(text, path);
  }
}

export function messagesIn({ Type }: Protobuf, parent: protobuf.NamespaceBase): protobuf.Type[] {
  return parent.nestedArray.filter((nested) => nested instanceof Type);
}

/** These files, and those that they import publicly, to any depth. */
function exportedBy(files: readonly File[]): Set<File> {
  const exported = new Set(files);
  for (const { imports } of exported) for (const { file, isPublic } of imports) if (isPublic) exported.add(file);
  return exported;
}

async function parse(library: Protobuf, original: string, path: string | undefined) {
  try {
    const { syntax, imports, text } = sourceOf(await protoTextOf(library, original));
    const { root, package: packageName } = library.parse(text, { keepCase: true });
    const top = packageName ? root.define(packageName) : root;
    const declared = new Set(top.nestedArray);
    for (const each of declared) if (each instanceof library.Type) each.nestedArray.forEach((it) => declared.add(it));
    const types = [...declared].filter((each) => each instanceof library.Type || each instanceof library.Enum);
    const file: File = {
      syntax,
      messages: messagesIn(library, top),
      types: new Map(types.map((type) => [type.fullName, type])),
      extensions: [...declared].filter((each) => each instanceof library.Field),
      imports: [],
    };
    return { file, root, imports };
  } catch (cause) {
    throw path === undefined ? cause : new Error(`in ${path}: ${messageOf(cause)}`, { cause });
  }
}
