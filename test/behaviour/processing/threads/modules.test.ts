import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { serde } from 'drover-kafka';
import * as openTelemetry from '@opentelemetry/api';
import { describe, expect, test } from 'vitest';
import { newFolder } from '../../../support/folder.js';
import { brokers, newKafka, warningsOf } from '../../../support/kafka.js';
import { node } from '../../../support/process.js';
import { assigned, topicWith } from '../../../support/records.js';
import { eventsOf } from '../../../support/running.js';
import { idOf, inSpan, lineage, recordSpans } from '../../../support/tracing.js';
import { doing, handler, reading } from './support.js';

const folder = newFolder();
const FROM_THE_START = { autoOffsetReset: 'earliest' } as const;

const upper = 'serialize() {}, deserialize: async (bytes) => String(bytes).toUpperCase()';
const tell = '({ value }) => { throw value; }';

test.each([
  { name: 'module.mjs', source: `export default ${tell}; export const value = { ${upper} };` },
  { name: 'plain.cjs', source: `module.exports = Object.assign(${tell}, { value: { ${upper} } });` },
  {
    name: 'compiled.cjs',
    source: `exports.__esModule = true; exports.default = ${tell}; exports.value = { ${upper} };`,
  },
])('the handler and the serde are found in $name', async ({ name, source }) => {
  const { consumer } = await reading(['text']);
  await expect(consumer.runInThreads(folder.saved(name, source), { threads: 1 })).rejects.toBe('TEXT');
});

describe('when the run ends', () => {
  test.each([
    { how: 'in a timer', source: 'export default ({ value }) => void setTimeout(write, 500, value);' },
    {
      how: 'in a timer, beside one that never stops',
      source: 'setInterval(() => {}, 10); export default ({ value }) => void setTimeout(write, 500, value);',
    },
    {
      how: "on 'beforeExit'",
      source: "export default ({ value }) => void process.once('beforeExit', () => write(value));",
    },
  ])('a module gets to write what it has held back, $how', async ({ source }) => {
    const { consumer, orders } = await reading(['held back']);
    const file = folder.saved(`${orders.topic}.txt`, '');
    const head = `import { writeFile } from 'node:fs/promises'; const write = (text) => writeFile(${JSON.stringify(file)}, text);`;

    await consumer.runInThreads(folder.saved(`${orders.topic}.mjs`, head + source), { threads: 1, untilEnd: true });

    expect(readFileSync(file, 'utf8')).toBe('held back');
  });

  test("a failure of the module's last work is told", async () => {
    const [orders, kafka] = [await topicWith(['a']), newKafka()];
    const source = "process.once('beforeExit', () => { throw new Error('Disk full.') }); export default () => {}";

    await assigned(orders, FROM_THE_START, kafka).runInThreads(`data:text/javascript,${source}`, {
      threads: 1,
      untilEnd: true,
    });

    expect(warningsOf(kafka)).toEqual([expect.stringContaining('Disk full.')]);
  });
});

describe('a program ends by itself, having printed all that its handlers logged', () => {
  const program = (module: string, options = {}) => `
    import { Kafka } from 'drover-kafka';
    const kafka = new Kafka({ brokers: process.env.BROKERS });
    const consumer = kafka.consumer({ autoOffsetReset: 'earliest' });
    consumer.assign([{ topic: process.env.TOPIC, partition: 0 }]);
    await consumer.runInThreads(${JSON.stringify(module)}, { threads: 1, untilEnd: true, ...${JSON.stringify(options)} });
    await kafka.close();`;
  /** For a file outside the package. */
  const located = (source: string) =>
    source.replace('drover-kafka', pathToFileURL(createRequire(import.meta.url).resolve('drover-kafka')).href);
  const typed = (from: string) =>
    `import { log } from '${from}'; export default ({ value }: { value: unknown }): void => log(value);`;
  const log = 'export const log = (value: unknown): void => console.log(String(value));';
  const tsx = join(import.meta.dirname, '../../../../node_modules/tsx/dist/cli.mjs');

  test.for([
    { how: 'under the tsx command', flags: [tsx], extension: 'mts', from: './log.mjs' },
    { how: 'under tsx, from CommonJS', flags: [tsx], extension: 'cts', from: './log.cjs' },
    { how: "under Node's type stripping", flags: [], extension: 'mts', from: './log.mts' },
  ])('$how', async ({ flags, extension, from }, { skip }) => {
    skip(
      flags.length === 0 && !('typescript' in process.features && process.features.typescript),
      'It needs Node 22.18.',
    );
    const { topic } = await topicWith(['a', 'b', 'c']);
    folder.saved(`log.${extension}`, log);
    const source = program(folder.saved(`typed.${extension}`, typed(from)));

    const env = { BROKERS: brokers.join(), TOPIC: topic };
    const outcome = await node.run([...flags, '--input-type=module', '--eval', source], { env });

    expect(outcome).toMatchObject({ stdout: 'a\nb\nc\n', stderr: '', exitCode: 0 });
  });

  test("which see the program's arguments", async () => {
    const { topic } = await topicWith(['a']);
    const module = folder.saved('arguments.mjs', 'export default () => console.log(...process.argv.slice(2));');
    const main = folder.saved('main.mjs', located(program(module)));

    const outcome = await node.run([main, '--dry-run'], { env: { BROKERS: brokers.join(), TOPIC: topic } });

    expect(outcome).toMatchObject({ stdout: '--dry-run\n', exitCode: 0 });
  });

  test('or with an error, if it is its own handler', async () => {
    const { topic } = await topicWith(['a']);
    const main = folder.saved('both.mjs', `${located(program(folder.path('both.mjs')))} export default () => {};`);

    const outcome = await node.run([main], { env: { BROKERS: brokers.join(), TOPIC: topic } });

    expect(outcome).toMatchObject({ stderr: expect.stringContaining("was called on a handler's thread"), exitCode: 1 });
  });

  test('even on a thread that had to be terminated', async () => {
    const { topic } = await topicWith(['a', 'spin', 'c']);
    const source = `export default ({ value }) => {
      console.log('at');
      process.stdout.write(value);
      console.log();
      while (String(value) === 'spin');
    };`;
    const main = program(folder.saved('spins.mjs', source), {
      timeoutMs: 1_000,
      onFailure: 'skip',
      orderBy: 'partition',
    });

    const outcome = await node.run(['--input-type=module', '--eval', main], {
      env: { BROKERS: brokers.join(), TOPIC: topic },
    });

    expect(outcome).toMatchObject({ stdout: 'at\na\nat\nspin\nat\nc\n', exitCode: 0 });
  });
});

