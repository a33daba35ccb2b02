/** Gains partitions during a run. */
export const EVENTS = 'events';
/** Aggregated, and so cannot gain any. */
export const AMOUNTS = 'amounts';
/** Aggregated in windows. No record is sent until all with an earlier timestamp have been answered. */
export const SALES = 'sales';
export const WINDOW_MS = 2_000;

/** The value of an input record, and of its copy. */
export interface Input {
  readonly id: string;
  readonly amount: number;
}

/** The result that each input gives for its account. `last` is that input's id. */
export interface Total {
  readonly count: number;
  readonly sum: number;
  readonly last: string;
}

/** The final result of one account's window. */
export interface WindowResult {
  readonly ids: readonly string[];
  readonly window: { readonly start: number; readonly end: number };
}

export type Protocol = 'eager' | 'cooperative' | 'consumer';

export type Group = { readonly id: string; readonly input: string; readonly protocol: Protocol } & (
  | { readonly kind: 'plain' | 'parallel' }
  | { readonly kind: 'transactional' | 'aggregating' | 'windowed'; readonly output: string }
);

export const groups: readonly Group[] = [
  ...(['eager', 'cooperative', 'consumer'] as const).flatMap((protocol): Group[] => [
    { id: `plain-${protocol}`, kind: 'plain', protocol, input: EVENTS },
    { id: `parallel-${protocol}`, kind: 'parallel', protocol, input: EVENTS },
    { id: `transactional-${protocol}`, kind: 'transactional', protocol, input: EVENTS, output: `copies-${protocol}` },
  ]),
  { id: 'aggregating', kind: 'aggregating', protocol: 'cooperative', input: AMOUNTS, output: 'totals' },
  { id: 'windowed', kind: 'windowed', protocol: 'cooperative', input: SALES, output: 'windows' },
  { id: 'windowed-consumer', kind: 'windowed', protocol: 'consumer', input: SALES, output: 'windows-consumer' },
];

export const topics = [EVENTS, AMOUNTS, SALES, ...groups.flatMap((group) => ('output' in group ? [group.output] : []))];

/** All that a group reads. */
export function inputsOf({ id, kind, input }: Group): string[] {
  return kind === 'aggregating' || kind === 'windowed' ? [input, `${id}-totals-repartition`] : [input];
}

/** What inputs are aggregated by. It is not their key, so they pass through a repartition topic. */
export function accountOf({ amount }: Input): string {
  return `account-${amount % 13}`;
}
