import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Writes at a steady rate until it is ended. A value starts with the time of its `send` and its number in its partition. */
public final class Pacer {
  private static final long TICK_NS = 1_000_000;
  private static final int VALUE_BYTES = 100;

  /** Takes brokers, topic, partitions and records a second. */
  public static void main(String[] args) {
    int partitions = Integer.parseInt(args[2]);
    long recordsInTick = Long.parseLong(args[3]) * TICK_NS / 1_000_000_000;
    int[] sequences = new int[partitions];
    Map<String, Object> settings = Map.of("bootstrap.servers", args[0], "linger.ms", 0);
    try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
      producer.partitionsFor(args[1]);
      long startNs = System.nanoTime();
      for (long tick = 0; ; tick++) {
        LockSupport.parkNanos(startNs + tick * TICK_NS - System.nanoTime());
        // One partition a tick, as Java's partitioner treats records without keys. It spares the cores for the reader.
        int partition = (int) (tick % partitions);
        for (int index = 0; index < recordsInTick; index++) {
          byte[] value = ByteBuffer.allocate(VALUE_BYTES).putLong(System.nanoTime()).putInt(sequences[partition]++).array();
          producer.send(new ProducerRecord<>(args[1], partition, null, value));
        }
      }
    }
  }
}
