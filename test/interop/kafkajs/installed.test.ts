/** The packed drop-in, installed under its alias, runs programs that were written for KafkaJS. */
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import manifest from '../../../packages/kafkajs/package.json' with { type: 'json' };
import { KAFKAJS } from '../../../scripts/build/layout.js';
import { runAsync } from '../../../scripts/run.js';
import { newFolder } from '../../support/folder.js';
import { brokers, uniqueName } from '../../support/kafka.js';
import { real } from '../../support/kafkajs.js';
import { startRegistry } from '../../support/schema-registry.js';

const dependencies = {
  '@kafkajs/confluent-schema-registry': '3.9.0',
  '@nestjs/common': '12.6.3',
  '@nestjs/core': '12.6.3',
  '@nestjs/microservices': '12.6.3',
  '@opentelemetry/api': '^1.9.1',
  '@opentelemetry/instrumentation-kafkajs': '0.32.0',
  '@opentelemetry/sdk-metrics': '^2.12.2',
  '@opentelemetry/sdk-trace-node': '^2.12.2',
  jest: '30.5.2',
  'kafkajs-snappy': '1.1.0',
  'reflect-metadata': '^0.2.2',
  rxjs: '^7.8.2',
  // It has a KafkaJS of its own, as a library would.
  library: 'file:library-1.0.0.tgz',
  kafkajs: `file:${manifest.name}-${manifest.version}.tgz`,
};

const { folder, path, saved } = newFolder();

beforeAll(async () => {
  cpSync(join(import.meta.dirname, 'programs'), folder, { recursive: true });
  saved('package.json', JSON.stringify({ private: true, dependencies, overrides: { kafkajs: '$kafkajs' } }));
  saved(
    'library/package.json',
    JSON.stringify({ name: 'library', version: '1.0.0', dependencies: { kafkajs: '1.16.0' } }),
  );
  saved('library/index.js', "module.exports = require('kafkajs/package.json').name;");
  for (const cwd of [KAFKAJS, path('library')]) await runAsync('npm', ['pack', '--pack-destination', folder], { cwd });
  await runAsync('npm', ['install', '--no-audit', '--ignore-scripts', '--prefer-offline'], { cwd: folder });
}, 300_000);

function run(args: string[], more = {}) {
  const env = { ...process.env, NODE_ENV: '', BROKERS: brokers.join(), PREFIX: uniqueName('program'), ...more };
  return runAsync(process.execPath, args, { cwd: folder, env, timeout: 100_000, killSignal: 'SIGKILL' });
}

/** A program must also end of its own accord. */
async function resultOf(program: string, more = {}) {
  return JSON.parse((await run([program], more)).trimEnd().split('\n').at(-1) ?? '');
}

test('require and named import give every export of KafkaJS', async () => {
  expect(await resultOf('exports.mjs')).toEqual({ names: Object.keys(real).sort(), notImported: [] });
});

test("an override replaces a library's own KafkaJS", async () => {
  expect(await run(['--print', "require('library')"])).toBe('drover-kafkajs\n');
});

test('a tracer that replaces the class in src/index.js reaches the export', async () => {
  const script = `const file = require.resolve('kafkajs/src');
    const Traced = class extends require(file) {};
    require.cache[file].exports = Traced;
    require('kafkajs').Kafka === Traced && typeof new Traced({ brokers: [] }).producer().send`;
  expect(await run(['--print', script])).toBe('function\n');
});

test('a NestJS microservice gets events, replies, and retries a retriable exception', async () => {
  expect(await resultOf('nest.mjs')).toEqual({
    events: [{ id: 1 }, { id: 2 }],
    replies: [{ total: 3 }, { total: 30 }],
    attempts: 3,
  });
});

test("OpenTelemetry's instrumentation gives its spans and metrics", async () => {
  expect(await resultOf('open-telemetry.cjs')).toEqual({
    spans: [
      ['send', null],
      ['process', 'send'],
      ['send', 'transaction'],
      ['transaction', null],
    ],
    metrics: [
      'messaging.client.consumed.messages',
      'messaging.client.operation.duration',
      'messaging.client.sent.messages',
      'messaging.process.duration',
    ],
  });
});

test("KafkaJS's registry client decodes what it has encoded", async () => {
  const registry = await startRegistry();
  expect(await resultOf('registry.cjs', { REGISTRY: registry.url })).toEqual({ total: 3 });
});

test('a program that registers a codec still runs', async () => {
  expect(await resultOf('codec.cjs')).toBe('ab'.repeat(500));
});

test('it runs under Jest with no configuration', async () => {
  const report = JSON.parse(await run(['node_modules/jest/bin/jest.js', '--json']));
  expect(report).toMatchObject({ numPassedTests: 2, success: true });
});
