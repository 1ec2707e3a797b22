package correct;

import dev.openfeature.sdk.EvaluationContext;
import dev.openfeature.sdk.FlagEvaluationDetails;
import dev.openfeature.sdk.Hook;
import dev.openfeature.sdk.HookContext;
import dev.openfeature.sdk.ImmutableContext;
import dev.openfeature.sdk.ImmutableMetadata;
import dev.openfeature.sdk.Metadata;
import dev.openfeature.sdk.MutableStructure;
import dev.openfeature.sdk.MutableTrackingEventDetails;
import dev.openfeature.sdk.ProviderEvaluation;
import dev.openfeature.sdk.ProviderEvent;
import dev.openfeature.sdk.ProviderEventDetails;
import dev.openfeature.sdk.TrackingEventDetails;
import dev.openfeature.sdk.Value;
import dev.openfeature.sdk.exceptions.GeneralError;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.TimeZone;
import java.util.Timer;
import java.util.concurrent.Semaphore;

/** The correct provider, with one thing done wrong. */
final class FlawedProvider extends CorrectProvider {
  private static final Semaphore NEXT_PROVIDER = new Semaphore(0);
  private static Thread leftover;
  private static boolean isWarm;

  private final String flaw;
  private final Map<Object, Object> cache = new IdentityHashMap<>();
  private volatile EvaluationContext scratch;
  private boolean isStarting;
  private boolean wasShutDown;
  private Object kept;

  FlawedProvider(Store store, String flaw) {
    super(store);
    this.flaw = flaw;
    if (leftover != null) {
      NEXT_PROVIDER.release();
      while (leftover.isAlive()) {
        Thread.onSpinWait();
      }
    }
    if (is("ThreadOutlivesTheShutdown")) {
      kept = new Timer("poller-1");
    }
    if (is("ConstructorRaises")) {
      throw new IllegalStateException("no key");
    }
  }

  private boolean is(String name) {
    return flaw.equals(name);
  }

  @Override
  public Metadata getMetadata() {
    return is("BlankName") ? () -> " " : super.getMetadata();
  }

  @Override
  public void initialize(EvaluationContext context) {
    if (is("NoSecondLife") && wasShutDown) {
      throw new GeneralError("the channel is closed");
    }
    if (is("ChangePrecedesReady")) {
      announceChange(differences(Map.of(), store.flags));
    }
    isStarting = true;
    try {
      super.initialize(context);
    } finally {
      isStarting = false;
    }
  }

  @Override
  void failToStart() {
    if (is("FailedStartIsHidden")) {
      announce(ProviderEvent.PROVIDER_READY, details().build());
    } else {
      super.failToStart();
    }
  }

  @Override
  public void shutdown() {
    boolean hadFlags = flags != null;
    super.shutdown();
    wasShutDown = true;
    if (is("ShutdownNeedsAConnection") && !hadFlags) {
      throw new NullPointerException("channel");
    }
  }

  @Override
  void announce(ProviderEvent event, ProviderEventDetails details) {
    if (is("ChangeNamesNoFlag")) {
      details.setFlagsChanged(null);
    }
    if (is("OutageIsAnError") && event == ProviderEvent.PROVIDER_STALE) {
      emit(ProviderEvent.PROVIDER_ERROR, details);
    } else if (!flaw.startsWith("Signals") || !isStarting) {
      emit(event, details);
    } else if (!is("SignalsNothingWhileStarting")) {
      emitFromAnotherThread(event, details);
    }
  }

  private void emitFromAnotherThread(ProviderEvent event, ProviderEventDetails details) {
    Semaphore mayEnd = new Semaphore(0);
    Runnable announce =
        () -> {
          mayEnd.release(is("SignalsInARace") ? 1 : 0);
          emit(event, details);
          mayEnd.release();
        };
    new Thread(announce).start();
    mayEnd.acquireUninterruptibly();
  }

  @Override
  void onFlags(Map<String, Map<String, Object>> served) {
    if (is("ChangeIsAnnouncedBeforeItIsServed") && isConnected) {
      announceChange(differences(flags, served));
      flags = served;
    }
    super.onFlags(served);
  }

  @Override
  <T> ProviderEvaluation<T> resolve(
      Class<T> type, String key, T fallback, EvaluationContext context) {
    if (is("AssumesUtc") && TimeZone.getDefault().getRawOffset() != 0) {
      throw new GeneralError("the token has expired");
    }
    if (is("AssumesAnEnglishLocale") && !"static".toUpperCase().equals("STATIC")) {
      throw new GeneralError("the reason is unknown");
    }
    if (is("Echoes")) {
      return ProviderEvaluation.<T>builder().value(type.cast(new Value(context))).build();
    }
    try {
      return super.resolve(type, key, fallback, misbehave(key, fallback, context));
    } catch (IOException | InterruptedException error) {
      throw new IllegalStateException(error);
    }
  }

