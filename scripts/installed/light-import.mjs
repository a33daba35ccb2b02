import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Session } from 'node:inspector';

const LIGHT_PACKAGES = /^(drover-kafka|fastest-levenshtein|@node-rs\/crc32.*)$/;
const HEAVY_MODULES = /^node:(_http_server|http2|sqlite)$/;
const HEAVY_SOURCES = /\/src\/(broker|cli|streams|lag|schema-registry|sinks)\//;

// The debugger hears of every script, be it ESM, CommonJS or Node's own.
const scripts = [];
const session = new Session();
session.connect();
session.on('Debugger.scriptParsed', ({ params }) => scripts.push(params.url));
session.post('Debugger.enable');

function heavyScripts() {
  return scripts.filter((url) => {
    const name = /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(url)?.[1];
    return HEAVY_MODULES.test(url) || (name !== undefined && !LIGHT_PACKAGES.test(name));
  });
}

/** What the loaded chunks were built from, by their source maps. */
function sources() {
  const chunks = scripts.filter((url) => /drover-kafka\/dist\/.*\.js$/.test(url));
  return chunks.flatMap((url) => JSON.parse(readFileSync(new URL(`${url}.map`), 'utf8')).sources);
}

await import('drover-kafka');
assert.deepEqual(heavyScripts(), []);
assert.doesNotMatch(sources().join(), HEAVY_SOURCES);

// Even this entry waits with LMDB until a program needs a store.
await import('drover-kafka/streams');
assert.match(sources().join(), HEAVY_SOURCES);
assert.doesNotMatch(scripts.join(), /node_modules\/lmdb\//);

// Had they been loaded, they would have shown.
await import('lz4-napi');
await import('node:http');
await import('lmdb');
assert.match(heavyScripts().join(), /lz4-napi.*_http_server.*node_modules\/lmdb\//);
