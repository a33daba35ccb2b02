export { MirrorError } from './mirror/errors.js';
export { Mirror, type MirrorRunOptions, type VerifyOptions } from './mirror/mirror.js';
export type { MirrorOptions, NameFilter } from './mirror/options.js';
export type { CopiedTotals, GroupStatus, MirrorStatus, PartitionStatus } from './mirror/status.js';
export type { MirrorDifference, Verification } from './mirror/verify.js';
