import { expect, test } from 'vitest';
import { cpuLimit } from '../../src/processing/threads/cpu-count.js';
import { newFolder } from '../support/folder.js';

const folder = newFolder();
const v1 = (quota: number) => ({ 'cpu/cpu.cfs_quota_us': `${quota}\n`, 'cpu/cpu.cfs_period_us': '100000\n' });

test.each([
  { where: 'in a container', groups: '0::/\n', files: { 'cpu.max': '250000 100000\n' }, limit: 2.5 },
  { where: 'without a quota', groups: '0::/\n', files: { 'cpu.max': 'max 100000\n' }, limit: Infinity },
  {
    where: 'below a group that has one',
    groups: '0::/pod/app\n',
    files: { 'pod/cpu.max': '50000 100000\n', 'pod/app/cpu.max': '400000 100000\n' },
    limit: 0.5,
  },
  { where: 'under version 1', groups: '3:cpuset:/a\n2:cpu,cpuacct:/docker/1f\n', files: v1(300_000), limit: 3 },
  { where: 'under version 1 without a quota', groups: '1:cpu:/\n0::/\n', files: v1(-1), limit: Infinity },
  { where: 'without control groups', groups: '', files: {}, limit: Infinity },
])('the limit on CPUs $where is $limit', ({ where, groups, files, limit }) => {
  folder.saved(`${where}/proc/self/cgroup`, groups);
  for (const [path, text] of Object.entries(files)) folder.saved(`${where}/sys/fs/cgroup/${path}`, String(text));

  expect(cpuLimit(folder.path(where))).toBe(limit);
});
