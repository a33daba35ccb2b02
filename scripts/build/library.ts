/**
 * Builds the one copy of Drover's code: the entry points, the workers and their shared chunks in dist/lib/, and the
 * command's entry in dist/bin/. `import` gets it through a file of re-exports.
 */
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import { WORKERS } from '../../src/base/bundle/workers.js';
import { chunksOf, writeFiles } from './chunks.js';
import { DIST, ENTRY_POINTS, ROOT } from './layout.js';

const PROVIDE_REQUIRE = `// In a bundle that is an ES module, esbuild looks for a global \`require\` to load Node's own modules with.
// Anywhere else, this file has kept its name or has no URL, and does nothing.
import { createRequire } from 'node:module';

if (import.meta.url && !import.meta.url.includes('/provide-require.mjs')) {
  globalThis.require ??= createRequire(import.meta.url);
}
`;

/** Returns the files that went into the build. */
export async function buildLibrary(): Promise<string[]> {
  const source = (name: string): string => join(ROOT, 'src', `${name}.ts`);
  const entries = Object.fromEntries(ENTRY_POINTS.map((name) => [`lib/${name}`, source(name)]));
  const { files, chunks, inputs } = await chunksOf(DIST, { 'bin/drover': source('cli/main'), ...entries }, WORKERS);
  files.set('package.json', '{ "type": "commonjs" }\n');
  files.set('lib/provide-require.mjs', PROVIDE_REQUIRE);
  for (const { fileName, exports } of chunks) {
    const name = ENTRY_POINTS.find((entry) => fileName === `lib/${entry}.js`);
    if (!name) continue;
    const reExports = `export { ${exports.join(', ')} } from './${name}.js';`;
    files.set(`lib/${name}.mjs`, `import './provide-require.mjs';\n${reExports}\n`);
    for (const type of ['d.ts', 'd.mts']) files.set(`lib/${name}.${type}`, `export * from '../types/${name}.js';\n`);
  }
  writeFiles(DIST, files);
  chmodSync(join(ROOT, manifest.bin.drover), 0o755);
  return inputs;
}
