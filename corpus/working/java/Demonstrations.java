package correct;

import dev.openfeature.sdk.ImmutableContext;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** Checks that each defect misbehaves on its trigger, and that the correct provider does not. */
final class Demonstrations {
  interface Trigger {
    boolean misbehaves(CorrectProvider provider) throws Exception;
  }

  public static void main(String[] arguments) {
    try {
      show("EvaluationsShareOneBuffer", Demonstrations::mixesAnswersUp);
      show("InterruptedShutdownLeavesAThread", Demonstrations::leavesAThread);
    } catch (Exception error) {
      error.printStackTrace();
      System.exit(1);
    }
    System.exit(0); // A defect has left a thread that is no daemon.
  }

  private static void show(String defect, Trigger trigger) throws Exception {
    Defects defects = new Defects();
    defects.seed(
        Map.of("flags", Map.of("a", flag("a"), "b", flag("b"))),
        Map.of("a", List.of(), "b", List.of()));
    if (trigger.misbehaves(defects.named("")) || !trigger.misbehaves(defects.named(defect))) {
      throw new IllegalStateException(defect + " is not shown");
    }
    System.out.println(defect);
  }

  private static Map<String, Object> flag(String value) {
    return new HashMap<>(
        Map.of("state", "ENABLED", "defaultVariant", "only", "variants", Map.of("only", value)));
  }

  private static boolean mixesAnswersUp(CorrectProvider provider) throws Exception {
    provider.initialize(new ImmutableContext());
    CompletableFuture<Boolean> other = CompletableFuture.supplyAsync(() -> errs(provider, "a"));
    return errs(provider, "b") | other.get();
  }

  private static boolean errs(CorrectProvider provider, String key) {
    return IntStream.range(0, 300)
        .mapToObj(turn -> provider.getStringEvaluation(key, "", new ImmutableContext()))
        .anyMatch(answer -> !answer.getValue().equals(key));
  }

  private static boolean leavesAThread(CorrectProvider provider) throws Exception {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    provider.initialize(new ImmutableContext());
    Thread.currentThread().interrupt();
    provider.shutdown();
    Thread.interrupted();
    Thread.sleep(500);
    return Thread.getAllStackTraces().keySet().stream()
        .anyMatch(thread -> !before.contains(thread) && !thread.isDaemon());
  }
}
