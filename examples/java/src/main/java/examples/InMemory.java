package examples;

import dev.openfeature.sdk.EvaluationContext;
import dev.openfeature.sdk.FeatureProvider;
import dev.openfeature.sdk.ImmutableMetadata;
import dev.openfeature.sdk.Structure;
import dev.openfeature.sdk.Value;
import dev.openfeature.sdk.providers.memory.Flag;
import dev.openfeature.sdk.providers.memory.InMemoryProvider;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Makes the Java SDK's own InMemoryProvider. It cannot remove a flag, so there is no `seed`. */
public final class InMemory {
  public static FeatureProvider create(Structure endpoint) {
    Structure file = endpoint.getValue("flags").asStructure();
    Structure rules = endpoint.getValue("rules").asStructure();
    Map<String, Flag<?>> flags = new HashMap<>();
    file.getValue("flags")
        .asStructure()
        .asMap()
        .forEach(
            (key, flag) -> flags.put(key, flag(flag.asStructure(), rules.getValue(key).asList())));
    return new InMemoryProvider(flags);
  }

  private static Flag<?> flag(Structure flag, List<Value> rules) {
    Map<String, Object> variants = new HashMap<>();
    flag.getValue("variants")
        .asStructure()
        .asMap()
        .forEach(
            (name, value) ->
                variants.put(
                    name, value.isStructure() || value.isList() ? value : value.asObject()));
    return Flag.builder()
        .variants(variants)
        .defaultVariant(flag.getValue("defaultVariant").asString())
        .disabled(flag.getValue("state").asString().equals("DISABLED"))
        .flagMetadata(metadata(flag.getValue("metadata")))
        .contextEvaluator(
            rules.isEmpty() ? null : (self, context) -> variants.get(match(rules, context)))
        .build();
  }

  /** The variant of the first rule that holds, or null. */
  private static String match(List<Value> rules, EvaluationContext context) {
    return rules.stream()
        .map(Value::asStructure)
        .filter(
            rule ->
                rule.getValue("value")
                    .equals(context.getValue(rule.getValue("attribute").asString())))
        .map(rule -> rule.getValue("variant").asString())
        .findFirst()
        .orElse(null);
  }

  private static ImmutableMetadata metadata(Value given) {
    ImmutableMetadata.ImmutableMetadataBuilder builder = ImmutableMetadata.builder();
    Map<String, Value> members = given == null ? Map.of() : given.asStructure().asMap();
    members.forEach(
        (name, value) -> {
          if (value.isBoolean()) {
            builder.addBoolean(name, value.asBoolean());
          } else if (value.isString()) {
            builder.addString(name, value.asString());
          } else if (value.asObject() instanceof Double) {
            builder.addDouble(name, value.asDouble());
          } else {
            builder.addLong(name, value.asLong());
          }
        });
    return builder.build();
  }
}
