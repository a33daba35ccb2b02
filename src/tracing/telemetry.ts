import { messageOf } from '../base/errors.js';
import { Warnings, type Logger } from '../base/logger.js';
import { isObject, withMethods, type Rule } from '../base/options.js';
import { VERSION } from '../base/version.js';
import type { HeaderPairs } from '../records/header-codec.js';
import type { ApiTracer, OpenTelemetryApi, TraceContext } from './open-telemetry.js';

export type Headers = Iterable<readonly [name: string, value: Uint8Array | null]>;

const PARTS = { context: 'with', propagation: 'inject', trace: 'getTracer' };

export const openTelemetryRule: Rule = {
  expected: "the module, from import * as openTelemetry from '@opentelemetry/api'",
  accepts: (value) =>
    isObject(value) && Object.entries(PARTS).every(([part, method]) => withMethods('', method).accepts(value[part])),
};

/** The user's OpenTelemetry. Its providers are the user's code, and no record may depend on them. */
export class Telemetry {
  readonly api: OpenTelemetryApi;
  readonly #warnings: Warnings;
  #tracer: ApiTracer | undefined;

  constructor(api: OpenTelemetryApi, logger: Logger) {
    this.api = api;
    this.#warnings = new Warnings(logger);
  }

  get tracer(): ApiTracer {
    return (this.#tracer ??= this.api.trace.getTracer('drover-kafka', VERSION));
  }

  /** Every call of the API goes through this. Undefined means that it threw. */
  attempt<T>(call: () => T): T | undefined {
    try {
      return call();
    } catch (error) {
      this.#warnings.warn(
        `Tracing failed, so spans are missing. Records go on. ${messageOf(error)}`,
        { error },
        'tracing',
      );
      return undefined;
    }
  }

  /** What the headers carry, on top of `base`. The default is not the active context, which may be another record's. */
  extract(headers: Headers, base = this.api.ROOT_CONTEXT): TraceContext {
    const extract = (): TraceContext => {
      const texts = [...headers].flatMap(([name, value]) =>
        value ? [[name.toLowerCase(), Buffer.from(value).toString()]] : [],
      );
      return this.api.propagation.extract(base, Object.fromEntries(texts));
    };
    return this.attempt(extract) ?? base;
  }

  /** The headers with this context in place of any earlier one. Undefined if there is nothing to put there. */
  inject(headers: Headers, context: TraceContext): HeaderPairs | undefined {
    return this.attempt(() => {
      const carrier: Record<string, string> = {};
      this.api.propagation.inject(context, carrier);
      const added = Object.entries(carrier).map(([name, text]) => [name, Buffer.from(text)] as const);
      if (added.length === 0) return undefined;
      // A `tracestate` belongs to the `traceparent` that goes. Baggage is the application's, and stays unless replaced.
      const fields = this.api.propagation.fields().filter((name) => name !== 'baggage');
      const stale = new Set([...fields, ...Object.keys(carrier)].map((name) => name.toLowerCase()));
      return [...[...headers].filter(([name]) => !stale.has(name.toLowerCase())), ...added];
    });
  }
}
