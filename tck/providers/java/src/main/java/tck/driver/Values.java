package tck.driver;

import dev.openfeature.sdk.ImmutableMetadata;
import dev.openfeature.sdk.MutableContext;
import dev.openfeature.sdk.MutableStructure;
import dev.openfeature.sdk.Structure;
import dev.openfeature.sdk.Value;
import java.math.BigInteger;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;

/** Converts values to and from the protocol's JSON. */
final class Values {
  private static final int MAX_DEPTH = 32;
  private static final int MAX_OPAQUE_TEXT = 1000;
  private static final int MAX_LINE_BYTES = 64 << 20;
  private static final String TOO_LONG = "too long to record";
  private static final Instant FIRST = Instant.ofEpochSecond(-62_135_596_800L);
  private static final Instant PAST_THE_LAST = Instant.ofEpochSecond(253_402_300_800L);

  /** The members of an answer or an event that may hold any value. */
  private static final Set<String> VALUE_MEMBERS =
      Set.of(
          "value",
          "variant",
          "reason",
          "errorCode",
          "errorMessage",
          "metadata",
          "flagsChanged",
          "message");

  private Values() {}

  /** Returns a new, mutable copy, so that a change by the provider can be detected. */
  static Value decode(Object data) {
    return toValue(data, true);
  }

  /** For JSON without tags, such as the endpoint. */
  static Value fromPlain(Object data) {
    return toValue(data, false);
  }

  /** The SDK always gives a provider a context, so none is an empty one. */
  static MutableContext context(Object data) {
    Map<String, Object> context = Json.members(data);
    return new MutableContext(
        (String) context.get("targetingKey"), toValues(context.get("attributes"), true));
  }

  private static Value toValue(Object data, boolean hasTags) {
    if (data instanceof List) {
      List<Value> items = new ArrayList<>();
      for (Object item : (List<?>) data) {
        items.add(toValue(item, hasTags));
      }
      return new Value(items);
    }
    if (!(data instanceof Map)) {
      return scalar(data);
    }
    String tag = hasTags ? soleTag(Json.members(data)) : "";
    Object content = tag.isEmpty() ? data : Json.members(data).get(tag);
    switch (tag) {
      case "$integer":
        return scalar(Json.number((String) content));
      case "$float":
        return new Value(Double.valueOf((String) content));
      case "$datetime":
        boolean hasZone = ((String) content).matches(".*(Z|[+-]\\d\\d:\\d\\d)");
        return new Value(OffsetDateTime.parse(content + (hasZone ? "" : "Z")).toInstant());
      default:
        return new Value(new MutableStructure(toValues(content, hasTags)));
    }
  }

  private static Map<String, Value> toValues(Object data, boolean hasTags) {
    Map<String, Value> members = new LinkedHashMap<>();
    Json.members(data).forEach((name, member) -> members.put(name, toValue(member, hasTags)));
    return members;
  }

  private static Value scalar(Object data) {
    try {
      return new Value(data); // Before 1.22, no other constructor takes a Long.
    } catch (InstantiationException error) {
      throw new IllegalArgumentException(error);
    }
  }

  /** Returns an encoded copy. */
  static Object encode(Object value) {
    return encode(value, List.of());
  }

  static Object encodeMetadata(ImmutableMetadata metadata) {
    return metadata == null || metadata.isEmpty() ? null : encode(Reflection.membersOf(metadata));
  }

