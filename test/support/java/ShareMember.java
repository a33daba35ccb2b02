import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** A member of a share group. It releases the first delivery of every tenth offset, and prints what it has accepted. */
public final class ShareMember {
  /** Takes brokers, group and topic. */
  public static void main(String[] args) {
    var settings = Map.<String, Object>of(
        "bootstrap.servers", args[0], "group.id", args[1], "share.acknowledgement.mode", "explicit",
        "share.acquire.mode", "record_limit", "max.poll.records", 10);
    try (var consumer = new KafkaShareConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of(args[2]));
      while (true) {
        var accepted = new StringBuilder();
        for (var record : consumer.poll(Duration.ofSeconds(1))) {
          boolean isReleased = record.offset() % 10 == 0 && record.deliveryCount().orElseThrow() == 1;
          consumer.acknowledge(record, isReleased ? AcknowledgeType.RELEASE : AcknowledgeType.ACCEPT);
          if (!isReleased) accepted.append(record.partition() + ":" + record.offset() + "\n");
        }
        consumer.commitSync();
        System.out.print(accepted);
      }
    }
  }
}
