/**
 * Bundles source into CommonJS chunks.
 *
 * - CommonJS is the only format that Jest loads without flags.
 * - They are a few chunks, since Node takes longer to load hundreds of modules than a consumer takes to join. What the
 *   source imports on first use stays apart.
 * - Rollup writes them, since its chunks export plain properties, where other bundlers put a getter on every hot path.
 * - Packages that users install stay outside. Any other is bundled, which is the way for one that is only an ES module.
 */
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join } from 'node:path';
import fromCommonJs from '@rollup/plugin-commonjs';
import json from '@rollup/plugin-json';
import { nodeResolve } from '@rollup/plugin-node-resolve';
import { rollup, type OutputChunk } from 'rollup';
import manifest from '../../package.json' with { type: 'json' };
import { workerName, type WorkerFolder } from '../../src/base/bundle/workers.js';
import { filesIn, ROOT } from './layout.js';
import { embeddedWorkers, toCommonJs, typeScript } from './plugins.js';

const INSTALLED = Object.keys({
  ...manifest.dependencies,
  ...manifest.optionalDependencies,
  ...manifest.peerDependencies,
});

export interface Chunks {
  /** By their path in dist/. */
  readonly files: Map<string, string | Uint8Array>;
  readonly chunks: readonly OutputChunk[];
  /** The files that went into them. */
  readonly inputs: string[];
}

/** `entries` has the source of each entry, by its name in `dist`. */
export async function chunksOf(
  dist: string,
  entries: Record<string, string>,
  workers: readonly WorkerFolder[],
): Promise<Chunks> {
  const bundle = await rollup({
    input: {
      ...entries,
      ...Object.fromEntries(
        workers.map((folder) => [`lib/${workerName(folder)}`, join(ROOT, 'src', folder, 'worker.ts')]),
      ),
    },
    external: (id) => isBuiltin(id) || INSTALLED.some((name) => `${id}/`.startsWith(`${name}/`)),
    treeshake: { moduleSideEffects: (id) => id.includes('node_modules') },
    plugins: [
      embeddedWorkers,
      typeScript,
      nodeResolve({ exportConditions: ['node'] }),
      fromCommonJs(),
      json(),
      toCommonJs,
    ],
    onwarn({ message, code, ids }) {
      if (code !== 'CIRCULAR_DEPENDENCY' || !ids?.[0]?.includes('node_modules')) throw new Error(message);
    },
  });
  const { output } = await bundle.generate({
    dir: dist,
    format: 'cjs',
    chunkFileNames: 'lib/[name]-[hash].js',
    sourcemap: true,
    generatedCode: { preset: 'es2015', symbols: false },
    dynamicImportInCjs: false,
    externalLiveBindings: false,
    hoistTransitiveImports: false,
    minifyInternalExports: false,
  });

  const files = new Map(output.map((file) => [file.fileName, file.type === 'chunk' ? file.code : file.source]));
  const chunks = output.filter((file) => file.type === 'chunk');
  // Plugins mark the modules that they make up with a zero byte.
  const inputs = chunks.flatMap(({ moduleIds }) => moduleIds).filter((id) => !id.startsWith('\0'));
  return { files, chunks, inputs };
}

/** Also removes what earlier builds left, which would be packed. */
export function writeFiles(dist: string, files: Chunks['files']): void {
  const othersParts = ['types', 'page', '.built-'].map((name) => join(dist, name));
  for (const path of filesIn(dist)) if (!othersParts.some((part) => path.startsWith(part))) rmSync(path);
  for (const [name, content] of files) {
    mkdirSync(dirname(join(dist, name)), { recursive: true });
    writeFileSync(join(dist, name), content);
  }
}
