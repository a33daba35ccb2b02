import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.coordinator.group.generated.OffsetCommitKey;
import org.apache.kafka.coordinator.group.generated.OffsetCommitValue;

/** Java's view of the cluster. Takes a line of JSON a command, and answers under its id when done. Argument: brokers. */
public class Witness {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String OFFSETS = "__consumer_offsets";
  private static final int TIMEOUT_MS = 10_000;
  private static final int READ_TIMEOUT_MS = 180_000;
  private static String brokers;
  private static Admin admin;

  public static void main(String[] args) throws Exception {
    brokers = args[0];
    admin = Admin.create(Map.of("bootstrap.servers", brokers, "request.timeout.ms", 3_000, "default.api.timeout.ms", TIMEOUT_MS));
    var threads = Executors.newCachedThreadPool();
    var input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      var command = JSON.readTree(line);
      threads.execute(() -> answer(command));
    }
    System.exit(0);
  }

  private static void answer(JsonNode command) {
    var answer = JSON.createObjectNode().put("id", command.get("id").asInt());
    try {
      answer.set("result", JSON.valueToTree(perform(command)));
    } catch (Exception error) {
      answer.put("error", error.toString());
    }
    System.out.println(answer);
  }

  private static Object perform(JsonNode command) throws Exception {
    var names = new ArrayList<String>();
    command.path("names").forEach(name -> names.add(name.asText()));
    return switch (command.get("do").asText()) {
      case "create" -> create(names, command.get("partitions").asInt());
      case "topics" -> admin.listTopics().names().get();
      case "addPartition" -> addPartition(names.get(0));
      case "moveLeaders" -> moveLeaders(names);
      case "ends" -> ends(names);
      case "committed" -> committed(names.get(0));
      case "shareLag" -> shareLag(names.get(0));
      case "read" -> read(names, command.get("file").asText());
      default -> throw new IllegalArgumentException("There is no such command: " + command.get("do"));
    };
  }

  private static Object create(List<String> topics, int partitions) throws Exception {
    var missing = new ArrayList<>(topics);
    missing.removeAll(admin.listTopics().names().get());
    return admin.createTopics(missing.stream().map(topic -> new NewTopic(topic, partitions, (short) 3)).toList()).all().get();
  }

  private static Object addPartition(String topic) throws Exception {
    return admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(describe(List.of(topic)).size() + 1))).all().get();
  }

  /** Elects another in-sync replica wherever there is one, and gives the number of leaders that changed. */
  private static long moveLeaders(List<String> topics) throws Exception {
    var orders = new HashMap<TopicPartition, Optional<NewPartitionReassignment>>();
    describe(topics).forEach((partition, info) -> {
      var others = info.isr().stream().filter(node -> !node.equals(info.leader())).map(Node::id).toList();
      if (others.isEmpty()) return;
      var replicas = new ArrayList<>(info.replicas().stream().map(Node::id).toList());
      Collections.rotate(replicas, -replicas.indexOf(others.get(partition.partition() % others.size())));
      orders.put(partition, Optional.of(new NewPartitionReassignment(replicas)));
    });
    if (orders.isEmpty()) return 0;
    admin.alterPartitionReassignments(orders).all().get();
    var errors = admin.electLeaders(ElectionType.PREFERRED, orders.keySet()).partitions().get();
    return errors.values().stream().filter(Optional::isEmpty).count();
  }

  private static Object ends(List<String> topics) throws Exception {
    var positions = new ArrayList<Object>();
    highWatermarks(topics).forEach((partition, end) -> positions.add(position(partition, end)));
    return positions;
  }

  private static Object committed(String group) throws Exception {
    var positions = new ArrayList<Object>();
    admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get().forEach((partition, stored) -> {
      if (stored != null) positions.add(position(partition, stored.offset()));
    });
    return positions;
  }

  private static long shareLag(String group) throws Exception {
    var result = admin.listShareGroupOffsets(Map.of(group, new ListShareGroupOffsetsSpec()));
    var partitions = result.partitionsToOffsetInfo(group).get().values();
    return partitions.stream().mapToLong(info -> info == null ? 1 : info.lag().orElse(1L)).sum();
  }

  /** Writes these topics' committed records, and every commit of every group, as a history. */
  private static Object read(List<String> topics, String file) throws Exception {
    var all = new ArrayList<>(topics);
    all.add(OFFSETS);
    // Not the last stable offsets: a transaction that is still open must end first.
    var ends = highWatermarks(all);
    var config = Map.<String, Object>of("bootstrap.servers", brokers, "isolation.level", "read_committed", "fetch.max.wait.ms", 50);
    var deadline = System.currentTimeMillis() + READ_TIMEOUT_MS;
    try (var consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer());
        var output = new BufferedWriter(new FileWriter(file))) {
      consumer.assign(ends.keySet());
      consumer.seekToBeginning(ends.keySet());
      while (ends.keySet().stream().anyMatch(partition -> consumer.position(partition) < ends.get(partition))) {
        if (System.currentTimeMillis() > deadline) throw new TimeoutException("Could not read up to " + ends);
        for (var record : consumer.poll(Duration.ofMillis(50))) {
          var entry = record.topic().equals(OFFSETS) ? commitEntry(record) : recordEntry(record);
          if (entry != null) output.write(JSON.writeValueAsString(entry) + "\n");
        }
      }
    }
    return null;
  }

  private static Object recordEntry(ConsumerRecord<byte[], byte[]> record) throws IOException {
    var entry = position(new TopicPartition(record.topic(), record.partition()), record.offset());
    JsonNode value = record.value() == null ? JSON.nullNode() : JSON.readTree(record.value());
    entry.putAll(Map.of("type", "record", "at", record.timestamp(), "key", new String(record.key()), "value", value));
    return entry;
  }

  /** Null for the coordinator's other records. */
  private static Object commitEntry(ConsumerRecord<byte[], byte[]> record) {
    var keyBytes = new ByteBufferAccessor(ByteBuffer.wrap(record.key()));
    var key = new OffsetCommitKey();
    if (keyBytes.readShort() != key.apiKey() || record.value() == null) return null;
    key.read(keyBytes, (short) 0);
    var valueBytes = new ByteBufferAccessor(ByteBuffer.wrap(record.value()));
    var value = new OffsetCommitValue(valueBytes, valueBytes.readShort());
    var entry = position(new TopicPartition(key.topic(), key.partition()), value.offset());
    entry.putAll(Map.of("type", "commit", "at", value.commitTimestamp(), "group", key.group(), "metadata", value.metadata()));
    return entry;
  }

  private static Map<TopicPartition, Long> highWatermarks(List<String> topics) throws Exception {
    var latest = new HashMap<TopicPartition, OffsetSpec>();
    for (var partition : describe(topics).keySet()) latest.put(partition, OffsetSpec.latest());
    var ends = new HashMap<TopicPartition, Long>();
    admin.listOffsets(latest).all().get().forEach((partition, end) -> ends.put(partition, end.offset()));
    return ends;
  }

  private static Map<TopicPartition, TopicPartitionInfo> describe(List<String> topics) throws Exception {
    var partitions = new HashMap<TopicPartition, TopicPartitionInfo>();
    for (var topic : admin.describeTopics(topics).allTopicNames().get().values()) {
      for (var info : topic.partitions()) partitions.put(new TopicPartition(topic.name(), info.partition()), info);
    }
    return partitions;
  }

  private static Map<String, Object> position(TopicPartition partition, long offset) {
    return new HashMap<>(Map.of("topic", partition.topic(), "partition", partition.partition(), "offset", offset));
  }
}