  private EvaluationContext misbehave(String key, Object fallback, EvaluationContext context)
      throws IOException, InterruptedException {
    if (is("TargetingKeyIsDropped")) {
      Map<String, Value> attributes = context.asMap();
      attributes.remove(EvaluationContext.TARGETING_KEY);
      return new ImmutableContext(attributes);
    } else if (is("MissingFlagRaisesKeyError") && (flags == null || !flags.containsKey(key))) {
      throw new NoSuchElementException(key);
    } else if (is("DefaultIsChanged") && structureOf(fallback).keySet().contains("title")) {
      structureOf(fallback).add("key", key);
    } else if (is("ChangesANestedAttribute")) {
      structureOf(context.getValue("nested")).add("seen", true);
    } else if (is("SharedScratchState")) {
      scratch = context;
      Thread.sleep(1);
      return scratch;
    } else if (is("RaisesInTheBackground") && key.equals("string-flag")) {
      Thread thread =
          new Thread(
              () -> {
                throw new IllegalStateException("out of sight");
              });
      thread.start();
      thread.join();
    } else if (is("CrashesLater") && key.equals("boolean-flag")) {
      leftover =
          new Thread(
              () -> {
                NEXT_PROVIDER.acquireUninterruptibly();
                throw new IllegalStateException("too late");
              });
      leftover.start();
    } else if (flaw.startsWith("MissesItsFirstDeadline") && !isWarm) {
      isWarm = true;
      for (int i = 0; i < 200; i++) {
        Thread.sleep(5);
        if (flaw.endsWith("WhileLoadingClasses")) {
          Proxy.getInvocationHandler(
              Proxy.newProxyInstance(
                  new ClassLoader() {}, new Class<?>[] {Runnable.class}, (a, b, c) -> null));
        }
      }
      throw new GeneralError("deadline exceeded");
    } else if (is("Chatters")) {
      System.out.print("{\"id\": 4, \"result\": null}");
      new ProcessBuilder("sh", "-c", "echo from a child; cat").inheritIO().start().waitFor();
    } else if (is("KeepsAnIdleConnection")) {
      kept = HttpClient.newHttpClient();
      ((HttpClient) kept)
          .send(
              HttpRequest.newBuilder(URI.create(key)).build(),
              HttpResponse.BodyHandlers.discarding());
    }
    return context;
  }

  private static MutableStructure structureOf(Object value) {
    boolean isStructure = value instanceof Value && ((Value) value).isStructure();
    return isStructure ? (MutableStructure) ((Value) value).asStructure() : new MutableStructure();
  }

  @Override
  <T> T convert(Class<T> type, Object value) {
    if (is("FractionIsDropped") && value instanceof Double && type == Integer.class) {
      return type.cast(((Double) value).intValue());
    }
    if (is("CacheHitIsShared") && type == Value.class) {
      return type.cast(cache.computeIfAbsent(value, held -> super.convert(type, held)));
    }
    return super.convert(type, value);
  }

  @Override
  ImmutableMetadata metadata(Map<?, ?> members) {
    return super.metadata(is("MetadataIsDropped") ? Map.of() : members);
  }

  @Override
  public void track(String name, EvaluationContext context, TrackingEventDetails details) {
    double value = details == null ? 0 : details.getValue().orElse(0).doubleValue();
    if (is("TrackNeedsAValue") && details != null && value == 0) {
      throw new IllegalArgumentException("a value is required");
    }
    if (is("TrackChangesTheDetails") && details != null) {
      ((MutableTrackingEventDetails) details).add("value", value);
    }
  }

  @Override
  @SuppressWarnings("rawtypes")
  public List<Hook> getProviderHooks() {
    return List.of(is("HookHasNoStage") ? new Hook<Object>() {} : new FlawedHook());
  }

  private final class FlawedHook implements Hook<Object> {
    @Override
    public void error(HookContext<Object> context, Exception error, Map<String, Object> hints) {
      if (is("ErrorHookRaises")) {
        throw new IllegalStateException(error);
      }
    }

    @Override
    public void finallyAfter(
        HookContext<Object> context,
        FlagEvaluationDetails<Object> details,
        Map<String, Object> hints) {
      if (is("HookChangesTheDefault")) {
        structureOf(context.getDefaultValue()).add("seen", true);
      }
    }
  }
}
