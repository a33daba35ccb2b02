import { expect, test } from 'vitest';
import { startDeltalake } from '../../support/delta/oracle.js';
import { placesOnDisk } from '../../support/delta/tables.js';
import { Pipeline } from '../../support/delta/workers.js';
import { range } from '../../support/records.js';

const deltalake = startDeltalake();
const newPlace = placesOnDisk();
const consumer = { groupProtocol: 'classic', heartbeatIntervalMs: 100, sessionTimeoutMs: 3_000 };

test.for(['classic', 'consumer'])(
  'each record is there once while workers of the %s protocol come and go, beside compaction',
  async (groupProtocol) => {
    const [pipeline, place] = [await Pipeline.create(), newPlace()];
    const options = {
      flushIntervalMs: 50,
      bufferMemory: 100_000,
      consumer: groupProtocol === 'classic' ? consumer : { groupProtocol },
    };
    await pipeline.write(30_000);
    let leaving = pipeline.start(place, options);
    await pipeline.expectEachOnce(deltalake, place);
    for (const round of range(0, 3)) {
      // This signal does nothing. The line that comes with the first commit shows that it has been given a partition.
      const joining = pipeline.start(place, options, { path: '\\.json', step: 2, signal: 'SIGCONT' });
      while (joining.lines.length === 0) {
        expect(joining.process.exitCode, joining.stderr).toBeNull();
        await pipeline.write(300);
      }
      await Promise.all([
        pipeline.write(9_000),
        leaving.stop(round === 1 ? 'SIGKILL' : 'SIGTERM'),
        deltalake(place, 'compact'),
      ]);
      leaving = joining;
    }
    await pipeline.expectEachOnce(deltalake, place);
    expect(await leaving.stop()).toMatchObject({ exitCode: 0 });
    await pipeline.expectEachOnce(deltalake, place);
  },
);
