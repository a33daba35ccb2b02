import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.ByteBufferDeserializer;

/** Java's KafkaShareConsumer, in its quickest modes, which are its defaults: implicit acknowledgement of whole batches. */
public final class ShareReader {
  /** Takes brokers, topic, group, partitions, records and max.poll.records. */
  public static void main(String[] args) throws Exception {
    var counts = new int[Integer.parseInt(args[3])];
    int expected = Integer.parseInt(args[4]);
    // The system sizes the socket's buffer, as it does for Node.
    var settings = Map.<String, Object>of(
        "bootstrap.servers", args[0], "group.id", args[2], "max.poll.records", args[5], "receive.buffer.bytes", -1);
    var jvm = ManagementFactory.getRuntimeMXBean();
    var views = new ByteBufferDeserializer();
    try (var consumer = new KafkaShareConsumer<>(settings, views, views)) {
      consumer.subscribe(List.of(args[1]));
      int records = 0;
      int checksum = 0;
      long firstMs = 0;
      while (records < expected) {
        for (var record : consumer.poll(Duration.ofSeconds(1))) {
          if (records++ == 0) firstMs = jvm.getUptime();
          ByteBuffer value = record.value();
          counts[record.partition()]++;
          checksum += value.remaining() + Integer.reverseBytes(value.getInt(value.limit() - 6));
        }
      }
      double seconds = (jvm.getUptime() - firstMs) / 1e3;
      double cpuSeconds = ProcessHandle.current().info().totalCpuDuration().orElseThrow().toMillis() / 1e3;
      String peakKb = Files.readString(Path.of("/proc/self/status")).split("VmHWM:\\s*")[1].split(" ")[0];
      consumer.commitSync();
      System.out.println("{\"records\":" + records + ",\"checksum\":" + checksum + ",\"counts\":" + Arrays.toString(counts)
          + ",\"seconds\":" + seconds + ",\"firstRecordMs\":" + firstMs + ",\"cpuSeconds\":" + cpuSeconds
          + ",\"peakBytes\":" + 1024 * Long.parseLong(peakKb) + "}");
    }
  }
}
