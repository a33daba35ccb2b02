/** Readers run as plain JavaScript, so that no loader counts towards their CPU, memory or start-up. */
import { join } from 'node:path';
import { build, type BuildOptions, type Plugin } from 'esbuild';

const READERS = join(import.meta.dirname, 'readers');

const options: BuildOptions = {
  outdir: join(import.meta.dirname, 'dist'),
  // The limits use parts of src/ that the package does not export. Drover's own readers run the build.
  bundle: true,
  packages: 'external',
  external: ['../../dist/*'],
  platform: 'node',
  format: 'esm',
  target: `node${process.versions.node}`,
};

/** Does what the alias in a user's package.json does. */
const dropIn: Plugin = {
  name: 'drop-in',
  setup(bundler) {
    bundler.onResolve({ filter: /^kafkajs$/ }, () => ({ path: '../../packages/kafkajs/index.js', external: true }));
  },
};

await build({ ...options, entryPoints: [join(READERS, '*.ts')] });
await build({ ...options, entryPoints: [join(import.meta.dirname, 'postgres/*-postgres.ts')] });
await build({ ...options, entryPoints: [join(import.meta.dirname, 'delta/drover-delta.ts')] });
await build({ ...options, entryPoints: [join(import.meta.dirname, 'share/drover-share.ts')] });
await build({
  ...options,
  entryPoints: ['', '-each', '-writer'].map((kind) => ({
    in: join(READERS, `kafkajs${kind}.ts`),
    out: `drop-in${kind}`,
  })),
  plugins: [dropIn],
});
