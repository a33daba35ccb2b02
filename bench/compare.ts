import { Broker } from './broker.js';
import { environment } from './environment.js';
import { methodText, sectionText, targetsText } from './markdown.js';
import { FORMAT, saveResults, type Results } from './results.js';
import type { Comparison, Settings } from './scenario.js';

/** Runs comparisons on one broker, prints them and the targets, and saves the results after each. */
export async function compare(
  chosen: readonly [string, Comparison][],
  settings: Settings,
  file: string,
): Promise<void> {
  const { runs, seconds } = settings;
  const startedAt = new Date().toISOString();
  const results: Results = { format: FORMAT, startedAt, environment: environment(), runs, seconds, sections: [] };
  console.log(methodText(results));
  await using broker = await Broker.start(settings.data);
  for (const [name, comparison] of chosen) {
    const section = { name, ...(await comparison(broker, settings)) };
    results.sections.push(section);
    saveResults(file, results);
    console.log(`\n${sectionText(section)}\n`);
  }
  console.log(targetsText(results));
  const minutes = (Date.now() - Date.parse(startedAt)) / 60_000;
  console.error(`\nThat took ${minutes.toFixed(1)} minutes. The results are in ${file}.`);
}