  private static Object encode(Object given, List<Object> parents) {
    Object value = given instanceof Value ? ((Value) given).asObject() : given;
    if (value == null || value instanceof Boolean || value instanceof String) {
      return value;
    }
    if (value instanceof Number) {
      return encodeNumber((Number) value);
    }
    if (value instanceof Enum) {
      return ((Enum<?>) value).name();
    }
    if (value instanceof Instant
        && !FIRST.isAfter((Instant) value)
        && PAST_THE_LAST.isAfter((Instant) value)) {
      return Map.of("$datetime", value.toString());
    }
    boolean isList = given instanceof Value ? ((Value) given).isList() : value instanceof List;
    if (!isList && !(value instanceof Structure) && !(value instanceof Map)) {
      // Long text is left out, since truncating could leave half a secret.
      String text = String.valueOf(value).replaceAll("@\\p{XDigit}{6,8}\\b", "");
      return opaque(value, text.length() <= MAX_OPAQUE_TEXT ? text : TOO_LONG);
    }
    List<Object> inside = new ArrayList<>(List.of(value));
    for (Object parent : parents) {
      if (parent == value || parents.size() >= MAX_DEPTH) {
        return opaque(value, "circular or nested too deeply");
      }
      inside.add(parent);
    }
    if (isList) {
      List<Object> items = new ArrayList<>();
      for (Object item : (List<?>) value) {
        items.add(encode(item, inside));
      }
      return items;
    }
    Map<?, ?> held =
        value instanceof Map ? (Map<?, ?>) value : ((Structure) value).asUnmodifiableMap();
    Map<String, Object> members = new LinkedHashMap<>();
    held.forEach((name, member) -> members.put(String.valueOf(name), encode(member, inside)));
    return soleTag(members).isEmpty() ? members : Map.of("$object", members);
  }

  private static Object encodeNumber(Number number) {
    if (number instanceof Integer
        || number instanceof Long
        || number instanceof Short
        || number instanceof Byte
        || number instanceof BigInteger) {
      boolean isSafe = Math.abs(number.doubleValue()) < 0x1p53;
      return isSafe ? number.longValue() : Map.of("$integer", number.toString());
    }
    double real = number.doubleValue();
    boolean isFraction = Double.isFinite(real) && real != Math.rint(real);
    return isFraction ? real : Map.of("$float", Double.toString(real));
  }

  private static Object opaque(Object value, String text) {
    return Map.of("$opaque", Json.object("type", typeName(value), "text", text));
  }

  static String typeName(Object value) {
    String name = value == null ? "null" : value.getClass().getName();
    return name.substring(name.lastIndexOf('.') + 1);
  }

  private static String soleTag(Map<String, Object> members) {
    String first = members.size() == 1 ? members.keySet().iterator().next() : "";
    return first.startsWith("$") ? first : "";
  }

  /** Returns a function that names the arguments that have changed since this call. */
  static Supplier<List<String>> watch(Map<String, Object> arguments) {
    Map<String, Object> before = new HashMap<>();
    arguments.forEach((name, argument) -> before.put(name, encode(argument)));
    return () -> {
      List<String> altered = new ArrayList<>(arguments.keySet());
      altered.removeIf(name -> Objects.equals(before.get(name), encode(arguments.get(name))));
      return altered;
    };
  }

  /** Encodes a reply as one ASCII line. Values that would exceed the limit are left out. */
  static String replyLine(Object reply) {
    String line = Json.write(reply);
    return (line.length() < MAX_LINE_BYTES - 1
            ? line
            : Json.write(shrunk(reply, MAX_LINE_BYTES / 2, "")))
        + "\n";
  }

  private static Object shrunk(Object data, int room, String name) {
    if (Json.write(data).length() <= Math.max(room, MAX_OPAQUE_TEXT)) {
      return data;
    }
    if (VALUE_MEMBERS.contains(name)) {
      return opaque(data, TOO_LONG);
    }
    if (data instanceof List) {
      List<Object> items = new ArrayList<>((List<?>) data);
      items.replaceAll(item -> shrunk(item, room / items.size(), ""));
      return items;
    }
    if (data instanceof Map) {
      Map<String, Object> members = new LinkedHashMap<>(Json.members(data));
      members.replaceAll((key, member) -> shrunk(member, room / members.size(), key));
      return members;
    }
    return "(" + TOO_LONG + ")";
  }
}
