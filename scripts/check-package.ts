/**
 * Installs the package outside the checkout, as a user would, and runs the programs of installed/ against it.
 * `--runtimes` adds Bun and Deno.
 */
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };
import { startBroker } from '../src/testing.js';
import { ROOT } from './build/layout.js';
import { runAsync } from './run.js';

const TIMEOUT_MS = 600_000;
const NODE = process.execPath;
/** What a NestJS project has. Its TypeScript is older than ours, and still has the node10 resolution. */
const TOOLS = ['jest@30.5.2', 'ts-jest@29.4.15', 'typescript@5.9.3', 'webpack@5.114.5', 'webpack-node-externals@3.0.0'];
const PEERS = ['avsc', 'ajv', 'protobufjs', 'hyparquet', 'hyparquet-writer', 'pg', 'pg-copy-streams'] as const;
const RUNTIMES = ['bun@1.5.0', 'deno@2.9.6'];
/** As docs/installing.md lists them. */
const NATIVE = ['lz4-napi', 'snappy', '@foxglove/wasm-zstd', '@node-rs/crc32', 'lmdb'];
const STRICTLY = ['--noEmit', '--strict', '--target', 'es2022', '--types', 'node'];
/** Bun and Deno would otherwise report to their makers, or ask them for updates. */
const OFFLINE = { DO_NOT_TRACK: '1', DENO_NO_UPDATE_CHECK: '1' };

const { runtimes } = parseArgs({ options: { runtimes: { type: 'boolean' } } }).values;
const scratch = mkdtempSync(join(tmpdir(), 'drover-package-'));
const project = newProject('tarball');
/** No node_modules can be reached from here, so a bundle in it has only itself. */
const apart = join(scratch, 'bundles');
const broker = await startBroker();

try {
  await all([fromTarball(), fromGit()]);
  // These have short sessions, so they wait until the compilers have left the cores.
  await checkHeartbeats();
} finally {
  await broker.close();
  rmSync(scratch, { recursive: true, force: true });
}

async function fromTarball(): Promise<void> {
  await runAsync('npm', ['pack', '--pack-destination', scratch], { cwd: ROOT });
  const tarball = readdirSync(scratch).find((name) => name.endsWith('.tgz'));
  assert(tarball, 'npm pack wrote no tarball.');
  await install('a tarball', [join(scratch, tarball), `@types/node@${manifest.devDependencies['@types/node']}`]);
  await check('the main entry loads no codec, HTTP server or store', [NODE, 'light-import.mjs']);
  await check('import: a round trip in every codec', [NODE, 'round-trip.mjs']);
  await check('handlers on threads', [NODE, 'threads.mjs', broker.brokers.join()]);
  await check('state across runs, from Streams and drover aggregate', [NODE, 'streams.mjs']);
  await check('the lag page, from serveLag and drover demo --serve', [NODE, 'lag-page.mjs']);
  await check('a mirror between two brokers', [NODE, 'mirror.mjs']);
  await check('require: the same one copy as import', [NODE, 'require.cjs']);
  await check("a format's library that is missing is named", [NODE, 'schema-registry.mjs']);
  await check("a sink's library that is missing is named", [NODE, 'sinks.mjs']);
  const drover = join(project, 'node_modules/.bin/drover');
  assert.equal((await check('drover --version', [drover, '--version'])).trim(), manifest.version);
  assert.notEqual(await check('drover demo', [drover, 'demo']), '');
  const tsc = [NODE, createRequire(import.meta.url).resolve('typescript/bin/tsc'), '--ignoreConfig', ...STRICTLY];
  await check('types under nodenext', [...tsc, '--module', 'nodenext', 'types.mts', 'types.cts']);
  await bundleWithEsbuild();

  const formats = PEERS.map((name) => `${name}@${manifest.peerDependencies[name]}`);
  await install('the optional peers, Jest and webpack', [...formats, ...TOOLS]);
  await check('Avro, JSON Schema and Protobuf', [NODE, 'schema-registry.mjs', 'installed']);
  await check('drover sink delta, and the PostgreSQL sink', [NODE, 'sinks.mjs', 'installed']);
  await check('Jest', ['node_modules/.bin/jest', 'plain']);
  await check('ts-jest, and types under node10', ['node_modules/.bin/jest', '--preset', 'ts-jest', 'typed']);
  const olderTsc = ['node_modules/.bin/tsc', ...STRICTLY, '--skipLibCheck'];
  await check('types under node16', [...olderTsc, '--module', 'node16', 'types.mts', 'types.cts']);
  await check('types under bundler', [...olderTsc, '--module', 'esnext', '--moduleResolution', 'bundler', 'types.mts']);
  await check('webpack bundles it without a warning', [NODE, 'bundled/run-webpack.cjs', apart, ...NATIVE]);
}

