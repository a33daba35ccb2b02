import { defineConfig, mergeConfig } from 'vitest/config';
import { NEWEST } from './scripts/kafka/releases.js';
import { release } from './test/support/setup/release.js';
import { common, testFiles } from './vitest.config.js';

/** An older broker gets the behaviour tests alone: the others compare with the newest one, or start their own. */
const isNewest = release === NEWEST;

/** These start many JVMs, clusters or processes, and rarely break. CI leaves them to `npm run test:all`. */
const nightly = testFiles({
  interop: [
    'assignors',
    'console-tools',
    'embedded-broker-peers',
    'groups-tool',
    'lag-dashboard',
    'mixed-groups',
    'processing-members',
    'share-consumer',
    'share-tools',
    'streams-crashes',
    'streams-properties',
    'streams-steps',
    'streams-tables',
  ],
  'interop/delta': ['rebalances', 's3', 's3-faults', 'spark'],
  'interop/postgres': ['faults'],
  cluster: ['admin-tools', 'reassignments', 'launcher', 'lag', 'lag-page', 'mirror', 'streams-guarantee'],
  'behaviour/cli': ['dead-letters', 'mirror', 'stuck-group', 'walkthrough'],
  'behaviour/bridge': ['generated'],
  'behaviour/client': ['bundled'],
  'behaviour/examples': ['offsets-in-database', 'package-notifier', 'state-over-http', 'streams'],
  'behaviour/fetch': ['decompression-thread'],
  'behaviour/group': ['rolling-restart'],
  'behaviour/share': ['locks'],
  'behaviour/mirror': ['deleted-topics', 'stopping'],
  'behaviour/streams': ['processes', 'reset', 'topic-choice', 'table-edits'],
});
const exclude = process.env.DROVER_TEST_QUICK ? nightly : [];

export default defineConfig({
  test: {
    globalSetup: ['test/support/setup/emit.ts', 'test/support/setup/jars.ts'],
    teardownTimeout: 60_000,
    projects: [
      mergeConfig(common, {
        test: {
          name: 'kafka',
          include: [`test/${isNewest ? '{behaviour,interop,broker/conformance}' : 'behaviour'}/**/*.test.ts`],
          exclude,
          globalSetup: 'test/support/setup/shared-broker.ts',
          testTimeout: 120_000,
          // Behaviour tests mostly wait. The others start JVMs.
          maxWorkers: isNewest ? 3 : 6,
          isolate: false,
          sequence: { groupOrder: 1 },
        },
      }),
      mergeConfig(common, {
        test: {
          name: 'cluster',
          include: isNewest ? ['test/cluster/**/*.test.ts'] : [],
          exclude,
          // Each file starts a cluster of its own.
          provide: { brokers: [] },
          testTimeout: 240_000,
          hookTimeout: 240_000,
          maxWorkers: 1,
          sequence: { groupOrder: 2 },
        },
      }),
    ],
  },
});
