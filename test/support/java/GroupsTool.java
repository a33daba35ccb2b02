import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.apache.kafka.tools.consumer.group.ConsumerGroupCommand;
import org.apache.kafka.tools.consumer.group.ShareGroupCommand;

/**
 * Runs kafka-consumer-groups once for each line of input, a JSON array of arguments, and answers with what it printed.
 * Started with the argument `share`, it runs kafka-share-groups.
 */
public class GroupsTool {
  public static void main(String[] kind) throws Exception {
    var json = new ObjectMapper();
    var answers = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      var stdout = new ByteArrayOutputStream();
      var stderr = new ByteArrayOutputStream();
      System.setOut(new PrintStream(stdout, true, StandardCharsets.UTF_8));
      System.setErr(new PrintStream(stderr, true, StandardCharsets.UTF_8));
      var args = json.readValue(line, String[].class);
      if (kind.length > 0) ShareGroupCommand.main(args);
      else ConsumerGroupCommand.main(args);
      answers.println(json.writeValueAsString(Map.of(
          "stdout", stdout.toString(StandardCharsets.UTF_8), "stderr", stderr.toString(StandardCharsets.UTF_8))));
    }
  }
}