test.each([
  { name: 'missing.mjs', why: 'Cannot find module' },
  { name: 'throws.mjs', source: 'throw new Error("No settings.")', why: 'No settings.' },
  { name: 'exits.mjs', source: 'process.exit(2)', why: 'exit code 2' },
  { name: 'named.mjs', source: 'export const handle = () => {}', why: 'no default export' },
  {
    name: 'serde.mjs',
    source: 'export default () => {}; export const value = () => {}',
    why: "export 'value' must be",
  },
])('$name is refused before any record has arrived', async ({ name, source, why }) => {
  const { consumer } = await reading([]);
  const path = source ? folder.saved(name, source) : folder.path(name);

  await expect(consumer.runInThreads(path, { threads: 2 })).rejects.toMatchObject({
    code: 'HANDLER_MODULE_FAILED',
    message: expect.stringMatching(`${name}.*${why}`),
  });
});

test.each([
  { what: 'a relative path', module: './handler.js', why: 'import.meta.url' },
  { what: 'a function', module: (() => undefined) as never, why: 'import.meta.url' },
  { what: 'a misspelt option', options: { thread: 2 }, why: "'threads'" },
  { what: 'more threads than handlers', options: { threads: 4, concurrency: 2 }, why: 'cannot be below threads' },
  { what: "the consumer's own serdes", own: { value: serde.string }, why: 'export them from the module' },
])('$what is refused', async ({ module = handler, options, own, why }) => {
  await expect(newKafka().consumer(own).runInThreads(module, options)).rejects.toMatchObject({
    code: 'INVALID_OPTION',
    message: expect.stringContaining(why),
  });
});

test('an orderBy function that looks for a field in bytes stops the run, and does not drop the order', async () => {
  const { consumer } = await reading(['{"customer":"a"}']);
  const running = consumer.runInThreads(handler, { threads: 1, orderBy: ({ value }) => value.customer });
  await expect(running).rejects.toThrow('sees keys and values as bytes');
});

describe("a serde's error that is not about the record", () => {
  const failing = (mark: string) => `
    let calls = 0;
    export const value = { serialize() {}, async deserialize() {
      if (++calls <= 2) throw Object.assign(new Error('The registry is down.'), { ${mark}: true });
    } };
    export default (_, { attempt }) => { throw attempt; };`;

  test('is waited out if it is retriable, at the cost of no attempt', async () => {
    const { consumer } = await reading(['a'], { onDeserializationError: 'skip' });
    const module = folder.saved('retriable.mjs', failing('retriable'));
    await expect(consumer.runInThreads(module, { threads: 1, untilEnd: true })).rejects.toBe(1);
  });

  test('stops the run if it is fatal, whatever the policy', async () => {
    const { consumer } = await reading(['a']);
    const module = folder.saved('fatal.mjs', failing('fatal'));
    await expect(consumer.runInThreads(module, { onFailure: 'skip', untilEnd: true })).rejects.toThrow('is down');
  });
});

test("each attempt has a span in its record's trace, which is active on the thread", async () => {
  const spans = recordSpans();
  const [orders, kafka] = [await topicWith([]), newKafka({ openTelemetry })];
  await inSpan('order', () => kafka.producer().send({ topic: orders.topic, ...doing() }));
  const consumer = assigned(orders, FROM_THE_START, kafka);
  const retries = eventsOf(consumer, 'retry');

  await consumer.runInThreads(new URL('traced.mjs', import.meta.url), { retry: { attempts: 2 }, untilEnd: true });

  const attempts = spans(`process ${orders.topic}`);
  expect(attempts.map(({ attributes }) => attributes['error.type'])).toEqual(['RangeError', undefined]);
  expect(attempts.map((span) => lineage(span, spans()).includes('order'))).toEqual([true, true]);
  expect(retries).toMatchObject([{ error: { message: attempts.map(idOf)[0] } }]);
});
