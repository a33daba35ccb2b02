import { worstFirst } from '../analysis/order.js';
import type { LagFigures } from '../report.js';

/** Below this, the lag of a healthy row is noise. */
const SMALL_LAG = 100;

/** Troubled rows go by their figures. Healthy ones go by doublings of their lag, or they would swap at every sample. */
export function bySeverity(a: LagFigures, b: LagFigures): number {
  const doublings = ({ lag }: LagFigures): number => Math.ceil(Math.log2(Math.max(1, (lag ?? 0) / SMALL_LAG)));
  return a.status === 'OK' && b.status === 'OK' ? doublings(b) - doublings(a) : worstFirst(a, b);
}
