package tck.driver;

import dev.openfeature.sdk.Client;
import dev.openfeature.sdk.EvaluationContext;
import dev.openfeature.sdk.FeatureProvider;
import dev.openfeature.sdk.FlagEvaluationDetails;
import dev.openfeature.sdk.FlagValueType;
import dev.openfeature.sdk.ProviderEvaluation;
import dev.openfeature.sdk.Value;
import java.lang.reflect.Method;

/**
 * The client's method and the provider's for one type. They are found by name, since LONG came with
 * SDK 1.22.
 */
enum Accessor {
  BOOLEAN("Boolean", Boolean.class),
  STRING("String", String.class),
  INTEGER("Integer", Integer.class),
  LONG("Long", Long.class),
  DOUBLE("Double", Double.class),
  OBJECT("Object", Value.class);

  private final Class<?> type;
  private final Method details;
  private final Method detailsWithoutContext;
  private final Method resolver;

  Accessor(String word, Class<?> type) {
    this.type = type;
    details =
        Reflection.method(
            Client.class, "get" + word + "Details", String.class, type, EvaluationContext.class);
    detailsWithoutContext =
        Reflection.method(Client.class, "get" + word + "Details", String.class, type);
    resolver =
        Reflection.method(
            FeatureProvider.class,
            "get" + word + "Evaluation",
            String.class,
            type,
            EvaluationContext.class);
  }

  boolean exists() {
    return resolver != null;
  }

  FlagValueType flagValueType() {
    return FlagValueType.valueOf(name());
  }

  /** The default as this accessor takes it. */
  Object argument(String key, Value value) {
    Object held = this == OBJECT ? value : value.asObject();
    if (this == DOUBLE && value.isNumber()) {
      return value.asDouble();
    }
    if (this == LONG && held instanceof Integer) {
      return ((Integer) held).longValue();
    }
    if (!type.isInstance(held)) {
      throw Errors.setupError(
          "The default for \"" + key + "\" does not fit Java's " + type.getSimpleName() + ".",
          null,
          null);
    }
    return held;
  }

  FlagEvaluationDetails<?> ask(
      Client client, String key, Object fallback, EvaluationContext context) {
    return (FlagEvaluationDetails<?>)
        (context == null
            ? Reflection.invoke(detailsWithoutContext, client, key, fallback)
            : Reflection.invoke(details, client, key, fallback, context));
  }

  ProviderEvaluation<?> resolve(
      FeatureProvider provider, String key, Object fallback, EvaluationContext context) {
    return (ProviderEvaluation<?>) Reflection.invoke(resolver, provider, key, fallback, context);
  }
}