/** Git holds no dist/, so the `prepare` script has to run. It builds the last commit, not the working tree. */
async function fromGit(): Promise<void> {
  const cwd = newProject('git');
  await check('installs from git', ['npm', 'install', '--no-audit', `git+${pathToFileURL(ROOT).href}`], cwd);
  await check('from git: a round trip in every codec', [NODE, 'round-trip.mjs'], cwd);
}

async function bundleWithEsbuild(): Promise<void> {
  for (const [format, name] of [
    ['esm', 'esbuild.mjs'],
    ['cjs', 'esbuild.cjs'],
  ] as const) {
    const { warnings } = await build({
      entryPoints: [join(project, 'bundled/blocked-loop.mjs')],
      outfile: join(apart, name),
      bundle: true,
      minify: true,
      platform: 'node',
      format,
      external: NATIVE,
    });
    assert.deepEqual(warnings, []);
  }
  const outfile = join(apart, 'threads.mjs');
  const entryPoints = [join(project, 'threads.mjs')];
  await build({ entryPoints, outfile, bundle: true, minify: true, platform: 'node', format: 'esm', external: NATIVE });
  await check('handlers on threads, from a bundle', [NODE, outfile, broker.brokers.join()]);
}

async function checkHeartbeats(): Promise<void> {
  const programs: Record<string, string[]> = {
    'esbuild to ESM': [NODE, join(apart, 'esbuild.mjs')],
    'esbuild to CommonJS': [NODE, join(apart, 'esbuild.cjs')],
    'webpack with Drover inside': [NODE, join(apart, 'webpack.cjs')],
    'webpack with Drover left out': [NODE, 'bundled/webpack.cjs'],
  };
  if (runtimes) {
    await check('installs Bun and Deno', ['npm', 'install', '--no-audit', ...RUNTIMES]);
    const commands = { Bun: ['node_modules/.bin/bun'], Deno: ['node_modules/.bin/deno', 'run', '--allow-all'] };
    for (const [name, command] of Object.entries(commands)) {
      await check(`${name}: a round trip in every codec`, [...command, 'round-trip.mjs']);
      programs[name] = [...command, 'bundled/blocked-loop.mjs'];
    }
  }
  await all(
    Object.entries(programs).map(([name, command]) =>
      check(`${name}: heartbeats under a blocked event loop`, [...command, broker.brokers.join()]),
    ),
  );
}

function newProject(name: string): string {
  const folder = join(scratch, name);
  mkdirSync(folder);
  cpSync(join(import.meta.dirname, 'installed'), folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), '{ "private": true }');
  const compilerOptions = { module: 'commonjs', target: 'es2021', strict: true, esModuleInterop: true };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  return folder;
}

function install(what: string, packages: readonly string[]): Promise<string> {
  return check(`installs ${what}`, ['npm', 'install', '--no-audit', '--ignore-scripts', ...packages]);
}

/** A program passes by exiting, of its own accord, with 0. */
async function check(title: string, [program = '', ...args]: readonly string[], cwd = project): Promise<string> {
  const env = { ...process.env, ...OFFLINE };
  const output = await runAsync(program, args, { cwd, env, timeout: TIMEOUT_MS, killSignal: 'SIGKILL' });
  console.log(`ok  [${Math.round(process.uptime())} s] ${title}`);
  return output;
}

/** Lets every check end before the first failure is thrown, so that no process outlives its folder. */
async function all(checks: readonly Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(checks);
  await Promise.all(checks);
}
