import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { messageOf } from '../src/base/errors.js';
import { chart } from './chart.js';
import { methodText, sectionText, targetsText } from './markdown.js';
import { loadResults, RESULTS_FILE } from './results.js';

const command = new Command('npm run bench:report --')
  .description("Prints a benchmark's results as Markdown, and draws its chart.")
  .argument('[results]', 'the JSON that `npm run bench` wrote. Default: .cache/bench.json')
  .option('--chart <file>', 'default: docs/performance.svg')
  .parse();

try {
  const results = loadResults(command.args[0] ?? RESULTS_FILE);
  const parts = [methodText(results), ...results.sections.map(sectionText), targetsText(results)];
  console.log(parts.filter(Boolean).join('\n\n'));
  const file = command.opts<{ chart?: string }>().chart ?? join(import.meta.dirname, '../docs/performance.svg');
  writeFileSync(file, chart(results));
} catch (error) {
  command.error(messageOf(error));
}
