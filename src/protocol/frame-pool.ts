/**
 * Memory for large frames, used again and again. Left to V8, fetch responses cause a full garbage collection every
 * 64 MB, and a page fault every 4 KB.
 */

const POOLED_FROM_BYTES = 256 * 1024;
/** Sizes are rounded up to this, so that responses of nearly one size fit each other's memory. */
const STEP_BYTES = 32 * 1024;
const MAX_SPARES = 8;

const lent = new WeakSet<ArrayBufferLike>();
/** Held weakly, so a process that has gone quiet gives them back. */
const spares: WeakRef<ArrayBufferLike>[] = [];

/** Never from Node's shared pool, and at most an eighth too large: budgets count all that a view keeps alive. */
export function allocateFrame(size: number): Buffer {
  if (size < POOLED_FROM_BYTES) return Buffer.allocUnsafeSlow(size);
  const memory = takeSpare(size) ?? Buffer.allocUnsafeSlow(Math.ceil(size / STEP_BYTES) * STEP_BYTES).buffer;
  lent.add(memory);
  return Buffer.from(memory, 0, size);
}

/** Only for a frame that nothing points into any more. Memory that is not a pooled frame's is left alone. */
export function recycleFrame(memory: ArrayBufferLike): void {
  if (lent.delete(memory) && spares.push(new WeakRef(memory)) > MAX_SPARES) spares.shift();
}

function takeSpare(size: number): ArrayBufferLike | undefined {
  const index = spares.findLastIndex((spare) => {
    const capacity = spare.deref()?.byteLength ?? 0;
    return capacity >= size && capacity <= size + size / 8;
  });
  return index < 0 ? undefined : spares.splice(index, 1)[0]?.deref();
}
