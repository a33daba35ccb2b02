import type { ConsumerRecord, Logger } from '../../index.js';
import type { Handover } from '../consumers/handover.js';
import type { Instances } from '../consumers/instances.js';
import { EVENT_STREAM, type Exchange } from '../http/exchange.js';
import { Refusal, refusalOf } from '../http/refusal.js';
import { mediaTypeOf, route, type Route } from '../http/route.js';
import { anything, array, int64, integer, object, optional, string } from '../http/schema.js';
import type { BridgeSettings } from '../options.js';
import { FORMAT_NAMES, formatOf, mediaTypeFor, type Format } from '../records/formats.js';
import { recordsToJson } from '../records/to-json.js';
import { headerList, INSTANCE, instanceId, offsetFields } from './fields.js';

const DEFAULT_WAIT_MS = 100;
/** A waiting poll keeps its consumer from expiring, even when its client has vanished. */
const MAX_WAIT_MS = 300_000;
/** A quiet stream sends a comment this often, which keeps proxies from closing it, and finds a dead connection. */
const KEEP_ALIVE_MS = 15_000;

const recordList = array(
  object({
    ...offsetFields,
    key: anything,
    value: anything,
    timestamp: integer(-1, Number.MAX_SAFE_INTEGER),
    headers: optional(headerList),
  }),
);

interface Read {
  readonly exchange: Exchange;
  readonly handover: Handover;
  readonly format: Format;
  readonly maxBytes: number | undefined;
  /** Aborts when the read must stop waiting. */
  readonly signal: AbortSignal;
}

export function readingRoute(instances: Instances, settings: BridgeSettings): Route {
  return route({
    id: 'poll',
    method: 'GET',
    path: `${INSTANCE}/records`,
    summary: "Gives the next records. Accept must name the consumer's format, or else server-sent events.",
    parameters: {
      ...instanceId,
      timeout: optional(
        int64,
        `How long to wait for a record, in ms, up to ${MAX_WAIT_MS}. Default: ${DEFAULT_WAIT_MS}.`,
      ),
      max_bytes: optional(int64, 'The largest answer. Records that do not fit come with the next poll.'),
    },
    result: {
      ...Object.fromEntries(FORMAT_NAMES.map((name) => [mediaTypeFor(name), recordList])),
      [EVENT_STREAM]: string,
    },
    refusals: [404, 406, 409, 422, 429, 500],
    handle({ parameters, exchange }) {
      const instance = instances.get(parameters);
      const type = mediaTypeFor(instance.format);
      // A wildcard will not do: that is what the image or the link of a web page sends.
      const accepted = (exchange.request.headers.accept ?? '').split(',').map(mediaTypeOf);
      const isPoll = accepted.includes(type);
      if (!isPoll && !accepted.includes(EVENT_STREAM))
        throw new Refusal(406, `For this consumer, Accept must be ${type} or ${EVENT_STREAM}.`);
      const format = formatOf(instance.format, settings);
      const maxBytes = parameters.max_bytes === undefined ? undefined : Number(parameters.max_bytes);
      const timeoutMs = Math.min(Number(parameters.timeout ?? DEFAULT_WAIT_MS), MAX_WAIT_MS);
      return instance.read(isPoll ? 'poll' : 'stream', exchange.signal, (handover, signal) => {
        const read = { exchange, handover, format, maxBytes, signal };
        return isPoll ? poll(read, type, timeoutMs) : stream(read, settings.logger);
      });
    },
  });
}

async function poll(read: Read, type: string, timeoutMs: number): Promise<void> {
  const { exchange, handover } = read;
  const records = await handover.next(timeoutMs, read.signal);
  const texts = await textsOf(records, read);
  const isReset = exchange.watchForReset();
  if (await exchange.send(200, type, `[${texts.join()}]`)) handover.sent(records, texts.length, isReset);
}

/** Nothing tells how much of a stream has arrived. So all that is not committed counts as lost when it ends. */
async function stream(read: Read, logger: Logger): Promise<void> {
  const { exchange, handover, signal } = read;
  exchange.openStream();
  try {
    while (!signal.aborted) {
      const records = await handover.next(KEEP_ALIVE_MS, signal);
      const texts = await textsOf(records, read);
      // In JSON, a line break is only ever a space.
      const events = texts.map((text) => `data: ${text.replace(/[\r\n]/g, ' ')}\n\n`);
      if (!(await exchange.write(events.join('') || ':\n\n'))) break;
      handover.sent(records, texts.length, () => true);
    }
  } catch (error) {
    await exchange.write(`event: failure\ndata: ${JSON.stringify(refusalOf(error, logger))}\n\n`);
  }
  exchange.response.end();
}

/** None, if the read is stopped while it waits for the registry. */
async function textsOf(records: readonly ConsumerRecord[], read: Read): Promise<string[]> {
  try {
    return await recordsToJson(records, read.format, read);
  } catch (error) {
    if (error === read.signal.reason) return [];
    throw error;
  }
}
