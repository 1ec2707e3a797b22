package correct;

import dev.openfeature.sdk.ErrorCode;
import dev.openfeature.sdk.EvaluationContext;
import dev.openfeature.sdk.EventProvider;
import dev.openfeature.sdk.Hook;
import dev.openfeature.sdk.HookContext;
import dev.openfeature.sdk.ImmutableContext;
import dev.openfeature.sdk.ImmutableMetadata;
import dev.openfeature.sdk.Metadata;
import dev.openfeature.sdk.ProviderEvaluation;
import dev.openfeature.sdk.ProviderEvent;
import dev.openfeature.sdk.ProviderEventDetails;
import dev.openfeature.sdk.Value;
import dev.openfeature.sdk.exceptions.FlagNotFoundError;
import dev.openfeature.sdk.exceptions.GeneralError;
import dev.openfeature.sdk.exceptions.ProviderNotReadyError;
import dev.openfeature.sdk.exceptions.TypeMismatchError;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.Timer;

/** It keeps a copy of the store's flags, and serves that through an outage. */
class CorrectProvider extends EventProvider {
  private static final String UNREACHABLE = "the flag store cannot be reached";
  final Store store;
  volatile Map<String, Map<String, Object>> flags;
  volatile boolean isConnected;
  private Timer poller;

  CorrectProvider(Store store) {
    this.store = store;
  }

  @Override
  public Metadata getMetadata() {
    return () -> "correct";
  }

  @Override
  @SuppressWarnings("rawtypes")
  public List<Hook> getProviderHooks() {
    return List.of(
        new Hook<Object>() {
          @Override
          public Optional<EvaluationContext> before(
              HookContext<Object> context, Map<String, Object> hints) {
            // The provider must also meet a context that has no attributes.
            if (Set.of("targetingKey").containsAll(context.getCtx().keySet())) {
              return Optional.empty();
            }
            return Optional.of(new ImmutableContext(Map.of("hooked", new Value(true))));
          }
        });
  }

  @Override
  public void initialize(EvaluationContext context) {
    poller = poller == null ? new Timer("poller") : poller;
    store.subscribers.add(this); // Also when the store is down, so that a failed start recovers.
    if (store.isDown) {
      failToStart();
    } else {
      onFlags(store.flags);
    }
  }

  void failToStart() {
    announce(
        ProviderEvent.PROVIDER_ERROR,
        details().message(UNREACHABLE).errorCode(ErrorCode.GENERAL).build());
    throw new GeneralError(UNREACHABLE);
  }

  /** It does not call EventProvider's, after which it could never emit again. */
  @Override
  public void shutdown() {
    store.subscribers.remove(this);
    if (poller != null) {
      poller.cancel();
    }
    poller = null;
    flags = null;
    isConnected = false;
  }

  static ProviderEventDetails.ProviderEventDetailsBuilder<?, ?> details() {
    return ProviderEventDetails.builder();
  }

  void announce(ProviderEvent event, ProviderEventDetails details) {
    emit(event, details);
  }

  void onFlags(Map<String, Map<String, Object>> served) {
    List<String> changed = flags == null ? List.of() : differences(flags, served);
    flags = served;
    if (!isConnected) {
      isConnected = true;
      announce(ProviderEvent.PROVIDER_READY, details().build());
    }
    if (!changed.isEmpty()) {
      announceChange(changed);
    }
  }

  void announceChange(List<String> keys) {
    announce(ProviderEvent.PROVIDER_CONFIGURATION_CHANGED, details().flagsChanged(keys).build());
  }

  static List<String> differences(Map<String, ?> before, Map<String, ?> after) {
    Set<String> keys = new HashSet<>(before.keySet());
    keys.addAll(after.keySet());
    keys.removeIf(key -> Objects.equals(before.get(key), after.get(key)));
    return new ArrayList<>(keys);
  }

  void onOutage() {
    if (isConnected) {
      isConnected = false;
      announce(ProviderEvent.PROVIDER_STALE, details().message(UNREACHABLE).build());
    }
  }

