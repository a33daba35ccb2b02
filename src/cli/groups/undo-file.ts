import { open } from 'node:fs/promises';
import { InvalidOptionError, systemCodeOf } from '../../base/errors.js';
import { formatOffsets } from './offsets-csv.js';
import type { Change } from './reset-plan.js';

/** Resolves once the earlier offsets and their metadata are on disk. */
export async function saveUndoFile(path: string, changes: readonly Change[], withGroup: boolean): Promise<void> {
  const earlier = changes.map((change) => ({
    ...change,
    offset: change.previousOffset,
    metadata: change.previousMetadata,
  }));
  const isSaved = await writeUnlessTaken(path, formatOffsets(earlier, withGroup)).catch((error: unknown) => {
    throw new InvalidOptionError(`Cannot write the undo file '${path}' (${systemCodeOf(error)}). Nothing was changed.`);
  });
  if (!isSaved)
    throw new InvalidOptionError(
      `The undo file '${path}' already holds something else. Name another. Nothing was changed.`,
    );
}

/** Running a reset twice must not replace the only record of where the group was. */
async function writeUnlessTaken(path: string, text: string): Promise<boolean> {
  const file = await open(path, 'a+');
  try {
    const stats = await file.stat();
    if (stats.size > 0) return (await file.readFile('utf8')) === text;
    await file.writeFile(text);
    if (stats.isFile()) await file.sync();
    return true;
  } finally {
    await file.close();
  }
}
