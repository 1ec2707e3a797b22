package tck.driver;

import dev.openfeature.sdk.EvaluationContext;
import dev.openfeature.sdk.FlagEvaluationDetails;
import dev.openfeature.sdk.Hook;
import dev.openfeature.sdk.HookContext;
import dev.openfeature.sdk.MutableContext;
import dev.openfeature.sdk.Value;
import dev.openfeature.sdk.exceptions.ExceptionUtils;
import dev.openfeature.sdk.exceptions.GeneralError;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Calls the stages of one of the provider's hooks directly, because the client swallows their
 * errors.
 */
final class ProviderHook {
  private final Hook<Object> hook;
  private final HookContext<Object> context;
  private final MutableContext callersContext;
  private final Map<String, Object> hints =
      Map.of("origin", "provider-tck", "nested", new HashMap<>(Map.of("depth", 1)));
  private final List<Object> ran = new ArrayList<>();

  private ProviderHook(Hook<Object> hook, Evaluation evaluation) {
    this.hook = hook;
    callersContext = evaluation.newContext();
    context = hookContext(evaluation, callersContext);
  }

  static List<Object> runAll(Evaluation evaluation) {
    List<Hook<Object>> hooks = hooksOf(evaluation);
    List<Object> results = new ArrayList<>();
    if (hooks.isEmpty()) {
      return results;
    }
    Object fallback = evaluation.newDefault();
    FlagEvaluationDetails<?> details;
    try {
      // Evaluate directly. In the client, a failing hook would turn a success into an error, and
      // `after` would not run.
      details = evaluation.resolve(fallback, evaluation.newContext());
    } catch (Exception error) {
      details = evaluation.failure(new GeneralError(error.getMessage()));
    }
    for (Hook<Object> hook : hooks) {
      ProviderHook one = new ProviderHook(hook, evaluation);
      if (hook.supportsFlagValueType(evaluation.accessor.flagValueType())) {
        one.runStages(details);
      }
      results.add(
          Json.object("name", Values.typeName(hook), "implements", one.stages(), "ran", one.ran));
    }
    return results;
  }

  /**
   * Runs the provider's `before` hooks, as the SDK does before any resolver. Some providers rely on
   * that.
   */
  static EvaluationContext contextAfter(Evaluation evaluation, EvaluationContext given) {
    Map<String, Value> attributes = given.asMap();
    try {
      for (Hook<Object> hook : hooksOf(evaluation)) {
        if (hook.supportsFlagValueType(evaluation.accessor.flagValueType())) {
          hook.before(hookContext(evaluation, given), Map.of())
              .ifPresent(more -> attributes.putAll(more.asMap()));
        }
      }
    } catch (RuntimeException error) {
      // The hook scenarios report errors in hooks.
    }
    return new MutableContext(attributes);
  }

  @SuppressWarnings("unchecked")
  private static List<Hook<Object>> hooksOf(Evaluation evaluation) {
    return new ArrayList<>((List<Hook<Object>>) (List<?>) evaluation.provider.getProviderHooks());
  }

  @SuppressWarnings("deprecation") // Later releases make the other constructors private.
  private static HookContext<Object> hookContext(Evaluation evaluation, EvaluationContext given) {
    HookContext.HookContextBuilder<Object> builder =
        HookContext.builder()
            .flagKey(evaluation.key)
            .type(evaluation.accessor.flagValueType())
            .defaultValue(evaluation.newDefault())
            .ctx(new MutableContext(given.asMap()))
            .clientMetadata(evaluation.client.getMetadata())
            .providerMetadata(evaluation.provider.getMetadata());
    try {
      Object data =
          Class.forName("dev.openfeature.sdk.DefaultHookData").getConstructor().newInstance();
      builder
          .getClass()
          .getMethod("hookData", Class.forName("dev.openfeature.sdk.HookData"))
          .invoke(builder, data);
    } catch (ClassNotFoundException absent) {
      // Older releases have no hook data.
    } catch (ReflectiveOperationException error) {
      throw Reflection.unsupported(error);
    }
    return builder.build();
  }

  @SuppressWarnings("unchecked")
  private void runStages(FlagEvaluationDetails<?> outcome) {
    FlagEvaluationDetails<Object> details = (FlagEvaluationDetails<Object>) outcome;
    runStage("before", () -> hook.before(context, hints));
    if (details.getErrorCode() == null) {
      runStage("after", nothing(() -> hook.after(context, details, hints)));
    } else {
      Exception error =
          ExceptionUtils.instantiateErrorByErrorCode(
              details.getErrorCode(), details.getErrorMessage());
      runStage("error", nothing(() -> hook.error(context, error, hints)));
    }
    runStage("finally", nothing(() -> hook.finallyAfter(context, details, hints)));
  }

  private static Supplier<Optional<?>> nothing(Runnable stage) {
    return () -> {
      stage.run();
      return Optional.empty();
    };
  }

  private void runStage(String stage, Supplier<Optional<?>> call) {
    Supplier<List<String>> altered =
        Values.watch(
            Json.object(
                "default", context.getDefaultValue(), "context", callersContext, "hints", hints));
    Map<String, Object> record = Json.object("stage", stage, "returned", "nothing");
    record.put("raised", null);
    try {
      Optional<?> returned = call.get();
      if (returned != null && returned.isPresent()) {
        record.put(
            "returned",
            returned.get() instanceof EvaluationContext
                ? "context"
                : Values.typeName(returned.get()));
      }
    } catch (Throwable error) {
      record.putAll(Errors.raised(error));
    }
    record.put("altered", altered.get());
    ran.add(record);
  }

  private List<String> stages() {
    List<String> stages = new ArrayList<>(List.of("before", "after", "error", "finally"));
    for (Method method : hook.getClass().getMethods()) {
      if (method.getDeclaringClass() == Hook.class) {
        stages.remove(method.getName().replace("finallyAfter", "finally"));
      }
    }
    return stages;
  }
}
