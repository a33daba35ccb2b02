/// <reference types="node" />
export * from './client.js';
export * from './common.js';
export * from './logging.js';
