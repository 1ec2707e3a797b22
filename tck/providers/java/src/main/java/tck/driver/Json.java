package tck.driver;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Converts JSON to and from maps and lists. The driver shares the author's class path, so it cannot
 * bring a library. It reads only what tck wrote, which is well-formed.
 */
final class Json {
  private final String text;
  private int at;

  private Json(String text) {
    this.text = text;
  }

  /** A number is an Integer, a Long or a Double, as it was written. */
  static Object parse(String text) {
    return new Json(text).value();
  }

  static String write(Object data) {
    return write(data, new StringBuilder()).toString();
  }

  /** An object from names and values in turn. A member that is null is left out. */
  static Map<String, Object> object(Object... namesAndValues) {
    Map<String, Object> members = new LinkedHashMap<>();
    for (int i = 0; i < namesAndValues.length; i += 2) {
      if (namesAndValues[i + 1] != null) {
        members.put((String) namesAndValues[i], namesAndValues[i + 1]);
      }
    }
    return members;
  }

  /** An object's members, or none for null. */
  @SuppressWarnings("unchecked")
  static Map<String, Object> members(Object data) {
    return data == null ? Map.of() : (Map<String, Object>) data;
  }

  static Number number(String digits) {
    if (digits.indexOf('.') < 0 && digits.indexOf('e') < 0 && digits.indexOf('E') < 0) {
      BigInteger whole = new BigInteger(digits);
      if (whole.bitLength() < Integer.SIZE) {
        return whole.intValue();
      }
      if (whole.bitLength() < Long.SIZE) {
        return whole.longValue();
      }
    }
    return Double.valueOf(digits);
  }

  private Object value() {
    if (take('{')) {
      Map<String, Object> members = new LinkedHashMap<>();
      while (!take('}')) {
        String name = (String) value();
        take(':');
        members.put(name, value());
        take(',');
      }
      return members;
    }
    if (take('[')) {
      List<Object> items = new ArrayList<>();
      while (!take(']')) {
        items.add(value());
        take(',');
      }
      return items;
    }
    return take('"') ? restOfString() : word();
  }

  private boolean take(char wanted) {
    while (text.charAt(at) <= ' ') {
      at++;
    }
    boolean isNext = text.charAt(at) == wanted;
    at += isNext ? 1 : 0;
    return isNext;
  }

  private String restOfString() {
    StringBuilder string = new StringBuilder();
    for (char next; (next = text.charAt(at++)) != '"'; ) {
      if (next != '\\') {
        string.append(next);
      } else if ((next = text.charAt(at++)) == 'u') {
        string.append((char) Integer.parseInt(text, at, at += 4, 16));
      } else {
        string.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(next)));
      }
    }
    return string.toString();
  }

  private Object word() {
    int start = at;
    while (at < text.length() && ",]} \t\r\n".indexOf(text.charAt(at)) < 0) {
      at++;
    }
    String word = text.substring(start, at);
    if (word.equals("true") || word.equals("false")) {
      return Boolean.valueOf(word);
    }
    return word.equals("null") ? null : number(word);
  }

  private static StringBuilder write(Object data, StringBuilder out) {
    String separator = "";
    if (data instanceof Map) {
      out.append('{');
      for (Map.Entry<String, Object> member : members(data).entrySet()) {
        write(member.getValue(), write(member.getKey(), out.append(separator)).append(':'));
        separator = ",";
      }
      return out.append('}');
    }
    if (data instanceof List) {
      out.append('[');
      for (Object item : (List<?>) data) {
        write(item, out.append(separator));
        separator = ",";
      }
      return out.append(']');
    }
    if (!(data instanceof String)) {
      return out.append(data);
    }
    out.append('"');
    for (char next : ((String) data).toCharArray()) {
      if (next < ' ' || next > '~' || next == '"' || next == '\\') {
        out.append("\\u").append(Integer.toHexString(0x10000 | next), 1, 5);
      } else {
        out.append(next);
      }
    }
    return out.append('"');
  }
}
