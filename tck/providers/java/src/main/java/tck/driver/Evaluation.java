package tck.driver;

import dev.openfeature.sdk.Client;
import dev.openfeature.sdk.EvaluationContext;
import dev.openfeature.sdk.FeatureProvider;
import dev.openfeature.sdk.FlagEvaluationDetails;
import dev.openfeature.sdk.Hook;
import dev.openfeature.sdk.HookContext;
import dev.openfeature.sdk.MutableContext;
import dev.openfeature.sdk.MutableStructure;
import dev.openfeature.sdk.ProviderEvaluation;
import dev.openfeature.sdk.Structure;
import dev.openfeature.sdk.Value;
import dev.openfeature.sdk.exceptions.OpenFeatureError;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;

/** One evaluation, direct or through the client. Every style is the same call. */
final class Evaluation {
  private static final String TAMPERING = "changed-by-the-caller";
  private static final ThreadLocal<Exception> LAST_SWALLOWED = new ThreadLocal<>();

  /** Captures an exception, which the client would turn into GENERAL. */
  static final Hook<Object> SWALLOWED =
      new Hook<>() {
        @Override
        public void error(HookContext<Object> context, Exception error, Map<String, Object> hints) {
          LAST_SWALLOWED.set(error);
        }
      };

  final Client client;
  final FeatureProvider provider;
  final String key;
  final Accessor accessor;
  private final Map<String, Object> request;

  Evaluation(
      Client client,
      FeatureProvider provider,
      Map<String, Object> request,
      Map<String, Object> flags) {
    this.client = client;
    this.provider = provider;
    this.request = request;
    key = (String) request.get("flag");
    String type = ((String) request.get("type")).toUpperCase(Locale.ROOT);
    if (type.equals("INTEGER")
        && Accessor.LONG.exists()
        && needsLong(Json.members(flags.get(key)))) {
      accessor = Accessor.LONG;
    } else {
      accessor = type.equals("FLOAT") ? Accessor.DOUBLE : Accessor.valueOf(type);
    }
  }

  /**
   * Picks the accessor for Integer, as an application would, unless the flag or the default is too
   * large for it.
   */
  private boolean needsLong(Map<String, Object> flag) {
    boolean isLarge = Values.decode(request.get("default")).asObject() instanceof Long;
    for (Object variant : Json.members(flag.get("variants")).values()) {
      isLarge |= variant instanceof Long;
    }
    return isLarge;
  }

  Object newDefault() {
    return accessor.argument(key, Values.decode(request.get("default")));
  }

  MutableContext newContext() {
    return Values.context(request.get("context"));
  }

  Map<String, Object> answer() {
    Object fallback = newDefault();
    MutableContext context = newContext();
    Supplier<List<String>> altered =
        Values.watch(Json.object("context", context, "default", fallback));
    LAST_SWALLOWED.remove();
    try {
      FlagEvaluationDetails<?> details =
          "client".equals(request.get("via"))
              ? accessor.ask(client, key, fallback, request.containsKey("context") ? context : null)
              : resolve(fallback, context);
      List<String> names = altered.get();
      Exception swallowed = LAST_SWALLOWED.get();
      Map<String, Object> answer =
          Json.object(
              "value", Values.encode(details.getValue()),
              "variant", details.getVariant(),
              "reason", details.getReason(),
              "errorCode", Values.encode(details.getErrorCode()),
              "errorMessage", details.getErrorMessage(),
              "metadata", Values.encodeMetadata(details.getFlagMetadata()),
              "altered", names.isEmpty() ? null : names,
              "frames",
                  swallowed == null || swallowed instanceof OpenFeatureError
                      ? null
                      : Errors.framesOf(swallowed));
      if (Boolean.TRUE.equals(request.get("tamper")) && details.getValue() instanceof Value) {
        tamperWith((Value) details.getValue(), 0);
      }
      return answer;
    } catch (Throwable error) {
      return Errors.raised(error);
    }
  }

  /**
   * Calls the resolver. As with the client, the provider gets its own context, which shares the
   * caller's values.
   */
  FlagEvaluationDetails<?> resolve(Object fallback, EvaluationContext context) {
    try {
      ProviderEvaluation<?> evaluation =
          accessor.resolve(provider, key, fallback, ProviderHook.contextAfter(this, context));
      if (evaluation == null) {
        throw new NullPointerException("it returned null, not an evaluation");
      }
      return FlagEvaluationDetails.from(evaluation, key);
    } catch (OpenFeatureError error) {
      return failure(error);
    }
  }

  FlagEvaluationDetails<?> failure(OpenFeatureError error) {
    return FlagEvaluationDetails.builder()
        .flagKey(key)
        .value(newDefault())
        .reason("ERROR")
        .errorCode(error.getErrorCode())
        .errorMessage(error.getMessage())
        .build();
  }

  private static void tamperWith(Value value, int depth) {
    if (value == null || depth > 8) {
      return;
    }
    Structure structure = value.asStructure();
    List<Value> list = value.asList();
    try {
      if (structure != null) {
        structure.asMap().values().forEach(member -> tamperWith(member, depth + 1));
      }
      if (structure instanceof MutableStructure) {
        ((MutableStructure) structure).add(TAMPERING, true);
      } else if (structure instanceof MutableContext) {
        ((MutableContext) structure).add(TAMPERING, true);
      } else if (list != null) {
        list.forEach(item -> tamperWith(item, depth + 1));
        list.add(new Value(TAMPERING));
      }
    } catch (UnsupportedOperationException refused) {
      // An immutable structure is as safe as a copy.
    }
  }
}
