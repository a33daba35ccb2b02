import { expect } from 'vitest';
import { bootstrap } from '../groups.js';
import { eventually } from '../kafka.js';
import { javaClass } from './java.js';

export const VIEWS = [[], ['--members'], ['--state']].flatMap((view) => [view, [...view, '--verbose']]);

/** One JVM for all of a test's command lines. */
export function startJavaTool(...kind: 'share'[]) {
  const child = javaClass('GroupsTool').start(kind);
  return async (...args: string[]) => {
    const index = child.lines.length;
    child.process.stdin.write(`${JSON.stringify([...bootstrap, ...args])}\n`);
    await eventually(() => expect(child.lines.length, child.stderr).toBeGreaterThan(index));
    return JSON.parse(child.lines[index] ?? '') as { stdout: string; stderr: string };
  };
}

/** Java's rows come in no order. Its notices about partitions without a late record go to our standard error. */
export function comparable(stdout: string): string[][] {
  const tables = stdout.replace(/\nWarn: .*\n/g, '').split('\n\n');
  return tables.map((table) => table.split('\n').sort());
}
