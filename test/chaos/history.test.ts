import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { historyFile, readHistory, recorder } from '../../chaos/history.js';

function newDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'drover-history-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return directory;
}

test('an event is in the file at once, and a last line that a kill cut short is left out', () => {
  const directory = newDirectory();
  recorder(directory, 'consumer-1.1')({ type: 'end', call: 1, finished: true });
  appendFileSync(historyFile(directory, 'consumer-1.1'), '{"at":12,"ty');

  expect([...readHistory(directory)]).toEqual([
    ['consumer-1.1', [{ type: 'end', call: 1, finished: true, at: expect.any(Number) }]],
  ]);
});

test('damage anywhere else is an error', () => {
  const directory = newDirectory();
  appendFileSync(historyFile(directory, 'kafka'), '{"at":12,"ty\n');
  expect(() => readHistory(directory)).toThrow(SyntaxError);
});
