/** Loads the user's module, on its thread. */
import { createRequire } from 'node:module';
import { isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import { checkValue, isObject } from '../../base/options.js';
import { serdeRule, type Serde } from '../../records/serde.js';
import type { OpenTelemetryApi } from '../../tracing/open-telemetry.js';
import { openTelemetryRule } from '../../tracing/telemetry.js';
import type { Handler } from '../driver.js';

export interface HandlerModule {
  readonly handler: Handler;
  readonly key: Serde<unknown> | undefined;
  readonly value: Serde<unknown> | undefined;
  readonly openTelemetry: OpenTelemetryApi | undefined;
}

const RULES = { key: serdeRule, value: serdeRule, openTelemetry: openTelemetryRule };
/** As in `--import tsx`, or in the paths that the `tsx` command passes to Node. */
const TSX_FLAG = /(^|=)tsx(\/esm)?$|[\\/]tsx[\\/]dist[\\/]/;

export async function loadHandlerModule(url: string): Promise<HandlerModule> {
  await registerTsx(url);
  const namespace = (await import(url)) as Record<string, unknown>;
  // The default of a CommonJS module is its `module.exports`: the handler itself, or what a compiler made of the exports.
  const inner: Record<string, unknown> = Object(namespace.default) as Record<string, unknown>;
  const handler = isObject(namespace.default) ? inner.default : namespace.default;
  if (typeof handler !== 'function')
    throw new Error('It has no default export that is a function. Write: export default (record, context) => { ... }');
  const exported = (name: keyof typeof RULES): unknown => {
    const found = namespace[name] ?? inner[name];
    if (found !== undefined) checkValue(`Its export '${name}'`, found, RULES[name]);
    return found;
  };
  return {
    handler,
    key: exported('key'),
    value: exported('value'),
    openTelemetry: exported('openTelemetry'),
  } as HandlerModule;
}

/** A thread inherits the flags that load tsx, but on Node 20 tsx then hooks only into the main thread. */
async function registerTsx(moduleUrl: string): Promise<void> {
  const flags = [...process.execArgv, ...(process.env.NODE_OPTIONS?.split(' ') ?? [])];
  const flag = flags.find((each) => TSX_FLAG.test(each))?.replace(/^--[\w-]+=/, '');
  if (flag === undefined) return;
  const load = createRequire(isAbsolute(flag) || flag.startsWith('file:') ? flag : moduleUrl);
  // The CommonJS build of this one does not find its own hooks.
  const esmApi = pathToFileURL(load.resolve('tsx/esm/api').replace(/\.cjs$/, '.mjs')).href;
  for (const api of [load('tsx/cjs/api'), await import(esmApi)]) (api as { register(): void }).register();
}
