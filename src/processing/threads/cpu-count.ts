import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { posix } from 'node:path';

/** How many threads can compute at once. On Node 20, `availableParallelism` ignores a container's CPU limit. */
export function cpuCount(): number {
  return Math.max(1, Math.floor(Math.min(availableParallelism(), cpuLimit('/'))));
}

/** The lowest quota of this process's control groups and those above them, in CPUs. `root` is that of the file system. */
export function cpuLimit(root: string): number {
  const read = (...path: string[]): string => {
    try {
      return readFileSync(posix.join(root, ...path), 'utf8');
    } catch {
      return '';
    }
  };
  const quotas = read('proc/self/cgroup')
    .split('\n')
    .flatMap((line) => {
      const [, controllers, group = '/'] = /^\d+:([^:]*):(\/.*)$/.exec(line) ?? [];
      // Version 2 has no list of controllers.
      if (controllers === '') return withAncestors(group).map((path) => read('sys/fs/cgroup', path, 'cpu.max'));
      if (!controllers?.split(',').includes('cpu')) return [];
      return withAncestors(group).map((path) =>
        ['quota', 'period'].map((name) => read('sys/fs/cgroup/cpu', path, `cpu.cfs_${name}_us`)).join(' '),
      );
    });
  // No limit is written as "max" or -1.
  const limits = quotas.map((text) => text.split(/\s+/)).map(([quota, period]) => Number(quota) / Number(period));
  return Math.min(...limits.filter((limit) => limit > 0));
}

/** A container sees its own group at the top, whatever path it has on the host. */
function withAncestors(path: string): string[] {
  return path === '/' ? [path] : [path, ...withAncestors(posix.dirname(path))];
}
