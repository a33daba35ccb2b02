import { join } from 'node:path';
import { build, transform } from 'esbuild';
import type { Plugin } from 'rollup';
import { EMBEDDED_WORKERS } from '../../src/base/bundle/embedded-workers.js';
import { KAFKAJS, ROOT } from './layout.js';

const SOURCE = join(ROOT, 'src');

export const typeScript: Plugin = {
  name: 'typescript',
  resolveId(path, importer) {
    if (!importer || !path.startsWith('.') || ![SOURCE, KAFKAJS].some((own) => importer.startsWith(own))) return null;
    return join(importer, '..', path.replace(/\.js$/, '.ts'));
  },
  transform: (code, id) =>
    id.endsWith('.ts') ? transform(code, { loader: 'ts', target: 'node20', sourcefile: id, sourcemap: true }) : null,
};

/** What `import()` and `import.meta` become in CommonJS. */
export const toCommonJs: Plugin = {
  name: 'to-commonjs',
  renderDynamicImport({ targetModuleId }) {
    // A module that the user names may be an ES module, and is not for a bundler to find.
    if (targetModuleId === null) return { left: 'import(/* webpackIgnore: true */ ', right: ')' };
    if (!this.getModuleInfo(targetModuleId)?.isExternal) return null;
    // The `try` tells an application's bundler that the package may be absent.
    return {
      left: '(async () => { try { const loaded = require(',
      right: '); return { __proto__: loaded, default: loaded }; } catch (error) { throw error; } })()',
    };
  },
  resolveImportMeta(property, { moduleId }) {
    if (property !== 'filename')
      this.error(`${moduleId} uses import.meta, which fails in an application's bundle. Use base/bundle/location.ts.`);
    return "(typeof __filename === 'string' ? __filename : undefined)";
  },
};

/** Fills in base/bundle/embedded-workers.ts. */
export const embeddedWorkers: Plugin = {
  name: 'embedded-workers',
  async load(id) {
    if (id !== join(SOURCE, 'base/bundle/embedded-workers.ts')) return null;
    const texts = await Promise.all(
      Object.keys(EMBEDDED_WORKERS).map(async (folder) => [folder, await textOf(folder)]),
    );
    return `export const EMBEDDED_WORKERS = ${JSON.stringify(Object.fromEntries(texts))};`;
  },
};

async function textOf(folder: string): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [join(SOURCE, folder, 'worker.ts')],
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    minify: true,
    write: false,
  });
  return outputFiles.map(({ text }) => text).join('');
}
