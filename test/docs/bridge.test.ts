import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { drover, node, program } from '../support/process.js';

const manual = readFileSync(new URL('../../docs/bridge.md', import.meta.url), 'utf8');
const bash = program('bash', (args) => ['-c', ...args]);
const withoutTimes = (text) => text.replace(/"timestamp":\d+/g, '').trim();

test("the bridge's curl examples print what the manual says, against drover broker", async () => {
  const broker = drover.start(['broker', '--port', '0', '--topic', 'orders']);
  const [address] = /127\.0\.0\.1:\d+/.exec(await broker.line('Listening on'));
  const bridge = drover.start(['bridge', '--bootstrap-server', address, '--port', '0']);
  const [url] = /http:\S+/.exec(await bridge.line('Serving'));
  const local = (text) => text.replaceAll('http://localhost:8080', url);
  const examples = [...manual.matchAll(/```sh\n(curl [^`]*)```\n(?:\n```text\n([^`]*)```)?/g)];
  expect(examples.flatMap(([, commands]) => commands.match(/^curl /gm))).toHaveLength(manual.match(/^curl /gm).length);

  for (const [, commands, printed = ''] of examples) {
    const { stdout } = await bash.run([local(commands)], { env: { no_proxy: '*' } });
    expect(withoutTimes(stdout), commands).toBe(withoutTimes(local(printed)));
  }
});

test('importing the library loads nothing of the bridge', async () => {
  const { lines } = await node.run(['-p', "require('drover-kafka'); Object.keys(require.cache).join('\\n')"]);
  const chunks = lines.filter((file) => file.includes('/dist/lib/'));
  const sources = chunks.flatMap((file) => JSON.parse(readFileSync(`${file}.map`, 'utf8')).sources).join();
  expect(sources).toContain('src/client/kafka.ts');
  expect(sources).not.toMatch(/src\/bridge\/|hono/);
});