  <T> ProviderEvaluation<T> resolve(
      Class<T> type, String key, T fallback, EvaluationContext context) {
    Map<String, Map<String, Object>> held = flags;
    if (held == null) {
      throw new ProviderNotReadyError("the provider is not initialised");
    }
    Map<String, Object> flag = held.get(key);
    if (flag == null) {
      throw new FlagNotFoundError("there is no such flag");
    }
    List<?> rules = (List<?>) flag.get("rules");
    Object variant = flag.get("defaultVariant");
    String reason = rules.isEmpty() && variant != null ? "STATIC" : "DEFAULT";
    Optional<?> match =
        rules.stream().filter(rule -> matches((Map<?, ?>) rule, context)).findFirst();
    if (flag.get("state").equals("DISABLED")) {
      variant = null;
      reason = "DISABLED";
    } else if (match.isPresent()) {
      variant = ((Map<?, ?>) match.get()).get("variant");
      reason = "TARGETING_MATCH";
    }
    return ProviderEvaluation.<T>builder()
        .value(
            variant == null
                ? fallback
                : convert(type, ((Map<?, ?>) flag.get("variants")).get(variant)))
        .variant((String) variant)
        .reason(reason)
        .flagMetadata(metadata((Map<?, ?>) flag.getOrDefault("metadata", Map.of())))
        .build();
  }

  private static boolean matches(Map<?, ?> rule, EvaluationContext context) {
    Value given = context.getValue((String) rule.get("attribute"));
    Object wanted = rule.get("value");
    if (given != null && given.isNumber() && wanted instanceof Number) {
      return given.asDouble() == ((Number) wanted).doubleValue();
    }
    return given != null && Objects.equals(given.asObject(), wanted);
  }

  /** Integers and floats convert only without loss, and nothing else converts at all. */
  <T> T convert(Class<T> type, Object value) {
    Object converted =
        value instanceof Map || value instanceof List ? Value.objectToValue(value) : value;
    if (value instanceof Number) {
      Number number = (Number) value;
      for (Number candidate :
          List.<Number>of(number.intValue(), number.longValue(), number.doubleValue())) {
        if (type.isInstance(candidate) && candidate.doubleValue() == number.doubleValue()) {
          converted = candidate;
        }
      }
    }
    if (!type.isInstance(converted)) {
      throw new TypeMismatchError("the flag has another type");
    }
    return type.cast(converted);
  }

  ImmutableMetadata metadata(Map<?, ?> members) {
    ImmutableMetadata.ImmutableMetadataBuilder builder = ImmutableMetadata.builder();
    members.forEach(
        (name, member) -> {
          if (member instanceof Boolean) {
            builder.addBoolean((String) name, (Boolean) member);
          } else if (member instanceof Double) {
            builder.addDouble((String) name, (Double) member);
          } else if (member instanceof Number) {
            builder.addLong((String) name, ((Number) member).longValue());
          } else {
            builder.addString((String) name, (String) member);
          }
        });
    return builder.build();
  }

  @Override
  public ProviderEvaluation<Boolean> getBooleanEvaluation(
      String key, Boolean fallback, EvaluationContext context) {
    return resolve(Boolean.class, key, fallback, context);
  }

  @Override
  public ProviderEvaluation<String> getStringEvaluation(
      String key, String fallback, EvaluationContext context) {
    return resolve(String.class, key, fallback, context);
  }

  @Override
  public ProviderEvaluation<Integer> getIntegerEvaluation(
      String key, Integer fallback, EvaluationContext context) {
    return resolve(Integer.class, key, fallback, context);
  }

  /** It overrides from SDK 1.22 on. */
  public ProviderEvaluation<Long> getLongEvaluation(
      String key, Long fallback, EvaluationContext context) {
    return resolve(Long.class, key, fallback, context);
  }

  @Override
  public ProviderEvaluation<Double> getDoubleEvaluation(
      String key, Double fallback, EvaluationContext context) {
    return resolve(Double.class, key, fallback, context);
  }

  @Override
  public ProviderEvaluation<Value> getObjectEvaluation(
      String key, Value fallback, EvaluationContext context) {
    return resolve(Value.class, key, fallback, context);
  }
}
