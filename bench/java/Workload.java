import static java.nio.charset.StandardCharsets.US_ASCII;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Writes the same records every time, and a file for each partition with the checksums that its readers must reach. */
public final class Workload {
  private static final long SEED = 1;
  private static final int DISTINCT_KEYS = 100_000;
  private static final String[] WORDS = {
    "order", "paid", "shipped", "returned", "basket", "coupon", "express", "gift", "invoice", "pending", "stock", "web"
  };

  public record Job(
      String brokers,
      String topic,
      int partitions,
      long records,
      int valueBytes,
      boolean hasHeaders,
      String codec,
      int lingerMs,
      String checksums) {}

  public static void main(String[] args) throws Exception {
    Job job = new ObjectMapper().readValue(args[0], Job.class);
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", job.brokers))) {
      // What an interrupted run has left.
      if (admin.listTopics().names().get().contains(job.topic)) admin.deleteTopics(List.of(job.topic)).all().get();
      admin.createTopics(List.of(new NewTopic(job.topic, job.partitions, (short) 1))).all().get();
      awaitLeaders(admin, job);
    }

    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers", job.brokers,
            "batch.size", 16_384,
            "linger.ms", job.lingerMs,
            "compression.type", job.codec,
            // A batch that is retried must not be overtaken.
            "max.in.flight.requests.per.connection", 1);
    Random random = new Random(SEED);
    AtomicReference<Exception> failure = new AtomicReference<>();
    Checksums[] checksums = new Checksums[job.partitions];
    for (int partition = 0; partition < job.partitions; partition++) checksums[partition] = new Checksums();
    try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
      for (long serial = 0; serial < job.records && failure.get() == null; serial++) {
        byte[] key = ("key-" + padded(random.nextInt(DISTINCT_KEYS), 6)).getBytes(US_ASCII);
        int amount = random.nextInt(100_000);
        byte[] value = value(random, amount, serial, job.valueBytes);
        var record = new ProducerRecord<>(job.topic, key, value);
        if (job.hasHeaders) {
          record.headers().add("content-type", "application/json".getBytes(US_ASCII));
          record.headers().add("trace-id", Long.toHexString(random.nextLong() | Long.MIN_VALUE).getBytes(US_ASCII));
        }
        producer.send(record, (written, error) -> {
          if (error == null) checksums[written.partition()].add(value, amount);
          else failure.compareAndSet(null, error);
        });
      }
    }
    if (failure.get() != null) throw failure.get();
    for (int partition = 0; partition < job.partitions; partition++) {
      Files.write(Path.of(job.checksums, Integer.toString(partition)), checksums[partition].file.toByteArray());
    }
  }

  /** The broker makes many partitions for seconds, and the producer would log a warning for every early batch. */
  private static void awaitLeaders(Admin admin, Job job) throws Exception {
    Map<TopicPartition, OffsetSpec> ends = new HashMap<>();
    for (int partition = 0; partition < job.partitions; partition++) {
      ends.put(new TopicPartition(job.topic, partition), OffsetSpec.latest());
    }
    for (int attempt = 1; ; attempt++) {
      try {
        admin.listOffsets(ends).all().get();
        return;
      } catch (ExecutionException error) {
        // The admin client waits for leaders itself, but not for a topic that the broker has yet to hear of.
        if (attempt == 100 || !(error.getCause() instanceof UnknownTopicOrPartitionException)) throw error;
        Thread.sleep(100);
      }
    }
  }

  /** Two running sums for each offset, as checksums.ts reads them: over the values' bytes, and over their amounts. */
  private static final class Checksums {
    final ByteArrayOutputStream file = new ByteArrayOutputStream();
    private int bytes;
    private int amounts;

    void add(byte[] value, int amount) {
      bytes += value.length + ByteBuffer.wrap(value).order(ByteOrder.LITTLE_ENDIAN).getInt(value.length - 6);
      amounts += amount;
      file.writeBytes(ByteBuffer.allocate(8).putInt(bytes).putInt(amounts).array());
    }
  }

  /** JSON of exactly `bytes` bytes, which ends with its serial number. It compresses about 2 to 3 times. */
  private static byte[] value(Random random, int amount, long serial, int bytes) {
    String end = "\",\"serial\":\"" + padded(serial, 10) + "\"}";
    StringBuilder json = new StringBuilder("{\"amount\":").append(amount).append(",\"note\":\"");
    while (json.length() < bytes - end.length()) {
      json.append(WORDS[random.nextInt(WORDS.length)]).append(' ').append(random.nextInt(100_000)).append(' ');
    }
    json.setLength(bytes - end.length());
    return json.append(end).toString().getBytes(US_ASCII);
  }

  private static String padded(long number, int digits) {
    String text = Long.toString(number);
    return "0".repeat(digits - text.length()) + text;
  }
}
