import { isUtf8 } from 'node:buffer';
import { TrieRouter } from 'hono/router/trie-router';
import { ifReadable } from '../../base/errors.js';
import { parseExactJson, stringifyExactJson } from '../../base/formats/exact-json.js';
import type { BridgeSettings } from '../options.js';
import { checkCredentials } from './access.js';
import type { Exchange } from './exchange.js';
import { Refusal } from './refusal.js';
import { isBodyRequired, mediaTypeOf, type Call, type Route } from './route.js';
import { validated } from './schema.js';

type PathParameters = Readonly<Record<string, string | number>>;

/** Finds a request's route, validates the request by it, and sends what it returns. */
export class Router {
  readonly #paths = new TrieRouter<Route>();
  readonly #settings: BridgeSettings;

  constructor(routes: readonly Route[], settings: BridgeSettings) {
    this.#settings = settings;
    for (const route of routes) this.#paths.add('ALL', route.path.replace(/\{(\w+)}/g, ':$1'), route);
  }

  async answer(exchange: Exchange): Promise<void> {
    const { method, url = '', headers } = exchange.request;
    const [, path = '', query] = /^([^?]*)\??(.*)$/s.exec(url) ?? [];
    const [matches] = this.#paths.match('ALL', path.replace(/(?<=.)\/$/, ''));
    const [route, inPath = {}] = matches.find(([candidate]) => candidate.method === method) ?? [];
    if (!route?.isProbe) checkCredentials(headers, this.#settings);
    if (matches.length === 0) throw new Refusal(404, 'There is no such route. /openapi lists them.');
    if (!route) {
      const allowed = matches.map(([candidate]) => candidate.method).join(', ');
      exchange.response.setHeader('allow', allowed);
      throw new Refusal(405, `This route takes ${allowed}.`);
    }
    const parameters = parametersOf(route, inPath, new URLSearchParams(query));
    const result = await route.handle({ parameters, ...(await bodyOf(route, exchange)), exchange });
    if (exchange.response.headersSent) return;
    if (result === undefined) return void exchange.send(route.emptyStatus ?? 204);
    const [type] = Object.keys(route.result ?? {});
    await exchange.send(200, type, typeof result === 'string' ? result : stringifyExactJson(result));
  }
}

function parametersOf(
  { parameters = {} }: Route,
  inPath: PathParameters,
  query: URLSearchParams,
): Record<string, unknown> {
  const values: Record<string, unknown> = {};
  for (const [name, schema] of Object.entries(parameters)) {
    const encoded = inPath[name];
    const text = encoded === undefined ? query.get(name) : ifReadable(() => decodeURIComponent(String(encoded)));
    const isParsed = typeof text === 'string' && schema.json.type !== 'string';
    const value = isParsed ? (ifReadable(() => parseExactJson(text)) ?? text) : (text ?? undefined);
    values[name] = validated(schema, value, name);
  }
  return values;
}

async function bodyOf(route: Route, exchange: Exchange): Promise<Pick<Call<never, unknown>, 'body' | 'text' | 'type'>> {
  const bytes = route.body && (await exchange.readBody());
  if (!bytes || (bytes.length === 0 && !isBodyRequired(route))) return { body: {}, text: '', type: '' };
  const schemas = route.body ?? {};
  const type = mediaTypeOf(exchange.request.headers['content-type'] ?? '');
  const schema = Object.hasOwn(schemas, type) ? schemas[type] : undefined;
  if (!schema) throw new Refusal(400, `The Content-Type must be ${Object.keys(schemas).join(' or ')}.`);
  const text = bytes.toString();
  // The parser's own message would quote the body.
  const parsed = isUtf8(bytes) ? ifReadable(() => parseExactJson(text)) : undefined;
  if (parsed === undefined)
    throw new Refusal(400, 'The body must be JSON in UTF-8, with no integer over 1,000 digits.');
  return { body: validated(schema, parsed, 'body'), text, type };
}
