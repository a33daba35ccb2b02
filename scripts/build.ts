/**
 * Builds dist/. A part whose inputs have not changed is skipped, so every script that needs a build can ask for one.
 * `--no-types` leaves out the type check and the declarations, so that work in progress can be run.
 * `--kafkajs` builds packages/kafkajs/dist/ instead.
 */
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parseArgs } from 'node:util';
import { DIST, filesIn, KAFKAJS, ROOT } from './build/layout.js';

const { values: flags } = parseArgs({ options: { 'no-types': { type: 'boolean' }, kafkajs: { type: 'boolean' } } });
const inputs = hashOfInputs();

if (flags.kafkajs) {
  await unlessBuilt(join(KAFKAJS, 'dist'), 'code', async () => (await import('./build/kafkajs.js')).buildKafkaJS());
} else {
  await Promise.all([
    flags['no-types'] || unlessBuilt(DIST, 'types', async () => (await import('./build/types.js')).buildTypes()),
    unlessBuilt(DIST, 'code', buildCode),
  ]);
}

async function buildCode(): Promise<void> {
  const [{ buildLibrary }, { buildPage }, { writeLicenses }] = await Promise.all([
    import('./build/library.js'),
    import('./build/page.js'),
    import('./build/licenses.js'),
  ]);
  writeLicenses(DIST, (await Promise.all([buildLibrary(), buildPage()])).flat());
}

async function unlessBuilt(dist: string, part: string, build: () => Promise<void>): Promise<void> {
  const stamp = join(dist, `.built-${part}`);
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === inputs) return;
  rmSync(stamp, { force: true });
  await build();
  writeFileSync(stamp, inputs);
}

function hashOfInputs(): string {
  const hash = createHash('sha256');
  const named = ['src', 'scripts/build', 'scripts/build.ts', 'package.json', 'package-lock.json'];
  if (flags.kafkajs) named.push('packages/kafkajs/lib');
  for (const path of [...named, 'tsconfig.json', 'tsconfig.build.json'].map((name) => join(ROOT, name))) {
    for (const file of statSync(path).isDirectory() ? filesIn(path) : [path])
      hash.update(`${relative(ROOT, file)}\0`).update(readFileSync(file));
  }
  return hash.digest('hex');
}
