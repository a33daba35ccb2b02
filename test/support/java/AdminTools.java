import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.kafka.common.utils.internals.Exit;
import org.apache.kafka.tools.AclCommand;
import org.apache.kafka.tools.ConfigCommand;

/** Runs kafka-acls or kafka-configs for each line of input, a JSON array of the tool and its arguments, and answers with what it printed. */
public class AdminTools {
  public static void main(String[] unused) throws Exception {
    var json = new ObjectMapper();
    var answers = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    Exit.setExitProcedure((code, message) -> {});
    for (String line; (line = input.readLine()) != null; ) {
      var stdout = new ByteArrayOutputStream();
      System.setOut(new PrintStream(stdout, true, StandardCharsets.UTF_8));
      var words = json.readValue(line, String[].class);
      var args = Arrays.copyOfRange(words, 1, words.length);
      if (words[0].equals("acls")) AclCommand.main(args);
      else ConfigCommand.main(args);
      answers.println(json.writeValueAsString(stdout.toString(StandardCharsets.UTF_8)));
    }
  }
}
