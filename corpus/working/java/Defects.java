package correct;

import dev.openfeature.sdk.EvaluationContext;
import dev.openfeature.sdk.FeatureProvider;
import dev.openfeature.sdk.ProviderEvaluation;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The re-enactments that depend on Java. $DEFECT names one, and any other name is correct. */
public final class Defects {
  private final Store store = new Store();

  public FeatureProvider create() {
    return named(System.getenv("DEFECT"));
  }

  CorrectProvider named(String defect) {
    switch (defect) {
      case "EvaluationsShareOneBuffer":
        return new EvaluationsShareOneBuffer(store);
      case "InterruptedShutdownLeavesAThread":
        return new InterruptedShutdownLeavesAThread(store);
      default:
        return new CorrectProvider(store);
    }
  }

  public void seed(Map<String, Map<String, Map<String, Object>>> file, Map<String, Object> rules) {
    store.seed(file, rules);
  }

  public void stop() {
    store.stop();
  }

  public void start() {
    store.start();
  }

  static final class EvaluationsShareOneBuffer extends CorrectProvider {
    // The original's engine is interpreted WebAssembly, which needs about this long.
    private static final long ENGINE_NANOS = 1_000_000;
    private volatile Map.Entry<String, EvaluationContext[]> input;

    EvaluationsShareOneBuffer(Store store) {
      super(store);
    }

    @Override
    <T> ProviderEvaluation<T> resolve(
        Class<T> type, String key, T fallback, EvaluationContext context) {
      input = Map.entry(key, new EvaluationContext[] {context});
      LockSupport.parkNanos(ENGINE_NANOS);
      Map.Entry<String, EvaluationContext[]> read = input;
      return super.resolve(type, read.getKey(), fallback, read.getValue()[0]);
    }
  }

  static final class InterruptedShutdownLeavesAThread extends CorrectProvider {
    private ScheduledExecutorService executor;

    InterruptedShutdownLeavesAThread(Store store) {
      super(store);
    }

    @Override
    public void initialize(EvaluationContext context) {
      if (executor == null) {
        executor = Executors.newSingleThreadScheduledExecutor();
        executor.execute(() -> {});
      }
      super.initialize(context);
    }

    @Override
    public void shutdown() {
      super.shutdown();
      try {
        Thread.sleep(1); // Stands for the wait until the connection has closed.
        if (executor != null) {
          executor.shutdownNow();
          executor.awaitTermination(1, TimeUnit.SECONDS);
          executor = null;
        }
      } catch (InterruptedException error) {
        System.err.println("the shutdown failed: " + error);
      }
    }
  }
}
