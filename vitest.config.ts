import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { defineConfig, mergeConfig } from 'vitest/config';

/** What holds for both this run and the one against Apache Kafka. */
export const common = defineConfig({
  // Node 20 has no `await using`; this target compiles it away.
  oxc: { target: 'node20' },
  resolve: {
    alias: [
      { find: /^drover-kafka$/, replacement: join(import.meta.dirname, 'src/index.ts') },
      { find: /^drover-kafka\/(.+)$/, replacement: join(import.meta.dirname, 'src/$1.ts') },
    ],
  },
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 20 } },
    restoreMocks: true,
  },
});

/** Test files by their folder under test/. Unlike a glob, a name that matches no file is an error. */
export function testFiles(namesByFolder: Record<string, string[]>): string[] {
  const files = Object.entries(namesByFolder).flatMap(([folder, names]) =>
    names.map((name) => `test/${folder}/${name}.test.ts`),
  );
  const missing = files.find((file) => !existsSync(join(import.meta.dirname, file)));
  if (missing) throw new Error(`A vitest config lists ${missing}, which does not exist.`);
  return files;
}

/** These replace modules or the clock, or watch modules load, so each needs a process of its own. */
const isolated = ['test/base/**/*.test.ts', ...testFiles({ network: ['connection'], records: ['loading'] })];

/** These start many processes, wait out sessions or search at length. `npm run test:slow` runs them. */
const slowBehaviour = [
  'test/behaviour/{cli,examples}/*.test.ts',
  ...testFiles({
    'behaviour/bridge': ['generated'],
    'behaviour/client': ['bundled'],
    'behaviour/consumer': ['closing'],
    'behaviour/fetch': ['decompression-thread', 'outages'],
    'behaviour/group': ['heartbeats', 'rolling-restart', 'static-members'],
    'behaviour/mirror': ['copying', 'faults', 'groups', 'stopping'],
    'behaviour/processing': ['slow-work'],
    'behaviour/processing/threads': ['crashes', 'modules'],
    'behaviour/share': ['locks', 'last-delivery'],
    'behaviour/streams': ['event-time', 'faults', 'instances', 'processes', 'reset', 'runtime', 'topic-choice'],
    'behaviour/transactions': ['producer-faults'],
  }),
];
const slow = testFiles({
  assignors: ['properties'],
  cli: ['usage', 'demo-serve'],
  consumer: ['types'],
  group: ['simulation'],
  producer: ['partition-queue'],
});

function project(name: string, include: string[], exclude: string[], isolate = false) {
  // Loading the library anew for each file would cost more than most files' tests.
  return mergeConfig(common, { test: { name, include, exclude, isolate } });
}

export default defineConfig({
  test: {
    globalSetup: 'test/support/setup/emit.ts',
    // Tests mostly wait, so one worker a core would leave the cores idle.
    maxWorkers: 4,
    projects: [
      project(
        'quick',
        ['test/**/*.test.ts'],
        ['test/{interop,cluster,page}/**', ...isolated, ...slow, ...slowBehaviour],
      ),
      project('isolated', isolated, [], true),
      project('slow', slow, []),
      project('slow-behaviour', slowBehaviour, []),
      // These need Chromium. Each file starts its own, and closes it.
      project('page', ['test/page/**/*.test.ts'], [], true),
    ],
  },
});
