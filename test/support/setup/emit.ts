import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import type { TestProject } from 'vitest/node';

/** Child processes run dist/. Types are left to `npm run typecheck`, so that work in progress can be tested. */
export default function setup(project: TestProject): void {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  const node = (...args: string[]) => spawnSync(process.execPath, args, { cwd: project.config.root, stdio: 'inherit' });
  const emit = (): void => {
    node(tsc, '-p', 'tsconfig.build.json', '--noCheck');
    node('--import', 'tsx', 'scripts/bundle.ts');
    node('--import', 'tsx', 'scripts/bundle-page.ts');
  };
  emit();
  project.onTestsRerun(emit);
}
