const { KafkaJsInstrumentation } = require('@opentelemetry/instrumentation-kafkajs');
const { MeterProvider, InMemoryMetricExporter, PeriodicExportingMetricReader } = require('@opentelemetry/sdk-metrics');
const { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } = require('@opentelemetry/sdk-trace-node');

const spans = new InMemorySpanExporter();
const metrics = new PeriodicExportingMetricReader({ exporter: new InMemoryMetricExporter(1) });
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] }).register();
new KafkaJsInstrumentation().setMeterProvider(new MeterProvider({ readers: [metrics] }));

const { newKafka, prefix, roundTrip } = require('./setting.cjs');

async function main() {
  const kafka = newKafka();
  await roundTrip(kafka, prefix, { messages: [{ key: 'a', value: 'b' }] });
  const producer = kafka.producer({ transactionalId: prefix });
  await producer.connect();
  const transaction = await producer.transaction();
  await transaction.send({ topic: prefix, messages: [{ value: 'c' }] });
  await transaction.commit();
  await producer.disconnect();

  const finished = spans.getFinishedSpans();
  const nameOf = (span) => span?.name.replace(` ${prefix}`, '') ?? null;
  const parentOf = (span) => finished.find((other) => other.spanContext().spanId === span.parentSpanContext?.spanId);
  const { resourceMetrics } = await metrics.collect();
  console.log(
    JSON.stringify({
      spans: finished.map((span) => [nameOf(span), nameOf(parentOf(span))]),
      metrics: resourceMetrics.scopeMetrics
        .flatMap((scope) => scope.metrics.map(({ descriptor }) => descriptor.name))
        .sort(),
    }),
  );
  await metrics.shutdown();
}

void main();
