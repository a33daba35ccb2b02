import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { chunksOf, writeFiles } from './chunks.js';
import { KAFKAJS, ROOT } from './layout.js';
import { writeLicenses } from './licenses.js';

/** Builds packages/kafkajs/dist/ from that package's lib/, and from as much of src/ as that uses. */
export async function buildKafkaJS(): Promise<void> {
  const dist = join(KAFKAJS, 'dist');
  const workers = ['group/heartbeat-thread', 'records/decompression-thread'] as const;
  const { files, inputs } = await chunksOf(dist, { 'lib/index': join(KAFKAJS, 'lib/index.ts') }, workers);
  writeFiles(dist, files);
  writeLicenses(dist, inputs);
  copyFileSync(join(ROOT, 'LICENSE'), join(dist, 'LICENSE'));
}
