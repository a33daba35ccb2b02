import { createRequire } from 'node:module';
import * as imported from 'kafkajs';

const required = createRequire(import.meta.url)('kafkajs');
const names = Object.keys(required).sort();
console.log(JSON.stringify({ names, notImported: names.filter((name) => imported[name] !== required[name]) }));
