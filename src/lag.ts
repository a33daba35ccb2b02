export { worstFirst } from './lag/analysis/order.js';
export { LagMonitor, type LagEvents } from './lag/monitor.js';
export type { LagOptions } from './lag/options.js';
export type {
  ClusterChange,
  GroupHistory,
  GroupLag,
  LagBasis,
  LagFigures,
  LagMember,
  LagPoint,
  LagReport,
  LagStatus,
  OpenTransaction,
  OwnershipChange,
  PartitionLag,
  PartitionLog,
  TopicLag,
} from './lag/report.js';
export type { LagServerOptions } from './lag/server/options.js';
export { serveLag, type LagServer } from './lag/server/serve.js';
