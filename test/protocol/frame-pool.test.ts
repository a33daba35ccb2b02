import { expect, test } from 'vitest';
import { allocateFrame, recycleFrame } from '../../src/protocol/frame-pool.js';

const MB = 1024 * 1024;

test('the memory of a frame that was given back takes the next of about its size, and only one', () => {
  const { buffer } = allocateFrame(MB);
  recycleFrame(buffer);
  recycleFrame(buffer);
  const frames = [allocateFrame(MB - 1000), allocateFrame(MB - 1000)];
  expect(frames.map((frame) => [frame.length, frame.buffer === buffer])).toEqual([
    [MB - 1000, true],
    [MB - 1000, false],
  ]);
});

test('a frame never gets memory that is too small, or much too large', () => {
  const { buffer } = allocateFrame(4 * MB);
  recycleFrame(buffer);
  for (const size of [4 * MB + 1, 3 * MB, 100]) {
    const { byteLength } = allocateFrame(size).buffer;
    expect(byteLength).toBeGreaterThanOrEqual(size);
    expect(byteLength).toBeLessThanOrEqual(size * 1.125);
  }
});

test("memory that was no frame's is never handed out", () => {
  const { buffer } = Buffer.alloc(2 * MB);
  recycleFrame(buffer);
  expect(allocateFrame(2 * MB).buffer === buffer).toBe(false);
});
