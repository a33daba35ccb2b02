export { Kafka } from './kafka.js';
export { logLevel } from './client/logger.js';
export * from './errors/classes.js';
export * from './admin/enums.js';
export { CompressionCodecs, CompressionTypes } from './producer/compression.js';
export { Partitioners } from './producer/partitioners.js';
export { AssignerProtocol, PartitionAssigners } from './consumer/assigners.js';
