/** The workload `orders`: records like those that teams really send. The same ones are made every time. */
import avro from 'avsc';
import { EVENT_HEADER, type OrderFormat } from './readers/orders.js';

export const ORDERS = { records: 500_000, partitions: 6, codec: 'lz4', minBytes: 300, maxBytes: 2_000 } as const;
/** A registry's first schema has this id. */
const SCHEMA_ID = 1;

const EVENTS = ['order.created', 'order.paid', 'order.shipped', 'order.cancelled'];
const NAMES = [
  'Anna Weber',
  'José Muñoz',
  'Zoë Clarke',
  '佐藤 花子',
  'Łukasz Wójcik',
  'Tom Baker',
  'Ольга Петрова',
  'Mia Chen',
];
const STREETS = ['High Street', 'Königstraße', 'Rue de l’Église', 'Market Road', 'Calle Mayor', 'Park Avenue'];
const CITIES = ['London', 'München', 'São Paulo', 'Boston', '東京', 'Kraków', 'Sydney', 'Toronto'];
const PRODUCTS = [
  'Desk lamp',
  'Crème brûlée torch',
  'USB-C cable, 2 m',
  'Notebook "A5"',
  'Green tea 抹茶',
  'Wool socks',
];
const TAGS = ['sale', 'gift', 'fragile', 'bulky', 'new', 'eco'];
const NOTES = [
  'Leave it with the neighbour.',
  'Bitte zweimal klingeln.\nDanke schön!',
  'Happy birthday 🎂',
  '置き配でお願いします',
];

const optional = (name: string, type: unknown): object => ({ name, type: ['null', type], default: null });
const fields = (types: Record<string, unknown>): object[] =>
  Object.entries(types).map(([name, type]) => ({ name, type }));
const record = (name: string, all: object[]): object => ({ type: 'record', name, namespace: 'shop', fields: all });

export const ORDER_SCHEMA = record('Order', [
  ...fields({
    id: 'string',
    placedAt: 'string',
    amount: 'int',
    currency: 'string',
    customer: record('Customer', [
      ...fields({
        id: 'int',
        name: 'string',
        address: record('Address', fields({ street: 'string', city: 'string', postcode: 'string' })),
      }),
      optional('email', 'string'),
    ]),
    items: {
      type: 'array',
      items: record('Item', [
        ...fields({ sku: 'string', title: 'string', quantity: 'int', price: 'double' }),
        ...fields({ tags: { type: 'array', items: 'string' } }),
        optional('discount', 'double'),
      ]),
    },
    isGift: 'boolean',
  }),
  optional('coupon', 'string'),
  optional('note', 'string'),
]);

export interface OrderRecord {
  readonly partition: number;
  readonly key: string;
  readonly value: Buffer;
  readonly headers: Readonly<Record<string, string>>;
  /** What it adds to a reader's checksum. */
  readonly term: number;
}

/** Both formats have the same orders: those whose JSON is within the workload's sizes. */
export function* orderRecords(format: OrderFormat, count: number): Generator<OrderRecord> {
  const random = new Random();
  const type = avro.Type.forSchema(ORDER_SCHEMA as avro.Schema);
  const prefix = Buffer.from([0, 0, 0, 0, SCHEMA_ID]);
  for (let made = 0; made < count;) {
    const order = newOrder(random, made);
    const json = Buffer.from(JSON.stringify(order));
    if (json.length < ORDERS.minBytes || json.length > ORDERS.maxBytes) continue;
    made++;
    const event = random.pick(EVENTS);
    yield {
      partition: order.customer.id % ORDERS.partitions,
      key: `customer-${order.customer.id}`,
      value: format === 'json' ? json : Buffer.concat([prefix, type.toBuffer(order)]),
      headers: { traceparent: `00-${random.hex(32)}-${random.hex(16)}-01`, [EVENT_HEADER]: event, source: 'checkout' },
      term: order.amount + event.length,
    };
  }
}

function newOrder(random: Random, serial: number) {
  const customer = random.below(100_000);
  // Most baskets are small.
  const items = Array.from({ length: 1 + random.below(1 + random.below(20)) }, () => ({
    sku: `SKU-${random.below(50_000)}`,
    title: random.pick(PRODUCTS),
    quantity: 1 + random.below(4),
    price: (99 + random.below(20_000)) / 100,
    tags: TAGS.filter(() => random.below(4) === 0),
    discount: random.oneIn(5, () => (1 + random.below(10)) / 20),
  }));
  return {
    id: [8, 4, 4, 4, 12].map((digits) => random.hex(digits)).join('-'),
    placedAt: new Date(Date.UTC(2026, 0) + serial * 137).toISOString(),
    amount: Math.round(items.reduce((sum, { quantity, price }) => sum + quantity * price * 100, 0)),
    currency: random.pick(['EUR', 'USD', 'JPY']),
    customer: {
      id: customer,
      name: random.pick(NAMES),
      address: {
        street: `${1 + random.below(200)} ${random.pick(STREETS)}`,
        city: random.pick(CITIES),
        postcode: String(10_000 + random.below(90_000)),
      },
      email: random.oneIn(2, () => `customer${customer}@example.com`),
    },
    items,
    isGift: random.below(10) === 0,
    coupon: random.oneIn(6, () => random.hex(8).toUpperCase()),
    note: random.oneIn(4, () => random.pick(NOTES)),
  };
}

/** Xorshift, since `Math.random` takes no seed. */
class Random {
  #state = 2_463_534_242;

  below(limit: number): number {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return Math.floor(((this.#state >>> 0) / 2 ** 32) * limit);
  }

  pick(choices: readonly string[]): string {
    return choices[this.below(choices.length)] ?? '';
  }

  oneIn<T>(count: number, make: () => T): T | undefined {
    return this.below(count) === 0 ? make() : undefined;
  }

  hex(digits: number): string {
    let text = '';
    while (text.length < digits)
      text += this.below(2 ** 16)
        .toString(16)
        .padStart(4, '0');
    return text;
  }
}
