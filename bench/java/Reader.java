import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteBufferDeserializer;

/** Java's KafkaConsumer, with the job and the measurements of readers/tally.ts and readers/latencies.ts. */
public final class Reader {
  private interface Sink {
    boolean isDone();

    void touch(int partition, ByteBuffer value);

    String measurement() throws Exception;
  }

  /** Takes brokers, topic, group, partitions, records and, for latency, seconds of warm-up. No JSON: that would delay its start. */
  public static void main(String[] args) throws Exception {
    int partitions = Integer.parseInt(args[3]);
    int records = Integer.parseInt(args[4]);
    boolean isLive = args.length > 5;
    Sink sink = isLive ? new Latencies(partitions, records, Double.parseDouble(args[5])) : new Tally(partitions, records);

    Map<String, Object> settings = new HashMap<>();
    settings.put("bootstrap.servers", args[0]);
    settings.put("group.id", args[2]);
    settings.put("auto.offset.reset", isLive ? "latest" : "earliest");
    // As readers/tally.ts has it.
    settings.put("auto.commit.interval.ms", 1_000);
    // Ten times the default, so that each poll's own cost falls on more records.
    settings.put("max.poll.records", 5_000);
    // The system sizes the socket's buffer, as it does for Node. The default is 64 KB.
    settings.put("receive.buffer.bytes", -1);
    // Views of the response, as in Drover, where byte arrays would be copies.
    var views = new ByteBufferDeserializer();
    String measurement;
    try (var consumer = new KafkaConsumer<>(settings, views, views)) {
      consumer.subscribe(List.of(args[1]));
      while (!sink.isDone()) {
        for (var record : consumer.poll(Duration.ofSeconds(1))) sink.touch(record.partition(), record.value());
      }
      measurement = sink.measurement();
    }
    System.out.println(measurement);
  }

  /** Always reads the whole topic, since the JVM takes seconds to reach its speed. */
  private static final class Tally implements Sink {
    private final int expected;
    private final int[] counts;
    private int records;
    private int checksum;
    private long firstNs;
    private double startUpCpuSeconds;

    Tally(int partitions, int expected) {
      this.expected = expected;
      counts = new int[partitions];
    }

    public boolean isDone() {
      return records >= expected;
    }

    public void touch(int partition, ByteBuffer value) {
      if (records++ == 0) {
        firstNs = System.nanoTime();
        startUpCpuSeconds = cpuSeconds();
      }
      counts[partition]++;
      checksum += value.remaining() + Integer.reverseBytes(value.getInt(value.limit() - 6));
    }

    public String measurement() throws Exception {
      double seconds = (System.nanoTime() - firstNs) / 1e9;
      double cpuSeconds = cpuSeconds();
      double firstRecordMs = ManagementFactory.getRuntimeMXBean().getUptime() - (System.nanoTime() - firstNs) / 1e6;
      // Only Linux tells a JVM its peak.
      String status = Files.readString(Path.of("/proc/self/status"));
      long peakBytes = 1024 * Long.parseLong(status.replaceAll("(?s).*VmHWM:\\s*(\\d+).*", "$1"));
      return String.format(
          Locale.ROOT,
          "{\"records\":%d,\"checksum\":%d,\"counts\":%s,\"seconds\":%f,\"firstRecordMs\":%f,"
              + "\"cpuSeconds\":%f,\"startUpCpuSeconds\":%f,\"peakBytes\":%d}",
          records, checksum, Arrays.toString(counts), seconds, firstRecordMs, cpuSeconds, startUpCpuSeconds, peakBytes);
    }

    private static double cpuSeconds() {
      return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toMillis() / 1e3;
    }
  }

  private static final class Latencies implements Sink {
    private final double[] milliseconds;
    private final int[] next;
    private final long warmUpNs;
    private long fromNs;
    private int records;

    Latencies(int partitions, int expected, double warmUpSeconds) {
      milliseconds = new double[expected];
      next = new int[partitions];
      warmUpNs = (long) (warmUpSeconds * 1e9);
    }

    public boolean isDone() {
      return records == milliseconds.length;
    }

    public void touch(int partition, ByteBuffer value) {
      if (isDone()) return;
      long nowNs = System.nanoTime();
      long sentNs = value.getLong();
      int sequence = value.getInt();
      if (next[partition] != 0 && next[partition] != sequence) {
        throw new IllegalStateException(
            "Partition " + partition + " brought record " + sequence + ", not " + next[partition] + ".");
      }
      next[partition] = sequence + 1;
      if (fromNs == 0) fromNs = nowNs + warmUpNs;
      if (sentNs >= fromNs) milliseconds[records++] = (nowNs - sentNs) / 1e6;
    }

    public String measurement() {
      Arrays.sort(milliseconds);
      return String.format(Locale.ROOT, "{\"records\":%d,\"p50Ms\":%f,\"p99Ms\":%f}", records, at(0.5), at(0.99));
    }

    private double at(double share) {
      return milliseconds[(int) Math.ceil(records * share) - 1];
    }
  }
}
