import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.processor.api.ContextualFixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.state.WindowStore;

/** The programs of readers/drover-ratings.ts, drover-sales.ts and drover-foreign-key.ts in Kafka Streams. */
public final class StreamsPrograms {
  private static final ObjectMapper JSON = new ObjectMapper();

  public record Job(
      String[] brokers, String topic, String groupId, long records, String output, String stateDir, String guarantee) {}

  public record Rating(int movie_id, double rating) {}

  public record Total(double sum, long count) {}

  public record Average(double average, long ratings) {}

  public record Sale(String shop) {}

  public record Span(long start, long end) {}

  public record Minute(long sales, Span window) {}

  public record Order(String customer, int total) {}

  public record Customer(String name) {}

  public record Joined(int total, String name) {}

  private static final CompletableFuture<Void> allSeen = new CompletableFuture<>();
  private static long seen;
  private static long firstRecordMs;

  public static void main(String[] args) throws Exception {
    // A warning for each late record would be a handicap.
    System.setProperty("org.slf4j.simpleLogger.log.org.apache.kafka.streams.kstream.internals", "error");
    Job job = JSON.readValue(args[0], Job.class);
    StreamsBuilder builder = new StreamsBuilder();
    // A re-keyed record has an offset in two topics, and an order in three. There is a customer to ten orders.
    long offsets = switch (job.topic) {
      case "sales" -> { sales(builder, job); yield 2 * job.records; }
      case "shop" -> { foreignKey(builder, job); yield 3 * job.records + job.records / 10; }
      default -> { ratings(builder, job); yield job.records; }
    };

    String brokers = String.join(",", job.brokers);
    Properties settings = new Properties();
    settings.put("bootstrap.servers", brokers);
    settings.put("application.id", job.groupId);
    settings.put("state.dir", job.stateDir);
    settings.put("processing.guarantee", job.guarantee);
    settings.put("commit.interval.ms", 1_000);
    // These two make Java's consumer faster than its defaults do.
    settings.put("max.poll.records", 5_000);
    settings.put("receive.buffer.bytes", -1);

    try (Admin admin = Admin.create(Map.of("bootstrap.servers", brokers));
        KafkaStreams streams = new KafkaStreams(builder.build(), settings)) {
      // Connects before the clock starts.
      committed(admin, job);
      streams.setUncaughtExceptionHandler(error -> {
        allSeen.completeExceptionally(error);
        return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
      });
      streams.start();
      allSeen.get();
      while (committed(admin, job) < offsets) Thread.sleep(10);
      System.out.println(JSON.writeValueAsString(measurement()));
    }
  }

  private static void ratings(StreamsBuilder builder, Job job) {
    builder.stream(job.topic, Consumed.with(Serdes.String(), json(Rating.class)))
        .processValues(() -> new Counter<String, Rating>(job.records))
        .groupByKey()
        .aggregate(
            () -> new Total(0, 0),
            (movie, rating, total) -> new Total(total.sum + rating.rating, total.count + 1),
            Materialized.with(Serdes.String(), totals()))
        .toStream()
        .mapValues(total -> new Average(total.sum / total.count, total.count))
        .to(job.output, Produced.with(Serdes.String(), json(Average.class)));
  }

  /** It is what groupBy() builds, spelled out so that the counter can stand behind the repartition topic. */
  private static void sales(StreamsBuilder builder, Job job) {
    builder.stream(job.topic, Consumed.with(Serdes.String(), json(Sale.class)))
        .selectKey((key, sale) -> {
          if (firstRecordMs == 0) firstRecordMs = uptimeMs();
          return sale.shop;
        })
        .repartition(Repartitioned.with(Serdes.String(), json(Sale.class)))
        .processValues(() -> new Counter<String, Sale>(job.records))
        .groupByKey()
        .windowedBy(TimeWindows.ofSizeWithNoGrace(Duration.ofMinutes(1)))
        // With the default retention, RocksDB opens a new database for each minute of event time.
        .count(Materialized.<String, Long, WindowStore<Bytes, byte[]>>as("minutes").withRetention(Duration.ofDays(1)))
        .toStream()
        .map((key, sales) -> KeyValue.pair(key.key(), new Minute(sales, new Span(key.window().start(), key.window().end()))))
        .to(job.output, Produced.with(Serdes.String(), json(Minute.class)));
  }

