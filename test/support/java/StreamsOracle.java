import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.lang.reflect.Field;
import java.time.Duration;
import java.util.*;
import org.apache.kafka.common.serialization.*;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.processor.internals.*;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers.InMemoryDslStoreSuppliers;

/**
 * Runs Kafka Streams without a broker. Reads a case a line, which is a program and its records, and prints a line with
 * the results that each record set off.
 */
public class StreamsOracle {
  static final StringSerializer STRINGS = new StringSerializer();

  public static void main(String[] args) throws Exception {
    // Each dropped record would be a warning.
    System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "error");
    var json = new ObjectMapper();
    var config = config(args[0]);
    for (var cases = json.readerFor(JsonNode.class).<JsonNode>readValues(System.in); cases.hasNext(); ) {
      System.out.write(json.writeValueAsBytes(run(cases.next(), config)));
      System.out.println();
    }
  }

  static Properties config(String stateDir) {
    var config = new Properties();
    config.put(StreamsConfig.APPLICATION_ID_CONFIG, "oracle");
    config.put(StreamsConfig.STATE_DIR_CONFIG, stateDir);
    config.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
    config.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
    config.put(StreamsConfig.DSL_STORE_SUPPLIERS_CLASS_CONFIG, InMemoryDslStoreSuppliers.class);
    config.put(StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, 0);
    // Otherwise these results wait for the wall clock.
    config.put(StreamsConfig.InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_OUTER_JOIN_SPURIOUS_RESULTS_FIX, 0L);
    config.put(StreamsConfig.InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_WINDOWED_AGGREGATION, 0L);
    return config;
  }

  static List<List<Object>> run(JsonNode given, Properties config) throws Exception {
    var results = new ArrayList<List<Object>>();
    var builder = new StreamsBuilder();
    build(builder, given.get("program")).process(() -> record ->
        results.get(results.size() - 1).add(describe(record.key(), record.value(), record.timestamp())));
    try (var driver = new TopologyTestDriver(builder.build(), config)) {
      for (JsonNode record : given.get("records")) {
        if (!given.path("asShipped").asBoolean()) avoidShortcuts(driver);
        results.add(new ArrayList<>());
        var topic = driver.createInputTopic(record.get("topic").asText(), STRINGS, STRINGS);
        long timestamp = record.get("timestamp").asLong();
        topic.pipeInput(record.get("key").textValue(), record.get("value").textValue(), timestamp);
      }
    }
    return results;
  }

  /** Two shortcuts that no setting turns off give wrong results. The test shows each in a case that runs as shipped. */
  static void avoidShortcuts(TopologyTestDriver driver) throws Exception {
    var topology = (ProcessorTopology) field(TopologyTestDriver.class, "processorTopology").get(driver);
    for (var node : topology.processors()) {
      Object processor = field(ProcessorNode.class, "processor").get(node);
      String name = processor == null ? "" : processor.getClass().getSimpleName();
      if (name.equals("KStreamSlidingWindowAggregateProcessor")) {
        // It then reads a key's windows forwards, as it does from a store that cannot go backwards.
        field(processor.getClass(), "reverseIteratorPossible").set(processor, false);
      } else if (name.startsWith("KStreamKStreamJoin")) {
        // It then always looks for unmatched records, rather than guess from this whether any is due.
        Object tracker = field(processor.getClass().getSuperclass(), "sharedTimeTracker").get(processor);
        field(tracker.getClass(), "minTime").set(tracker, Long.MIN_VALUE);
      }
    }
  }

  static Field field(Class<?> owner, String name) throws Exception {
    var field = owner.getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }

  static KStream<?, String> build(StreamsBuilder builder, JsonNode program) {
    if (program.has("tables")) return tables(builder, program).toStream();
    KStream<String, String> left = builder.stream("left");
    boolean isLeft = program.path("call").asText().equals("leftJoin");
    ValueJoiner<String, String, String> pair = (value, other) -> value + "+" + other;
    switch (program.get("kind").asText()) {
      case "table":
        KTable<String, String> table = builder.table("right");
        return isLeft ? left.leftJoin(table, pair) : left.join(table, pair);
      case "global":
        GlobalKTable<String, String> global = builder.globalTable("right");
        KeyValueMapper<String, String, String> foreignKey =
            (key, value) -> program.get("byValue").asBoolean() && value != null
                ? "abc".charAt(Integer.parseInt(value) % 3) + ""
                : key;
        return isLeft ? left.leftJoin(global, foreignKey, pair) : left.join(global, foreignKey, pair);
      case "streams":
        KStream<String, String> right = builder.stream("right");
        var windows = JoinWindows.ofTimeDifferenceAndGrace(ms(program, "beforeMs"), ms(program, "graceMs"))
            .after(ms(program, "afterMs"));
        if (program.get("call").asText().equals("outerJoin")) return left.outerJoin(right, pair, windows);
        return isLeft ? left.leftJoin(right, pair, windows) : left.join(right, pair, windows);
      default:
        return fold(left.groupByKey(), program).toStream();
    }
  }

  /** A value's first letter is its foreign key and its group, unless it is a dash. */
  static KTable<String, String> tables(StreamsBuilder builder, JsonNode program) {
    KTable<String, String> left = builder.table("left");
    KTable<String, String> right = builder.table("right");
    ValueJoiner<String, String, String> pair = (value, other) -> value + "+" + other;
    java.util.function.Function<String, String> letter = value -> value.startsWith("-") ? null : value.substring(0, 1);
    return switch (program.get("tables").asText()) {
      case "filter" -> left.filter((key, value) -> value.startsWith("a"));
      case "mapValues" -> left.mapValues((key, value) -> key + "/" + value);
      case "join" -> left.join(right, pair);
      case "leftJoin" -> left.leftJoin(right, pair);
      case "outerJoin" -> left.outerJoin(right, pair);
      case "foreignKeyJoin" -> left.join(right, letter, pair);
      case "foreignKeyLeftJoin" -> left.leftJoin(right, letter, pair);
      default -> left.groupBy((key, value) -> KeyValue.pair(letter.apply(value), value))
          .aggregate(() -> "", (key, value, list) -> list + "<" + value + ">", (key, value, list) -> list.replace("<" + value + ">", ""));
    };
  }

  /** Every fold lists its values, so a result tells which records it holds, and in what order. */
  static KTable<?, String> fold(KGroupedStream<String, String> grouped, JsonNode program) {
    boolean reduces = program.get("call").asText().equals("reduce");
    Reducer<String> reducer = (value, next) -> value + "," + next;
    Aggregator<String, String, String> adder = (key, value, list) -> list + "<" + value + ">";
    boolean isFinal = program.path("emit").asText().equals("final");
    var emit = isFinal ? EmitStrategy.onWindowClose() : EmitStrategy.onWindowUpdate();
    var grace = ms(program, "graceMs");
    var size = ms(program, "sizeMs");
    TimeWindowedKStream<String, String> windowed;
    switch (program.get("kind").asText()) {
      case "unwindowed":
        return reduces ? grouped.reduce(reducer) : grouped.aggregate(() -> "", adder);
      case "session":
        var sessions = grouped.windowedBy(SessionWindows.ofInactivityGapAndGrace(size, grace)).emitStrategy(emit);
        return reduces
            ? sessions.reduce(reducer, retained(program))
            : sessions.aggregate(() -> "", adder, (key, earlier, later) -> earlier + later, retained(program));
      case "sliding":
        windowed = grouped.windowedBy(SlidingWindows.ofTimeDifferenceAndGrace(size, grace));
        break;
      case "hopping":
        windowed = grouped.windowedBy(TimeWindows.ofSizeAndGrace(size, grace).advanceBy(ms(program, "advanceMs")));
        break;
      default:
        windowed = grouped.windowedBy(TimeWindows.ofSizeAndGrace(size, grace));
    }
    windowed = windowed.emitStrategy(emit);
    return reduces
        ? windowed.reduce(reducer, retained(program))
        : windowed.aggregate(() -> "", adder, retained(program));
  }

  static <Store extends StateStore> Materialized<String, String, Store> retained(JsonNode program) {
    var store = Materialized.<String, String, Store>as("fold");
    return program.has("javaRetentionMs") ? store.withRetention(ms(program, "javaRetentionMs")) : store;
  }

  static Map<String, Object> describe(Object key, String value, long timestamp) {
    var result = new HashMap<String, Object>(Map.of("timestamp", timestamp));
    result.put("key", key);
    result.put("value", value);
    if (key instanceof Windowed<?> windowed) {
      result.put("key", windowed.key());
      result.put("window", Map.of("start", windowed.window().start(), "end", windowed.window().end()));
    }
    return result;
  }

  static Duration ms(JsonNode program, String name) {
    return Duration.ofMillis(program.path(name).asLong());
  }
}
