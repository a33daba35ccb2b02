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
  | { readonly kind: 'transactional' | 'aggregating' | 'windowed' | 'joining'; readonly output: string }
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
  { id: 'joining', kind: 'joining', protocol: 'cooperative', input: AMOUNTS, output: 'regions' },
];

/** A share group. It commits no offsets and keeps no order, so only the rules of delivery hold for it. */
export interface Queue {
  readonly id: string;
  readonly input: string;
  readonly deadLetter: string;
}

export const queue: Queue = { id: 'queue', input: EVENTS, deadLetter: 'queue-dead-letters' };

/** Every attempt at these fails in the share group. */
export function isPoison({ amount }: Input): boolean {
  return amount % 50 === 0;
}

export const topics = [
  EVENTS,
  AMOUNTS,
  SALES,
  queue.deadLetter,
  ...groups.flatMap((group) => ('output' in group ? [group.output] : [])),
];

/** All that a group reads, in the order in which a record passes through. */
export function inputsOf({ id, kind, input }: Group): string[] {
  if (kind === 'joining')
    return [
      input,
      ...['orders', 'joined-subscriptions', 'joined', 'totals'].map((step) => `${id}-${step}-repartition`),
    ];
  return kind === 'aggregating' || kind === 'windowed' ? [input, `${id}-totals-repartition`] : [input];
}

/** What inputs are aggregated by. It is not their key, so they pass through a repartition topic. */
export function accountOf({ amount }: Input): string {
  return `account-${amount % 13}`;
}

/** The result of one region, from its customers' orders. */
export interface RegionTotal {
  readonly count: number;
  readonly sum: number;
  readonly most: number;
}

/** Each input changes or deletes an order. Its key starts with the input's, so its changes come from one partition. */
export function orderOf(key: string | null, { amount }: Input) {
  // The inputs' keys, and some that no input has.
  const customer = `key-${Math.floor(amount / 61) % 5}-${amount % 3}`;
  return { key: `${key ?? ''}/${amount % 61}`, value: amount % 7 === 0 ? null : { customer, amount } };
}

/** Some inputs also move the customer of their key to another region, or delete it. */
export function isCustomer({ amount }: Input): boolean {
  return amount % 5 === 0;
}

export function regionOf({ amount }: Input): string | null {
  return amount % 11 === 0 ? null : `region-${amount % 23}`;
}
