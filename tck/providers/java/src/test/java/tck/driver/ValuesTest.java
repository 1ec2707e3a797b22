package tck.driver;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.openfeature.sdk.MutableStructure;
import dev.openfeature.sdk.Value;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ValuesTest {
  private static String encoded(Object value) {
    return Json.write(Values.encode(value)).replace('"', '\'');
  }

  @Test
  void numbersKeepTheTypeThatTheyWereWrittenWith() {
    assertEquals(
        Arrays.asList(10, 10.0, 2147483648L, -1e-7, null),
        Json.parse(" [10, 10.0,2147483648 ,-1e-07,null]"));
  }

  @Test
  void everyEscapeIsRead() {
    assertEquals("\"\\/\b\f\n\r\t\u2028", Json.parse("\"\\\"\\\\\\/\\b\\f\\n\\r\\t\\u2028\""));
  }

  @Test
  void numbersOfAnyClassAreEncoded() {
    assertEquals(
        "[7,{'$float':'10.0'},{'$integer':'9007199254740992'}]",
        encoded(List.of((short) 7, 10f, 1L << 53)));
  }

  @Test
  void whatIsNotPlainDataIsOpaque() {
    MutableStructure circular = new MutableStructure();
    circular.add("self", circular);
    assertEquals(
        "{'self':{'$opaque':{'type':'MutableStructure','text':'circular or nested too deeply'}}}",
        encoded(new Value(circular)));
    assertEquals(
        "{'$opaque':{'type':'StringBuilder','text':'a'}}", encoded(new StringBuilder("a")));
  }

  @Test
  void aReplyLeavesOutWhatIsTooLong() {
    Object reply = List.of(Map.of("value", "x".repeat(64 << 20)), Map.of("value", "kept"));
    assertEquals(
        "[{'value':{'$opaque':{'type':'String','text':'too long to record'}}},{'value':'kept'}]\n",
        Values.replyLine(reply).replace('"', '\''));
  }
}
