import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const IN_PACKAGE = /^.*[\\/]node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+)/;

/** Ships the license of each package that one of the bundled files came from. */
export function writeLicenses(dist: string, bundledFiles: readonly string[]): void {
  const notices = new Set<string>();
  for (const file of bundledFiles) {
    const [folder, name] = IN_PACKAGE.exec(file) ?? [];
    if (!folder || !name) continue;
    const license = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    if (!license) throw new Error(`${name} is bundled, but has no license file.`);
    notices.add(`# ${name}\n\n${readFileSync(join(folder, license), 'utf8').trim()}\n`);
  }
  writeFileSync(join(dist, 'THIRD-PARTY-LICENSES.txt'), [...notices].sort().join('\n'));
}
