import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { INT32_MAX } from '../../src/base/options.js';
import { CONSUMER_OPTIONS, PRODUCER_OPTIONS } from '../../src/base/streams-client-options.js';
import { kafkaRules } from '../../src/client/options.js';
import { connectionRules } from '../../src/cluster/options.js';
import { consumerRules } from '../../src/consumer/settings.js';
import { lagRules } from '../../src/lag/options.js';
import { retryRules, runRules } from '../../src/processing/settings.js';
import { threadRules } from '../../src/processing/threads/options.js';
import { producerRules } from '../../src/producer/options.js';
import { registryRules } from '../../src/schema-registry/options.js';
import { shareConsumerRules } from '../../src/share/settings.js';
import { sinkRules } from '../../src/sinks/options.js';
import { streamsOptionRules } from '../../src/streams/options.js';

const ROOT = join(import.meta.dirname, '../..');
const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const without = (rules, names) => Object.fromEntries(Object.entries(rules).filter(([name]) => !names.includes(name)));
const inherited = Object.keys(connectionRules);
const passedOn = [...CONSUMER_OPTIONS, ...PRODUCER_OPTIONS].filter((name) => !('default' in streamsOptionRules[name]));

/** Each option's cell under "Default". */
function defaultsUnder(heading) {
  const section = read('docs/options.md')
    .split(/^## /m)
    .find((text) => text.startsWith(`${heading}\n`));
  return Object.fromEntries([...section.matchAll(/^\| `(\w+)` *\| (.*?) *\|/gm)].map(([, name, cell]) => [name, cell]));
}

function asInManual(value) {
  if (value === Infinity || value === INT32_MAX) return 'no limit';
  if (typeof value !== 'number')
    return `\`${JSON.stringify(value)
      .replaceAll('"', "'")
      .replace(/\{'(\w+)':(.*)\}/, '{ $1: $2 }')}\``;
  return value >= 2 ** 20 && value % 2 ** 20 === 0 ? `${value / 2 ** 20} MiB` : value.toLocaleString('en');
}

test.each([
  ['Client', kafkaRules],
  ['Consumer', without(consumerRules, inherited)],
  ['Share consumer', without(shareConsumerRules, inherited)],
  ['Running', { ...runRules.run, ...runRules.runBatches, ...threadRules }],
  ['Retrying', retryRules],
  ['Producer', without(producerRules, inherited)],
  ['Streams', without(streamsOptionRules, passedOn)],
  ['Lag monitor', lagRules],
  ['Schema Registry', registryRules],
  ['Sinks', sinkRules],
])('the manual has every option under "%s", with its default', (heading, rules) => {
  const expected = Object.entries(rules).map(([name, rule]) => [
    name,
    'default' in rule ? asInManual(rule.default) : expect.stringMatching(/\w/),
  ]);
  expect(defaultsUnder(heading)).toEqual(Object.fromEntries(expected));
});

test("the manual has every error code of Drover's own", () => {
  const codes = [...read('src/base/error-codes.ts').matchAll(/^ {2}\| '(\w+)'/gm)].map(([, code]) => code);
  const manual = read('docs/errors.md');
  expect(codes).toContain('TIMEOUT');
  expect(codes.filter((code) => !manual.includes(`\`${code}\``))).toEqual([]);
});

test('every link in the manual leads to a file, and to a heading in it', () => {
  const nested = ['docs', 'examples'].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true }).map((name) => `${folder}/${String(name)}`),
  );
  const pages = [...readdirSync(ROOT), ...nested].filter((name) => name.endsWith('.md'));
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const links = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([text, path, anchor]) => ({
      where: `${page} ${text}`,
      target: path ? join(dirname(page), path) : page,
      anchor,
    })),
  );

  const broken = links.filter(
    ({ target, anchor }) => !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor)),
  );

  expect(links.length).toBeGreaterThan(pages.length);
  expect(broken.map(({ where }) => where)).toEqual([]);
});
