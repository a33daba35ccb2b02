import { context, propagation, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { W3CTraceContextPropagator } from '@opentelemetry/core';

export * as openTelemetry from '@opentelemetry/api';

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
propagation.setGlobalPropagator(new W3CTraceContextPropagator());

export default (_, { attempt }) => {
  if (attempt === 1) throw new RangeError(trace.getActiveSpan()?.spanContext().spanId);
};
