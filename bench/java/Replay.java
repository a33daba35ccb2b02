import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Writes a record for each line of a file: its partition, key, value in base64, and its headers' names and values. */
public final class Replay {
  public static void main(String[] args) throws Exception {
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers", args[0],
            "batch.size", 16_384,
            "linger.ms", 50,
            "compression.type", args[2],
            // A batch that is retried must not be overtaken.
            "max.in.flight.requests.per.connection", 1);
    AtomicReference<Exception> failure = new AtomicReference<>();
    try (var lines = Files.newBufferedReader(Path.of(args[3]));
        var producer = new KafkaProducer<>(settings, new StringSerializer(), new ByteArraySerializer())) {
      for (String line; (line = lines.readLine()) != null && failure.get() == null; ) {
        String[] words = line.split(" ");
        var record = new ProducerRecord<>(args[1], Integer.valueOf(words[0]), words[1], Base64.getDecoder().decode(words[2]));
        for (int at = 3; at < words.length; at += 2) record.headers().add(words[at], words[at + 1].getBytes(UTF_8));
        producer.send(record, (written, error) -> failure.compareAndSet(null, error));
      }
    }
    if (failure.get() != null) throw failure.get();
  }
}
