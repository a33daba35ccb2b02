/** These files export their handlers, and nothing else. */
export * from './alter-configs.js';
export * from './consumer-groups.js';
export * from './describe-configs.js';
export * from './fetch.js';
export * from './find-coordinator.js';
export * from './group-deletion.js';
export * from './group-listing.js';
export * from './log-offsets.js';
export * from './membership.js';
export * from './metadata.js';
export * from './offset-commit.js';
export * from './offset-fetch.js';
export * from './produce.js';
export * from './sasl.js';
export * from './topic-admin.js';
export * from './transactions.js';
export * from './unsupported.js';
