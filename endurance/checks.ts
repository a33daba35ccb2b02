import type { Check } from './check.js';
import { backlog } from './checks/backlog.js';
import { fullSpeed } from './checks/full-speed.js';
import { idle } from './checks/idle.js';
import { largeRecord } from './checks/large-record.js';
import { openClose } from './checks/open-close.js';
import { manyPartitions } from './checks/partitions.js';
import { rebalances } from './checks/rebalances.js';

export const checks: Readonly<Record<string, Check>> = {
  idle,
  'full-speed': fullSpeed,
  rebalances,
  'open-close': openClose,
  backlog,
  partitions: manyPartitions,
  'large-record': largeRecord,
};
