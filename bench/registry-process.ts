/** The tests' Schema Registry with the schema of `orders`. It has a process of its own, since a run blocks the benchmark's. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { LOOPBACK } from '../scripts/kafka/ports.js';
import { TestRegistry } from '../test/support/schema-registry.js';
import { ORDER_SCHEMA } from './orders.js';

const registry = new TestRegistry();
registry.register(`${String(process.argv[2])}-value`, ORDER_SCHEMA);
const server = createServer((request, response) => void registry.serve(request, response));
await once(server.listen(0, LOOPBACK), 'listening');
process.on('disconnect', () => process.exit());
process.send?.(`http://${LOOPBACK}:${(server.address() as AddressInfo).port}`);