  /** Unlike Drover's, its result has no store and cannot be queried, which spares it work. */
  private static void foreignKey(StreamsBuilder builder, Job job) {
    var orders = builder.table(job.topic + "-orders", Consumed.with(Serdes.String(), json(Order.class)).withTimestampExtractor(StreamsPrograms::startClock));
    var customers = builder.table(job.topic + "-customers", Consumed.with(Serdes.String(), json(Customer.class)).withTimestampExtractor(StreamsPrograms::startClock));
    orders.join(customers, (Order order) -> order.customer, (order, customer) -> new Joined(order.total, customer.name))
        .toStream()
        .processValues(() -> new Counter<String, Joined>(job.records))
        .to(job.output, Produced.with(Serdes.String(), json(Joined.class)));
  }

  private static long startClock(ConsumerRecord<Object, Object> record, long partitionTime) {
    if (firstRecordMs == 0) firstRecordMs = uptimeMs();
    return record.timestamp();
  }

  /** Starts the clock, and asks for a commit after the last record, so that no run waits out the interval. */
  private static final class Counter<K, V> extends ContextualFixedKeyProcessor<K, V, V> {
    private final long expected;

    Counter(long expected) {
      this.expected = expected;
    }

    @Override
    public void process(FixedKeyRecord<K, V> record) {
      if (seen++ == 0 && firstRecordMs == 0) firstRecordMs = uptimeMs();
      context().forward(record);
      if (seen < expected) return;
      context().commit();
      allSeen.complete(null);
    }
  }

  private static long committed(Admin admin, Job job) throws Exception {
    var offsets = admin.listConsumerGroupOffsets(job.groupId).partitionsToOffsetAndMetadata().get();
    return offsets.values().stream().mapToLong(OffsetAndMetadata::offset).sum();
  }

  private static Map<String, Number> measurement() throws IOException {
    double seconds = (uptimeMs() - firstRecordMs) / 1e3;
    double cpuSeconds = ProcessHandle.current().info().totalCpuDuration().orElseThrow().toMillis() / 1e3;
    // Only Linux tells a JVM its peak.
    String status = Files.readString(Path.of("/proc/self/status"));
    long peakBytes = 1024 * Long.parseLong(status.replaceAll("(?s).*VmHWM:\\s*(\\d+).*", "$1"));
    return Map.of(
        "records", seen, "seconds", seconds, "firstRecordMs", firstRecordMs, "cpuSeconds", cpuSeconds, "peakBytes", peakBytes);
  }

  private static long uptimeMs() {
    return ManagementFactory.getRuntimeMXBean().getUptime();
  }

  /** Kafka Streams reads and writes its state for every record, so JSON here would be a handicap. */
  private static Serde<Total> totals() {
    return Serdes.serdeFrom(
        (topic, total) -> ByteBuffer.allocate(16).putDouble(total.sum).putLong(total.count).array(),
        (topic, bytes) -> {
          ByteBuffer buffer = ByteBuffer.wrap(bytes);
          return new Total(buffer.getDouble(), buffer.getLong());
        });
  }

  private static <T> Serde<T> json(Class<T> type) {
    ObjectReader reader = JSON.readerFor(type);
    return Serdes.serdeFrom(
        (topic, value) -> {
          try {
            return JSON.writeValueAsBytes(value);
          } catch (IOException error) {
            throw new UncheckedIOException(error);
          }
        },
        (topic, bytes) -> {
          try {
            return reader.readValue(bytes);
          } catch (IOException error) {
            throw new UncheckedIOException(error);
          }
        });
  }
}
