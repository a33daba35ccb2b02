import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { Command } from 'commander';
import { run } from '../scripts/run.js';

const command = new Command('npm run bench:native --')
  .description('Installs the peers again for this Node, and compiles @confluentinc/kafka-javascript.')
  .argument('[librdkafka]', 'a folder with its include/ and lib/. Without it, that client is not built')
  .parse();

// npm skips the binary of kafka-crab-js unless it installs under Node 24, as the lint may not have.
run('npm', ['ci', '--ignore-scripts', '--no-audit'], { cwd: import.meta.dirname });

if (command.args[0] !== undefined) {
  const librdkafka = resolve(command.args[0]);
  const headers = join(librdkafka, 'include/librdkafka');
  if (!existsSync(headers)) command.error(`There is no ${headers}. See "The benchmark" in CONTRIBUTING.md.`);
  const node = dirname(dirname(process.execPath));
  const libraries = join(librdkafka, 'lib');
  console.error('Compiling @confluentinc/kafka-javascript...');
  // npm puts its own node-gyp on the PATH of a script.
  run('node-gyp', ['rebuild', `--nodedir=${node}`], {
    cwd: join(import.meta.dirname, 'node_modules/@confluentinc/kafka-javascript'),
    maxBuffer: Infinity,
    env: {
      ...process.env,
      npm_config_nodedir: node,
      BUILD_LIBRDKAFKA: '0',
      // conda-forge's Node keeps libuv's headers beside its own.
      CPLUS_INCLUDE_PATH: `${headers}:${join(node, 'include')}`,
      LDFLAGS: `-L${libraries} -Wl,-rpath,${libraries}`,
    },
  });
}
