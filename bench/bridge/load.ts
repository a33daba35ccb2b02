/** The work that both sides do: each of 100 partitions is written by a sender of its own, and then read back. */
export const CONNECTIONS = 100;
export const BATCH = 100;

export interface Value {
  readonly serial: number;
  readonly text: string;
}

export interface Rates {
  readonly send: number;
  readonly poll: number;
}

export const partitions = Array.from({ length: CONNECTIONS }, (_, partition) => partition);

/** About 100 bytes of JSON each. */
export const values: readonly Value[] = Array.from({ length: BATCH }, (_, serial) => ({
  serial,
  text: 'x'.repeat(77),
}));

export async function rateOf(records: number, work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return records / ((performance.now() - start) / 1000);
}

/** Throws unless this is the record that is due. */
export function check({ offset, value }: { offset: number | bigint; value: Value }, due: number): void {
  if (Number(offset) !== due || value.serial !== due % BATCH) throw new Error(`Offset ${due} is missing or wrong.`);
}
