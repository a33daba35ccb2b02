export type OrderFormat = 'json' | 'avro';

/** The one header that the readers of `orders` look at. */
export const EVENT_HEADER = 'event-type';
