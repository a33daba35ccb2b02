import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { startDeltalake } from '../../support/delta/oracle.js';
import { open, placesOnDisk } from '../../support/delta/tables.js';
import { Pipeline, successor } from '../../support/delta/workers.js';

const deltalake = startDeltalake();
const newPlace = placesOnDisk();
const consumer = { groupProtocol: 'classic', heartbeatIntervalMs: 100, sessionTimeoutMs: 3_000 };

test('each record is there once after SIGKILL at every step of a commit and its checkpoint', async () => {
  const [pipeline, place] = [await Pipeline.create(), newPlace()];
  await open({ ...place, schema: 'id long' });
  await deltalake(place, 'configure', { 'delta.checkpointInterval': '1' });

  const steps: string[] = [];
  for (let step = 1; ; step++) {
    await pipeline.write(300);
    const fault = { path: 'part-|_delta_log', step, signal: 'SIGKILL' } as const;
    const { exitCode, signal, lines, stderr } = await pipeline.start(place, successor, fault).exited;
    if (exitCode === 0) break;
    expect(signal, stderr).toBe('SIGKILL');
    steps.push(lines[0]?.replace(/ .*?(snappy|json|checkpoint\.|_last).*/, ' $1') ?? '');
    const [counts] = await deltalake(place, 'sql', 'select count(*) - count(distinct id) as repeats from t');
    expect(counts).toEqual({ repeats: 0 });
  }

  const files = ['snappy', 'json', 'checkpoint.', '_last'];
  expect(steps).toEqual(files.flatMap((file) => [`before ${file}`, `after ${file}`]));
  await pipeline.expectEachOnce(deltalake, place);
});

test.each([1, 2])('a table is created once though its creator is killed at step %i', async (step) => {
  const [pipeline, place] = [await Pipeline.create(), newPlace()];
  await pipeline.write(30);
  const killed = await pipeline.start(place, successor, { path: '_delta_log', step, signal: 'SIGKILL' }).exited;
  expect(killed.signal).toBe('SIGKILL');
  expect(await pipeline.start(place, successor).exited).toMatchObject({ exitCode: 0 });
  await pipeline.expectEachOnce(deltalake, place);
});

test('a zombie that wakes with its commit ready is fenced, and goes on', async () => {
  const [pipeline, place] = [await Pipeline.create(), newPlace()];
  const options = { flushIntervalMs: 100, consumer };
  await pipeline.write(3_000);
  const zombie = pipeline.start(place, options, { path: '01\\.json', step: 1, signal: 'SIGSTOP' });
  await zombie.line('before');
  const owner = pipeline.start(place, options);
  await pipeline.expectEachOnce(deltalake, place);
  await owner.stop();

  zombie.process.kill('SIGCONT');
  await pipeline.write(3_000);
  await pipeline.expectEachOnce(deltalake, place);
  const { lines } = await zombie.stop();
  expect(JSON.parse(lines.at(-1) ?? '')).toMatchObject({ fencedCommitTotal: 1, rowsWrittenTotal: 3_000 });
  const { files } = await deltalake(place, 'describe');
  expect(readdirSync(place.table).filter((name) => name.startsWith('part-'))).toHaveLength(files);
});
